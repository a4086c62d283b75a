//! Rewrites `&a[i + 3]` as `&(&a[i])[3]`, so that neighbouring elements share one address and differ by an offset.
//!
//! The inner address may lie outside the array, which is sound where addresses wrap as words do. It runs last, because
//! it hides indexes from the other passes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Goal, Target};
use crate::{BinaryOp, Block, Function, Op, Scalar, Value};

/// How deep into an index to look for constants.
const DEPTH: u32 = 3;

/// The elements of one array whose indexes differ by constants.
#[derive(Default)]
struct Neighbours {
    count: u32,
    /// The least of those constants and zero.
    lowest: i64,
}

pub(super) fn split_offsets(function: &mut Function, target: Target, goal: Goal) -> bool {
    let is_element = |function: &Function, inst: Value| matches!(function[inst].op, Op::Element(_));
    let mut groups: FxHashMap<(Value, Term), Neighbours> = FxHashMap::default();
    for inst in function.insts().filter(|&inst| is_element(function, inst)) {
        let (term, offset) = separate(function, function[inst].args[1], DEPTH);
        let group = groups.entry((function[inst].args[0], term)).or_default();
        *group = Neighbours { count: group.count + 1, lowest: group.lowest.min(offset) };
    }
    if groups.values().all(|group| group.count == 1) {
        return false;
    }
    // An index that its check needs anyway is the shortest way to the element.
    let checks = function.insts().filter(|&inst| matches!(function[inst].op, Op::Check(_)));
    let checked: FxHashSet<Value> = checks.map(|check| function[check].args[0]).collect();
    let is_direct = |function: &Function, inst: Value| {
        let is_scaled =
            |shape: crate::Shape| shape.field_count() == 1 && (target.stride)(shape) <= target.largest_scale;
        matches!(function[inst].op, Op::Element(shape) if is_scaled(shape)) && checked.contains(&function[inst].args[1])
    };
    let mut changed = false;
    for block in function.blocks.keys() {
        for inst in std::mem::take(&mut function[block].insts) {
            if is_element(function, inst) && !is_direct(function, inst) {
                let (term, offset) = separate(function, function[inst].args[1], DEPTH);
                let group = &groups[&(function[inst].args[0], term)];
                let origin = if target.has_negative_offsets || goal == Goal::Size { 0 } else { group.lowest };
                if group.count > 1 && (offset, origin) != (0, 0) {
                    rebase(function, block, inst, term, origin);
                    function[inst].args[1] = function.word(offset.wrapping_sub(origin));
                    changed = true;
                }
            }
            function[block].insts.push(inst);
        }
    }
    changed
}

/// Makes an element's address start from the element `term + origin`.
fn rebase(function: &mut Function, block: Block, element: Value, term: Term, origin: i64) {
    let (op, base, loc) = (function[element].op, function[element].args[0], function[element].loc);
    let constants = [(BinaryOp::Multiply, function.word(term.factor)), (BinaryOp::Add, function.word(origin))];
    let mut index = term.first;
    for (op, right) in term.second.into_iter().chain(constants) {
        index = function.append(block, Op::Binary(op), Scalar::I32, &[index, right], loc);
    }
    function[element].args[0] = function.append(block, op, Scalar::Pointer, &[base, index], loc);
}

/// Makes every index count bytes, so that the multiplications can be shared and hoisted like any others.
pub(super) fn scale_indexes(function: &mut Function, target: Target) -> bool {
    let bytes = crate::Shape::bytes();
    let mut changed = false;
    for block in function.blocks.keys() {
        for inst in std::mem::take(&mut function[block].insts) {
            if let Op::Element(shape) = function[inst].op
                && shape != bytes
            {
                let operands = [function[inst].args[1], function.word((target.stride)(shape).into())];
                function[inst].args[1] =
                    function.append(block, Op::Binary(BinaryOp::Multiply), Scalar::I32, &operands, function[inst].loc);
                function[inst].op = Op::Element(bytes);
                changed = true;
            }
            function[block].insts.push(inst);
        }
    }
    changed
}

/// `(first + second) * factor`, or the same with their difference.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Term {
    first: Value,
    second: Option<(BinaryOp, Value)>,
    factor: i64,
}

/// An index as a variable term plus a constant.
fn separate(function: &Function, index: Value, depth: u32) -> (Term, i64) {
    let whole = (Term { first: index, second: None, factor: 1 }, 0);
    let (Op::Binary(op), &[left, right], 1..) = (function[index].op, &function[index].args[..], depth) else {
        return whole;
    };
    let (term, offset) = separate(function, left, depth - 1);
    let scaled = |factor: i64| (Term { factor: term.factor.wrapping_mul(factor), ..term }, offset.wrapping_mul(factor));
    match (op, function.as_integer(right)) {
        (BinaryOp::Add, Some(number)) => (term, offset.wrapping_add(number)),
        (BinaryOp::Multiply, Some(factor)) => scaled(factor),
        (BinaryOp::ShiftLeft, Some(amount)) => scaled(1 << (amount & 31)),
        (BinaryOp::Add | BinaryOp::Subtract, None) => {
            let plain =
                |operand: Value| function.as_binary_with_integer(operand, BinaryOp::Add).unwrap_or((operand, 0));
            let ((first, left_offset), (second, right_offset)) = (plain(left), plain(right));
            let offset = if op == BinaryOp::Add { left_offset + right_offset } else { left_offset - right_offset };
            (Term { first, second: Some((op, second)), factor: 1 }, offset)
        }
        _ => whole,
    }
}
