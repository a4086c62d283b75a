//! An estimate of the slowest paths, from the width of each gate. Place and route has the last word.

mod delays;

use clef_front::{Db, Loc, Name};
use cranelift_entity::SecondaryMap;

pub(crate) use self::delays::{Bit, Estimator, Ready, latest};
use crate::board::family;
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

#[salsa::tracked]
pub(crate) fn timing<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Timing {
    let _span = tracing::info_span!("timing").entered();
    let unit = UnitKey::new(db, design, None);
    let (top, ports) = (netlist(db, unit), header(db, unit));
    let name = |wire: Wire| top.gates[wire].name.map_or("", Name::as_str);
    let mut tracer = Tracer { db, design, estimator: Estimator::new(family(db, design)), steps: Vec::new() };
    let [from_pins, from_registers] = [true, false].map(|is_from_pins| {
        let pins: Vec<_> =
            ports.inputs.iter().map(|(_, port)| tracer.start(&port.name, port.width, is_from_pins)).collect();
        let wires = top.flip_flops.iter().map(|flip_flop| flip_flop.wire);
        let registers: Vec<_> =
            wires.map(|wire| tracer.start(name(wire), top.gates[wire].width, !is_from_pins)).collect();
        tracer.trace(top, &pins, &registers)
    });
    let to_registers = || top.flip_flops.iter().map(|flip_flop| (flip_flop.next, name(flip_flop.wire)));
    let to_pins = || top.outputs.iter().zip(&ports.outputs).map(|(output, port)| (output.wire, port.name.as_str()));
    let at_pins =
        [tracer.slowest(&from_pins, to_registers().chain(to_pins())), tracer.slowest(&from_registers, to_pins())];
    Timing {
        between_registers: tracer.slowest(&from_registers, to_registers()),
        at_pins: at_pins.into_iter().flatten().max_by_key(|path| path.picoseconds),
    }
}

type Traced = SecondaryMap<Wire, Vec<Bit>>;

#[derive(PartialEq)]
enum Step<'db> {
    Start(&'db str),
    Gate { before: u32, loc: Loc, picoseconds: u32 },
}

struct Tracer<'db> {
    db: &'db dyn Db,
    design: DesignKey<'db>,
    estimator: Estimator,
    /// A bit's trail is an index into these.
    steps: Vec<Step<'db>>,
}

impl<'db> Tracer<'db> {
    fn mark(&mut self, step: Step<'db>) -> u32 {
        if self.steps.last() != Some(&step) {
            self.steps.push(step);
        }
        self.steps.len() as u32 - 1
    }

    fn start(&mut self, name: &'db str, width: u32, is_traced: bool) -> Vec<Bit> {
        let ready = is_traced.then(|| Ready { trail: self.mark(Step::Start(name)), ..Ready::default() });
        self.estimator.fresh(width, ready)
    }

    fn trace(&mut self, module: &Netlist, inputs: &[Vec<Bit>], registers: &[Vec<Bit>]) -> Traced {
        let mut traced = Traced::new();
        let mut results: SecondaryMap<Wire, Vec<Vec<Bit>>> = SecondaryMap::new();
        for (wire, gate) in &module.gates {
            let operands: Vec<&[Bit]> = gate.args.iter().map(|&arg| &traced[arg][..]).collect();
            let mut bits = match gate.op {
                GateOp::Input(index) => inputs[index as usize].clone(),
                GateOp::Register(index) => registers[index as usize].clone(),
                GateOp::Output(index) => results[gate.args[0]][index as usize].clone(),
                GateOp::Instance(callee) => {
                    let callee = netlist(self.db, UnitKey::new(self.db, self.design, Some(callee)));
                    let mut operands = operands.into_iter();
                    let given = |input: &Option<Wire>| input.and_then(|_| operands.next()).unwrap_or_default().to_vec();
                    let inner = self.trace(callee, &callee.inputs.iter().map(given).collect::<Vec<_>>(), &[]);
                    results[wire] = callee.outputs.iter().map(|output| inner[output.wire].clone()).collect();
                    continue;
                }
                _ => self.estimator.through(gate, &operands),
            };
            for ready in bits.iter_mut().filter_map(|bit| bit.ready.as_mut()).filter(|ready| ready.unmarked > 0) {
                let picoseconds = std::mem::take(&mut ready.unmarked);
                ready.trail = self.mark(Step::Gate { before: ready.trail, loc: gate.loc, picoseconds });
            }
            traced[wire] = bits;
        }
        traced
    }

    fn slowest<'a>(&self, traced: &Traced, ends: impl Iterator<Item = (Wire, &'a str)>) -> Option<Path> {
        let ends = ends.filter_map(|(wire, name)| Some((latest(&traced[wire])?, name)));
        let (Ready { picoseconds, mut trail, .. }, to) = ends.max_by_key(|(ready, _)| ready.picoseconds)?;
        let mut steps = Vec::new();
        let from = loop {
            match self.steps[trail as usize] {
                Step::Start(name) => break name,
                Step::Gate { before, loc, picoseconds } => {
                    steps.push((loc, picoseconds));
                    trail = before;
                }
            }
        };
        steps.reverse();
        // Even a path without logic passes the LUT in front of its flip-flop.
        let delays = self.estimator.delays;
        let picoseconds = picoseconds.max(delays.lut).saturating_add(delays.flip_flop);
        Some(Path { from: from.to_owned(), to: to.to_owned(), picoseconds, steps })
    }
}
