//! A design's widths and timing in words: its notes, its warning and its report.

use std::fmt;

use clef_front::diagnostic::Code;

use super::{Design, Register, TimingPath};
use crate::{Diagnostic, Location, Severity};

impl Design {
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
