//! What C compilers expect of their run-time library, from Clef's.

use clef_front::{DefId, Name};
use clef_image::Fragment;
use clef_ir::foreign::Foreign;
use clef_ir::{Instance, Symbol};

/// Each with the names that C has for it. None takes more than the four registers, so C can call it as it is.
const PLAIN: [(&str, &str); 15] = [
    ("copy", "memcpy __aeabi_memcpy __aeabi_memcpy4 __aeabi_memcpy8"),
    ("move", "memmove __aeabi_memmove __aeabi_memmove4 __aeabi_memmove8"),
    ("set", "memset"),
    ("setCountFirst", "__aeabi_memset __aeabi_memset4 __aeabi_memset8"),
    ("clear", "__aeabi_memclr __aeabi_memclr4 __aeabi_memclr8"),
    ("compare", "memcmp bcmp"),
    ("length", "strlen"),
    ("abort", "abort __assert_func __cxa_pure_virtual"),
    ("atExit", "atexit __cxa_atexit __aeabi_atexit"),
    ("greater32", "__aeabi_fcmpgt"),
    ("greaterOrEqual32", "__aeabi_fcmpge"),
    ("unordered32", "__aeabi_fcmpun"),
    ("greater64", "__aeabi_dcmpgt"),
    ("greaterOrEqual64", "__aeabi_dcmpge"),
    ("unordered64", "__aeabi_dcmpun"),
];

/// The names after `__aeabi_` and in `ClefFloat`, with `*` for the letter of a float type and for its bits.
const FLOATS: [(&str, &str); 15] = [
    ("*add", "add*"),
    ("*sub", "subtract*"),
    ("*mul", "multiply*"),
    ("*div", "divide*"),
    ("*cmpeq", "equal*"),
    ("*cmplt", "less*"),
    ("*cmple", "lessOrEqual*"),
    ("*2iz", "float*ToSigned32"),
    ("*2uiz", "float*ToUnsigned32"),
    ("*2lz", "float*ToSigned64"),
    ("*2ulz", "float*ToUnsigned64"),
    ("i2*", "signed32ToFloat*"),
    ("ui2*", "unsigned32ToFloat*"),
    ("l2*", "signed64ToFloat*"),
    ("ul2*", "unsigned64ToFloat*"),
];
const RESIZES: [(&str, &str); 2] = [("f2d", "float32To64"), ("d2f", "float64To32")];

/// GCC's jump tables for ARMv6-M, by the instructions that load entry `r0` of the table at `r1`.
const SWITCHES: [(&str, &[u16]); 4] = [
    ("__gnu_thumb1_case_uqi", &[0x5C09]),         // ldrb r1, [r1, r0]
    ("__gnu_thumb1_case_sqi", &[0x5609]),         // ldrsb r1, [r1, r0]
    ("__gnu_thumb1_case_uhi", &[0x1809, 0x5A09]), // adds r1, r1, r0; ldrh r1, [r1, r0]
    ("__gnu_thumb1_case_shi", &[0x1809, 0x5E09]), // adds r1, r1, r0; ldrsh r1, [r1, r0]
];

/// C++ only passes its address on, to `__cxa_atexit`.
const MODULE_HANDLE: &str = "__dso_handle";

pub(super) fn named(name: &str) -> Option<Symbol> {
    let function = |module, name: &str| Symbol::Function(Instance::root(DefId::library(module, name), Vec::new()));
    let plain = PLAIN.iter().find(|(_, names)| names.split(' ').any(|known| known == name));
    let is_own = name == MODULE_HANDLE || SWITCHES.iter().any(|switch| switch.0 == name);
    plain
        .map(|(own, _)| function("ClefC", own))
        .or_else(|| clef_mlir::llvm::named_helpers().find(|helper| helper.0 == name).map(|helper| helper.1))
        .or_else(|| float(name.strip_prefix("__aeabi_")?).map(|own| function("ClefFloat", &own)))
        .or_else(|| is_own.then(|| own_section(name)))
}

fn float(name: &str) -> Option<String> {
    let widths = [("f", "32"), ("d", "64")].into_iter();
    let mut all = widths.flat_map(|(letter, bits)| {
        FLOATS
            .into_iter()
            .chain(RESIZES)
            .map(move |(theirs, own)| (theirs.replace('*', letter), own.replace('*', bits)))
    });
    all.find(|(theirs, _)| theirs == name).map(|(_, own)| own)
}

/// Code that the linker makes itself.
pub(super) fn own_section(name: &str) -> Symbol {
    Symbol::Foreign(Foreign::Section { name: Name::new(name), object: Name::new("clefc"), index: 0 }.into())
}

/// The table follows the call, and has half the distances from its start. No register but the link may change.
pub(super) fn switch(name: &str) -> Fragment {
    let load = SWITCHES.iter().find(|switch| switch.0 == name).map_or(&[][..], |switch| switch.1);
    // push {r1}; mov r1, lr; subs r1, #1; the load; lsls r1, r1, #1; add lr, r1; pop {r1}; bx lr
    code(&[&[0xB402, 0x4671, 0x3901], load, &[0x0049, 0x448E, 0xBC02, 0x4770]].concat())
}

pub(super) fn code(halfwords: &[u16]) -> Fragment {
    let bytes: Vec<u8> = halfwords.iter().flat_map(|halfword| halfword.to_le_bytes()).collect();
    Fragment { is_code: true, ..Fragment::data(bytes, 2) }
}
