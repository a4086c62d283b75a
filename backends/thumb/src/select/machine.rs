//! The operations on the processor itself.

use clef_ir::{MachineOp, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use crate::isa::{Instruction, Reg};
use crate::mir::{Kind, Source};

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
