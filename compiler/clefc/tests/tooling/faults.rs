//! What users see when a program traps, faults or overflows its stack.

use crate::folder::{Folder, MACHINES};

const TRAP_IN_LIBRARY: &str = "module Main
let mutable items = [ 1 ]

let inline second (list: int list) = List.item 1 list

[<Interrupt(\"PendSV\")>]
let onRequest () = printfn \"%d\" (second items)

[<EntryPoint>]
let main _ =
    Interrupt.trigger \"PendSV\"
    items.Length
";

/// The variable lies above the stack, and the handler shows that it is unharmed.
const OVERFLOW: &str = "module Main
let mutable depth = 1234567

let rec sum n =
    let scratch = Array.init WORDS (fun index -> index + n)
    if n = 0 then 0 else sum (n - 1) + scratch.[depth % WORDS]

[<Interrupt(\"HardFault\")>]
let onFault (address: uint32) = printfn \"%d %d\" address depth

printfn \"%d\" (sum depth)
";

#[test]
fn run_shows_the_line_of_a_trap_and_the_calls_through_an_interrupt() {
    let folder = Folder::with_program(TRAP_IN_LIBRARY);
    for (board, _) in MACHINES {
        let outcome = folder.clefc(&format!("run --board {board}")).exits(134).says("the program trapped");
        let outcome = outcome.says("--> src/Main.clef:4:").says("at src/Main.clef:4 in second");
        outcome.says("at src/Main.clef:7 in onRequest").says("at src/Main.clef:1");
    }
}

#[test]
fn run_shows_the_line_of_a_bus_fault() {
    let folder = Folder::with_program("printfn \"start\"\nMmio.write32 (Mmio.reg32 0x7000_0000u) 1u\n");
    folder.clefc("run").exits(134).says("the program faulted").says("--> src/Main.clef:2:");
}

#[test]
fn an_overflow_faults_before_it_touches_data_with_small_and_large_frames() {
    for words in ["2", "3000"] {
        let folder = Folder::with_program(&OVERFLOW.replace("WORDS", words));
        for (board, _) in MACHINES {
            let outcome = folder.clefc(&format!("run --board {board}")).exits(134);
            assert_eq!(outcome.stdout, "0 1234567\n", "{board}, {words}");
            outcome.says("overflowed its stack").says("--> src/Main.clef:6:");
        }
    }
}

#[test]
fn an_overflow_reaches_its_handler_in_the_code_of_llvm() {
    let folder = Folder::with_program(&OVERFLOW.replace("WORDS", "2"));
    for board in ["qemu-m0", "qemu-m33"] {
        assert_eq!(folder.clefc(&format!("run --board {board} --backend llvm")).exits(134).stdout, "0 1234567\n");
    }
}

#[test]
fn an_overflow_ends_stock_qemu_with_the_status_of_a_fault() {
    let folder = Folder::with_program(&OVERFLOW.replace("WORDS", "2").replace("[<Interrupt(\"HardFault\")>]", ""));
    for (board, machine) in MACHINES {
        folder.clefc(&format!("build --board {board}")).succeeds();
        let arguments = ["-M", machine, "-nographic", "-semihosting", "-kernel", "targets/app.elf"];
        assert_eq!(folder.tool("qemu-system-arm", &arguments).exits(134).stderr, "");
    }
}

#[test]
fn a_board_that_prints_faults_gives_an_address_that_locate_maps_to_its_line() {
    let folder =
        Folder::with_program("let mutable index = 3\nlet table = [| 1; 2 |]\n\nprintfn \"%d\" table.[index]\n");
    folder.write("Mine.clef", "module Mine\nlet board = { Qemu.m0 with PrintsFaults = true }\n");
    let report = folder.clefc("run --board Mine.clef").exits(134).stderr;
    let address = report.lines().find_map(|line| line.strip_prefix("fault at ")).expect(&report);
    folder.clefc(&format!("locate {address} targets/app.elf")).prints("src/Main.clef:4 in do\n");
    folder.clefc("locate 0x12345678").exits(2).says("has no code at 0x12345678");
}
