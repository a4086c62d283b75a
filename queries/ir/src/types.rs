//! The types of values, and the shapes of objects.

use clef_front::with_recent;
use internment::Intern;
use smallvec::SmallVec;

/// Everything up to 32 bits is held and computed as a 32-bit word. There the type only promises a range, and says
/// how much memory the value takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    U8,
    I8,
    U16,
    I16,
    /// The length of an array or a string: a word that is not negative.
    Length,
    I32,
    I64,
    Pointer,
}

impl Scalar {
    /// The type that values of this one are computed in.
    pub fn computed(self) -> Self {
        if matches!(self, Self::I64 | Self::Pointer) { self } else { Self::I32 }
    }

    /// The least and the greatest value. Words are read as signed.
    pub fn limits(self) -> (i64, i64) {
        match self {
            Self::Bool => (0, 1),
            Self::U8 => (0, 0xFF),
            Self::I8 => (-0x80, 0x7F),
            Self::U16 => (0, 0xFFFF),
            Self::I16 => (-0x8000, 0x7FFF),
            Self::Length => (0, i32::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::I64 | Self::Pointer => (i64::MIN, i64::MAX),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 8,
            Self::U16 | Self::I16 => 16,
            Self::Length | Self::I32 => 32,
            Self::I64 | Self::Pointer => 64,
        }
    }

    /// The value that the low bits of `value` have in this type.
    pub fn wrap(self, value: i64) -> i64 {
        match self {
            Self::Bool | Self::U8 | Self::U16 => self.unsigned(value) as i64,
            _ => value << (64 - self.bits()) >> (64 - self.bits()),
        }
    }

    pub fn unsigned(self, value: i64) -> u64 {
        value as u64 & (u64::MAX >> (64 - self.bits()))
    }
}

/// Objects of different classes never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShapeClass {
    Element,
    Record,
    /// A module-level variable. Nothing points to it.
    Variable,
    /// Code pointers, then captures. A caller knows only the code pointers.
    Closure,
}

/// The fields of an object or of an array's element, each with whether it can change after creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape(Intern<ShapeData>);

type ShapeData = (ShapeClass, SmallVec<[(Scalar, bool); 8]>);

impl Shape {
    pub fn new(class: ShapeClass, fields: impl IntoIterator<Item = (Scalar, bool)>) -> Self {
        Self(with_recent!(Intern<ShapeData>, |recent| recent.intern((class, fields.into_iter().collect()))))
    }

    /// A shape whose fields are all mutable, except in a closure, where none is.
    pub fn uniform(class: ShapeClass, fields: &[Scalar]) -> Self {
        Self::new(class, fields.iter().map(|&scalar| (scalar, class != ShapeClass::Closure)))
    }

    pub fn bytes() -> Self {
        Self::uniform(ShapeClass::Element, &[Scalar::U8])
    }

    pub fn class(self) -> ShapeClass {
        self.0.0
    }

    pub fn field_count(self) -> u32 {
        self.0.1.len() as u32
    }

    pub fn field(self, index: u32) -> Scalar {
        self.0.1[index as usize].0
    }

    pub fn fields(self) -> impl Iterator<Item = Scalar> {
        self.0.as_ref().1.iter().map(|field| field.0)
    }

    pub fn has_mutable_fields(self) -> bool {
        self.0.1.iter().any(|field| field.1)
    }

    pub fn has_pointers(self) -> bool {
        self.fields().any(|field| field == Scalar::Pointer)
    }

    pub fn is_mutable(self, index: u32) -> bool {
        self.0.1[index as usize].1
    }
}
