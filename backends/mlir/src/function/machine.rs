//! Registers, traps and the processor's own instructions.

use clef_image::FPU_ACCESS_REGISTER;
use clef_ir::{MachineOp, Scalar, Value};

use super::Writer;
use crate::Calls;

/// It is no instruction. It keeps LLVM from moving or dropping other accesses, which DMA or a handler may see.
const FENCE: &str = "llvm.fence syncscope(\"singlethread\") seq_cst";

impl Writer<'_> {
    pub(super) fn pointer(&mut self, address: Value) -> String {
        let (name, ty) = (self.operand(address), self.type_of(address));
        self.out.value(format!("llvm.inttoptr {name} : {ty} to !llvm.ptr"))
    }

    pub(super) fn volatile_load(&mut self, scalar: Scalar, address: Value) -> String {
        let (pointer, ty) = (self.pointer(address), self.program.stored_type(scalar));
        self.out.effect(FENCE);
        let stored = self.out.value(format!("llvm.load volatile {pointer} : !llvm.ptr -> {ty}"));
        self.out.effect(FENCE);
        self.out.widened(&stored, scalar)
    }

    pub(super) fn volatile_store(&mut self, scalar: Scalar, address: Value, value: Value) {
        let (pointer, value) = (self.pointer(address), self.operand(value));
        let (stored, ty) = (self.out.narrowed(&value, scalar), self.program.stored_type(scalar));
        self.out.effect(FENCE);
        self.out.effect(format!("llvm.store volatile {stored}, {pointer} : {ty}, !llvm.ptr"));
        self.out.effect(FENCE);
        if self.function.as_integer(address).is_some_and(|address| address as u32 == FPU_ACCESS_REGISTER) {
            self.out.effect(assembly("dsb\\nisb", "", &[], false));
        }
    }

    /// LLVM would merge its own traps, and lose their lines.
    pub(super) fn trap(&mut self) {
        match self.program.machine.calls {
            Calls::Plain => self.out.effect("\"llvm.intr.trap\"() : () -> ()"),
            Calls::CortexM { .. } => self.out.effect(assembly("udf #0", "", &[], false)),
        }
    }

    pub(super) fn machine(&mut self, op: MachineOp, value: Value, operands: &[Value]) {
        let (text, constraints) = match op {
            MachineOp::Fence => return self.out.effect(FENCE),
            // Only a Cortex-M has these, and elsewhere there are no interrupts to wait for or to mask.
            _ if self.program.machine.calls == Calls::Plain => {
                self.names.insert(value, self.out.constant(0, "i32"));
                return;
            }
            MachineOp::Semihost => ("bkpt #0xab", "={r0},{r0},{r1},"),
            MachineOp::WaitForInterrupt => ("wfi", ""),
            MachineOp::Nop => ("nop", ""),
            MachineOp::DataBarrier => ("dsb", ""),
            MachineOp::MemoryBarrier => ("dmb", ""),
            MachineOp::InstructionBarrier => ("isb", ""),
            MachineOp::MaskInterrupts => ("mrs $0, primask\\ncpsid i", "=r,"),
            MachineOp::RestoreInterrupts => ("msr primask, $0", "r,"),
            MachineOp::StackPointer => ("mov $0, sp", "=r,"),
            MachineOp::SetStackPointer => ("mov sp, $0", "r,"),
            MachineOp::Enter => ("msr msp, $0\\nbx $1", "r,r,"),
        };
        let gives_value = self.function[value].op.gives_value();
        let operation = assembly(text, constraints, &self.operands(operands), gives_value);
        if gives_value {
            self.names.insert(value, self.out.value(operation));
        } else {
            self.out.effect(operation);
        }
    }
}

/// The operands and any result are words.
fn assembly(text: &str, constraints: &str, operands: &[String], gives_value: bool) -> String {
    let ty = format!("({}) -> {}", vec!["i32"; operands.len()].join(", "), if gives_value { "i32" } else { "()" });
    format!("llvm.inline_asm has_side_effects \"{text}\", \"{constraints}~{{memory}}\" {} : {ty}", operands.join(", "))
}
