//! Chooses the stage of each gate in a pipeline.
//!
//! Stage `s` runs `s` cycles behind the inputs. The gates of a loop through the state have to share a stage, but
//! separate loops need not: each leaves reset as late as its stage is, and then sees what it would have seen.

use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::{GateOp, Netlist, Wire};
use crate::board::Family;
use crate::timing::{Bit, Estimator, Ready, latest};

/// In picoseconds. The estimate is no finer than this.
const PRECISION: u32 = 50;

pub(super) type Stages = SecondaryMap<Wire, u32>;

/// The stages for the shortest period that `latency` allows. `state` has each register with its next value, and those
/// are the last outputs of the netlist.
pub(super) fn stages(netlist: &Netlist, state: &[(Wire, Wire)], latency: u32, family: Family) -> Stages {
    let mut scheduler = Scheduler {
        netlist,
        estimator: Estimator::new(family),
        nexts: state.iter().copied().collect(),
        stages: Stages::new(),
        bits: SecondaryMap::new(),
    };
    let (groups, outputs) = (groups(netlist, state), &netlist.outputs[..netlist.outputs.len() - state.len()]);
    // Nothing is gained far below the period of the slowest group.
    let mut short = scheduler.schedule(&groups, u32::MAX) * 2 / 3;
    let mut long = netlist.gates.keys().map(|wire| scheduler.time(wire)).fold(short, u32::max);
    while long - short > PRECISION {
        let period = short.midpoint(long);
        scheduler.schedule(&groups, period);
        let is_in_time = |wire: Wire| scheduler.stages[wire] + u32::from(scheduler.time(wire) > period) <= latency;
        if outputs.iter().all(|output| is_in_time(output.wire)) {
            long = period;
        } else {
            short = period;
        }
    }
    scheduler.schedule(&groups, long);
    scheduler.stages
}

/// Each loop, and each gate that is in none. What feeds a group comes before it.
fn groups(netlist: &Netlist, state: &[(Wire, Wire)]) -> Vec<Vec<Wire>> {
    let mut graph = DiGraph::<(), ()>::new();
    netlist.gates.keys().for_each(|_| _ = graph.add_node(()));
    let reads = netlist.gates.iter().flat_map(|(wire, gate)| gate.args.iter().map(move |&arg| (wire, arg)));
    graph.extend_with_edges(reads.chain(state.iter().copied()).map(|(user, used)| (user.as_u32(), used.as_u32())));
    let group = |mut members: Vec<NodeIndex>| {
        members.sort_unstable();
        members.into_iter().map(|member| Wire::new(member.index())).collect()
    };
    petgraph::algo::tarjan_scc(&graph).into_iter().map(group).collect()
}

struct Scheduler<'a> {
    netlist: &'a Netlist,
    estimator: Estimator,
    /// The next value of each register.
    nexts: FxHashMap<Wire, Wire>,
    stages: Stages,
    bits: SecondaryMap<Wire, Vec<Bit>>,
}

impl Scheduler<'_> {
    /// When a wire is ready in its own stage.
    fn time(&self, wire: Wire) -> u32 {
        latest(&self.bits[wire]).map_or(0, |ready| ready.picoseconds)
    }

    /// Puts each group as early as it can be. Gives the time of the slowest on its own, which no period can split.
    fn schedule(&mut self, groups: &[Vec<Wire>], period: u32) -> u32 {
        self.stages.clear();
        let mut slowest = 0;
        for group in groups {
            let feeds = group.iter().flat_map(|wire| self.netlist.gates[*wire].args.iter().chain(self.nexts.get(wire)));
            let stage = feeds.map(|&feed| self.stages[feed]).max().unwrap_or(0);
            let alone = self.place(group, stage + 1);
            if self.place(group, stage) > period.max(alone) && alone > 0 {
                self.place(group, stage + 1);
            }
            slowest = slowest.max(alone);
        }
        slowest
    }

    /// Gives the time at which the group's last gate is ready.
    fn place(&mut self, group: &[Wire], stage: u32) -> u32 {
        group.iter().for_each(|&wire| self.stages[wire] = stage);
        for &wire in group {
            let gate = &self.netlist.gates[wire];
            let operand = |&arg: &Wire| -> Vec<Bit> {
                let held = |&bit: &Bit| bit.registered();
                if self.stages[arg] == stage {
                    self.bits[arg].clone()
                } else {
                    self.bits[arg].iter().map(held).collect()
                }
            };
            let operands: Vec<Vec<Bit>> = gate.args.iter().map(operand).collect();
            self.bits[wire] = match gate.op {
                GateOp::Input(_) => self.estimator.fresh(gate.width, Some(Ready::default())),
                _ => self.estimator.through(gate, &operands.iter().map(Vec::as_slice).collect::<Vec<_>>()),
            };
        }
        group.iter().map(|&wire| self.time(wire)).max().unwrap_or(0)
    }
}
