//! Gives the top module its flip-flops: those of the state, the power-on reset, and those between stages.

use clef_front::Name;
use rustc_hash::FxHashMap;

use super::pipeline::{Stages, stages};
use super::wiring::{Wiring, mask};
use super::{FlipFlop, GateOp, Netlist, Wire};
use crate::board::Family;
use crate::design::Top;

/// `open` has the ends of the top module's logic.
pub(super) fn close(open: &Netlist, top: &Top, latency: u32, family: Family) -> Netlist {
    let Some(first) = open.gates.values().next() else { return Netlist::default() };
    let (ports, outputs) = (top.input_ports.len(), top.output_ports.len());
    let nexts = open.outputs[outputs..].iter().map(|next| next.wire);
    let state: Vec<(Wire, Wire)> = open.inputs[ports..].iter().flatten().copied().zip(nexts).collect();
    let stages = if latency == 0 { Stages::new() } else { stages(open, &state, latency, family) };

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
