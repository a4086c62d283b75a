//! A function without control flow or memory: a graph of operations on the IR's 32-bit and 64-bit numbers.
//!
//! Every node is computed in every cycle, also one from a branch that is not taken. Such a node may have no value: it
//! divides by zero, or is the payload of another case. Hardware gives it arbitrary bits, and analyses leave it out.
//! Only [`Kind::Mux`], [`Kind::Select`] and an `And` with zero give a value when an operand has none.

mod builder;
mod refine;
mod values;

use clef_front::{Loc, Name};
use clef_ir::{BinaryOp, Condition, Scalar};
use cranelift_entity::{PrimaryMap, entity_impl};
use internment::Intern;
use smallvec::SmallVec;

pub(crate) use self::builder::Builder;
pub(crate) use self::refine::{Refiner, Supports, magnitude};
pub(crate) use self::values::{Values, bits_of};
use crate::form::Module;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Node(u32);
entity_impl!(Node, "n");

pub(crate) type Operands = SmallVec<[Node; 3]>;

pub(crate) type NodeValues = PrimaryMap<Node, Values>;

/// Operands come before their users.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Logic {
    pub nodes: PrimaryMap<Node, NodeData>,
    pub inputs: Vec<Node>,
    pub outputs: Vec<Node>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct NodeData {
    pub kind: Kind,
    pub ty: Scalar,
    pub args: Operands,
    pub loc: Loc,
    pub name: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Input(u32),
    Constant(i64),
    Undefined,
    Binary(BinaryOp),
    /// Only `Equal`, `Less` and `Below`, so that a test and its opposite share a node.
    Compare(Condition),
    Convert,
    ZeroExtend,
    /// A flag, the value if it is set, and the value if it is not.
    Mux,
    /// An index, then the elements.
    Select,
    /// A [`Kind::Select`] among constants.
    Table(Intern<Vec<i64>>),
    Call(Module),
    Output(u32),
}

impl Kind {
    /// None if the node has no value for these operands.
    pub fn evaluate(self, ty: Scalar, operands: &[i64]) -> Option<i64> {
        match self {
            Self::Constant(number) => Some(number),
            Self::Binary(op) => op.apply(ty, operands[0], operands[1]),
            Self::Compare(condition) => Some(condition.holds(operands[0], operands[1]).into()),
            Self::Convert => Some(ty.wrap(operands[0])),
            Self::ZeroExtend => Some(Scalar::I32.unsigned(operands[0]) as i64),
            Self::Mux => Some(operands[if operands[0] != 0 { 1 } else { 2 }]),
            Self::Select => operands[1..].get(usize::try_from(operands[0]).ok()?).copied(),
            Self::Table(entries) => entries.get(usize::try_from(operands[0]).ok()?).copied(),
            Self::Input(_) | Self::Undefined | Self::Call(_) | Self::Output(_) => None,
        }
    }
}

impl Logic {
    pub fn constant(&self, node: Node) -> Option<i64> {
        if let Kind::Constant(number) = self.nodes[node].kind { Some(number) } else { None }
    }

    /// The other operand of `node`, if it is this operation with a constant.
    pub fn with_constant(&self, node: Node, op: BinaryOp) -> Option<(Node, i64)> {
        let NodeData { kind, args, .. } = &self.nodes[node];
        if *kind != Kind::Binary(op) {
            return None;
        }
        Some((args[0], self.constant(args[1])?))
    }

    /// `node` as another plus a constant, where the sum cannot wrap.
    pub fn as_offset(&self, node: Node, values: &dyn Fn(Node) -> clef_ir::analysis::Interval) -> Option<(Node, i64)> {
        let (base, offset) = self.with_constant(node, BinaryOp::Add)?;
        let (range, (least, greatest)) = (values(base), self.nodes[node].ty.limits());
        (range.low.checked_add(offset)? >= least && range.high.checked_add(offset)? <= greatest)
            .then_some((base, offset))
    }
}
