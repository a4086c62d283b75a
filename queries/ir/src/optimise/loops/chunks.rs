//! Runs a counted loop several rounds at a time, and checks the bounds of those rounds at once.
//!
//! A fast copy of the loop goes before it. Each chunk of the copy first makes sure that every index which moves by a
//! bounded amount stays in bounds for all its rounds, and so needs no check for those. The original loop takes over
//! where that fails, or where less than a chunk is left. So a check that fails still does so in the same round.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::counted::Counted;
use super::linear::{LARGEST_CONSTANT, Linears, Term, linears, scaled};
use crate::optimise::carried::bounds_of;

use super::{add_preheaders, size};
use crate::analysis::{Graph, Interval, Loop, Loops};
use crate::optimise::duplicate::{copy_region, isolate};
use crate::{Args, BinaryOp, Block, Condition, Edge, Exit, Function, Homes, Op, Scalar, Value};

const ROUNDS: i64 = 4;
const LARGEST_BODY: usize = 36;
/// Without a check to remove, only a short body gains from sharing its test.
const LARGEST_UNCHECKED_BODY: usize = 16;

struct Plan<'a> {
    around: &'a Loop,
    counted: Counted,
    /// Those of one chunk.
    rounds: i64,
    /// For each term and length.
    guards: IndexMap<(Term, Value), Guard, FxBuildHasher>,
    /// The checks whose operands never change.
    invariants: Vec<Value>,
    /// The checks that the tests before a chunk replace.
    checks: Vec<Value>,
}

#[derive(Clone, Copy)]
struct Guard {
    /// What the indexes of a chunk add to the term's value at its start.
    reach: Interval,
    /// Then one test before the first chunk does for all.
    is_of_counter: bool,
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
    let has_one_exit = around.exits(function).len() <= 1;
    // A search may well end within a few rounds, before the tests on the way in have paid.
    if !has_one_exit && counted.rounds(function).is_none() {
        return None;
    }
    let mut plan =
        Plan { around, counted, rounds, guards: IndexMap::default(), invariants: Vec::new(), checks: Vec::new() };
    for check in around.blocks.iter().flat_map(|&block| function.code_in(block)) {
        let is_invariant = |&operand: &Value| around.is_invariant(homes, operand);
        match bounds_of(function, check).filter(|(_, length)| is_invariant(length)) {
            Some((index, _)) if is_invariant(&index) => {
                plan.invariants.push(check);
                plan.checks.push(check);
            }
            Some(_) => plan.add_guard(function, &linears, check, has_one_exit),
            None => {}
        }
    }
    let pays = !plan.checks.is_empty() || size <= LARGEST_UNCHECKED_BODY;
    (pays && plan.counted.step.unsigned_abs().is_power_of_two() && plan.counted.step.abs() <= LARGEST_CONSTANT)
        .then_some(plan)
}

impl Plan<'_> {
    /// A loop with another exit may end long before its indexes would leave their bounds.
    fn add_guard(&mut self, function: &Function, linears: &Linears, check: Value, has_one_exit: bool) {
        let Some(&(term, offsets)) = linears.get(&function[check].args[0]) else { return };
        let next = function[self.counted.latch].exit.edges[self.counted.again].args[term.parameter];
        let own = Term::of_parameter(term.parameter);
        let guard = match linears.get(&next).filter(|next| next.0 == own) {
            Some(&(_, advance)) => {
                self.checks.push(check);
                let drift = scaled(advance, term.scale * (self.rounds - 1)).hull(Interval::exactly(0));
                let reach = Interval { low: offsets.low + drift.low, high: offsets.high + drift.high };
                Guard { reach, is_of_counter: has_one_exit && term == Term::of_parameter(self.counted.index) }
            }
            // The index of a ring that advances in some rounds. Once it starts in bounds, ranges keep it there.
            None if term == own && function[next].op == Op::Parameter => Guard { reach: offsets, is_of_counter: false },
            None => return,
        };
        let known = self.guards.entry((term, function[check].args[1])).or_insert(guard);
        known.reach = known.reach.hull(guard.reach);
    }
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
    let operands = [next.args[index], entry.stop];
    function[previous].exit = Exit::branch(Condition::NotEqual, operands, [next, rest.into()], test.loc);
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
        // One round runs before the first test, and each test passes that is a whole number of steps short of the
        // limit.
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
        for &check in &self.plan.invariants {
            self.require(Condition::Below, self.function[check].args[0], self.function[check].args[1]);
        }
        let mut rooms: Vec<(Term, Interval, Value)> = Vec::new();
        for (&(term, length), &Guard { reach, is_of_counter }) in &self.plan.guards {
            let room = self.room(length, reach);
            match is_of_counter {
                true => self.guard_all_chunks(term, reach, room, in_chunks),
                false => rooms.push((term, reach, room)),
            }
        }

        let chunk = self.function.add_block();
        let types: Vec<Scalar> =
            self.function[self.slow.block].params.iter().map(|&param| self.function[param].ty).collect();
        let params: Args = types.into_iter().map(|ty| self.function.add_param(chunk, ty)).collect();
        let args = std::mem::replace(&mut self.slow.args, params);
        self.jump(Edge { block: chunk, args });
        self.block = chunk;
        for (term, reach, room) in rooms {
            self.guard_chunk(term, reach, room);
        }
        self.jump(self.slow.clone());
        Entry { chunk, gate: self.block, stop }
    }

    /// Tests the chunk that is about to start, and gives its lowest index.
    fn guard_chunk(&mut self, term: Term, reach: Interval, room: Value) -> Value {
        let start = self.with_number(BinaryOp::Multiply, self.slow.args[term.parameter], term.scale);
        let start = term.invariant.map_or(start, |(op, invariant)| self.binary(op, start, invariant));
        let lowest = self.with_number(BinaryOp::Add, start, reach.low);
        self.require(Condition::Below, lowest, room);
        lowest
    }

    /// Tests the first chunk, and that the way to the last, which nothing here wraps, fits what is left of the room.
    fn guard_all_chunks(&mut self, term: Term, reach: Interval, room: Value, in_chunks: Value) {
        let lowest = self.guard_chunk(term, reach, room);
        let step = self.plan.counted.step;
        let way = self.with_number(BinaryOp::Add, in_chunks, -self.plan.rounds * step.abs());
        if step > 0 {
            let left = self.binary(BinaryOp::Subtract, room, lowest);
            self.require(Condition::Below, way, left);
        } else {
            self.require(Condition::BelowOrEqual, way, lowest);
        }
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
        let edges = [next.into(), self.slow.clone()];
        self.function[self.block].exit = Exit::branch(condition, [left, right], edges, self.loc());
        self.block = next;
    }

    fn jump(&mut self, edge: Edge) {
        self.function[self.block].exit = Exit::jump(edge, self.loc());
    }

    fn loc(&self) -> clef_front::Loc {
        self.function[self.plan.counted.latch].exit.loc
    }
}
