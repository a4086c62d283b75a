//! The operations on the processor itself.

use std::ops::Range;

use clef_ir::{Function, MachineOp, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use crate::isa::{Instruction, Reg};
use crate::mir::{Kind, Source};

/// `SHPR1` to `SHPR3`, and `NVIC_IPR0` onwards.
const PRIORITY_REGISTERS: [Range<u32>; 2] = [0xE000_ED18..0xE000_ED24, 0xE000_E400..0xE000_E5F0];

/// Handlers of one priority never interrupt each other, and all start with the same.
pub(super) fn sets_priorities(function: &Function) -> bool {
    let is_priority = |number: i64| PRIORITY_REGISTERS.iter().any(|range| range.contains(&(number as u32)));
    let mut operands = function.blocks.keys().flat_map(|block| function.uses_in(block));
    operands.any(|operand| function.as_integer(operand).is_some_and(is_priority))
}

impl Selector<'_> {
    pub(super) fn machine(&mut self, op: MachineOp, value: Value, args: &[Value]) {
        let body = match op {
            MachineOp::Semihost => return self.semihost(value, args),
            MachineOp::Fence => return,
            MachineOp::WaitForInterrupt => smallvec![Instruction::WaitForInterrupt],
            MachineOp::Nop => smallvec![Instruction::Nop],
            MachineOp::DataBarrier => smallvec![Instruction::DataBarrier],
            MachineOp::MemoryBarrier => smallvec![Instruction::MemoryBarrier],
            MachineOp::InstructionBarrier => smallvec![Instruction::InstructionBarrier],
            MachineOp::MaskInterrupts => {
                smallvec![Instruction::ReadMask(self.register(value)), Instruction::DisableInterrupts]
            }
            MachineOp::RestoreInterrupts => smallvec![Instruction::WriteMask(self.register(args[0]))],
            MachineOp::StackPointer => smallvec![Instruction::copy(self.register(value), Reg::SP)],
            MachineOp::SetStackPointer => smallvec![Instruction::copy(Reg::SP, self.register(args[0]))],
            MachineOp::Enter => {
                let (stack, entry) = (self.register(args[0]), self.register(args[1]));
                smallvec![Instruction::SetMainStack(stack), Instruction::BranchExchange(entry)]
            }
        };
        self.push(body, Kind::Plain);
    }

    fn semihost(&mut self, value: Value, args: &[Value]) {
        let arguments = vec![(Reg(0), self.source(args[0], 0)), (Reg(1), self.source(args[1], 0))];
        self.copy(arguments);
        self.push(SmallVec::new(), Kind::Semihost);
        self.copy(self.registers[value].map(|dst| (dst, Source::Reg(Reg(0)))).into_iter().collect());
    }
}
