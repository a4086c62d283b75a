//! The few instructions that Cranelift cannot express.

use clef_front::Name;
use clef_ir::Symbol;

use crate::Processor;
use crate::piece::{Piece, Relocation, RelocationKind, Target};

/// The imports of the Clef library that need no other library.
const SYSTEM_CALL: &str = "clef_system_call";
pub(crate) const PLACES: &str = "clef_places";
pub(crate) const EXIT: &str = "exit";

pub fn is_built_in(symbol: Name) -> bool {
    [SYSTEM_CALL, PLACES, EXIT].contains(&symbol.as_str())
}

/// Every use of a foreign symbol goes through its stub, whose address is within reach and the same in all uses.
pub(crate) fn import(symbol: Name, processor: Processor) -> Piece {
    let target = Target::Outside(symbol);
    match (symbol.as_str(), processor) {
        (PLACES, _) => Piece::default(),
        // The number is the seventh argument. mov r10, rcx; mov rax, [rsp + 8]; syscall; ret
        (SYSTEM_CALL, Processor::X86_64) => {
            x86(&[0x49, 0x89, 0xCA, 0x48, 0x8B, 0x44, 0x24, 0x08, 0x0F, 0x05, 0xC3], None)
        }
        // mov x8, x6; svc #0; ret
        (SYSTEM_CALL, Processor::AArch64) => arm(&[0xAA06_03E8, 0xD400_0001, 0xD65F_03C0], None),
        // A variadic function takes a bound on its vector arguments. mov al, 8; jmp
        (_, Processor::X86_64) => x86(&[0xB0, 0x08, 0xE9, 0, 0, 0, 0], Some(target)),
        // b
        (_, Processor::AArch64) => arm(&[0x1400_0000], Some(target)),
    }
}

/// Where the kernel starts a program without a C library. The count of arguments and their pointers are on the stack.
pub(crate) fn start(main: Symbol, processor: Processor) -> Piece {
    let target = Some(Target::Own(main));
    match processor {
        // xor ebp, ebp; mov edi, [rsp]; lea rsi, [rsp + 8]; call
        Processor::X86_64 => {
            x86(&[0x31, 0xED, 0x8B, 0x3C, 0x24, 0x48, 0x8D, 0x74, 0x24, 0x08, 0xE8, 0, 0, 0, 0], target)
        }
        // mov x29, #0; ldr w0, [sp]; add x1, sp, #8; bl
        Processor::AArch64 => arm(&[0xD280_001D, 0xB940_03E0, 0x9100_23E1, 0x9400_0000], target),
    }
}

/// `exit` for a program without a C library: the system call `exit_group`.
pub(crate) fn exit(processor: Processor) -> Piece {
    match processor {
        // mov eax, 231; syscall
        Processor::X86_64 => x86(&[0xB8, 0xE7, 0, 0, 0, 0x0F, 0x05], None),
        // mov x8, #94; svc #0
        Processor::AArch64 => arm(&[0xD280_0BC8, 0xD400_0001], None),
    }
}

/// Its last instruction goes to `target`, here and in [`arm`].
fn x86(bytes: &[u8], target: Option<Target>) -> Piece {
    let offset = bytes.len() as u32 - 4;
    let jump = target.map(|target| Relocation { offset, kind: RelocationKind::Relative32, target, addend: -4 });
    Piece::code(bytes.to_vec(), jump.into_iter().collect())
}

fn arm(words: &[u32], target: Option<Target>) -> Piece {
    let offset = 4 * (words.len() as u32 - 1);
    let jump = target.map(|target| Relocation { offset, kind: RelocationKind::Branch26, target, addend: 0 });
    Piece::code(words.iter().flat_map(|word| word.to_le_bytes()).collect(), jump.into_iter().collect())
}
