//! Brings accesses to neighbouring words together, so that each two can become one `LDRD` or `STRD`.

use clef_image::LAYOUT;
use clef_ir::{Block, Function, Op, Value};

/// How far an access moves. Its value takes a register for that much longer.
const REACH: usize = 10;

#[derive(Clone, Copy, PartialEq)]
struct WordAccess {
    is_load: bool,
    base: Value,
    offset: i64,
}

pub(super) fn bring_pairs_together(function: &mut Function) {
    for block in function.blocks.keys() {
        let mut place = 0;
        while place < function[block].insts.len() {
            place = match partner(function, &function[block].insts[place..]) {
                Some((access, distance)) if access.is_load => raise_load(function, block, place, place + distance),
                Some((_, distance)) => lower_store(function, block, place, place + distance),
                None => place + 1,
            };
        }
    }
}

fn word_access(function: &Function, inst: Value) -> Option<WordAccess> {
    let (Op::Load(shape, field) | Op::Store(shape, field)) = function[inst].op else { return None };
    let address = function[inst].args[0];
    let (base, offset) = match (function[address].op, &function[address].args[..]) {
        (Op::Element(_), &[base, index]) if let Some(offset) = function.as_integer(index) => (base, offset),
        _ => (address, 0),
    };
    let (is_load, offset) =
        (matches!(function[inst].op, Op::Load(..)), offset + i64::from(LAYOUT.offset(shape, field)));
    (shape.field(field).bits() == 32).then_some(WordAccess { is_load, base, offset })
}

/// The first instruction as an access, and how far on its neighbour is. Only arithmetic lies between, or loads between
/// loads.
fn partner(function: &Function, code: &[Value]) -> Option<(WordAccess, usize)> {
    let first = word_access(function, code[0])?;
    for (distance, &inst) in code.iter().enumerate().skip(1).take(REACH) {
        let is_neighbour = |second: WordAccess| {
            (second.offset - first.offset).abs() == 4 && WordAccess { offset: first.offset, ..second } == first
        };
        if word_access(function, inst).is_some_and(is_neighbour) {
            return Some((first, distance));
        }
        let may_cross = match function[inst].op {
            Op::Load(..) => first.is_load,
            op => op.is_pure() || matches!(op, Op::Describe(_)),
        };
        if !may_cross {
            break;
        }
    }
    None
}

/// Moves the second load up to the first, with its address. Gives the place after the two.
fn raise_load(function: &mut Function, block: Block, mut first: usize, second: usize) -> usize {
    let address = function[function[block].insts[second]].args[0];
    let insts = &mut function[block].insts;
    if let Some(distance) = insts[first..second].iter().position(|&inst| inst == address) {
        insts[first..=first + distance].rotate_right(1);
        first += 1;
    }
    insts[first + 1..=second].rotate_right(1);
    first + 2
}

/// Moves the first store down to the second. Gives the place after the two.
fn lower_store(function: &mut Function, block: Block, first: usize, second: usize) -> usize {
    function[block].insts[first..second].rotate_left(1);
    second + 1
}
