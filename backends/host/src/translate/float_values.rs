//! The IR holds a float as its bits, and Cranelift keeps every move between its two kinds of register. So this finds the
//! loads and block parameters that are better off as floats from the start.

use clef_ir::{Block, FloatOp, Function, Op, Value};
use cranelift_entity::SecondaryMap;

/// A wrong guess costs a move, and nothing else.
pub(super) fn find(function: &Function) -> SecondaryMap<Value, bool> {
    let mut pending: Vec<Value> = Vec::new();
    for inst in function.insts() {
        if matches!(function[inst].op, Op::Float(op) if !matches!(op, FloatOp::FromSigned | FloatOp::FromUnsigned)) {
            pending.extend(&function[inst].args);
        }
    }
    let mut is_float = SecondaryMap::new();
    if pending.is_empty() {
        return is_float;
    }
    let mut incoming: SecondaryMap<Value, Vec<Value>> = SecondaryMap::new();
    for edge in function.blocks.values().flat_map(|block| &block.exit.edges) {
        for (&param, &argument) in function[edge.block].params.iter().zip(&edge.args) {
            incoming[param].push(argument);
        }
    }
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_float[value], true) {
            pending.extend(&incoming[value]);
        }
    }
    function[Block::ENTRY].params.iter().for_each(|&param| is_float[param] = false);
    is_float
}
