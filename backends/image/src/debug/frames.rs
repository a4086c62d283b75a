//! Call frame information: how to find a function's caller from any of its instructions.
//!
//! The canonical frame address is the stack pointer *after* the return, as a callee pops its arguments. That stays the
//! same through tail calls.

use gimli::write::{Address, CallFrameInstruction, CieId, CommonInformationEntry, FrameDescriptionEntry, FrameTable};
use gimli::{Arm, Register};

use crate::Fragment;

pub(super) struct FrameWriter {
    pub table: FrameTable,
    common: CieId,
}

impl FrameWriter {
    pub fn new() -> Self {
        let encoding = gimli::Encoding { version: 1, ..super::ENCODING };
        let mut common = CommonInformationEntry::new(encoding, 1, -4, Arm::LR);
        common.add_instruction(CallFrameInstruction::Cfa(Arm::SP, 0));
        let mut table = FrameTable::default();
        Self { common: table.add_cie(common), table }
    }

    pub fn function(&mut self, start: Address, fragment: &Fragment) {
        let saved = fragment.debug.saved;
        let registers = (0..16).rev().filter(|register| saved.mask >> register & 1 != 0).map(Register);
        let slots = registers.zip((saved.above + 4..).step_by(4));
        let mut entry = FrameDescriptionEntry::new(start, fragment.size);
        if saved.loses_return_address {
            entry.add_instruction(0, CallFrameInstruction::Undefined(Arm::LR));
        }
        let mut before = 0;
        for &(offset, depth) in &fragment.debug.depths {
            entry.add_instruction(offset, CallFrameInstruction::CfaOffset(depth as i32));
            for (register, slot) in slots.clone() {
                match (slot <= before, slot <= depth) {
                    (false, true) => {
                        entry.add_instruction(offset, CallFrameInstruction::Offset(register, -(slot as i32)))
                    }
                    (true, false) => entry.add_instruction(offset, CallFrameInstruction::Restore(register)),
                    _ => {}
                }
            }
            before = depth;
        }
        self.table.add_fde(self.common, entry);
    }
}
