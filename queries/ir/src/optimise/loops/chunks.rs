//! Runs a counted loop several rounds at a time, and checks the bounds of those rounds at once.
//!
//! A fast copy of the loop goes before it. Each chunk of the copy first makes sure that every index which moves by a
//! bounded amount stays in bounds for all its rounds, and so needs no check for those. The original loop takes over
//! where that fails, or where less than a chunk is left. So a check that fails still does so in the same round.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::counted::{Counted, Homes, is_invariant};
use super::{add_preheaders, size};
use crate::analysis::{Graph, Interval, Loop, Loops};
use crate::optimise::duplicate::{copy_region, isolate};
use crate::{Args, BinaryOp, Block, Condition, Edge, Exit, ExitKind, Function, Op, Scalar, Value};

const ROUNDS: i64 = 4;
const LARGEST_BODY: usize = 36;
/// Without a check to remove, only a short body gains from sharing its test.
const LARGEST_UNCHECKED_BODY: usize = 16;
/// Keeps the sums of offsets far from overflow.
const LARGEST_CONSTANT: i64 = 1 << 12;

/// `scale * parameter + invariant`, of a parameter of the header by its index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Term {
    parameter: usize,
    scale: i64,
    invariant: Option<Value>,
}

/// A value that is a term plus some number of an interval.
type Linear = (Term, Interval);

struct Plan<'a> {
    around: &'a Loop,
    counted: Counted,
    /// Those of one chunk.
    rounds: i64,
    /// For each term and length: what the indexes of a chunk add to the term's value at its start.
    guards: IndexMap<(Term, Value), Interval, FxBuildHasher>,
    /// The checks that the guards replace.
    checks: Vec<Value>,
}

pub(in crate::optimise) fn run_in_chunks(function: &mut Function, lanes: Option<u8>) -> bool {
    if !add_preheaders(function) {
        return false;
    }
    let (graph, homes) = (Graph::new(function), function.homes());
    let loops = Loops::new(function, &graph);
    let innermost = loops.all.iter().filter(|around| around.is_innermost);
    let plans: Vec<Plan> = innermost.filter_map(|around| plan(function, &graph, &homes, around, lanes)).collect();
    // The ways in come first, so that what they take from other loops is isolated too.
    let entries: Vec<Entry> = plans.iter().map(|plan| Builder::new(function, plan).entry()).collect();
    isolate(function, plans.iter().map(|plan| &plan.around.blocks[..]));
    plans.iter().zip(entries).for_each(|(plan, entry)| add_fast_rounds(function, plan, entry));
    true
}

fn plan<'a>(
    function: &Function,
    graph: &Graph,
    homes: &Homes,
    around: &'a Loop,
    lanes: Option<u8>,
) -> Option<Plan<'a>> {
    let counted = Counted::of(function, graph, homes, around)?;
    let is_short = counted.rounds(function).is_some_and(|rounds| rounds < 2 * ROUNDS as usize);
    let size = size(function, &around.blocks).filter(|&size| size <= LARGEST_BODY && !is_short)?;
    let linears = linears(function, graph, homes, around);
    let rounds = lanes.filter(|_| sums_lanes(function, around)).map_or(ROUNDS, i64::from);
    let mut plan = Plan { around, counted, rounds, guards: IndexMap::default(), checks: Vec::new() };
    let next = &function[plan.counted.latch].exit.edges[plan.counted.again].args;
    for check in around.blocks.iter().flat_map(|&block| function.code_in(block)) {
        let (Op::Check(Condition::Below), &[index, length]) = (function[check].op, &function[check].args[..]) else {
            continue;
        };
        let Some(&(term, offsets)) = linears.get(&index).filter(|_| is_invariant(homes, around, length)) else {
            continue;
        };
        let own = Term { scale: 1, invariant: None, ..term };
        let Some(&(_, advance)) = linears.get(&next[term.parameter]).filter(|next| next.0 == own) else { continue };
        let drift = scaled(advance, term.scale * (rounds - 1)).hull(Interval::exactly(0));
        let reach = Interval { low: offsets.low + drift.low, high: offsets.high + drift.high };
        plan.guards.entry((term, length)).and_modify(|known| *known = known.hull(reach)).or_insert(reach);
        plan.checks.push(check);
    }
    let pays = !plan.checks.is_empty() || size <= LARGEST_UNCHECKED_BODY;
    (pays && plan.counted.step.unsigned_abs().is_power_of_two() && plan.counted.step.abs() <= LARGEST_CONSTANT)
        .then_some(plan)
}

/// Whether the loop only reads narrow elements, and adds them or their products up.
fn sums_lanes(function: &Function, around: &Loop) -> bool {
    let is_lane = |value: Value| function[value].op.loads_lane();
    let is_term = |&value: &Value| {
        is_lane(value)
            || function
                .as_binary(value, BinaryOp::Multiply)
                .is_some_and(|(left, right)| is_lane(left) && is_lane(right))
    };
    let code = || function.code_in(around.header).map(|inst| &function[inst]);
    around.blocks.len() == 1
        && code().any(|inst| inst.op == Op::Binary(BinaryOp::Add) && inst.args.iter().any(is_term))
        && code().all(|inst| !matches!(inst.op, Op::Store(..)))
}

fn scaled(interval: Interval, factor: i64) -> Interval {
    Interval::exactly(interval.low * factor).hull(Interval::exactly(interval.high * factor))
}

/// The values of a loop that follow from one parameter of its header.
fn linears(function: &Function, graph: &Graph, homes: &Homes, around: &Loop) -> FxHashMap<Value, Linear> {
    let mut known: FxHashMap<Value, Linear> = FxHashMap::default();
    for &block in &around.blocks {
        for (index, &param) in
            function[block].params.iter().enumerate().filter(|param| function[*param.1].ty.computed() == Scalar::I32)
        {
            let edges = graph.predecessors(block).iter().flat_map(|&source| &function[source].exit.edges);
            let passed = edges.filter(|edge| edge.block == block).map(|edge| known.get(&edge.args[index]).copied());
            let joined = passed.reduce(|first, second| {
                first
                    .zip(second)
                    .filter(|(first, second)| first.0 == second.0)
                    .map(|(first, second)| (first.0, first.1.hull(second.1)))
            });
            let own = (Term { parameter: index, scale: 1, invariant: None }, Interval::exactly(0));
            known.extend(
                if block == around.header { Some(own) } else { joined.flatten() }.map(|linear| (param, linear)),
            );
        }
        for inst in function.code_in(block) {
            let (Op::Binary(op), &[left, right]) = (function[inst].op, &function[inst].args[..]) else { continue };
            let (moving, fixed) =
                if op == BinaryOp::Add && !known.contains_key(&left) { (right, left) } else { (left, right) };
            let linear = known.get(&moving).filter(|_| is_invariant(homes, around, fixed));
            known.extend(linear.and_then(|&linear| combined(function, op, linear, fixed)).map(|linear| (inst, linear)));
        }
    }
    known
}

fn combined(function: &Function, op: BinaryOp, (term, offsets): Linear, fixed: Value) -> Option<Linear> {
    let times = |factor: i64| (Term { scale: term.scale * factor, ..term }, scaled(offsets, factor));
    let (term, offsets) = match (op, function.as_integer(fixed).filter(|number| number.abs() <= LARGEST_CONSTANT)) {
        (BinaryOp::Add, Some(number)) => (term, Interval { low: offsets.low + number, high: offsets.high + number }),
        _ if term.invariant.is_some() => return None,
        (BinaryOp::Add, None) => (Term { invariant: Some(fixed), ..term }, offsets),
        (BinaryOp::Multiply, Some(factor)) => times(factor),
        (BinaryOp::ShiftLeft, Some(amount @ 0..12)) => times(1 << amount),
        _ => return None,
    };
    [term.scale, offsets.low, offsets.high]
        .iter()
        .all(|number| number.abs() <= LARGEST_CONSTANT)
        .then_some((term, offsets))
}

struct Entry {
    /// Where each chunk starts, with the parameters of the header.
    chunk: Block,
    /// The block that every test of a chunk has passed at.
    gate: Block,
    /// The counter's value after the last chunk.
    stop: Value,
}

fn add_fast_rounds(function: &mut Function, plan: &Plan, entry: Entry) {
    let (blocks, &Counted { latch, again, index, .. }) = (&plan.around.blocks, &plan.counted);
    let (mut previous, mut edge) = (entry.gate, 0);
    for _ in 0..plan.rounds {
        let copies = copy_region(function, blocks);
        for (&original, &copy) in blocks.iter().zip(&copies) {
            let mut is_kept = function[original].insts.clone().into_iter().map(|inst| !plan.checks.contains(&inst));
            function[copy].insts.retain(|_| is_kept.next().unwrap_or(true));
        }
        function[previous].exit.edges[edge].block = copies[0];
        function[previous].exit.decide(edge);
        (previous, edge) = (copies[blocks.partition_point(|&block| block < latch)], again);
    }
    // After the last chunk, the loop's own test decides whether any round is left.
    let (rest, mut test) = (function.add_block(), function[previous].exit.clone());
    test.edges[again].block = plan.around.header;
    let next = Edge { block: entry.chunk, args: test.edges[again].args.clone() };
    let is_unfinished = Exit::new(ExitKind::Branch(Condition::NotEqual), &[next.args[index], entry.stop], test.loc);
    function[previous].exit = Exit { edges: [next, rest.into()].into(), ..is_unfinished };
    function[rest].exit = test;
}

/// Appends the tests before a chunk, each of which falls back on the original loop.
struct Builder<'f, 'p> {
    function: &'f mut Function,
    plan: &'p Plan<'p>,
    block: Block,
    /// The edge into the original loop.
    slow: Edge,
}

impl<'f, 'p> Builder<'f, 'p> {
    fn new(function: &'f mut Function, plan: &'p Plan<'p>) -> Self {
        let block = plan.counted.preheader;
        Self { slow: function[block].exit.edges[0].clone(), function, plan, block }
    }

    fn entry(mut self) -> Entry {
        let Counted { first, step, offset, condition, limit, .. } = self.plan.counted;
        let tested = self.with_number(BinaryOp::Add, first, offset);
        if condition != Condition::NotEqual {
            self.require(condition, tested, limit);
        }
        // One round runs before the first test, and each test passes that is a whole number of steps short of the limit.
        let distance = if step > 0 {
            self.binary(BinaryOp::Subtract, limit, tested)
        } else {
            self.binary(BinaryOp::Subtract, tested, limit)
        };
        let travel = self.with_number(BinaryOp::Add, distance, step.abs());
        let in_chunks = self.with_number(BinaryOp::And, travel, -self.plan.rounds * step.abs());
        let zero = self.function.word(0);
        self.require(Condition::NotEqual, in_chunks, zero);
        let stop = self.binary(if step > 0 { BinaryOp::Add } else { BinaryOp::Subtract }, first, in_chunks);
        let rooms: Vec<Value> =
            self.plan.guards.iter().map(|(&(_, length), &reach)| self.room(length, reach)).collect();

        let chunk = self.function.add_block();
        let types: Vec<Scalar> =
            self.function[self.slow.block].params.iter().map(|&param| self.function[param].ty).collect();
        let params: Args = types.into_iter().map(|ty| self.function.add_param(chunk, ty)).collect();
        let args = std::mem::replace(&mut self.slow.args, params);
        self.jump(Edge { block: chunk, args });
        self.block = chunk;
        for ((&(term, _), reach), room) in self.plan.guards.iter().zip(rooms) {
            let start = self.with_number(BinaryOp::Multiply, self.slow.args[term.parameter], term.scale);
            let start = term.invariant.map_or(start, |invariant| self.binary(BinaryOp::Add, start, invariant));
            let lowest = self.with_number(BinaryOp::Add, start, reach.low);
            self.require(Condition::Below, lowest, room);
        }
        self.jump(self.slow.clone());
        Entry { chunk, gate: self.block, stop }
    }

    /// The lowest index of a chunk has to be below this.
    fn room(&mut self, length: Value, reach: Interval) -> Value {
        let span = self.function.word(reach.high - reach.low);
        self.require(Condition::Above, length, span);
        self.binary(BinaryOp::Subtract, length, span)
    }

    fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.function.append(self.block, Op::Binary(op), Scalar::I32, &[left, right], self.loc())
    }

    fn with_number(&mut self, op: BinaryOp, left: Value, number: i64) -> Value {
        let right = self.function.word(number);
        self.binary(op, left, right)
    }

    fn require(&mut self, condition: Condition, left: Value, right: Value) {
        let next = self.function.add_block();
        let edges = [next.into(), self.slow.clone()].into();
        self.function[self.block].exit =
            Exit { edges, ..Exit::new(ExitKind::Branch(condition), &[left, right], self.loc()) };
        self.block = next;
    }

    fn jump(&mut self, edge: Edge) {
        self.function[self.block].exit = Exit::jump(edge, self.loc());
    }

    fn loc(&self) -> clef_front::Loc {
        self.function[self.plan.counted.latch].exit.loc
    }
}
