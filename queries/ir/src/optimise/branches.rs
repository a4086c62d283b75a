//! Shortens the ways of a branch, or replaces it with arithmetic. It runs late, as the other passes learn more from the
//! branches.

use super::Target;
use crate::analysis::{Graph, Interval};
use crate::{BinaryOp, Block, Condition, Edge, Exit, ExitKind, Function, Op, Scalar, Value};

pub(super) fn remove_branches(function: &mut Function, target: Target) -> bool {
    let graph = Graph::new(function);
    let mut changed = false;
    for block in function.blocks.keys() {
        changed |= hoist_common(function, &graph, block);
        changed |= target.saturates && saturate(function, &graph, block).is_some();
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

/// An edge of a block, or the next one if it leads to a passage that only jumps.
fn destination<'a>(function: &'a Function, graph: &Graph, block: Block, index: usize) -> &'a Edge {
    let edge = &function[block].exit.edges[index];
    let passes = is_passage(function, graph, edge) && function[edge.block].exit.kind == ExitKind::Jump;
    if passes { &function[edge.block].exit.edges[0] } else { edge }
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
    function[block].exit = Exit::branch(Condition::BelowOrEqual, operands, edges, loc);
    Some(())
}

/// `if x > 255 then 255 elif x < 0 then 0 else x` is one instruction, for the limits of any number of bits.
fn saturate(function: &mut Function, graph: &Graph, block: Block) -> Option<()> {
    let (tested, ways) = [0, 1].into_iter().find_map(|onward| three_ways(function, graph, block, onward))?;
    let mut edge = ways[0].1.clone();
    if ways.iter().any(|(_, way)| way.block != edge.block) {
        return None;
    }
    let mut differing = (0..edge.args.len()).filter(|&at| ways.iter().any(|(_, way)| way.args[at] != edge.args[at]));
    let index = differing.next().filter(|_| differing.next().is_none())?;
    let numbers = ways.iter().filter_map(|(_, way)| function.as_integer(way.args[index]));
    let limits = numbers.map(Interval::exactly).fold(Interval::EMPTY, Interval::hull);
    let is_clamped = |&(range, way): &(Interval, &Edge)| match function.as_integer(way.args[index]) {
        Some(limit) => limit == limits.high && range.low >= limit || limit == limits.low && range.high <= limit,
        None => way.args[index] == tested && range.is_within(limits),
    };
    let is_whole_bits = (1..1 << 30).contains(&limits.high) && (limits.high as u32 + 1).is_power_of_two();
    if !is_whole_bits || ![0, !limits.high].contains(&limits.low) || !ways.iter().all(is_clamped) {
        return None;
    }
    let signed = limits.low < 0;
    let op = Op::Saturate { signed, bits: limits.high.count_ones() as u8 + u8::from(signed) };
    let loc = function[block].exit.loc;
    edge.args[index] = function.append(block, op, Scalar::I32, &[tested], loc);
    function[block].exit = Exit::jump(edge, loc);
    Some(())
}

/// The values for which control takes an edge.
type Way<'a> = (Interval, &'a Edge);

/// Where the edge `onward` leads to another test of the same word: that word, and the three ways out of the two tests.
fn three_ways<'a>(function: &'a Function, graph: &Graph, block: Block, onward: usize) -> Option<(Value, [Way<'a>; 3])> {
    let (tested, passing) = range_taking(function, block, onward)?;
    let second = Some(&function[block].exit.edges[onward]).filter(|edge| is_passage(function, graph, edge))?.block;
    let way = |block: Block, index: usize, within: Interval| {
        let (_, range) = range_taking(function, block, index).filter(|&(same, _)| same == tested)?;
        Some((range.intersection(within), destination(function, graph, block, index)))
    };
    let all = Interval::of(Scalar::I32);
    Some((tested, [way(block, 1 - onward, all)?, way(second, 0, passing)?, way(second, 1, passing)?]))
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
    let [set, clear] = [if_set, 1 - if_set].map(|index| destination(function, graph, block, index));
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
