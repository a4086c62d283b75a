//! The types of generated programs.

use fastrand::Rng;

/// An integer type's name, literal suffix, width, and whether it is signed.
#[derive(Clone, Copy, PartialEq)]
pub struct Integer {
    pub name: &'static str,
    suffix: &'static str,
    pub bits: u32,
    pub is_signed: bool,
}

const fn integer(name: &'static str, suffix: &'static str, bits: u32, is_signed: bool) -> Integer {
    Integer { name, suffix, bits, is_signed }
}

pub const INT: Integer = integer("int", "", 32, true);
pub const UINT: Integer = integer("uint32", "u", 32, false);
const INTEGERS: [Integer; 8] = [
    INT,
    UINT,
    integer("sbyte", "y", 8, true),
    integer("byte", "uy", 8, false),
    integer("int16", "s", 16, true),
    integer("uint16", "us", 16, false),
    integer("int64", "L", 64, true),
    integer("uint64", "UL", 64, false),
];

impl Integer {
    pub fn random(rng: &mut Rng) -> Self {
        if rng.bool() { INT } else { INTEGERS[rng.usize(..INTEGERS.len())] }
    }

    /// The literal that the low bits of `value` are.
    pub fn literal(self, value: i64) -> String {
        let unused = 64 - self.bits;
        match (self.is_signed, value << unused >> unused) {
            (true, negative @ ..0) => format!("({negative}{})", self.suffix),
            (true, number) => format!("{number}{}", self.suffix),
            (false, _) => format!("{}{}", (value as u64) << unused >> unused, self.suffix),
        }
    }

    /// Mostly small numbers and those near a power of two, where encodings and ranges have their edges.
    pub fn random_literal(self, rng: &mut Rng) -> String {
        let near_power = (1i64 << rng.u32(..self.bits)).wrapping_add(rng.i64(-1..=1));
        self.literal(match rng.u32(..8) {
            0..=2 => rng.i64(0..12),
            3 => rng.i64(-300..300),
            4 | 5 => near_power,
            6 => near_power.wrapping_neg(),
            _ => rng.i64(..),
        })
    }
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Integer(Integer),
    Bool,
    Pair(Box<Type>, Box<Type>),
    Option(Box<Type>),
    /// The record and the union of [`PRELUDE`].
    Sample,
    Event,
    List(Box<Type>),
    /// Arrays and functions are passed and returned, and never compared or assigned.
    Array(Integer),
    Function(Box<Type>, Box<Type>),
}

/// The fields of `Sample`, and the cases of `Event` with their fields.
pub const SAMPLE_FIELDS: [(&str, Integer); 4] =
    [("A", INTEGERS[3]), ("B", INTEGERS[6]), ("C", INT), ("D", INTEGERS[4])];
pub const EVENT_CASES: [(&str, &[Integer]); 5] = [
    ("Idle", &[]),
    ("One", &[INT]),
    ("Two", &[INTEGERS[2], INTEGERS[7]]),
    ("Other", &[]),
    ("Three", &[INT, UINT, INT]),
];
/// The mutable fields of `State`.
pub const STATE_FIELDS: [(&str, Integer); 3] = [("Count", INT), ("Small", INTEGERS[2]), ("Wide", INTEGERS[7])];

pub const PRELUDE: &str = "module Random
type Sample = { A: byte; B: int64; C: int; D: int16 }
type Event =
    | Idle
    | One of int
    | Two of sbyte * uint64
    | Other
    | Three of int * uint32 * int
type State = { mutable Hash: uint32; mutable Count: int; mutable Small: sbyte; mutable Wide: uint64; Cells: int[] }
let push item items = match items with _ :: _ :: _ :: _ :: rest -> item :: rest | _ -> item :: items
let note (state: State) (value: uint32) = state.Hash <- (state.Hash ^^^ value) * 16777619u + (state.Hash >>> 13)
let noteWide (state: State) (value: uint64) = note state (uint32 value ^^^ uint32 (value >>> 32) * 3u)
";

impl Type {
    /// A type whose values can be stored, returned and compared.
    pub fn random(rng: &mut Rng, depth: u32) -> Self {
        let inner = |rng: &mut Rng| Box::new(Self::random(rng, depth - 1));
        match rng.u32(..14) {
            0 => Self::Bool,
            1 if depth > 0 => Self::Pair(inner(rng), inner(rng)),
            2 if depth > 0 => Self::Option(inner(rng)),
            5 | 6 if depth > 0 => Self::List(inner(rng)),
            3 => Self::Sample,
            4 => Self::Event,
            _ => Self::Integer(Integer::random(rng)),
        }
    }

    pub fn random_parameter(rng: &mut Rng) -> Self {
        match rng.u32(..10) {
            0 => Self::Array(Integer::random(rng)),
            1 => Self::Function(Box::new(Self::random(rng, 0)), Box::new(Self::random(rng, 0))),
            _ => Self::random(rng, 2),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Integer(integer) => integer.name.to_owned(),
            Self::Bool => "bool".to_owned(),
            Self::Pair(first, second) => format!("({} * {})", first.name(), second.name()),
            Self::Option(inner) => format!("{} option", inner.name()),
            Self::List(inner) => format!("{} list", inner.name()),
            Self::Sample => "Sample".to_owned(),
            Self::Event => "Event".to_owned(),
            Self::Array(element) => format!("{}[]", element.name),
            Self::Function(parameter, result) => format!("({} -> {})", parameter.name(), result.name()),
        }
    }
}
