//! Register accesses reach the bus exactly as written, by QEMU's own trace.

use crate::folder::{BUILDS, Folder, text_of};

/// On both machines these addresses belong to a device that QEMU leaves out, so every read gives zero.
const PROGRAM: &str = "module Main

let control = Mmio.reg32 0x4002_0000u
let half = Mmio.reg16 0x4002_0006u
let status = Mmio.reg8 0x4002_0009u

let report result =
    match result with
    | Ok() -> Console.write \"ok \"
    | Error _ -> Console.write \"timeout \"

[<EntryPoint>]
let main _ =
    Mmio.write32 control 0xDEAD_BEEFu
    Mmio.write32 control 0xDEAD_BEEFu
    Mmio.write16 half 0xFEDCus
    Mmio.write8 status 0x81uy
    Mmio.read8 status |> ignore
    let twice = Mmio.read16 half + Mmio.read16 half
    Mmio.write32 control (uint32 twice + uint32 (uint8 (Mmio.read32 control)) + 1u)
    Mmio.readback32 control
    for index in 0u .. 2u do
        Mmio.write32 (Mmio.reg32 (0x4002_0010u + 4u * index)) index
    report (Mmio.waitUntil32 control 1u 1u 3)
    report (Mmio.waitUntil16 half 1us 1us 2)
    report (Mmio.waitUntil8 status 1uy 1uy 1)
    report (Mmio.waitUntil8 status 1uy 0uy 0)
    report (Mmio.waitUntil32 control 1u 0u 5)
    0
";

/// The kind, the address, the value and the width in bytes.
const TRACE: &str = "\
write 0x40020000 0xdeadbeef 4
write 0x40020000 0xdeadbeef 4
write 0x40020006 0xfedc 2
write 0x40020009 0x81 1
read 0x40020009 0x0 1
read 0x40020006 0x0 2
read 0x40020006 0x0 2
read 0x40020000 0x0 4
write 0x40020000 0x1 4
read 0x40020000 0x0 4
write 0x40020010 0x0 4
write 0x40020014 0x1 4
write 0x40020018 0x2 4
read 0x40020000 0x0 4
read 0x40020000 0x0 4
read 0x40020000 0x0 4
read 0x40020006 0x0 2
read 0x40020006 0x0 2
read 0x40020009 0x0 1
read 0x40020000 0x0 4
";

const LAYOUT_TRACE: &str = "\
read 0x40020000 0x0 4
write 0x40020000 0x5 4
write 0x40020004 0xbeef 2
read 0x40020006 0x0 1
write 0x40020010 0x0 4
write 0x40020014 0x1 4
read 0x40020100 0x0 4
write 0x40020100 0x50 4
read 0x40020100 0x0 4
write 0x40020100 0x21 4
read 0x40020128 0x0 2
write 0x40020122 0x1 1
";

#[test]
fn every_access_happens_once_in_order_at_its_width() {
    check_trace(PROGRAM, "timeout timeout timeout timeout ok ", TRACE);
}

#[test]
fn schemas_blocks_arrays_and_bit_fields_reach_their_offsets() {
    check_trace(&text_of("fixtures/registers/layouts.clef"), "", LAYOUT_TRACE);
}

fn check_trace(program: &str, printed: &str, trace: &str) {
    for (board, machine) in [("qemu-m0", "microbit"), ("qemu-m4", "netduinoplus2")] {
        for options in BUILDS {
            let folder = Folder::with_program(program);
            folder.clefc(&format!("build --board {board} {options}")).succeeds();
            assert_eq!(trace_of(&folder, machine, printed), trace, "{board}, {options}");
        }
    }
}

/// The accesses of the project `app`, which is built.
pub fn trace_of(folder: &Folder, machine: &str, printed: &str) -> String {
    let arguments =
        format!("-M {machine} -nographic -semihosting -kernel targets/app.elf -trace memory_region_ops_* -D log");
    folder.tool("qemu-system-arm", &arguments.split(' ').collect::<Vec<_>>()).prints(printed);
    folder.text("log").lines().filter_map(access).collect()
}

/// From `memory_region_ops_read cpu 0 mr 0x1 addr 0x40020000 value 0x0 size 4 name 'GPIOA'`.
fn access(line: &str) -> Option<String> {
    let words: Vec<&str> = line.split_once("memory_region_ops_")?.1.split(' ').collect();
    let after = |label| words.windows(2).find(|pair| pair[0] == label).map(|pair| pair[1]);
    Some(format!("{} {} {} {}\n", words[0], after("addr")?, after("value")?, after("size")?))
}

#[test]
fn the_examples_of_the_hardware_pages_run() {
    for page in ["docs/registers.md", "docs/interrupts.md", "docs/debugging.md"] {
        let examples = crate::manual::examples(page);
        assert!(!examples.is_empty(), "{page}");
        for example in examples {
            let outcome =
                Folder::with_program(&format!("{example}printfn \"end\"\n")).clefc("run --warnaserror").succeeds();
            assert!(outcome.stdout.ends_with("end\n"), "{page}: {example}");
        }
    }
}

/// The limits are what GCC 12.2 makes of `configure_pin.c` with `-Os -mthumb -mcpu=cortex-m0`, `-m4` and `-m33`.
#[test]
fn a_view_costs_no_more_than_a_struct_in_c() {
    let program = text_of("fixtures/registers/configure_pin.clef");
    for (board, limit) in [("qemu-m0", 20), ("qemu-m4", 22), ("qemu-m33", 22)] {
        let folder = Folder::with_program(&program);
        folder.clefc(&format!("build --board {board} --emit map")).succeeds();
        let map = folder.text("targets/app.map");
        let row = map.lines().find(|row| row.ends_with("Main.configurePin")).expect("the function is in the map");
        let size: u32 = row.split_whitespace().nth(1).and_then(|size| size.parse().ok()).expect("a size");
        assert!(size <= limit, "{size} bytes on {board}");
    }
}
