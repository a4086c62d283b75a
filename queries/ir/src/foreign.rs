//! What passes between Clef and C. Each back end knows its own ABI, and finds the registers from this.

use std::fmt;

use clef_front::{Loc, Name};
use internment::Intern;

use crate::{Instance, Scalar};

/// A number, a pointer or a struct, as its numbers and pointers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CValue {
    pub leaves: Vec<Leaf>,
    pub size: u32,
    pub is_struct: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub offset: u32,
    pub scalar: Scalar,
    pub kind: LeafKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LeafKind {
    Integer,
    Float,
    /// An address in C. In the IR it is two values: whether it is not null, then the address.
    Nullable,
    /// The address at which a C++ function constructs its result. Some ABIs keep a register for it.
    ResultStorage,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CSignatureData {
    pub parameters: Vec<CValue>,
    /// Without leaves for `void`.
    pub result: CValue,
}

pub type CSignature = Intern<CSignatureData>;

/// What follows the C ABI.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Foreign {
    Import(Import),
    /// The way into a Clef function from C.
    Callback(Instance, CSignature),
    /// Code or data from an object file, which the linker puts in place of an import.
    Section {
        name: Name,
        object: Name,
        index: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Import {
    pub symbol: Name,
    pub library: Option<Name>,
    pub declared_at: Loc,
}

impl CValue {
    pub fn single(scalar: Scalar, kind: LeafKind) -> Self {
        Self { leaves: vec![Leaf { offset: 0, scalar, kind }], is_struct: false, size: scalar.bits() / 8 }
    }

    /// The types of the values that stand for it in the IR.
    pub fn scalars(&self) -> impl Iterator<Item = Scalar> {
        let of_leaf = |leaf: &Leaf| [(leaf.kind == LeafKind::Nullable).then_some(Scalar::U8), Some(leaf.scalar)];
        self.leaves.iter().flat_map(of_leaf).flatten()
    }
}

impl fmt::Display for Foreign {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Import(import) => write!(formatter, "{}@import", import.symbol),
            Self::Callback(function, _) => write!(formatter, "{function}@callback"),
            Self::Section { name, object, index } => write!(formatter, "{name} ({object}, section {index})"),
        }
    }
}
