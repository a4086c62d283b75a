//! Types, and the definitions of named ones.

mod class;
mod definitions;
mod primitive;
mod render;

use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use internment::Intern;

pub use self::class::{Class, Operator};
pub use self::definitions::{Case, Field, Pins, Signature, TypeDef, TypeDefKind};
pub use self::primitive::Primitive;
use crate::{DefId, with_recent};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TyKind {
    Primitive(Primitive),
    /// `unit` is the empty tuple.
    Tuple(Vec<Ty>),
    Function(Ty, Ty),
    Array(Ty),
    Named(DefId, Vec<Ty>),
    /// A number type with a unit of measure.
    Measured(Ty, Ty),
    /// A product of powers: of base units, which are `Named`, of variables, and of other products.
    Measure(Vec<Ty>, Vec<i32>),
    Parameter(u32),
    /// An unknown of one run of inference.
    Variable(u32),
    /// The type of what has been reported as wrong. It agrees with every type.
    Error,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty(Intern<TyData>);

#[derive(PartialEq, Eq)]
struct TyData {
    kind: TyKind,
    /// The number of nodes when written out in full, saturated.
    size: u32,
    is_concrete: bool,
    has_measure: bool,
}

/// The other fields follow from the kind.
impl Hash for TyData {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

/// The library's types that the language has syntax for.
#[derive(Clone, Copy)]
pub enum CoreType {
    List,
    Seq,
    Option,
    ValueOption,
    Ref,
    ByRef,
    InRef,
    Map,
    Set,
    Async,
    Run,
}

impl CoreType {
    fn def(self) -> DefId {
        static DEFS: LazyLock<[DefId; 11]> = LazyLock::new(|| {
            ["List", "Seq", "Option", "ValueOption", "Ref", "byref", "inref", "Map", "Set", "Async", "Run"]
                .map(DefId::core_type)
        });
        DEFS[self as usize]
    }
}

/// The largest type, in nodes. Sharing lets a few lines of source describe a type of exponential size.
pub const MAX_TYPE_SIZE: u32 = 10_000;

const USUAL_VARIABLES: u32 = 512;

impl Ty {
    pub fn new(kind: TyKind) -> Self {
        let mut size: u32 = 1;
        let mut is_concrete = !matches!(kind, TyKind::Parameter(_) | TyKind::Variable(_));
        let mut has_measure = matches!(kind, TyKind::Measure(..) | TyKind::Measured(..));
        for part in kind.parts() {
            has_measure |= part.0.has_measure;
            size = size.saturating_add(part.size());
            is_concrete &= part.is_concrete();
        }
        Self(with_recent!(Intern<TyData>, |recent| recent.intern(TyData { kind, size, is_concrete, has_measure })))
    }

    pub fn of(primitive: Primitive) -> Self {
        static PRIMITIVES: LazyLock<[Ty; 15]> =
            LazyLock::new(|| Primitive::TABLE.map(|entry| Ty::new(TyKind::Primitive(entry.0))));
        PRIMITIVES[primitive as usize]
    }

    pub fn unit() -> Self {
        static UNIT: LazyLock<Ty> = LazyLock::new(|| Ty::new(TyKind::Tuple(Vec::new())));
        *UNIT
    }

    pub fn error() -> Self {
        static ERROR: LazyLock<Ty> = LazyLock::new(|| Ty::new(TyKind::Error));
        *ERROR
    }

    pub(crate) fn variable(index: u32) -> Self {
        static FIRST: LazyLock<Vec<Ty>> =
            LazyLock::new(|| (0..USUAL_VARIABLES).map(|index| Ty::new(TyKind::Variable(index))).collect());
        FIRST.get(index as usize).copied().unwrap_or_else(|| Self::new(TyKind::Variable(index)))
    }

    pub fn array(element: Self) -> Self {
        Self::new(TyKind::Array(element))
    }

    /// One of the core library's types of one parameter.
    pub fn core(core: CoreType, element: Self) -> Self {
        Self::new(TyKind::Named(core.def(), vec![element]))
    }

    /// The labels are the name of its definition, in the order in which F# compares and prints them.
    pub(crate) fn anonymous_record(mut fields: Vec<(crate::Name, Self)>) -> Self {
        fields.sort_by_key(|field| field.0.as_str());
        let name: String = fields.iter().flat_map(|field| [DefId::ANONYMOUS, field.0.as_str()]).collect();
        Self::new(TyKind::Named(DefId::core_type(&name), fields.into_iter().map(|field| field.1).collect()))
    }

    /// For a map or a set, its module and the list that it equals, compares and prints as. The shape of its tree is no part of its value.
    pub fn as_sorted_list(self) -> Option<(&'static str, Self)> {
        let pair = || Self::new(TyKind::Tuple(self.kind().parts().collect()));
        let map = self.element_of(CoreType::Map).map(|_| ("Map", pair()));
        let (module, element) = map.or_else(|| Some(("Set", self.element_of(CoreType::Set)?)))?;
        Some((module, Self::core(CoreType::List, element)))
    }

    /// The type of the items, if `%A` shows this as `seq [...]`.
    pub fn shown_as_sequence(self) -> Option<Self> {
        let TyKind::Named(def, arguments) = self.kind() else { return None };
        let is_sequence = matches!(def.name.as_str(), "Seq" | "ResizeArray" | "Queue" | "Stack" | "HashSet");
        arguments.first().copied().filter(|_| is_sequence && def.file.is_library())
    }

    /// The first type argument, if this is such a type.
    pub fn element_of(self, core: CoreType) -> Option<Self> {
        match self.kind() {
            TyKind::Named(def, arguments) if *def == core.def() => arguments.first().copied(),
            _ => None,
        }
    }

    /// The type of the value, if this is either kind of option.
    pub fn optional(self) -> Option<Self> {
        self.element_of(CoreType::Option).or(self.element_of(CoreType::ValueOption))
    }

    pub fn function(parameters: &[Self], result: Self) -> Self {
        parameters.iter().rfold(result, |result, &parameter| Self::new(TyKind::Function(parameter, result)))
    }

    pub fn kind(self) -> &'static TyKind {
        &self.0.as_ref().kind
    }

    pub fn size(self) -> u32 {
        self.0.size
    }

    /// Whether the type holds no parameter and no variable.
    pub fn is_concrete(self) -> bool {
        self.0.is_concrete
    }

    pub(crate) fn contains_error(self) -> bool {
        *self.kind() == TyKind::Error || self.kind().parts().any(Self::contains_error)
    }

    pub fn primitive(self) -> Option<Primitive> {
        if let TyKind::Primitive(primitive) = self.kind() { Some(*primitive) } else { None }
    }

    /// The first `limit` parameters of a curried function, or as many as it has, and what remains.
    pub fn uncurry(self, limit: usize) -> (Vec<Self>, Self) {
        let (mut parameters, mut rest) = (Vec::new(), self);
        while let (&TyKind::Function(parameter, result), true) = (rest.kind(), parameters.len() < limit) {
            parameters.push(parameter);
            rest = result;
        }
        (parameters, rest)
    }

    /// Replaces every parameter and variable by what `replace` gives for it.
    pub fn map_leaves(self, replace: &mut impl FnMut(Self) -> Self) -> Self {
        if self.is_concrete() {
            return self;
        }
        match self.kind() {
            TyKind::Parameter(_) | TyKind::Variable(_) => replace(self),
            _ => self.map_parts(&mut |part| part.map_leaves(replace)),
        }
    }

    /// The type without its units of measure, as code generation sees it.
    pub fn erased(self) -> Self {
        match *self.kind() {
            _ if !self.0.has_measure => self,
            TyKind::Measured(number, _) => number,
            TyKind::Measure(..) => Self::unit(),
            _ => self.map_parts(&mut |part| part.erased()),
        }
    }

    fn map_parts(self, mut map: &mut dyn FnMut(&Self) -> Self) -> Self {
        let kind = match self.kind() {
            TyKind::Measured(number, measure) => TyKind::Measured(map(number), map(measure)),
            TyKind::Measure(factors, powers) => TyKind::Measure(factors.iter().map(&mut map).collect(), powers.clone()),
            TyKind::Tuple(parts) => TyKind::Tuple(parts.iter().map(map).collect()),
            TyKind::Function(parameter, result) => TyKind::Function(map(parameter), map(result)),
            TyKind::Array(element) => TyKind::Array(map(element)),
            TyKind::Named(def, arguments) => TyKind::Named(*def, arguments.iter().map(map).collect()),
            TyKind::Parameter(_) | TyKind::Variable(_) | TyKind::Primitive(_) | TyKind::Error => return self,
        };
        if kind == *self.kind() { self } else { Self::new(kind) }
    }

    /// A parameter beyond `arguments` is one that no value depends on, and becomes `unit`.
    pub fn substitute(self, arguments: &[Self]) -> Self {
        self.map_leaves(&mut |leaf| match *leaf.kind() {
            TyKind::Parameter(index) => arguments.get(index as usize).copied().unwrap_or_else(Self::unit),
            _ => leaf,
        })
    }
}

impl TyKind {
    /// Whether the two are built alike from parts, which may differ.
    pub fn has_head_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tuple(first), Self::Tuple(second)) => first.len() == second.len(),
            (Self::Named(first, _), Self::Named(second, _)) => first == second,
            (Self::Function(..), Self::Function(..)) | (Self::Array(_), Self::Array(_)) => true,
            _ => false,
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = Ty> + '_ {
        let (list, pair): (&[Ty], _) = match self {
            Self::Tuple(parts) | Self::Named(_, parts) | Self::Measure(parts, _) => (parts, [None, None]),
            Self::Function(first, second) | Self::Measured(first, second) => (&[], [Some(*first), Some(*second)]),
            Self::Array(element) => (&[], [Some(*element), None]),
            Self::Primitive(_) | Self::Parameter(_) | Self::Variable(_) | Self::Error => (&[], [None, None]),
        };
        list.iter().copied().chain(pair.into_iter().flatten())
    }
}
