//! Call frame information: how to find a function's caller from any of its instructions.
//!
//! The canonical frame address is the stack pointer *after* the return, as a callee pops its arguments. That stays the
//! same through tail calls.

use gimli::Arm;
use gimli::constants::*;

use super::Placed;
use crate::part::Part;

/// Offsets in code count bytes, as a row may start inside a call. Those in the frame count words downwards.
const CODE_UNIT: u32 = 1;
const SLOT: u32 = 4;

/// The entry that all functions share, at the start of the section.
pub(crate) fn write_common(frames: &mut Part) {
    const VERSION: u8 = 1;
    const IS_COMMON: u32 = u32::MAX;
    record(frames, |frames| {
        frames.word(IS_COMMON);
        frames.byte(VERSION);
        frames.text("");
        frames.unsigned(CODE_UNIT);
        frames.signed(-i64::from(SLOT));
        frames.bytes.extend([Arm::LR.0 as u8, DW_CFA_def_cfa.0, Arm::SP.0 as u8, 0]);
    });
}

pub(super) fn write(frames: &mut Part, code: &Placed) {
    const COMMON_ENTRY: u32 = 0;
    let saved = code.fragment.debug.saved;
    let registers = (0..16).rev().filter(|register| saved.mask >> register & 1 != 0);
    let slots = registers.zip((saved.above + SLOT..).step_by(SLOT as usize));
    record(frames, |frames| {
        frames.word(COMMON_ENTRY);
        frames.address(code.id, 0);
        frames.word(code.fragment.size);
        if saved.loses_return_address {
            frames.bytes.extend([DW_CFA_undefined.0, Arm::LR.0 as u8]);
        }
        let (mut position, mut before) = (0, 0);
        for &(offset, depth) in &code.fragment.debug.depths {
            advance(frames, offset - position);
            frames.byte(DW_CFA_def_cfa_offset.0);
            frames.unsigned(depth);
            for (register, slot) in slots.clone() {
                match (slot <= before, slot <= depth) {
                    (false, true) => {
                        frames.byte(DW_CFA_offset.0 | register);
                        frames.unsigned(slot / SLOT);
                    }
                    (true, false) => frames.byte(DW_CFA_restore.0 | register),
                    _ => {}
                }
            }
            (position, before) = (offset, depth);
        }
    });
}

fn advance(frames: &mut Part, distance: u32) {
    match distance {
        0 => {}
        1..0x40 => frames.byte(DW_CFA_advance_loc.0 | distance as u8),
        0x40..0x100 => frames.bytes.extend([DW_CFA_advance_loc1.0, distance as u8]),
        _ => {
            frames.byte(DW_CFA_advance_loc4.0);
            frames.word(distance);
        }
    }
}

/// A record starts with its length, and fills whole words.
fn record(frames: &mut Part, write: impl FnOnce(&mut Part)) {
    let start = frames.offset();
    frames.word(0);
    write(frames);
    frames.bytes.resize(frames.bytes.len().next_multiple_of(4), DW_CFA_nop.0);
    frames.set_length(start);
}
