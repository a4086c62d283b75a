//! What a build or a check gives.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use clef_front::diagnostic::{self, Code, Span};
use clef_front::{Db, FileId, Loc, span_of};
use clef_ir::Instance;

use crate::Emulator;

#[derive(Debug, Default)]
pub struct Report {
    /// In compile order.
    pub diagnostics: Vec<Diagnostic>,
    /// Empty after an error, and after a check. The ELF, the host program or the SystemVerilog comes first.
    pub artifacts: Vec<Artifact>,
    pub size: Option<Size>,
    /// Only from [`crate::Compiler::measure`].
    pub usage: Option<crate::Usage>,
    /// For an FPGA, its widths and its timing. A check gives it too, as does a build that only its warnings fail.
    pub design: Option<crate::Design>,
    /// Whether the artifacts are a kernel, which a host program launches.
    pub is_kernel: bool,
    pub emulator: Option<Emulator>,
    /// The chip's name in probe-rs.
    pub probe: Option<String>,
    /// The names of the tests that [`crate::Options::tests`] chooses.
    pub tests: Vec<String>,
    pub executed: Executed,
}

impl Report {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|found| found.severity == Severity::Error)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    /// A file name, such as `blink.uf2`.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub flash: u32,
    /// Variables alone. The region and the stack have the rest.
    pub ram: u32,
    pub region: u32,
    /// The worst case, with interrupts. None where recursion leaves it without a bound.
    pub stack: Option<u32>,
    pub stack_room: u32,
}

/// The queries that ran, from salsa's own events.
#[derive(Debug, Default)]
pub struct Executed {
    pub counts: BTreeMap<String, usize>,
    pub(crate) instances: BTreeMap<String, Vec<Instance>>,
}

impl Executed {
    /// The functions that `selected`, `allocated`, `machine_code`, `netlist`, `verilog` or `circt` ran for, sorted.
    pub fn functions(&self, query: &str) -> Vec<String> {
        let mut names: Vec<String> = self.instances.get(query).into_iter().flatten().map(ToString::to_string).collect();
        names.sort();
        names
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    /// Worth knowing, and never a reason to fail.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub hint: String,
    /// None if the mistake is in the options, and in no file.
    pub location: Option<Location>,
    pub related: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// From the project's folder.
    pub file: PathBuf,
    /// The whole text of the file, without a byte-order mark.
    pub text: Arc<str>,
    /// In bytes.
    pub range: Range<usize>,
    pub label: String,
}

impl Location {
    /// Both count from 1. The column counts characters.
    pub fn line_and_column(&self) -> (usize, usize) {
        let before = &self.text[..self.range.start];
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }
}

/// Where in a source or a manifest something stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub file: PathBuf,
    pub text: Arc<str>,
    pub range: Range<usize>,
}

impl Place {
    pub fn labelled(self, label: String) -> Location {
        Location { file: self.file, text: self.text, range: self.range, label }
    }
}

/// A diagnostic that may have no place.
pub(crate) type Problem = diagnostic::Diagnostic<Option<Place>>;

pub(crate) fn problem(
    code: Code,
    place: Option<Place>,
    message: impl Into<String>,
    hint: impl Into<String>,
) -> Box<Problem> {
    Box::new(Problem::new(code, place, message, hint))
}

pub(crate) fn located(db: &dyn Db, found: diagnostic::Diagnostic<Loc>) -> Problem {
    found.map_place(|loc| place_of(db, span_of(db, loc)))
}

/// The errors in a program's code, one for each place, with the calls that lead to the symbol that has it.
pub(crate) fn with_ways<'a, Symbol>(
    all: impl Iterator<Item = (Symbol, &'a diagnostic::Diagnostic<Loc>)>,
    way_to: impl Fn(Symbol) -> Vec<Instance>,
) -> Vec<diagnostic::Diagnostic<Loc>> {
    let mut diagnostics: Vec<diagnostic::Diagnostic<Loc>> = Vec::new();
    for (symbol, found) in all {
        if diagnostics.iter().all(|earlier| earlier.place.as_written() != found.place.as_written()) {
            diagnostics.push(with_way(found.clone(), &way_to(symbol)));
        }
    }
    // A layout that is wrong has no value, which its uses would only repeat.
    if diagnostics.iter().any(|found| found.code == Code::BadAccess) {
        diagnostics.retain(|found| found.code != Code::NotConstant);
    }
    diagnostics
}

/// Adds the user's functions among the calls that lead to the place.
pub(crate) fn with_way(mut found: diagnostic::Diagnostic<Loc>, way: &[Instance]) -> diagnostic::Diagnostic<Loc> {
    let callers = way.iter().map(|instance| instance.def).chain([found.place.def]);
    let mut names: Vec<String> = callers.filter(|def| !def.file.is_library()).map(|def| def.to_string()).collect();
    names.dedup();
    if names.len() > 1 {
        found.hint += &format!("\nthe program comes here through {}", names.join(" -> "));
    }
    found
}

pub(crate) fn start_of(db: &dyn Db, file: FileId) -> Option<Place> {
    place_of(db, Span { file, range: Default::default() })
}

pub(crate) fn place_of(db: &dyn Db, span: Span) -> Option<Place> {
    let text = db.gateway().source(db, span.file)?.text(db).clone();
    Some(Place { file: span.file.path().into(), text, range: span.range.into() })
}

impl From<Problem> for Diagnostic {
    fn from(found: Problem) -> Self {
        let locate = |place: Option<Place>, label| place.map(|place| place.labelled(label));
        Self {
            severity: match found.code {
                code if code.is_error() => Severity::Error,
                code if code.is_note() => Severity::Note,
                _ => Severity::Warning,
            },
            code: found.code.as_str(),
            message: found.message,
            hint: found.hint,
            location: locate(found.place, found.label),
            related: found.related.and_then(|(place, label)| locate(place, label)),
        }
    }
}
