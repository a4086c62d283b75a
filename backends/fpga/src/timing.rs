//! An estimate of the slowest paths, from the width of each gate. Place and route has the last word.

use clef_front::{Db, Loc, Name};
use clef_ir::{BinaryOp, Condition};
use cranelift_entity::SecondaryMap;

use crate::board::{Family, family};
use crate::logic::bits_of;
use crate::netlist::{GateOp, Netlist, Wire, header, netlist};
use crate::{DesignKey, UnitKey};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timing {
    pub between_registers: Option<Path>,
    /// The slowest that starts or ends at a pin, without the pad's own delay.
    pub at_pins: Option<Path>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub from: String,
    pub to: String,
    /// With the time that flip-flops take.
    pub picoseconds: u32,
    /// Each operation on the way, and its own delay.
    pub steps: Vec<(Loc, u32)>,
}

/// In picoseconds, with typical routing.
pub(crate) struct Delays {
    lut: u32,
    lut_inputs: u32,
    carry: u32,
    /// From the clock to a flip-flop's output, the way out of it, and the set-up time of the next.
    flip_flop: u32,
    /// A multiplier block of 17 by 17 bits, if the flow uses any.
    multiplier: Option<u32>,
}

/// When a wire's lowest bit is ready, and when all are. Carry chains that feed each other ripple side by side.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arrival {
    low: u32,
    pub high: u32,
}

impl Arrival {
    pub fn latest(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.max(other.high) }
    }
}

impl Delays {
    pub fn of(family: Family) -> Self {
        match family {
            Family::Ice40Hx => Self { lut: 1200, lut_inputs: 4, carry: 150, flip_flop: 2000, multiplier: None },
            Family::Ice40Lp => Self { lut: 1800, lut_inputs: 4, carry: 225, flip_flop: 3000, multiplier: None },
            Family::Ice40UltraPlus => Self { lut: 3200, lut_inputs: 4, carry: 350, flip_flop: 5200, multiplier: None },
            Family::Series7 => Self { lut: 800, lut_inputs: 6, carry: 30, flip_flop: 1400, multiplier: Some(4500) },
        }
    }

    pub fn through(&self, netlist: &Netlist, wire: Wire, operands: Arrival) -> Arrival {
        let gate = &netlist.gates[wire];
        let after = |delay: u32| Arrival {
            low: operands.high.saturating_add(delay),
            high: operands.high.saturating_add(delay),
        };
        let bitwise =
            |delay: u32| Arrival { low: operands.low.saturating_add(delay), high: operands.high.saturating_add(delay) };
        let ripple = |width: u32| {
            let Arrival { low, high } = bitwise(self.lut);
            Arrival { low, high: high.max(low.saturating_add(width * self.carry)) }
        };
        let live = |index: usize| live_bits(netlist, gate.args[index]);
        // A LUT takes in two levels of two-input gates, or with six inputs of multiplexers.
        let choice = self.lut * 3 / self.lut_inputs;
        match gate.op {
            GateOp::Slice(1..) => after(0),
            GateOp::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) => bitwise(self.lut * 2 / self.lut_inputs),
            GateOp::Binary(BinaryOp::Add | BinaryOp::Subtract) => ripple(gate.width),
            GateOp::Binary(BinaryOp::Multiply) | GateOp::SignedMultiply => {
                after(self.multiply(live(0), live(1), gate.width))
            }
            GateOp::Binary(_) => after(live(1) * choice),
            GateOp::Compare(Condition::Equal | Condition::NotEqual) => after(self.tree(live(0) + live(1))),
            GateOp::Compare(_) if live(0) + live(1) <= self.lut_inputs => after(self.lut),
            GateOp::Compare(_) => {
                let ready = ripple(netlist.gates[gate.args[0]].width).high.saturating_add(self.lut);
                Arrival { low: ready, high: ready }
            }
            GateOp::Mux => after(choice + self.lut * bits_of(gate.width.into()).saturating_sub(3) / 4),
            GateOp::Table(_) => after(self.lut + live(0).saturating_sub(self.lut_inputs) * choice),
            _ => operands,
        }
    }

    /// From this many bits to one.
    fn tree(&self, inputs: u32) -> u32 {
        self.lut * (inputs.max(2) - 1).ilog(self.lut_inputs).saturating_add(1)
    }

    fn multiply(&self, left: u32, right: u32, width: u32) -> u32 {
        const BLOCK_BITS: u32 = 17;
        match self.multiplier {
            Some(block) => {
                block + (left.div_ceil(BLOCK_BITS) * right.div_ceil(BLOCK_BITS)).saturating_sub(1) * block / 2
            }
            None => self.lut * (2 + 2 * bits_of(left.min(right).saturating_sub(1).into())) + width * self.carry,
        }
    }
}

/// The bits of a wire that are neither constant nor copies of its sign.
fn live_bits(netlist: &Netlist, wire: Wire) -> u32 {
    let gate = &netlist.gates[wire];
    match gate.op {
        GateOp::Constant(_) => 0,
        GateOp::Concat | GateOp::SignExtend => gate.args.iter().map(|&part| live_bits(netlist, part)).sum(),
        _ => gate.width,
    }
}

#[salsa::tracked]
pub(crate) fn timing<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Timing {
    let _span = tracing::info_span!("timing").entered();
    let unit = UnitKey::new(db, design, None);
    let (top, ports) = (netlist(db, unit), header(db, unit));
    let name = |wire: Wire| top.gates[wire].name.map_or("", Name::as_str);
    let mut tracer = Tracer { db, design, delays: Delays::of(family(db, design)), steps: Vec::new() };
    let pins: Vec<_> = ports.inputs.iter().map(|(_, port)| Some(tracer.start(&port.name))).collect();
    let registers: Vec<_> = top.flip_flops.iter().map(|flip_flop| Some(tracer.start(name(flip_flop.wire)))).collect();
    let (from_pins, from_registers) = (tracer.trace(top, &pins, &[]), tracer.trace(top, &[], &registers));

    let to_registers = || top.flip_flops.iter().map(|flip_flop| (flip_flop.next, name(flip_flop.wire)));
    let to_pins = || top.outputs.iter().zip(&ports.outputs).map(|(output, port)| (output.wire, port.name.as_str()));
    let at_pins =
        [tracer.slowest(&from_pins, to_registers().chain(to_pins())), tracer.slowest(&from_registers, to_pins())];
    Timing {
        between_registers: tracer.slowest(&from_registers, to_registers()),
        at_pins: at_pins.into_iter().flatten().max_by_key(|path| path.picoseconds),
    }
}

/// An arrival, and an index into the steps. A wire that no start leads to has none.
type Traced = Option<(Arrival, usize)>;

enum Step<'db> {
    Start(&'db str),
    Gate { before: usize, loc: Loc, picoseconds: u32 },
}

struct Tracer<'db> {
    db: &'db dyn Db,
    design: DesignKey<'db>,
    delays: Delays,
    steps: Vec<Step<'db>>,
}

impl<'db> Tracer<'db> {
    fn start(&mut self, name: &'db str) -> (Arrival, usize) {
        self.steps.push(Step::Start(name));
        (Arrival::default(), self.steps.len() - 1)
    }

    fn trace(&mut self, module: &Netlist, inputs: &[Traced], registers: &[Traced]) -> SecondaryMap<Wire, Traced> {
        let mut traced: SecondaryMap<Wire, Traced> = SecondaryMap::new();
        let mut results: SecondaryMap<Wire, Vec<Traced>> = SecondaryMap::new();
        for (wire, gate) in &module.gates {
            let operands = gate.args.iter().map(|&arg| traced[arg]);
            traced[wire] = match gate.op {
                GateOp::Input(index) => inputs.get(index as usize).copied().flatten(),
                GateOp::Register(index) => registers.get(index as usize).copied().flatten(),
                GateOp::Output(index) => results[gate.args[0]][index as usize],
                GateOp::Instance(callee) => {
                    let callee = netlist(self.db, UnitKey::new(self.db, self.design, Some(callee)));
                    let mut operands = operands;
                    let inputs: Vec<Traced> =
                        callee.inputs.iter().map(|input| input.and_then(|_| operands.next()?)).collect();
                    let inner = self.trace(callee, &inputs, &[]);
                    results[wire] = callee.outputs.iter().map(|output| inner[output.wire]).collect();
                    None
                }
                _ => operands.flatten().reduce(later).map(|(operands, before)| {
                    let arrival = self.delays.through(module, wire, operands);
                    self.steps.push(Step::Gate { before, loc: gate.loc, picoseconds: arrival.high - operands.high });
                    (arrival, self.steps.len() - 1)
                }),
            };
        }
        traced
    }

    fn slowest<'a>(
        &self,
        traced: &SecondaryMap<Wire, Traced>,
        ends: impl Iterator<Item = (Wire, &'a str)>,
    ) -> Option<Path> {
        let ends = ends.filter_map(|(wire, name)| Some((traced[wire]?, name)));
        let ((arrival, mut step), to) = ends.max_by_key(|((arrival, _), _)| arrival.high)?;
        let mut steps = Vec::new();
        let from = loop {
            match self.steps[step] {
                Step::Start(name) => break name,
                Step::Gate { before, loc, picoseconds } => {
                    steps.extend((picoseconds > 0).then_some((loc, picoseconds)));
                    step = before;
                }
            }
        };
        steps.reverse();
        // Even a path without logic passes the LUT in front of its flip-flop.
        let picoseconds = arrival.high.max(self.delays.lut).saturating_add(self.delays.flip_flop);
        Some(Path { from: from.to_owned(), to: to.to_owned(), picoseconds, steps })
    }
}

fn later(first: (Arrival, usize), second: (Arrival, usize)) -> (Arrival, usize) {
    (first.0.latest(second.0), if second.0.high > first.0.high { second.1 } else { first.1 })
}
