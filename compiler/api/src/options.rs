//! What a host may choose about a build.

use std::path::PathBuf;

use crate::{Diagnostic, Severity};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// A board's name or file, in place of the manifest's.
    pub board: Option<String>,
    pub goal: Goal,
    pub backend: Backend,
    /// Artifacts beside the board's usual ones.
    pub emit: Vec<Emit>,
    pub warnings_are_errors: bool,
    /// Builds these in place of the entry point.
    pub tests: Option<Tests>,
    /// Where a host program will lie, from the project's folder. It finds the project's shared libraries from there.
    pub program_folder: PathBuf,
}

/// A choice among the `[<Test>]` functions. A host program runs the one whose index is its first argument, for at most the
/// seconds of its second. Firmware runs the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tests {
    /// Those with any of these in their names, or all if there are none.
    Matching(Vec<String>),
    Named(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    #[default]
    Size,
    Speed,
}

/// What makes the machine code of firmware.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Native,
    /// The installed LLVM, through [`crate::Host::run`].
    Llvm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Emit {
    Elf,
    Bin,
    Hex,
    Uf2,
    /// The address and size of every symbol.
    Map,
    Asm,
    /// The optimised IR.
    Ir,
    Mlir,
    /// The exported functions as an object for a C project, and their header.
    Obj,
}

impl Options {
    pub(crate) fn promote_warnings(&self, diagnostics: &mut [Diagnostic]) {
        let is_promoted = |found: &&mut Diagnostic| self.warnings_are_errors && found.severity == Severity::Warning;
        diagnostics.iter_mut().filter(is_promoted).for_each(|found| found.severity = Severity::Error);
    }
}
