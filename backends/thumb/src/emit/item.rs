//! Code on real registers whose branches and literals have yet to be placed.

use clef_ir::Symbol;

use crate::isa::{Flags, Instruction, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Label(pub u32);

impl Label {
    /// The next of `count` labels.
    pub fn fresh(count: &mut u32) -> Self {
        *count += 1;
        Self(*count - 1)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Literal {
    Integer(u32),
    Address(Symbol),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Item {
    Label(Label),
    Plain(Instruction),
    Literal(Reg, Literal),
    Jump(Label),
    /// With `zero_test`, it first compares that register with zero.
    Branch {
        condition: Flags,
        zero_test: Option<Reg>,
        target: Label,
    },
    /// Jumps to the entry that `index` picks. Every entry lies after it.
    Table {
        index: Reg,
        scratch: Reg,
        entries: Vec<Label>,
    },
    Call(Symbol),
    TailCall(Symbol),
    Unreachable,
}

impl Item {
    pub fn label(&self) -> Option<Label> {
        if let Self::Label(label) = *self { Some(label) } else { None }
    }

    pub fn targets_mut(&mut self) -> &mut [Label] {
        match self {
            Self::Jump(target) | Self::Branch { target, .. } => std::slice::from_mut(target),
            Self::Table { entries, .. } => entries,
            _ => &mut [],
        }
    }

    /// Whether control never goes on to the next item.
    pub fn ends_flow(&self) -> bool {
        match self {
            Self::Plain(Instruction::Pop(registers)) => registers & Reg::PC.bit() != 0,
            Self::Plain(instruction) => matches!(instruction, Instruction::BranchExchange(_) | Instruction::Undefined),
            other => matches!(other, Self::Jump(_) | Self::Table { .. } | Self::TailCall(_) | Self::Unreachable),
        }
    }

    /// Whether it leaves the function through a register or the stack.
    pub fn is_return(&self) -> bool {
        matches!(self, Self::Plain(Instruction::Pop(_) | Instruction::BranchExchange(_))) && self.ends_flow()
    }

    /// Whether two lines of the source may share it. A call stays apart, so that a backtrace tells its line.
    pub fn is_mergeable(&self) -> bool {
        matches!(self, Self::Plain(_) | Self::Literal(..)) && !self.ends_flow()
    }
}
