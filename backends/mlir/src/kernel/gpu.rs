//! The `gpu.func` that applies a kernel's function.
//!
//! An element-wise kernel waits for memory. So a thread takes as many neighbouring elements as fill 16 bytes, the widest
//! access that either vendor has, and makes all its loads before it computes.

use clef_front::diagnostic::Code;
use clef_front::{Db, DefKey, Loc};

use super::code::{KernelCode, kernel_code};
use super::interface::{Interface, Number, kernel_interface};
use super::{Error, KernelKey, Outcome, found};
use crate::Program;
use crate::syntax::{Operations, quoted};

const THREADS_IN_BLOCK: u32 = 256;
const WIDEST_ACCESS: u32 = 16;
/// A driver reserves this for each of some 100,000 threads.
const LARGEST_STACK: u32 = 64 << 10;
/// A pointer to the device's memory.
const POINTER: &str = "!llvm.ptr<1>";

pub(super) fn module(contents: &str, description: &str) -> String {
    let global = format!("llvm.mlir.global external constant @kernel_description({})", quoted(description.as_bytes()));
    format!(
        "module attributes {{gpu.container_module}} {{\ngpu.module @kernels {{\n  {global} {{addr_space = 1 : i32}}\n{contents}}}\n}}\n"
    )
}

pub(super) fn elements_in_block(interface: &Interface) -> u32 {
    THREADS_IN_BLOCK * elements_in_thread(interface)
}

/// Threads that index an array themselves do best if neighbours take neighbouring elements.
fn elements_in_thread(interface: &Interface) -> u32 {
    if interface.inputs.iter().any(|input| input.is_whole) {
        return 1;
    }
    WIDEST_ACCESS / interface.numbers().map(Number::bytes).max().unwrap_or(WIDEST_ACCESS)
}

#[salsa::tracked]
pub(super) fn gpu_launch<'db>(db: &'db dyn Db, key: KernelKey<'db>) -> Outcome<String> {
    let _span = tracing::info_span!("gpu_launch").entered();
    let interface = found(kernel_interface(db, DefKey::new(db, key.def(db))))?;
    if found(kernel_code(db, key))?.stack_bytes > LARGEST_STACK {
        let message = format!("this kernel's arrays take over {} KB in every thread", LARGEST_STACK >> 10);
        let hint = "make them smaller, or move a constant one to module level";
        return Err(vec![Error::new(Code::NotKernelCode, Loc::head(key.def(db)), message, hint)]);
    }
    let program = Program::empty(key.accelerator(db).machine());
    let mut launch = Launch { interface, code: found(kernel_code(db, key))?, out: Operations::new(&program) };
    launch.body();
    let block = format!("known_block_size = array<i32: {THREADS_IN_BLOCK}, 1, 1>");
    let head = format!("gpu.func @kernel({}) kernel attributes {{{block}}}", launch.parameters().join(", "));
    Ok(format!("  {head} {{\n{}  }}\n", launch.out.text))
}

struct Launch<'a> {
    interface: &'a Interface,
    code: &'a KernelCode,
    out: Operations<'a>,
}

impl Launch<'_> {
    fn parameters(&self) -> Vec<String> {
        let mut parameters = Vec::new();
        for (number, input) in self.interface.inputs.iter().enumerate() {
            parameters.push(format!("%input{number}: {POINTER}"));
            parameters.extend(input.is_whole.then(|| format!("%length{number}: i32")));
        }
        parameters.extend([format!("%output: {POINTER}"), "%count: i32".to_owned(), format!("%trap: {POINTER}")]);
        parameters
    }

    fn body(&mut self) {
        let (out, lanes) = (&mut self.out, elements_in_thread(self.interface));
        let (block, thread) = (out.value("gpu.block_id x"), out.value("gpu.thread_id x"));
        let (threads, step) = (out.constant(THREADS_IN_BLOCK, "index"), out.constant(lanes, "index"));
        let before = out.binary("muli", &block, &threads, "index");
        let position = out.binary("addi", &before, &thread, "index");
        let first = out.binary("muli", &position, &step, "index");
        let end = out.binary("addi", &first, &step, "index");
        let count = out.cast("index_castui", "%count", "i32", "index");
        let is_whole = out.binary("cmpi ule,", &end, &count, "index");
        out.open(format!("scf.if {is_whole}"));
        self.elements(&first, lanes);
        if lanes > 1 {
            self.out.next_region("else");
            let one = self.out.constant(1, "index");
            self.out.open(format!("scf.for %rest = {first} to {count} step {one}"));
            self.elements("%rest", 1);
            self.out.close();
        }
        self.out.close();
        self.out.effect("gpu.return");
    }

    /// Computes `lanes` elements from the index `first` on, with one access to each buffer.
    fn elements(&mut self, first: &str, lanes: u32) {
        let (interface, start) = (self.interface, self.out.cast("index_castui", first, "index", "i64"));
        let mut loaded = Vec::new();
        for (number, input) in interface.inputs.iter().enumerate() {
            let operation = if input.is_whole {
                let generic = self.out.value(format!("llvm.addrspacecast %input{number} : {POINTER} to !llvm.ptr"));
                format!("llvm.ptrtoint {generic} : !llvm.ptr to i64")
            } else {
                let pointer = self.access(&format!("%input{number}"), &start, input.element, lanes);
                format!("llvm.load {pointer} : {POINTER} -> {}", vector(input.element, lanes))
            };
            loaded.push(self.out.value(operation));
        }
        let mut results = Vec::new();
        for lane in 0..lanes {
            let lane = self.out.constant(lane, "i64");
            let index = self.out.binary("addi", &start, &lane, "i64");
            let arguments = self.arguments(&loaded, &index, &lane, lanes);
            let (result, trap) = self.code.apply(&mut self.out, interface, &arguments);
            if let Some(trap) = trap {
                self.report(&trap, &index);
            }
            results.push(result);
        }
        let (packed, ty) = self.packed(&results);
        let pointer = self.access("%output", &start, interface.output, lanes);
        self.out.effect(format!("llvm.store {packed}, {pointer} : {ty}, {POINTER}"));
    }

    /// The results as a vector, and its type. Narrow ones share words, as LLVM would split a store of 16 single bytes.
    fn packed(&mut self, results: &[String]) -> (String, String) {
        let (out, bits) = (&mut self.out, self.interface.output.scalar.bits() as usize);
        let in_word = (32 / bits).clamp(1, results.len());
        let (narrow, word) = (format!("i{bits}"), format!("i{}", bits * in_word));
        let ty = format!("vector<{}x{word}>", results.len() / in_word);
        let mut vector = out.value(format!("llvm.mlir.undef : {ty}"));
        for (position, parts) in results.chunks(in_word).enumerate() {
            let mut joined = out.cast("extui", &parts[0], &narrow, &word);
            for (index, part) in parts.iter().enumerate().skip(1) {
                let (wide, distance) = (out.cast("extui", part, &narrow, &word), out.constant(index * bits, &word));
                let shifted = out.binary("shli", &wide, &distance, &word);
                joined = out.binary("ori", &joined, &shifted, &word);
            }
            let position = out.constant(position, "i64");
            vector = out.value(format!("llvm.insertelement {joined}, {vector}[{position} : i64] : {ty}"));
        }
        (vector, ty)
    }

    /// The operand of a load or a store with its alignment.
    fn access(&mut self, buffer: &str, start: &str, number: Number, lanes: u32) -> String {
        let pointer =
            self.out.value(format!("llvm.getelementptr {buffer}[{start}] : ({POINTER}, i64) -> {POINTER}, {number}"));
        format!("{pointer} {{alignment = {} : i64}}", lanes * number.bytes())
    }

    fn arguments(&mut self, loaded: &[String], index: &str, lane: &str, lanes: u32) -> Vec<String> {
        let is_indexed = self.interface.is_indexed;
        let mut arguments = Vec::from_iter(is_indexed.then(|| self.out.cast("trunci", index, "i64", "i32")));
        for (number, (input, value)) in self.interface.inputs.iter().zip(loaded).enumerate() {
            if input.is_whole {
                arguments.extend([value.clone(), format!("%length{number}")]);
            } else {
                let ty = vector(input.element, lanes);
                let element = self.out.value(format!("llvm.extractelement {value}[{lane} : i64] : {ty}"));
                arguments.push(self.out.bits_of(&element, input.element));
            }
        }
        arguments.extend(is_indexed.then(|| "%count".to_owned()));
        arguments
    }

    /// With the index in its upper half, the least word is that of the first element that trapped, in any order of threads.
    fn report(&mut self, trap: &str, index: &str) {
        let out = &mut self.out;
        let zero = out.constant(0, "i32");
        let has_trapped = out.binary("cmpi ne,", trap, &zero, "i32");
        out.open(format!("scf.if {has_trapped}"));
        let (half, low) = (out.constant(32, "i64"), out.cast("extui", trap, "i32", "i64"));
        let high = out.binary("shli", index, &half, "i64");
        let word = out.binary("ori", &high, &low, "i64");
        out.value(format!("llvm.atomicrmw umin %trap, {word} monotonic : {POINTER}, i64"));
        out.close();
    }
}

fn vector(number: Number, lanes: u32) -> String {
    format!("vector<{lanes}x{number}>")
}
