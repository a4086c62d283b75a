//! The range of every integer, and the comparisons that ranges decide.
//!
//! One walk down the dominator tree computes each value's interval at its definition, from operands that the branches,
//! checks and assumptions above have narrowed. Loop parameters start with their entry values and are widened until a
//! walk changes none, then tightened once. Beside the intervals, the walk keeps orderings between values, which prove
//! `i < length` when neither is bounded by a constant.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::interval::ones_through;
use super::{Graph, Interval};
use crate::{BinaryOp, Block, Condition, Exit, ExitKind, Function, Op, Scalar, Value};

/// What the ranges at one place allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    CheckPasses(Value),
    Constant(Value, i64),
    /// The instruction gives its first operand.
    Identity(Value),
    /// The operands of a signed division are not negative.
    Unsigned(Value),
    EdgeTaken(Block, usize),
    /// The operand of a block's switch lies in this range.
    SwitchWithin(Block, Interval),
    /// A new array has at most this many elements.
    CountAtMost(Value, i64),
}

pub fn analyse(function: &Function, graph: &Graph) -> Vec<Finding> {
    const ROUNDS_BEFORE_GIVING_UP: u32 = 7;
    let mut walk = Walk {
        function,
        graph,
        current: vec![Interval::EMPTY; function.values.len()],
        incoming: vec![Interval::EMPTY; function.values.len()],
        passed: Vec::new(),
        trail: Vec::new(),
        orderings: Vec::new(),
        findings: Vec::new(),
        guards: guards(function, graph),
        has_widened: false,
    };
    let order = graph.preorder();
    for (value, inst) in &function.values {
        walk.current[value.index()] = function.as_integer(value).map_or(Interval::of(inst.ty), Interval::exactly);
    }
    let mut may_tighten = true;
    for round in 0.. {
        let is_unknown =
            |block: Block| block == Block::ENTRY || round >= ROUNDS_BEFORE_GIVING_UP && graph.is_loop_header(block);
        for &param in order.iter().filter(|&&block| is_unknown(block)).flat_map(|&block| &function[block].params) {
            walk.incoming[param.index()] = Interval::of(function[param].ty);
        }
        walk.run(&order);
        let has_changed = std::mem::take(&mut walk.has_widened) || std::mem::take(&mut may_tighten) && walk.tighten();
        if !has_changed {
            break;
        }
    }
    walk.findings
}

/// For a loop parameter that its header compares with a constant, how far it probably gets. Widening tries that first.
fn guards(function: &Function, graph: &Graph) -> FxHashMap<Value, i64> {
    let headers = function.blocks.iter().filter(|&(block, _)| graph.is_loop_header(block));
    let guard = |exit: &Exit| {
        let ExitKind::Branch(_) = exit.kind else { return None };
        Some((exit.args[0], function.as_integer(exit.args[1])?.saturating_add(1)))
    };
    headers.filter_map(|(_, data)| guard(&data.exit)).collect()
}

/// `lesser <= greater + slack`, in unbounded integers.
#[derive(Clone, Copy)]
struct Ordering {
    lesser: Value,
    greater: Value,
    slack: i64,
}

struct Walk<'a> {
    function: &'a Function,
    graph: &'a Graph,
    current: Vec<Interval>,
    /// For each block parameter, the hull of what edges have passed.
    incoming: Vec<Interval>,
    /// What the last walk has passed to the parameters of loops.
    passed: Vec<(Value, Interval)>,
    /// Undoes the narrowing of `current` on leaving a subtree.
    trail: Vec<(Value, Interval)>,
    orderings: Vec<Ordering>,
    findings: Vec<Finding>,
    guards: FxHashMap<Value, i64>,
    has_widened: bool,
}

type Mark = (usize, usize);

impl Walk<'_> {
    fn run(&mut self, order: &[Block]) {
        self.findings.clear();
        self.passed.clear();
        let mut open: Vec<(Block, Mark)> = Vec::new();
        let mut entered_by = SecondaryMap::<Block, usize>::new();
        for &block in order {
            while let Some((_, mark)) = open.pop_if(|(above, _)| !self.graph.dominates(*above, block)) {
                self.undo(mark);
            }
            open.push((block, self.mark()));
            if let &[source] = self.graph.predecessors(block) {
                self.assume_edge(source, entered_by[block]);
            }
            for &param in &self.function[block].params {
                self.define(param, self.incoming[param.index()]);
            }
            self.function[block].insts.iter().for_each(|&inst| self.instruction(inst));
            self.exit(block);
            self.function[block].exit.edges.iter().enumerate().for_each(|(index, edge)| entered_by[edge.block] = index);
        }
        self.undo((0, 0));
    }

    /// Widening overshoots where only the checks in a loop bound a variable. Once it has settled, what the edges did
    /// pass is a range too. Tells whether another walk from those could remove a check.
    fn tighten(&mut self) -> bool {
        let checks = self.function.insts().filter(|&inst| matches!(self.function[inst].op, Op::Check(_))).count();
        if self.passed.is_empty()
            || checks == self.findings.iter().filter(|found| matches!(found, Finding::CheckPasses(_))).count()
        {
            return false;
        }
        let mut tight = vec![Interval::EMPTY; self.incoming.len()];
        self.passed.iter().for_each(|&(param, range)| tight[param.index()] = tight[param.index()].hull(range));
        let is_tighter = self.passed.iter().any(|&(param, _)| tight[param.index()] != self.incoming[param.index()]);
        self.incoming = tight;
        is_tighter
    }

    fn mark(&self) -> Mark {
        (self.trail.len(), self.orderings.len())
    }

    fn undo(&mut self, (trail, orderings): Mark) {
        for (value, before) in self.trail.drain(trail..).rev() {
            self.current[value.index()] = before;
        }
        self.orderings.truncate(orderings);
    }

    fn range(&self, value: Value) -> Interval {
        self.current[value.index()]
    }

    /// An empty range means that the place is never reached, where any range is true.
    fn define(&mut self, value: Value, range: Interval) {
        let limits = Interval::of(self.function[value].ty);
        let range = range.intersection(limits);
        self.current[value.index()] = if range.is_empty() { Interval::exactly(0) } else { range };
    }

    fn instruction(&mut self, value: Value) {
        let inst = &self.function[value];
        let operand = |index: usize| self.range(inst.args[index]);
        let range = match inst.op {
            Op::Binary(op) => {
                self.findings.extend(simplification(value, op, operand(0), operand(1)));
                Interval::apply(op, inst.ty, self.range(inst.args[0]), self.range(inst.args[1]))
            }
            Op::Compare(condition) => self
                .decide(condition, inst.args[0], inst.args[1])
                .map_or(Interval::of(Scalar::Bool), |holds| Interval::exactly(holds.into())),
            Op::Convert if operand(0).is_within(Interval::of(inst.ty)) => {
                if self.function[inst.args[0]].ty.computed() == inst.ty.computed() {
                    self.findings.push(Finding::Identity(value));
                }
                self.range(inst.args[0])
            }
            Op::ZeroExtend if operand(0).low >= 0 => operand(0),
            Op::ZeroExtend => Interval { low: 0, high: u32::MAX.into() },
            Op::Check(condition) | Op::Assume(condition) => {
                if matches!(inst.op, Op::Check(_)) && self.decide(condition, inst.args[0], inst.args[1]) == Some(true) {
                    self.findings.push(Finding::CheckPasses(value));
                }
                return self.assume(condition, inst.args[0], inst.args[1]);
            }
            Op::NewArray(_) => return self.findings.push(Finding::CountAtMost(value, operand(0).high)),
            _ => Interval::of(inst.ty),
        };
        if range.low == range.high {
            self.findings.push(Finding::Constant(value, range.low));
        }
        self.define(value, range);
    }

    fn exit(&mut self, block: Block) {
        let exit = &self.function[block].exit;
        let taken = match &exit.kind {
            ExitKind::Branch(condition) => {
                self.decide(*condition, exit.args[0], exit.args[1]).map(|holds| usize::from(!holds))
            }
            ExitKind::Switch(cases) => {
                let range = self.range(exit.args[0]);
                self.findings.push(Finding::SwitchWithin(block, range));
                let misses_all = !cases.iter().any(|case| (range.low..=range.high).contains(case));
                exit.edge_taken(&[range.low]).filter(|_| range.low == range.high || misses_all)
            }
            _ => None,
        };
        self.findings.extend(taken.map(|index| Finding::EdgeTaken(block, index)));
        for (index, edge) in exit.edges.iter().enumerate() {
            if edge.args.is_empty() || taken.is_some_and(|taken| taken != index) {
                continue;
            }
            let mark = self.mark();
            self.assume_edge(block, index);
            for (&argument, &param) in edge.args.iter().zip(&self.function[edge.block].params) {
                if self.graph.is_loop_header(edge.block) && self.function[argument].op != Op::Undefined {
                    self.passed.push((param, self.range(argument).intersection(Interval::of(self.function[param].ty))));
                }
                self.pass(argument, param, edge.block <= block);
            }
            self.undo(mark);
        }
    }

    fn pass(&mut self, argument: Value, param: Value, is_back_edge: bool) {
        let limits = Interval::of(self.function[param].ty);
        let (known, passed) = (self.incoming[param.index()], self.range(argument).intersection(limits));
        if self.function[argument].op == Op::Undefined || passed.is_empty() || passed.is_within(known) {
            return;
        }
        let mut hull = known.hull(passed);
        if is_back_edge {
            self.has_widened = true;
            if hull.low < known.low {
                hull.low = if hull.low >= 0 { 0 } else { limits.low };
            }
            if hull.high > known.high {
                let guess = self.guards.get(&param).copied().filter(|&guard| guard >= hull.high);
                hull.high = guess.unwrap_or(self.ceiling(argument)).clamp(hull.high, limits.high);
            }
        }
        self.incoming[param.index()] = hull;
    }

    /// A masked counter stops at its mask.
    fn ceiling(&self, value: Value) -> i64 {
        let mask = self.function.as_binary_with_integer(value, BinaryOp::And);
        mask.map(|(_, mask)| mask).filter(|&mask| mask >= 0).unwrap_or(i64::MAX)
    }

    fn assume_edge(&mut self, block: Block, index: usize) {
        let exit = &self.function[block].exit;
        match &exit.kind {
            ExitKind::Branch(condition) => {
                self.assume(if index == 0 { *condition } else { condition.negated() }, exit.args[0], exit.args[1]);
            }
            ExitKind::Switch(cases) if index < cases.len() => {
                self.narrow(exit.args[0], Condition::Equal, Interval::exactly(cases[index]))
            }
            _ => {}
        }
    }

    fn assume(&mut self, condition: Condition, left: Value, right: Value) {
        self.narrow(left, condition, self.range(right));
        self.narrow(right, condition.swapped(), self.range(left));
        if self.function.is_floating(left) || self.function.is_floating(right) {
            return;
        }
        let (lesser, greater, slack) = match self.signed_form(condition, left, right) {
            Some(Condition::Less) => (left, right, -1),
            Some(Condition::LessOrEqual | Condition::Equal) => (left, right, 0),
            Some(Condition::Greater) => (right, left, -1),
            Some(Condition::GreaterOrEqual) => (right, left, 0),
            _ => return,
        };
        self.orderings.push(Ordering { lesser, greater, slack });
        if condition == Condition::Equal {
            self.orderings.push(Ordering { lesser: greater, greater: lesser, slack });
        }
    }

    fn narrow(&mut self, value: Value, condition: Condition, other: Interval) {
        let before = self.range(value);
        let after = before.refined(condition, other);
        if after != before && !after.is_empty() && !self.function.is_floating(value) {
            self.trail.push((value, before));
            self.current[value.index()] = after;
            // A bound on `i + 1` is one on `i`.
            let (base, offset) = self.without_offset(value);
            if offset != 0 {
                let range = self.range(base);
                let moved = Interval { low: after.low.saturating_sub(offset), high: after.high.saturating_sub(offset) };
                self.trail.push((base, range));
                self.current[base.index()] =
                    Some(range.intersection(moved)).filter(|met| !met.is_empty()).unwrap_or(range);
            }
        }
    }

    /// The signed condition that means the same, which an unsigned one has if neither operand is negative.
    fn signed_form(&self, condition: Condition, left: Value, right: Value) -> Option<Condition> {
        let are_natural = self.range(left).low >= 0 && self.range(right).low >= 0;
        (are_natural || !condition.is_unsigned()).then(|| condition.with_sign(true))
    }

    fn decide(&self, condition: Condition, left: Value, right: Value) -> Option<bool> {
        if self.function[left].ty == Scalar::Pointer {
            return None;
        }
        let holds = |condition: Condition| {
            self.range(left).refined(condition.negated(), self.range(right)).is_empty()
                || match self.signed_form(condition, left, right) {
                    Some(Condition::Less) => self.proves(left, right, -1, PROOF_DEPTH),
                    Some(Condition::LessOrEqual) => self.proves(left, right, 0, PROOF_DEPTH),
                    Some(Condition::Greater) => self.proves(right, left, -1, PROOF_DEPTH),
                    Some(Condition::GreaterOrEqual) => self.proves(right, left, 0, PROOF_DEPTH),
                    _ => false,
                }
        };
        if holds(condition) { Some(true) } else { holds(condition.negated()).then_some(false) }
    }

    /// Whether `lesser <= greater + slack`.
    fn proves(&self, lesser: Value, greater: Value, slack: i64, depth: u32) -> bool {
        let ((base, offset), (other, other_offset)) = (self.without_offset(lesser), self.without_offset(greater));
        if base == other {
            return offset <= other_offset + slack;
        }
        if i128::from(self.range(lesser).high) <= i128::from(self.range(greater).low) + i128::from(slack) {
            return true;
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        let recent = self.orderings.iter().rev().take(RECENT_ORDERINGS).copied().chain(self.by_definition(base));
        recent.into_iter().any(|known| {
            let (known_base, known_offset) = self.without_offset(known.lesser);
            known_base == base
                && self.proves(known.greater, greater, slack - known.slack - offset + known_offset, depth)
        })
    }

    /// What an operation promises of its result and an operand.
    fn by_definition(&self, value: Value) -> Option<Ordering> {
        let (Op::Binary(op), &[left, right]) = (self.function[value].op, &self.function[value].args[..]) else {
            return None;
        };
        let (left_natural, right_natural) = (self.range(left).low >= 0, self.range(right).low >= 0);
        let (greater, slack) = match op {
            BinaryOp::Remainder | BinaryOp::RemainderUnsigned if right_natural => (right, -1),
            BinaryOp::And if right_natural => (right, 0),
            BinaryOp::Subtract if left_natural && right_natural => (left, -self.range(right).low.min(LARGEST_OFFSET)),
            BinaryOp::ShiftRight | BinaryOp::ShiftRightUnsigned | BinaryOp::DivideUnsigned if left_natural => (left, 0),
            _ => return None,
        };
        Some(Ordering { lesser: value, greater, slack })
    }

    /// `value` as another plus a constant, where that sum cannot have wrapped.
    fn without_offset(&self, value: Value) -> (Value, i64) {
        let sum = self.function.as_binary_with_integer(value, BinaryOp::Add).filter(|&(base, offset)| {
            let (range, limits) = (self.range(base), Interval::of(self.function[value].ty));
            offset.unsigned_abs() <= LARGEST_OFFSET as u64
                && if offset < 0 { range.low >= limits.low - offset } else { range.high <= limits.high - offset }
        });
        sum.unwrap_or((value, 0))
    }
}

const PROOF_DEPTH: u32 = 3;
const RECENT_ORDERINGS: usize = 16;
/// Keeps sums of offsets far from overflow.
const LARGEST_OFFSET: i64 = 1 << 32;

fn simplification(value: Value, op: BinaryOp, left: Interval, right: Interval) -> Option<Finding> {
    let covers = || right.low == right.high && ones_through(left.high) & !right.low == 0;
    match op {
        _ if left.low < 0 => None,
        BinaryOp::And if covers() => Some(Finding::Identity(value)),
        BinaryOp::Remainder | BinaryOp::RemainderUnsigned if left.high < right.low => Some(Finding::Identity(value)),
        BinaryOp::Divide | BinaryOp::Remainder if right.low >= 0 => Some(Finding::Unsigned(value)),
        _ => None,
    }
}
