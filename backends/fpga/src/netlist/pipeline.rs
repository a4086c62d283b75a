//! Gives the top module its flip-flops: those of the state, the power-on reset, and those between stages.
//!
//! Stage `s` runs `s` cycles behind the inputs. The gates of a loop through the state have to share a stage, but
//! separate loops need not: each leaves reset as late as its stage is, and then sees what it would have seen.

use clef_front::Name;
use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::wiring::{Wiring, mask};
use super::{FlipFlop, GateOp, Netlist, Wire};
use crate::design::Top;
use crate::timing::{Arrival, Delays};

type Stages = SecondaryMap<Wire, u32>;

/// `open` has the ends of the top module's logic.
pub(super) fn close(open: &Netlist, top: &Top, latency: u32, delays: &Delays) -> Netlist {
    let Some(first) = open.gates.values().next() else { return Netlist::default() };
    let (ports, outputs) = (top.input_ports.len(), top.output_ports.len());
    let nexts = open.outputs[outputs..].iter().map(|next| next.wire);
    let state: Vec<(Wire, Wire)> = open.inputs[ports..].iter().flatten().copied().zip(nexts).collect();
    let stages = if latency == 0 { Stages::new() } else { Scheduler::new(open, &state, delays).best(latency, outputs) };

    let mut closer =
        Closer { wiring: Wiring::new(first.loc), delayed: FxHashMap::default(), started: Vec::new(), stages };
    let mut held = Vec::new();
    for (wire, gate) in &open.gates {
        let stage = closer.stages[wire];
        let args: Vec<Wire> = gate.args.iter().map(|&arg| closer.at_stage(arg, stage)).collect();
        closer.wiring.loc = gate.loc;
        let made = match gate.op {
            GateOp::Input(index) if let Some(index) = (index as usize).checked_sub(ports) => {
                held.push((closer.wiring.netlist.flip_flops.len(), state[index].1, stage));
                closer.flip_flop(gate.width, None, top.registers[index].initial as u128 & mask(gate.width))
            }
            op => closer.wiring.gate(op, gate.width, &args),
        };
        closer.wiring.name(made, gate.name);
        closer.delayed.insert(wire, vec![made]);
    }
    for (index, next, stage) in held {
        let (next, started) = (closer.at_stage(next, stage), Some(closer.started(stage)));
        let flip_flop = &mut closer.wiring.netlist.flip_flops[index];
        *flip_flop = FlipFlop { next, started, ..*flip_flop };
    }
    let inputs = open.inputs[..ports].iter().map(|input| Some(closer.at_stage((*input)?, 0))).collect();
    let outputs = open.outputs[..outputs].iter().map(|output| closer.at_stage(output.wire, latency).into()).collect();
    Netlist { inputs, outputs, ..closer.wiring.netlist }
}

struct Closer {
    wiring: Wiring,
    stages: Stages,
    /// Each wire of the open netlist in its own stage, and in those after it.
    delayed: FxHashMap<Wire, Vec<Wire>>,
    /// For each stage, low until it has had its first clock edge.
    started: Vec<Wire>,
}

impl Closer {
    fn flip_flop(&mut self, width: u32, next: Option<Wire>, initial: u128) -> Wire {
        let wire = self.wiring.gate(GateOp::Register(self.wiring.netlist.flip_flops.len() as u32), width, &[]);
        self.wiring.netlist.flip_flops.push(FlipFlop { wire, next: next.unwrap_or(wire), initial, started: None });
        wire
    }

    fn at_stage(&mut self, wire: Wire, stage: u32) -> Wire {
        let (own, mut copies) = (self.stages[wire], self.delayed.remove(&wire).unwrap_or_default());
        let gate = self.wiring.netlist.gates[copies[0]].clone();
        let delay = if let GateOp::Constant(_) = gate.op { 0 } else { (stage - own) as usize };
        while copies.len() <= delay {
            self.wiring.loc = gate.loc;
            let copy = self.flip_flop(gate.width, copies.last().copied(), 0);
            let name = format!("{}_stage{}", gate.name.map_or("held", Name::as_str), own as usize + copies.len());
            self.wiring.name(copy, Some(Name::new(&name)));
            copies.push(copy);
        }
        self.delayed.entry(wire).or_insert(copies)[delay]
    }

    fn started(&mut self, stage: u32) -> Wire {
        while self.started.len() <= stage as usize {
            let before = self.started.last().copied().unwrap_or_else(|| self.wiring.constant(1, 1));
            let started = self.flip_flop(1, Some(before), 0);
            let name = if self.started.is_empty() {
                "started".to_owned()
            } else {
                format!("started_stage{}", self.started.len())
            };
            self.wiring.name(started, Some(Name::new(&name)));
            self.started.push(started);
        }
        self.started[stage as usize]
    }
}

struct Scheduler<'a> {
    netlist: &'a Netlist,
    delays: &'a Delays,
    /// The next value of each register.
    nexts: FxHashMap<Wire, Wire>,
    /// Each loop, and each gate that is in none. What feeds a group comes before it.
    groups: Vec<Vec<Wire>>,
}

struct Schedule {
    stages: Stages,
    arrivals: SecondaryMap<Wire, Arrival>,
    /// The slowest group, which no period can split.
    slowest: u32,
}

impl<'a> Scheduler<'a> {
    fn new(netlist: &'a Netlist, state: &[(Wire, Wire)], delays: &'a Delays) -> Self {
        let mut graph = DiGraph::<(), ()>::new();
        netlist.gates.keys().for_each(|_| _ = graph.add_node(()));
        let reads = netlist.gates.iter().flat_map(|(wire, gate)| gate.args.iter().map(move |&arg| (wire, arg)));
        graph.extend_with_edges(reads.chain(state.iter().copied()).map(|(user, used)| (user.as_u32(), used.as_u32())));
        let group = |mut members: Vec<NodeIndex>| {
            members.sort_unstable();
            members.into_iter().map(|member| Wire::new(member.index())).collect()
        };
        let groups = petgraph::algo::tarjan_scc(&graph).into_iter().map(group).collect();
        Self { netlist, delays, nexts: state.iter().copied().collect(), groups }
    }

    /// The stages for the shortest period that `latency` allows. Nothing is gained far below that of the slowest loop.
    fn best(&self, latency: u32, outputs: usize) -> Stages {
        let fits = |period: u32| {
            let Schedule { stages, arrivals, .. } = self.schedule(period);
            let is_in_time = |wire: Wire| stages[wire] + u32::from(arrivals[wire].high > period) <= latency;
            self.netlist.outputs[..outputs].iter().all(|output| is_in_time(output.wire))
        };
        let (mut short, mut long) = (self.schedule(0).slowest * 2 / 3, u32::MAX);
        while long - short > 1 {
            let middle = short.midpoint(long);
            *if fits(middle) { &mut long } else { &mut short } = middle;
        }
        self.schedule(long).stages
    }

    /// Puts each group as early as it can be.
    fn schedule(&self, period: u32) -> Schedule {
        let mut schedule = Schedule { stages: Stages::new(), arrivals: SecondaryMap::new(), slowest: 0 };
        for group in &self.groups {
            let feeds = group.iter().flat_map(|wire| self.netlist.gates[*wire].args.iter().chain(self.nexts.get(wire)));
            let stage = feeds.map(|&feed| schedule.stages[feed]).max().unwrap_or(0);
            let alone = self.place(&mut schedule, group, stage + 1);
            if self.place(&mut schedule, group, stage) > period.max(alone) && alone > 0 {
                self.place(&mut schedule, group, stage + 1);
            }
            schedule.slowest = schedule.slowest.max(alone);
        }
        schedule
    }

    /// Gives the time at which the group's last gate is ready.
    fn place(&self, schedule: &mut Schedule, group: &[Wire], stage: u32) -> u32 {
        group.iter().for_each(|&wire| schedule.stages[wire] = stage);
        for &wire in group {
            let arrival =
                |&arg: &Wire| if schedule.stages[arg] == stage { schedule.arrivals[arg] } else { Arrival::default() };
            let operands = self.netlist.gates[wire].args.iter().map(arrival).fold(Arrival::default(), Arrival::latest);
            schedule.arrivals[wire] = self.delays.through(self.netlist, wire, operands);
        }
        group.iter().map(|&wire| schedule.arrivals[wire].high).max().unwrap_or(0)
    }
}
