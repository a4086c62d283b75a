//! Removes narrowings whose effect no user can see.
//!
//! A value may then have bits beyond its type, so nothing that reasons about ranges may run afterwards.

use cranelift_entity::SecondaryMap;

use super::replace::Replacements;
use crate::{BinaryOp, Function, Op, Scalar, Value};

const ALL: u32 = u32::MAX;

pub(super) fn drop_unseen_narrowings(function: &mut Function) -> bool {
    let mut demanded: SecondaryMap<Value, u32> = SecondaryMap::with_capacity(function.values.len());
    let mut replacements = Replacements::default();
    // Backwards through sorted blocks, every user comes before its operands.
    for block in function.blocks.keys().rev() {
        function[block].exit.uses().for_each(|operand| demanded[operand] = ALL);
        for &inst in function[block].insts.iter().rev() {
            if let Op::Describe(_) = function[inst].op {
                continue;
            }
            let wanted = demanded[inst];
            if function[inst].op == Op::Convert && kept_bits(function, inst).is_some_and(|kept| wanted & !kept == 0) {
                replacements.add(inst, function[inst].args[0]);
            }
            for (index, &operand) in function[inst].args.iter().enumerate() {
                demanded[operand] |= needed_of(function, inst, index, wanted);
            }
        }
    }
    replacements.apply(function)
}

/// The bits of its first operand, a word, that an instruction passes on unchanged.
fn kept_bits(function: &Function, inst: Value) -> Option<u32> {
    let is_word = |value: Value| function[value].ty.computed() == Scalar::I32;
    match function[inst].op {
        Op::Convert if is_word(inst) && is_word(function[inst].args[0]) => Some(function[inst].ty.unsigned(-1) as u32),
        _ => {
            function.as_binary_with_integer(inst, BinaryOp::And).filter(|_| is_word(inst)).map(|(_, mask)| mask as u32)
        }
    }
}

/// The bits of an operand on which the `wanted` bits of the result depend.
fn needed_of(function: &Function, inst: Value, operand: usize, wanted: u32) -> u32 {
    let and_below = ALL.checked_shr(wanted.leading_zeros()).unwrap_or(0);
    let amount = || function.as_integer(function[inst].args[1]).filter(|_| operand == 0).map(|amount| amount & 31);
    match function[inst].op {
        Op::Store(shape, field)
            if operand == 1 && shape.field(field).bits() < 32 && shape.field(field) != Scalar::Bool =>
        {
            shape.field(field).unsigned(-1) as u32
        }
        _ if function[inst].op.has_effect() || function[inst].ty.computed() != Scalar::I32 => ALL,
        Op::Convert if let Some(kept) = kept_bits(function, inst) => {
            if wanted & !kept == 0 {
                wanted
            } else {
                kept
            }
        }
        Op::Binary(BinaryOp::And) => wanted & kept_bits(function, inst).filter(|_| operand == 0).unwrap_or(ALL),
        Op::Binary(BinaryOp::Or | BinaryOp::Xor) => wanted,
        Op::Binary(BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply) => and_below,
        Op::Binary(BinaryOp::ShiftLeft) => amount().map_or(ALL, |amount| wanted >> amount),
        _ => ALL,
    }
}
