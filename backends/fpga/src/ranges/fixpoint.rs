//! Grows each register's values from its initial one until a cycle adds none, then shrinks them again.
//!
//! A counter would take a round for each value, so a growing range jumps to the next threshold: a bound of something
//! that it is compared with, or a power of two. Jumping straight to the type's limit would not do, because a register
//! that holds its value keeps whatever it is given.

use clef_front::Loc;
use clef_ir::analysis::Interval;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::design::Register;
use crate::logic::{Kind, Logic, Node, NodeValues, Refiner, Supports, Values, bits_of, magnitude};

/// A register that only copies another needs a few exact rounds.
const EXACT_ROUNDS: u32 = 2;
/// Thresholds may move with the ranges. After this many jumps, only powers of two count.
const MOST_THRESHOLD_JUMPS: u32 = 96;
const MOST_SHRINKING_ROUNDS: u32 = 64;

pub(super) struct Solution {
    pub values: NodeValues,
    /// For each register, the place that gives it its largest value.
    pub origins: Vec<Loc>,
}

/// The inputs of `logic` are the ports, then the registers. Its last outputs are their next values.
pub(super) fn solve(logic: &Logic, ports: Vec<Values>, registers: &[Register], design: Loc) -> Solution {
    let mut solver = Solver::new(logic);
    let nodes = &logic.inputs[ports.len()..];
    let nexts = &logic.outputs[logic.outputs.len() - registers.len()..];
    let initial: Vec<Values> = registers.iter().map(|register| Values::exactly(register.initial)).collect();
    for (&input, values) in logic.inputs.iter().zip(ports.into_iter().chain(initial.iter().cloned())) {
        solver.values[input] = values;
    }
    solver.propagate(None);

    let mut jumps = vec![0; registers.len()];
    let mut grow = |solver: &Solver, index: usize| {
        let before = &solver.values[nodes[index]];
        let limits = Values::from(Interval::of(registers[index].signal.scalar));
        let grown = before.union(&solver.values[nexts[index]].intersection(&limits));
        if grown == *before || grown.count() <= Values::FEW {
            return grown;
        }
        jumps[index] += 1;
        match jumps[index] {
            ..=EXACT_ROUNDS => grown,
            count => solver.widen(nodes[index], grown.range, count <= MOST_THRESHOLD_JUMPS).intersection(&limits),
        }
    };
    while solver.update(nodes, &mut grow) {}

    let mut origins = vec![design; registers.len()];
    let mut shrink = |solver: &Solver, index: usize| {
        let (written, origin) = solver.refiner().written(nodes[index], nexts[index], design);
        origins[index] = if magnitude(&written) >= magnitude(&initial[index]) { origin } else { design };
        written.union(&initial[index]).intersection(&solver.values[nodes[index]])
    };
    for _ in 0..MOST_SHRINKING_ROUNDS {
        if !solver.update(nodes, &mut shrink) {
            break;
        }
    }
    Solution { values: solver.values, origins }
}

struct Solver<'a> {
    logic: &'a Logic,
    values: NodeValues,
    supports: Supports,
    /// Each subject with its limit, by the one input that the subject depends on, if there is just one.
    comparisons: FxHashMap<Option<Node>, Vec<[Node; 2]>>,
}

impl<'a> Solver<'a> {
    fn new(logic: &'a Logic) -> Self {
        let mut supports = Supports::new();
        for data in logic.nodes.values() {
            let own = if let Kind::Input(index) = data.kind { 1 << (index % u64::BITS) } else { 0 };
            supports.push(data.args.iter().fold(own, |all, &arg| all | supports[arg]));
        }
        let mut sources: SecondaryMap<Node, Option<Node>> = SecondaryMap::new();
        let mut comparisons: FxHashMap<Option<Node>, Vec<[Node; 2]>> = FxHashMap::default();
        for (node, data) in &logic.nodes {
            let mut varying = data.args.iter().filter(|&&arg| supports[arg] != 0).map(|&arg| sources[arg]);
            let shared = varying.next().flatten().filter(|&first| varying.all(|source| source == Some(first)));
            sources[node] = if let Kind::Input(_) = data.kind { Some(node) } else { shared };
            if let (Kind::Compare(_), &[left, right]) = (data.kind, &data.args[..]) {
                for pair in [[left, right], [right, left]].into_iter().filter(|pair| supports[pair[0]] != 0) {
                    comparisons.entry(sources[pair[0]]).or_default().push(pair);
                }
            }
        }
        Self { logic, values: logic.nodes.keys().map(|_| Values::NONE).collect(), supports, comparisons }
    }

    fn refiner(&self) -> Refiner<'_> {
        Refiner::new(self.logic, &self.values, Some(&self.supports))
    }

    /// Gives each register new values, and tells whether any differ.
    fn update(&mut self, registers: &[Node], next: &mut dyn FnMut(&Self, usize) -> Values) -> bool {
        let all: Vec<Values> = (0..registers.len()).map(|index| next(self, index)).collect();
        let mut changed = Vec::new();
        for (&register, values) in registers.iter().zip(all) {
            if std::mem::replace(&mut self.values[register], values) != self.values[register] {
                changed.push(register);
            }
        }
        self.propagate(Some(&changed));
        !changed.is_empty()
    }

    /// Computes every node that the changed ones lead to, even past one that stays the same: its refinements may not.
    fn propagate(&mut self, changed: Option<&[Node]>) {
        let mut is_stale = SecondaryMap::with_default(changed.is_none());
        changed.into_iter().flatten().for_each(|&node| is_stale[node] = true);
        for (node, data) in self.logic.nodes.iter().filter(|(_, data)| !matches!(data.kind, Kind::Input(_))) {
            is_stale[node] |= data.args.iter().any(|&arg| is_stale[arg]);
            if is_stale[node] {
                self.values[node] = self.refiner().compute(node);
            }
        }
    }

    fn widen(&self, register: Node, grown: Interval, uses_thresholds: bool) -> Values {
        let (before, support) = (self.values[register].range, self.supports[register]);
        let power_above = |number: i64| if number < 0 { -1 } else { ((1u64 << bits_of(number as u128)) - 1) as i64 };
        let mut wide = Interval { low: !power_above(!grown.low), high: power_above(grown.high) };
        let is_limit = |&&[subject, limit]: &&[Node; 2]| {
            let is_independent = self.supports[limit] & support == 0 || self.values[limit].count() <= Values::FEW;
            uses_thresholds && self.supports[subject] & support != 0 && is_independent
        };
        let candidates = [Some(register), None].map(|source| self.comparisons.get(&source));
        for &[_, limit] in candidates.into_iter().flatten().flatten().filter(is_limit) {
            let Interval { low, high } = self.values[limit].range;
            for threshold in [low, high].into_iter().flat_map(|end| [-1, 0, 1].map(|step| end.saturating_add(step))) {
                if threshold >= grown.high {
                    wide.high = wide.high.min(threshold);
                }
                if threshold <= grown.low {
                    wide.low = wide.low.max(threshold);
                }
            }
        }
        let low = if grown.low < before.low { wide.low } else { grown.low };
        Interval { low, high: if grown.high > before.high { wide.high } else { grown.high } }.into()
    }
}
