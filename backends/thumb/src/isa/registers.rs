//! Which registers an instruction reads and writes, and which of them have to be the same.

use super::{Address, Alu, Fpu, Instruction, Isa, Operand, Reg};

/// How an instruction uses a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Use,
    /// Read after the result is first written, so the two cannot share a register.
    LateUse,
    Def,
    /// Written before all operands are read.
    EarlyDef,
}

impl Role {
    pub fn is_definition(self) -> bool {
        matches!(self, Self::Def | Self::EarlyDef)
    }
}

impl Instruction {
    /// The destination and first operand, which the shortest form needs to be one register.
    pub(crate) fn tie(self) -> Option<(Reg, Reg)> {
        match self {
            Self::Alu { op: Alu::Add | Alu::Sub | Alu::Rsb, right: Operand::Reg(_) | Operand::Imm(0..8), .. } => None,
            Self::Alu { dst, left, right: Operand::Reg(_) | Operand::Imm(_), .. } => Some((dst, left)),
            Self::Shift { dst, left, .. } | Self::Multiply { dst, left, .. } => Some((dst, left)),
            _ => None,
        }
    }

    /// The same with its operands exchanged, where that means the same.
    pub(crate) fn commuted(self) -> Option<Self> {
        match self {
            Self::Alu { op, dst, left, right: Operand::Reg(right), set_flags } if op.is_commutative() => {
                Some(Self::Alu { op, dst, left: right, right: Operand::Reg(left), set_flags })
            }
            Self::Multiply { dst, left, right } => Some(Self::Multiply { dst, left: right, right: left }),
            _ => None,
        }
    }

    /// Uses come before definitions.
    pub(crate) fn visit_registers(&mut self, isa: Isa, mut visit: impl FnMut(&mut Reg, Role)) {
        // Without three-operand forms, the first operand is copied to the destination before the second is read.
        let second = if isa == Isa::Thumb1 && self.tie().is_some() && self.commuted().is_none() {
            Role::LateUse
        } else {
            Role::Use
        };
        let (uses, defs): ([Option<&mut Reg>; 3], [Option<&mut Reg>; 2]) = match self {
            Self::Accumulate { sum, addend, left, right, .. } => {
                let operands =
                    addend.iter_mut().zip([Role::Use; 2]).chain([(left, Role::LateUse), (right, Role::LateUse)]);
                return operands.chain(sum.iter_mut().zip([Role::Def; 2])).for_each(|(reg, role)| visit(reg, role));
            }
            // The stack pointer is not the allocator's.
            Self::Move { dst, src: Operand::Reg(Reg::SP) } => ([None, None, None], [Some(dst), None]),
            Self::Move { dst: Reg::SP, src } => ([src.register(), None, None], [None, None]),
            Self::Move { dst, src } | Self::MoveNot { dst, src } => ([src.register(), None, None], [Some(dst), None]),
            Self::Alu { dst, left, right, .. } => ([Some(left), right.register(), None], [Some(dst), None]),
            Self::Shift { dst, left, amount: right, .. }
            | Self::Multiply { dst, left, right }
            | Self::Divide { dst, left, right, .. } => ([Some(left), Some(right), None], [Some(dst), None]),
            Self::Compare { left, right, .. } => ([Some(left), right.register(), None], [None, None]),
            Self::MultiplyAdd { dst, left, right, addend, .. } => {
                ([Some(left), Some(right), Some(addend)], [Some(dst), None])
            }
            Self::MultiplyLong { low, high, left, right, .. } => {
                ([Some(left), Some(right), None], [Some(low), Some(high)])
            }
            Self::Extend { dst, src, .. }
            | Self::Extract { dst, src, .. }
            | Self::Saturate { dst, src, .. }
            | Self::TestingShift { dst, src, .. } => ([Some(src), None, None], [Some(dst), None]),
            Self::Load { dst, address, .. } => (address.registers(None), [Some(dst), None]),
            Self::Store { src, address, .. } => (address.registers(Some(src)), [None, None]),
            Self::BranchExchange(reg)
            | Self::BranchLinkExchange(reg)
            | Self::SetMainStack(reg)
            | Self::WriteMask(reg) => ([Some(reg), None, None], [None, None]),
            Self::Fpu(Fpu::MoveIn { src, .. }) => ([Some(src), None, None], [None, None]),
            Self::Fpu(Fpu::MoveOut { dst, .. }) | Self::ReadMask(dst) => ([None, None, None], [Some(dst), None]),
            _ => return,
        };
        uses.into_iter()
            .zip([Role::Use, second, Role::Use])
            .filter_map(|(reg, role)| Some((reg?, role)))
            .for_each(|(reg, role)| visit(reg, role));
        defs.into_iter().flatten().for_each(|reg| visit(reg, Role::Def));
    }
}

impl Operand {
    fn register(&mut self) -> Option<&mut Reg> {
        match self {
            Self::Reg(reg) | Self::Shifted(reg, ..) => Some(reg),
            Self::Imm(_) => None,
        }
    }
}

impl Address {
    fn registers<'a>(&'a mut self, also: Option<&'a mut Reg>) -> [Option<&'a mut Reg>; 3] {
        match self {
            Self::Offset(base, _) => [Some(base), also, None],
            Self::Indexed(base, index, _) => [Some(base), Some(index), also],
        }
    }
}
