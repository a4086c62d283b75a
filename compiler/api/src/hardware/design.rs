//! What the compiler has derived for a design, as plain data with source places.

use clef_fpga::{Analysis, DesignKey, Family, Signal};
use clef_front::{Db, Loc, span_of};

use crate::Location;
use crate::report::place_of;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Design {
    pub top_module: String,
    /// That of the `[<HardwareModule>]`.
    pub location: Location,
    pub is_ice40: bool,
    pub clock_port: String,
    pub hertz: u64,
    /// What the estimate is held against: the manifest's `clock_mhz`, or else the clock.
    pub checked_hertz: u64,
    /// How many cycles late the outputs are.
    pub latency: u32,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub registers: Vec<Register>,
    /// The slowest path of each kind, if the design has any.
    pub between_registers: Option<TimingPath>,
    pub at_pins: Option<TimingPath>,
}

/// A port of the top module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub name: String,
    pub width: u32,
    /// The field of the source, as in `Leds.Led0`.
    pub signal: String,
    /// The bit of that field at which it starts.
    pub first_bit: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// The way to it from the state, as in `Taps[3]`.
    pub name: String,
    pub width: u32,
    pub low: i128,
    pub high: i128,
    /// False if it can have every value of its type, and so wraps.
    pub is_bounded: bool,
    /// The test or the operation that gives it its largest value.
    pub fixed_by: Location,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimingPath {
    /// Each is a register or a port.
    pub from: String,
    pub to: String,
    /// With the time that flip-flops take.
    pub picoseconds: u32,
    pub steps: Vec<PathStep>,
}

/// Operations of one line that follow each other on a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathStep {
    /// That of the first.
    pub location: Location,
    pub operations: u32,
    pub picoseconds: u32,
}

impl TimingPath {
    /// The fastest clock that it allows.
    pub fn hertz(&self) -> u64 {
        1_000_000_000_000 / u64::from(self.picoseconds)
    }

    /// The number of operations on it.
    pub fn depth(&self) -> u32 {
        self.steps.iter().map(|step| step.operations).sum()
    }
}

impl Design {
    pub(super) fn new(
        db: &dyn Db,
        key: DesignKey,
        analysis: &Analysis,
        family: Family,
        checked_hertz: Option<u64>,
    ) -> Self {
        let head = Loc::head(key.def(db));
        let locate = |loc: Loc| {
            let place = place_of(db, span_of(db, if loc.def.file.is_library() { head } else { loc }));
            place.expect("a definition's file has a text").labelled(String::new())
        };
        let ports = |ports: &[clef_fpga::Port], signals: &[Signal]| {
            let port = |port: &clef_fpga::Port| Port {
                name: port.name.clone(),
                width: port.width,
                signal: signals[port.signal].name.clone(),
                first_bit: port.pin.map_or(0, |pin| pin.1),
            };
            ports.iter().map(port).collect()
        };
        let register = |found: &clef_fpga::RegisterRange| {
            let clef_fpga::RegisterRange { ref name, width, low, high, is_bounded, fixed_by } = *found;
            Register { name: name.clone(), width, low, high, is_bounded, fixed_by: locate(fixed_by) }
        };
        let path = |path: &clef_fpga::Path| TimingPath {
            from: path.from.clone(),
            to: path.to.clone(),
            picoseconds: path.picoseconds,
            steps: by_line(path.steps.iter().map(|&(loc, picoseconds)| PathStep {
                location: locate(loc),
                operations: 1,
                picoseconds,
            })),
        };
        Self {
            top_module: analysis.top_module.to_owned(),
            location: locate(head),
            is_ice40: family != Family::Series7,
            clock_port: analysis.clock_port.to_owned(),
            hertz: analysis.hertz,
            checked_hertz: checked_hertz.unwrap_or(analysis.hertz),
            latency: key.latency(db),
            inputs: ports(analysis.input_ports, analysis.inputs),
            outputs: ports(analysis.output_ports, analysis.outputs),
            registers: analysis.registers.iter().map(register).collect(),
            between_registers: analysis.timing.between_registers.as_ref().map(path),
            at_pins: analysis.timing.at_pins.as_ref().map(path),
        }
    }

    /// The path that limits the clock.
    pub fn slowest(&self) -> Option<&TimingPath> {
        self.between_registers.iter().chain(&self.at_pins).max_by_key(|path| path.picoseconds)
    }
}

fn by_line(steps: impl Iterator<Item = PathStep>) -> Vec<PathStep> {
    let mut lines: Vec<PathStep> = Vec::new();
    let shares_line = |first: &Location, second: &Location| {
        let (start, other) = (first.range.start, second.range.start);
        first.file == second.file && !first.text[start.min(other)..start.max(other)].contains('\n')
    };
    for step in steps {
        match lines.last_mut().filter(|last| shares_line(&last.location, &step.location)) {
            Some(last) => {
                (last.operations, last.picoseconds) = (last.operations + 1, last.picoseconds + step.picoseconds)
            }
            None => lines.push(step),
        }
    }
    lines
}
