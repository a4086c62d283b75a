//! Firmware through stock LLVM: `mlir-opt`, `mlir-translate`, `opt` and `llc` make an object of the module, and its
//! functions and data become fragments for our linker. The caller runs the programs.

mod debug;
mod fragments;
mod stack;

use clef_front::DefId;
use clef_image::Fragment;
use clef_ir::optimise::Goal;
use clef_ir::{Instance, Symbol};
use rustc_hash::FxHashMap;

use crate::{Module, Program};

/// The release whose dialects and options these are.
pub const VERSION: u32 = 19;

/// What LLVM calls where the core has no instruction (Run-time ABI for the Arm Architecture), with the function of
/// `ClefArithmetic` that takes and gives the same registers.
const HELPERS: [(&str, &str); 10] = [
    ("__aeabi_idiv", "divide32"),
    ("__aeabi_idivmod", "divide32"),
    ("__aeabi_uidiv", "divideUnsigned32"),
    ("__aeabi_uidivmod", "divideUnsigned32"),
    ("__aeabi_ldivmod", "divide64"),
    ("__aeabi_uldivmod", "divideUnsigned64"),
    ("__aeabi_lmul", "multiply64"),
    ("__aeabi_llsl", "shiftLeft64"),
    ("__aeabi_llsr", "shiftRightUnsigned64"),
    ("__aeabi_lasr", "shiftRight64"),
];

/// A program has to have these among its roots. The image gets only those that LLVM calls.
pub fn helpers() -> impl Iterator<Item = Symbol> {
    named_helpers().map(|helper| helper.1)
}

/// The helpers for integers that compilers call, by their names in the Arm run-time ABI.
pub fn named_helpers<'a>() -> impl Iterator<Item = (&'a str, Symbol)> {
    let symbol = |name| Symbol::Function(Instance::root(DefId::library("ClefArithmetic", name), Vec::new()));
    HELPERS.into_iter().map(move |(called, name)| (called, symbol(name)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    pub triple: &'static str,
    pub cpu: &'static str,
    pub has_fpu: bool,
}

/// One run of a program, from its standard input to its standard output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// Without a version.
    pub tool: &'static str,
    pub arguments: Vec<String>,
}

impl Step {
    pub(crate) fn new(tool: &'static str, arguments: &str) -> Self {
        Self { tool, arguments: arguments.split_whitespace().map(str::to_owned).collect() }
    }
}

impl Processor {
    /// From [`input`] to optimised bitcode.
    pub fn optimisation(self, goal: Goal) -> [Step; 3] {
        let conversions = "--convert-arith-to-llvm=index-bitwidth=32 --finalize-memref-to-llvm=index-bitwidth=32 \
            --convert-func-to-llvm=index-bitwidth=32 --convert-cf-to-llvm=index-bitwidth=32 --reconcile-unrealized-casts";
        let level = if goal == Goal::Size {
            "--passes=default<Oz> --force-attribute=minsize --force-attribute=optsize"
        } else {
            "--passes=default<O2>"
        };
        // There is no C library for loops to become calls to.
        let freestanding = "--disable-simplify-libcalls --disable-loop-idiom-all";
        [
            Step::new("mlir-opt", &format!("{conversions} --ensure-debug-info-scope-on-llvm-func --emit-bytecode")),
            Step::new("mlir-translate", "--mlir-to-llvmir"),
            Step::new("opt", &format!("{} {level} {freestanding} -o -", self.options())),
        ]
    }

    /// From that bitcode to an object, or else to assembly text.
    pub fn code_generation(self, is_text: bool) -> Step {
        let pieces = "--function-sections --data-sections --stack-size-section --enable-machine-outliner=never";
        let kind = if is_text { "asm" } else { "obj" };
        Step::new("llc", &format!("{} {pieces} --disable-simplify-libcalls --filetype={kind} -o -", self.options()))
    }

    /// Addresses come from literal pools, which is the form that the linker relocates.
    fn options(self) -> String {
        let floats = if self.has_fpu { "" } else { ",-fpregs" };
        format!("--mtriple={} --mcpu={} --mattr=+no-movt,+strict-align{floats}", self.triple, self.cpu)
    }
}

/// What the first step reads.
pub fn input(module: &Module) -> Vec<u8> {
    module.numbered_text().into_bytes()
}

/// The functions and the data of `program`, from its object. The error says what in it the linker cannot take.
pub fn fragments(program: &Program, module: &Module, object: &[u8]) -> Result<FxHashMap<Symbol, Fragment>, String> {
    fragments::read(program, module, object).map_err(|fault| fault.to_string())
}

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
