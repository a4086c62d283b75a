//! The values of a loop that follow linearly from one parameter of its header.

use rustc_hash::FxHashMap;

use crate::analysis::{Graph, Interval, Loop};
use crate::{BinaryOp, Block, Function, Homes, Op, Scalar, Value};

/// Keeps the sums of offsets far from overflow.
pub(super) const LARGEST_CONSTANT: i64 = 1 << 12;

/// `scale * parameter`, plus or minus an invariant, of a parameter of the header by its index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub parameter: usize,
    pub scale: i64,
    pub invariant: Option<(BinaryOp, Value)>,
}

impl Term {
    pub fn of_parameter(parameter: usize) -> Self {
        Self { parameter, scale: 1, invariant: None }
    }
}

/// A value that is a term plus some number of an interval.
type Linear = (Term, Interval);

pub(super) type Linears = FxHashMap<Value, Linear>;

pub(super) fn scaled(interval: Interval, factor: i64) -> Interval {
    Interval::exactly(interval.low * factor).hull(Interval::exactly(interval.high * factor))
}

pub(super) fn linears(function: &Function, graph: &Graph, homes: &Homes, around: &Loop) -> Linears {
    let mut known = Linears::default();
    for &block in &around.blocks {
        for (index, &param) in function[block].params.iter().enumerate() {
            let linear = match block == around.header {
                true => Some((Term::of_parameter(index), Interval::exactly(0))),
                false => joined(function, graph, &known, block, index),
            };
            known.extend(linear.filter(|_| function[param].ty.computed() == Scalar::I32).map(|linear| (param, linear)));
        }
        for inst in function.code_in(block) {
            let (Op::Binary(op), &[left, right]) = (function[inst].op, &function[inst].args[..]) else { continue };
            let is_fixed = |operand: Value| around.is_invariant(homes, operand);
            let linear = match (known.get(&left), known.get(&right), op) {
                (Some(&moving), _, _) if is_fixed(right) => combined(function, op, moving, right),
                (_, Some(&moving), BinaryOp::Add) if is_fixed(left) => combined(function, op, moving, left),
                (_, Some(&(term, offsets)), BinaryOp::Subtract) if is_fixed(left) && term.invariant.is_none() => {
                    combined(function, BinaryOp::Add, (Term { scale: -term.scale, ..term }, scaled(offsets, -1)), left)
                }
                _ => None,
            };
            known.extend(linear.map(|linear| (inst, linear)));
        }
    }
    known
}

/// What a parameter receives, if all of that has one term.
fn joined(function: &Function, graph: &Graph, known: &Linears, block: Block, index: usize) -> Option<Linear> {
    let edges = graph.predecessors(block).iter().flat_map(|&source| &function[source].exit.edges);
    let mut passed = edges.filter(|edge| edge.block == block).map(|edge| known.get(&edge.args[index]).copied());
    let first = passed.next()??;
    passed.try_fold(first, |(term, offsets), next| {
        next.filter(|next| next.0 == term).map(|(_, more)| (term, offsets.hull(more)))
    })
}

fn combined(function: &Function, op: BinaryOp, (term, offsets): Linear, fixed: Value) -> Option<Linear> {
    let times = |factor: i64| (Term { scale: term.scale * factor, ..term }, scaled(offsets, factor));
    let (term, offsets) = match (op, function.as_integer(fixed).filter(|number| number.abs() <= LARGEST_CONSTANT)) {
        (BinaryOp::Add, Some(number)) => (term, Interval { low: offsets.low + number, high: offsets.high + number }),
        _ if term.invariant.is_some() => return None,
        (BinaryOp::Add | BinaryOp::Subtract, None) => (Term { invariant: Some((op, fixed)), ..term }, offsets),
        (BinaryOp::Multiply, Some(factor)) => times(factor),
        (BinaryOp::ShiftLeft, Some(amount @ 0..12)) => times(1 << amount),
        _ => return None,
    };
    [term.scale, offsets.low, offsets.high]
        .iter()
        .all(|number| number.abs() <= LARGEST_CONSTANT)
        .then_some((term, offsets))
}
