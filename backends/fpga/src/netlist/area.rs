//! Estimates of the area of logic, in four-input LUTs.

use clef_ir::BinaryOp;
use rustc_hash::FxHashMap;

use super::arithmetic::signed_digits;
use crate::logic::{Kind, Logic, Node, NodeValues, bits_of};

pub(super) fn node_area(logic: &Logic, values: &NodeValues, node: Node) -> u32 {
    let (data, width) = (&logic.nodes[node], values[node].width());
    let operand = |index: usize| &values[data.args[index]];
    let constant = data.args.iter().rev().find_map(|&arg| values[arg].only()).map(i64::unsigned_abs);
    let adders = |number: u64| signed_digits(number.into()).len().saturating_sub(1) as u32;
    match (data.kind, constant) {
        (Kind::Binary(BinaryOp::Add | BinaryOp::Subtract), _) => width,
        (Kind::Binary(BinaryOp::Multiply), Some(factor)) => adders(factor) * (operand(0).width() + 2).min(width),
        (Kind::Binary(BinaryOp::Multiply), None) => 2 * operand(0).width() * operand(1).width(),
        (Kind::Binary(op), _) if op.is_division() => match operand(1).only().map(i64::unsigned_abs) {
            Some(divisor) if divisor.is_power_of_two() => u32::from(operand(0).is_signed()) * operand(0).width(),
            Some(divisor) => 2 * operand(0).width() * bits_of((operand(0).count() / divisor.max(1)).into()).min(4),
            None => 2 * operand(0).width() * (operand(1).width() + 1),
        },
        (Kind::Binary(op), _) if op.is_shift() && operand(1).only().is_none() => width * operand(1).width(),
        (Kind::Binary(_), None) | (Kind::Mux, Some(_)) => width / 4,
        (Kind::Compare(_), _) => operand(0).width().max(operand(1).width()).div_ceil(2),
        (Kind::Mux, None) => width,
        (Kind::Select, _) => width * data.args.len() as u32 * 2 / 3,
        (Kind::Table(entries), _) => table_area(&entries, width),
        _ => 0,
    }
}

/// As a decision diagram: one LUT for each distinct function of the low four index bits, and most of one for each
/// choice above them.
pub(super) fn table_area(entries: &[i64], width: u32) -> u32 {
    const LUT_ENTRIES: usize = 16;
    let (mut leaves, mut choices) = (FxHashMap::default(), FxHashMap::default());
    for bit in 0..width {
        let mut leaf = |chunk: &[i64]| {
            let function = chunk.iter().fold(0u16, |bits, entry| bits << 1 | (entry >> bit & 1) as u16);
            let is_constant = function == 0 || function.count_ones() as usize == chunk.len();
            leaves.insert(function, !is_constant);
            usize::from(function)
        };
        let mut level: Vec<usize> = entries.chunks(LUT_ENTRIES).map(&mut leaf).collect();
        while level.len() > 1 {
            let mut choice = |pair: &[usize]| {
                let fresh = (1 << LUT_ENTRIES) + choices.len();
                if pair[0] == pair[pair.len() - 1] {
                    pair[0]
                } else {
                    *choices.entry((pair[0], pair[1])).or_insert(fresh)
                }
            };
            level = level.chunks(2).map(&mut choice).collect();
        }
    }
    (leaves.into_values().filter(|&is_logic| is_logic).count() + choices.len() * 3 / 4) as u32
}
