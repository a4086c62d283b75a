//! What generic code may ask of a type.

use super::{Ty, TyKind};
use crate::Name;

/// A set of types that an operation accepts. The library names these in `when` clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Equality,
    Comparison,
    Integer,
    Floating,
    /// Integers and floating-point numbers.
    Number,
    Signed,
    /// Numbers, characters and strings.
    Addable,
    /// Integers and enums.
    Bits,
    /// Numbers, enums, characters and strings.
    Convertible,
    /// Numbers and characters.
    Countable,
    Enum,
    /// What `string` takes.
    Printable,
    /// What `%A` takes.
    Describable,
    /// Types for which zeroed memory is a value.
    Zeroable,
    /// Its subject is a function from a type to the type that this member of it has. An instance member takes the value first.
    Member(Name),
    /// The numbers that have this operator or constant, and the types that define it for their own values.
    Operator(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Negate,
    Zero,
    One,
}

impl Operator {
    const ALL: [Self; 8] =
        [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::Remainder, Self::Negate, Self::Zero, Self::One];

    pub(crate) fn named(member: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|operator| operator.member() == member)
    }

    pub fn member(self) -> &'static str {
        ["+", "-", "*", "/", "%", "~-", "Zero", "One"][self as usize]
    }

    /// The type of the member of `owner`.
    pub fn ty(self, owner: Ty) -> Ty {
        let operands = match self {
            Self::Zero | Self::One => Ty::unit(),
            Self::Negate => owner,
            _ => Ty::new(TyKind::Tuple(vec![owner; 2])),
        };
        Ty::function(&[operands], owner)
    }
}

impl Class {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "equality" => Self::Equality,
            "comparison" => Self::Comparison,
            "integer" => Self::Integer,
            "floating" => Self::Floating,
            "number" => Self::Number,
            "signed" => Self::Signed,
            "addable" => Self::Operator(Operator::Add),
            "subtractable" => Self::Operator(Operator::Subtract),
            "multipliable" => Self::Operator(Operator::Multiply),
            "divisible" => Self::Operator(Operator::Divide),
            "reducible" => Self::Operator(Operator::Remainder),
            "negatable" => Self::Operator(Operator::Negate),
            "withZero" => Self::Operator(Operator::Zero),
            "withOne" => Self::Operator(Operator::One),
            "bits" => Self::Bits,
            "countable" => Self::Countable,
            "convertible" => Self::Convertible,
            "enum" => Self::Enum,
            "printable" => Self::Printable,
            "zeroable" => Self::Zeroable,
            _ => return None,
        })
    }
}
