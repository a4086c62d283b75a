//! The stack that LLVM's functions take.

use clef_image::{CallTarget, Relocation, RelocationKind, StackUse};
use clef_ir::{Callee, ExitKind, Function, Op, Symbol};
use gimli::{EndianSlice, LittleEndian, Reader};
use object::{Object, ObjectSection, SectionIndex};
use rustc_hash::FxHashMap;

use super::Outcome;
use super::fragments::{File, target_section};
use crate::Program;
use crate::signature::Signature;

/// By the section of each function. An entry of `.stack_sizes` is its address, then its size in LEB128.
pub(super) fn frame_sizes(file: &File) -> Outcome<FxHashMap<SectionIndex, u32>> {
    let mut sizes = FxHashMap::default();
    for section in file.sections().filter(|section| section.name() == Ok(".stack_sizes")) {
        for (offset, relocation) in section.relocations() {
            let size = section.data()?.get(offset as usize + 4..).unwrap_or_default();
            let size = EndianSlice::new(size, LittleEndian).read_uleb128_u32()?;
            sizes.extend(target_section(file, &relocation).map(|function| (function, size)));
        }
    }
    Ok(sizes)
}

/// LLVM's figure lacks the arguments that come on the stack, and may lack those that go on it, so both are added.
pub(super) fn stack_use(
    program: &Program,
    symbol: Symbol,
    function: &Function,
    own: u32,
    relocations: &[Relocation],
) -> StackUse {
    let outgoing = Signature::of_calls_in(program, function).map(|call| call.stack_bytes).max().unwrap_or(0);
    let frame = own + Signature::of(program, function).stack_bytes + outgoing;

    // A handler may have work to do after its last call.
    let tail_depth =
        if program.machine.calls.has_tail_calls() && !program.handlers.contains(&symbol) { 0 } else { frame };
    let plain = function.insts().filter_map(|inst| match function[inst].op {
        Op::Call(callee) => Some((callee, frame)),
        _ => None,
    });
    let tail = function.blocks.values().filter_map(|block| match block.exit.kind {
        ExitKind::TailCall(callee) => Some((callee, tail_depth)),
        _ => None,
    });
    let written = plain.chain(tail).filter_map(|(callee, depth)| match callee {
        Callee::Direct(instance) => Some((CallTarget::Symbol(Symbol::Function(instance)), depth)),
        Callee::Indirect(dispatch) => Some((CallTarget::Closure(dispatch), depth)),
        Callee::Hook(_) | Callee::Foreign(_) => None,
    });
    let is_helper = |found: &&Relocation| super::helpers().any(|helper| helper == found.target);
    let helpers = relocations
        .iter()
        .filter(is_helper)
        .map(|found| (CallTarget::Symbol(found.target), if found.kind == RelocationKind::Jump { 0 } else { frame }));
    StackUse { frame, calls: written.chain(helpers).collect(), ..StackUse::default() }
}
