//! Shortens the ways of a branch, or replaces it with arithmetic. It runs late, as the other passes learn more from the branches.

use crate::analysis::{Graph, Interval};
use crate::{BinaryOp, Block, Condition, Edge, Exit, ExitKind, Function, Op, Scalar, Value};

pub(super) fn remove_branches(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let mut changed = false;
    for block in function.blocks.keys() {
        changed |= hoist_common(function, &graph, block);
        changed |= join_bounds(function, &graph, block).or_else(|| select_by_mask(function, &graph, block)).is_some();
    }
    changed
}

/// The part that makes a loop's body one block, and so pays before unrolling.
pub(super) fn select_by_masks(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    function.blocks.keys().filter_map(|block| select_by_mask(function, &graph, block)).count() > 0
}

/// Computes before a branch what both of its ways start with. Folding then removes the second copy.
fn hoist_common(function: &mut Function, graph: &Graph, block: Block) -> bool {
    let (ExitKind::Branch(_), [first, second]) = (&function[block].exit.kind, &function[block].exit.edges[..]) else {
        return false;
    };
    let [Some(one), Some(other)] = [first, second].map(|edge| {
        let is_own = graph.predecessors(edge.block).len() == 1 && edge.args.is_empty();
        function.code_in(edge.block).next().filter(|_| is_own)
    }) else {
        return false;
    };
    let parts = |inst: Value| (function[inst].op, function[inst].ty, &function[inst].args);
    let is_common = matches!(function[one].op, Op::Binary(op) if !op.is_division()) && parts(one) == parts(other);
    if is_common {
        let arm = first.block;
        function[arm].insts.retain(|&inst| inst != one);
        function[block].insts.push(one);
    }
    is_common
}

/// An empty block that only one edge leads to.
fn is_passage(function: &Function, graph: &Graph, edge: &Edge) -> bool {
    graph.predecessors(edge.block).len() == 1 && edge.args.is_empty() && function.is_empty(edge.block)
}

/// The word that a block compares with a constant, and the values for which it takes an edge, if they are a range.
fn range_taking(function: &Function, block: Block, edge: usize) -> Option<(Value, Interval)> {
    let exit = &function[block].exit;
    let ExitKind::Branch(condition) = exit.kind else { return None };
    let (condition, tested) = (if edge == 0 { condition } else { condition.negated() }, exit.args[0]);
    let (bound, all) = (function.as_integer(exit.args[1])?, Interval::of(function[tested].ty));
    let is_exact = condition != Condition::NotEqual && (!condition.is_unsigned() || all.low >= 0 && bound >= 0);
    (is_exact && function[tested].ty.computed() == Scalar::I32)
        .then(|| (tested, all.refined(condition, Interval::exactly(bound))))
}

/// `low <= x && x <= high` is one unsigned comparison of `x - low`.
fn join_bounds(function: &mut Function, graph: &Graph, block: Block) -> Option<()> {
    let mut ways = [0, 1].into_iter().flat_map(|first| [0, 1].map(|second| (first, second)));
    let (tested, range, edges) = ways.find_map(|(first, second)| {
        let (tested, range) = range_taking(function, block, first)?;
        let (onward, outside) = (&function[block].exit.edges[first], &function[block].exit.edges[1 - first]);
        let (same, other) = range_taking(function, onward.block, second)?;
        let (edges, range) = (&function[onward.block].exit.edges, range.intersection(other));
        let joins = same == tested && is_passage(function, graph, onward) && edges[1 - second] == *outside;
        (joins && !range.is_empty()).then(|| (tested, range, [edges[second].clone(), outside.clone()]))
    })?;
    let loc = function[block].exit.loc;
    let operands = [tested, function.word(-range.low)];
    let offset = function.append(block, Op::Binary(BinaryOp::Add), Scalar::I32, &operands, loc);
    let operands = [offset, function.word(range.high - range.low)];
    function[block].exit =
        Exit { edges: edges.into(), ..Exit::new(ExitKind::Branch(Condition::BelowOrEqual), &operands, loc) };
    Some(())
}

/// The word and the place of the one bit that a block tests, and the edge that it takes if that bit is set.
fn tested_bit(function: &Function, block: Block) -> Option<(Value, u32, usize)> {
    let exit = &function[block].exit;
    let ExitKind::Branch(condition) = exit.kind else { return None };
    let tested = Some(exit.args[0]).filter(|&tested| function[tested].ty.computed() == Scalar::I32)?;
    let bit =
        function.as_binary_with_integer(tested, BinaryOp::And).filter(|&(_, mask)| (mask as u32).is_power_of_two());
    match (condition, function.as_integer(exit.args[1])?, bit) {
        (Condition::Less | Condition::GreaterOrEqual, 0, _) => {
            Some((tested, 31, usize::from(condition != Condition::Less)))
        }
        (Condition::Equal | Condition::NotEqual, 0, Some((word, mask))) => {
            Some((word, mask.trailing_zeros(), usize::from(condition == Condition::Equal)))
        }
        _ => None,
    }
}

/// `if bit then value else 0` spreads the bit over a word, and masks the value with that.
fn select_by_mask(function: &mut Function, graph: &Graph, block: Block) -> Option<()> {
    let (word, place, if_set) = tested_bit(function, block)?;
    let [set, clear] = [if_set, 1 - if_set].map(|index| {
        let edge = &function[block].exit.edges[index];
        let passes = is_passage(function, graph, edge) && function[edge.block].exit.kind == ExitKind::Jump;
        if passes { &function[edge.block].exit.edges[0] } else { edge }
    });
    let mut differing = (0..set.args.len()).filter(|&index| clear.args.get(index) != Some(&set.args[index]));
    let index = differing.next().filter(|_| set.block == clear.block && differing.next().is_none())?;
    let (mut edge, loc) = (set.clone(), function[block].exit.loc);
    let ty = function[function[edge.block].params[index]].ty;
    if function.as_integer(clear.args[index]) != Some(0)
        || ty.computed() != Scalar::I32
        || function.as_integer(edge.args[index]).is_none()
    {
        return None;
    }
    let mut mask = word;
    for (op, amount) in [(BinaryOp::ShiftLeft, 31 - place), (BinaryOp::ShiftRight, 31)] {
        let operands = [mask, function.word(amount.into())];
        mask = function.append(block, Op::Binary(op), Scalar::I32, &operands, loc);
    }
    edge.args[index] = function.append(block, Op::Binary(BinaryOp::And), ty, &[mask, edge.args[index]], loc);
    function[block].exit = Exit::jump(edge, loc);
    Some(())
}
