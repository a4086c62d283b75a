//! Jump threading: an edge that passes a constant to a block that branches on it goes straight to the outcome.
//!
//! This is what makes an inlined function's `Some x` or `true` cost nothing at the `match` or `if` that receives it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Goal;
use super::duplicate::{copy_region, isolate};
use crate::analysis::{Graph, Interval};
use crate::{Args, Block, Condition, Edge, ExitKind, Function, Op, Scalar, Value};

/// The most instructions that are copied for speed.
const LARGEST_COPY: usize = 10;
/// How many blocks before and after an edge are looked at.
const REACH: usize = 3;

/// An edge, and the edge by which its copy of the target leaves, if that is known.
type Thread = (Block, usize, Option<usize>);

/// Only past empty blocks that constants decide, which is quick to find and never costs a byte.
pub(super) fn thread_constants(function: &mut Function) -> bool {
    let decided = |(source, index, edge): (Block, usize, &Edge)| {
        let is_candidate = !edge.args.is_empty() && function.is_empty(edge.block);
        Some((source, index, Some(is_candidate.then(|| by_constants(function, edge, |_| None))??)))
    };
    let threads: Vec<Thread> = edges(function).filter_map(decided).collect();
    !threads.is_empty() && apply(function, &Graph::new(function), threads)
}

pub(super) fn thread_jumps(function: &mut Function, goal: Goal) -> bool {
    let graph = Graph::new(function);
    let largest_copy = if goal == Goal::Speed { LARGEST_COPY } else { 0 };
    let thread = |(source, index, edge): (Block, usize, &Edge)| {
        if graph.predecessors(edge.block).len() < 2 || function.code_in(edge.block).nth(largest_copy).is_some() {
            return None;
        }
        let taken = outcome(function, &graph, source, index);
        (taken.is_some() || goal == Goal::Speed && is_tested_later(function, edge)).then_some((source, index, taken))
    };
    let threads = edges(function).filter_map(thread).collect();
    apply(function, &graph, threads)
}

fn edges(function: &Function) -> impl Iterator<Item = (Block, usize, &Edge)> {
    function
        .blocks
        .iter()
        .flat_map(|(source, data)| data.exit.edges.iter().enumerate().map(move |(index, edge)| (source, index, edge)))
}

fn apply(function: &mut Function, graph: &Graph, mut threads: Vec<Thread>) -> bool {
    // Entering a loop past its header would make the graph irreducible. And a second copy of an object in the frame
    // would be another object.
    threads.retain(|&(source, index, _)| {
        let target = function[source].exit.edges[index].block;
        !graph.is_loop_header(target) && !function.code_in(target).any(|inst| function[inst].op.is_allocation())
    });
    let targets: Vec<Block> =
        threads.iter().map(|&(source, index, _)| function[source].exit.edges[index].block).collect();
    let mut distinct = targets.clone();
    distinct.sort_unstable();
    distinct.dedup();
    if !distinct.is_empty() {
        isolate(function, distinct.chunks(1));
    }
    let mut copies: FxHashMap<(Block, Args, Option<usize>), Block> = FxHashMap::default();
    for (&(source, index, taken), target) in threads.iter().zip(targets) {
        let key = (target, function[source].exit.edges[index].args.clone(), taken);
        function[source].exit.edges[index].block = *copies.entry(key).or_insert_with(|| {
            let copy = copy_region(function, &[target])[0];
            taken.into_iter().for_each(|edge| function[copy].exit.decide(edge));
            copy
        });
    }
    !threads.is_empty()
}

/// The edge by which control leaves the target of an edge, if its arguments or the branches before it decide that.
pub(super) fn outcome(function: &Function, graph: &Graph, source: Block, index: usize) -> Option<usize> {
    let edge = &function[source].exit.edges[index];
    let exit = &function[edge.block].exit;
    let before = std::iter::successors(Some((source, index)), |&(block, _)| {
        let &[only] = graph.predecessors(block) else { return None };
        Some((only, function[only].exit.edges.iter().position(|edge| edge.block == block)?))
    });
    let case_of = |value: Value| {
        before.clone().take(REACH).find_map(|(block, index)| match &function[block].exit.kind {
            ExitKind::Switch(cases) if function[block].exit.args[0] == value => cases.get(index).copied(),
            _ => fact(function, block, index)
                .filter(|&(condition, left, _)| (condition, left) == (Condition::Equal, value))
                .and_then(|(.., right)| function.as_integer(right)),
        })
    };
    if let Some(taken) = by_constants(function, edge, case_of) {
        return Some(taken);
    }
    let &ExitKind::Branch(condition) = &exit.kind else { return None };
    let [left, right] = [0, 1].map(|operand| passed(function, edge, exit.args[operand]));
    let mut facts = before.take(REACH).filter_map(|(block, index)| fact(function, block, index));
    facts.find_map(|fact| implied(function, fact, (condition, left, right))).map(|holds| usize::from(!holds))
}

fn passed(function: &Function, edge: &Edge, value: Value) -> Value {
    function[edge.block].params.iter().position(|&param| param == value).map_or(value, |index| edge.args[index])
}

fn by_constants(function: &Function, edge: &Edge, known: impl Fn(Value) -> Option<i64>) -> Option<usize> {
    let exit = &function[edge.block].exit;
    if !matches!(exit.kind, ExitKind::Branch(_) | ExitKind::Switch(_)) {
        return None;
    }
    let number = |&operand: &Value| {
        let value = passed(function, edge, operand);
        // An object is not the null pointer.
        let is_object = matches!(function[value].op, Op::New(_) | Op::Boxed(_))
            && function.as_integer(exit.args[exit.args.len() - 1]) == Some(0);
        function.as_integer(value).or(is_object.then_some(1)).or_else(|| known(value))
    };
    exit.edge_taken(&exit.args.iter().map(number).collect::<Option<SmallVec<[i64; 2]>>>()?)
}

type Comparison = (Condition, Value, Value);

/// What holds along an edge of a branch.
fn fact(function: &Function, block: Block, index: usize) -> Option<Comparison> {
    let exit = &function[block].exit;
    let ExitKind::Branch(condition) = exit.kind else { return None };
    Some((if index == 0 { condition } else { condition.negated() }, exit.args[0], exit.args[1]))
}

fn implied(function: &Function, known: Comparison, asked: Comparison) -> Option<bool> {
    if known.1 != asked.1 {
        return None;
    } else if known.2 == asked.2 && [asked.0, asked.0.negated()].contains(&known.0) {
        return Some(known.0 == asked.0);
    }
    let [bound, other] = [known.2, asked.2].map(|value| function.as_integer(value).map(Interval::exactly));
    let ty = Some(function[known.1].ty).filter(|&ty| ty != Scalar::Pointer)?;
    let (range, other) = (Interval::of(ty).refined(known.0, bound?), other?);
    [true, false]
        .into_iter()
        .find(|&holds| range.refined(if holds { asked.0.negated() } else { asked.0 }, other).is_empty())
}

/// Whether an edge passes a constant that a branch tests soon after its target. A copy of the target brings the two
/// closer.
fn is_tested_later(function: &Function, edge: &Edge) -> bool {
    let params = function[edge.block].params.iter().zip(&edge.args);
    let constants: Args =
        params.filter(|(_, argument)| function.as_integer(**argument).is_some()).map(|(&param, _)| param).collect();
    !constants.is_empty() && tests_any(function, edge.block, &constants, REACH - 1)
}

fn tests_any(function: &Function, block: Block, values: &[Value], reach: usize) -> bool {
    let mut later = function[block].exit.edges.iter().map(|edge| edge.block).filter(|&next| next > block);
    later.any(|next| {
        let exit = &function[next].exit;
        let is_decided = |operand: &Value| values.contains(operand) || function.as_integer(*operand).is_some();
        let is_test =
            matches!(exit.kind, ExitKind::Branch(_) | ExitKind::Switch(_)) && exit.args.iter().all(is_decided);
        function.code_in(next).nth(LARGEST_COPY).is_none()
            && (is_test || reach > 1 && tests_any(function, next, values, reach - 1))
    })
}
