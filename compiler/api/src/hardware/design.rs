//! What the compiler has derived for a design, as plain data with source places.

use std::fmt;

use clef_fpga::{Analysis, DesignKey, Family, Signal};
use clef_front::diagnostic::Code;
use clef_front::{Db, Loc, span_of};

use crate::report::place_of;
use crate::{Diagnostic, Location, Severity};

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

    /// The notes on widths, and the warning on timing.
    pub(super) fn remarks(&self) -> Vec<Diagnostic> {
        const WORD: u32 = 32;
        let mut wide: Vec<&Register> =
            self.registers.iter().filter(|found| !found.is_bounded && found.width >= WORD).collect();
        // One note does for the elements of an array.
        wide.dedup_by_key(|register| register.name.split('[').next());
        let note = |register: &Register| Diagnostic {
            severity: Severity::Note,
            code: Code::Unbounded.as_str(),
            message: format!("nothing bounds `{}`, so it keeps its {} bits and wraps", register.name, register.width),
            hint: "for a narrower register, reset it at a limit, mask it, or give it a smaller type".to_owned(),
            location: Some(Location { label: "its value comes from here".to_owned(), ..register.fixed_by.clone() }),
            related: None,
        };
        let late = self.slowest().filter(|path| path.hertz() < self.checked_hertz);
        wide.into_iter().map(note).chain(late.map(|path| self.too_slow(path))).collect()
    }

    fn too_slow(&self, path: &TimingPath) -> Diagnostic {
        let worst = path.steps.iter().max_by_key(|step| step.picoseconds);
        let label = worst.map_or(String::new(), |step| format!("this line takes {}", Nanoseconds(step.picoseconds)));
        let (fits, wanted) = (Megahertz(path.hertz()), Megahertz(self.checked_hertz));
        Diagnostic {
            severity: Severity::Warning,
            code: Code::TooSlow.as_str(),
            message: format!("this design is estimated to run at {fits} at most, and its clock is {wanted}"),
            hint: format!(
                "split the work over cycles, or let the outputs be late with `[<Pipeline(N)>]`\nthe slowest path goes {path}"
            ),
            location: Some(Location { label, ..worst.map_or(&self.location, |step| &step.location).clone() }),
            related: None,
        }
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

/// The report on widths and timing.
impl fmt::Display for Design {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits: u32 = self.registers.iter().map(|register| register.width).sum();
        writeln!(formatter, "{}: {bits} bits of state, at {}", self.top_module, Megahertz(self.hertz))?;
        if self.latency > 0 {
            writeln!(
                formatter,
                "The outputs are {} late.",
                clef_front::diagnostic::counted(self.latency as usize, "cycle")
            )?;
        }
        let range = |Register { low, high, is_bounded, .. }: &Register| match is_bounded {
            true => format!("{low} .. {high}"),
            false => format!("{low} .. {high}, no bound"),
        };
        let names = self.registers.iter().map(|register| register.name.chars().count()).fold(8, usize::max);
        let ranges = self.registers.iter().map(|register| range(register).len()).fold(5, usize::max);
        writeln!(formatter, "\n{:names$}  Bits  {:ranges$}  Fixed by", "Register", "Range")?;
        for register in &self.registers {
            let Register { name, width, fixed_by, .. } = register;
            writeln!(formatter, "{name:names$}  {width:4}  {:ranges$}  {}", range(register), Line(fixed_by))?;
        }
        for (title, path) in [("Between registers", &self.between_registers), ("At pins", &self.at_pins)] {
            path.iter()
                .try_for_each(|path| writeln!(formatter, "\n{title}, up to {}: {path}", Megahertz(path.hertz())))?;
        }
        Ok(())
    }
}

impl fmt::Display for TimingPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_LINES: usize = 24;
        write!(formatter, "from `{}` to `{}` in {}", self.from, self.to, Nanoseconds(self.picoseconds))?;
        for step in self.steps.iter().take(MOST_LINES) {
            write!(formatter, "\n{:>10}  {}", Nanoseconds(step.picoseconds).to_string(), Line(&step.location))?;
        }
        match self.steps.len().saturating_sub(MOST_LINES) {
            0 => Ok(()),
            more => write!(formatter, "\n  and {more} more"),
        }
    }
}

/// A place, and the text of its line.
struct Line<'a>(&'a Location);

impl fmt::Display for Line<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, _) = self.0.line_and_column();
        let text = self.0.text.lines().nth(line - 1).unwrap_or_default().trim();
        write!(formatter, "{}:{line}: {text:.100}", self.0.file.display())
    }
}

struct Nanoseconds(u32);

impl fmt::Display for Nanoseconds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.1} ns", f64::from(self.0) / 1e3)
    }
}

struct Megahertz(u64);

impl fmt::Display for Megahertz {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounding up would name a clock that does not fit.
        let digits = if self.0 < 1_000_000 { 1 } else { 100_000 };
        write!(formatter, "{} MHz", (self.0 / digits * digits) as f64 / 1e6)
    }
}
