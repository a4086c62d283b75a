//! Handlers under QEMU. With `-icount` an interrupt can come between any two instructions.

use crate::folder::{BUILDS, Folder, MACHINES, text_of};

#[test]
fn shared_state_is_read_again_in_loops_and_never_seen_half_written() {
    check("shared_state", &MACHINES, "torn 0 0\n");
}

#[test]
fn a_handler_calls_a_closure_borrows_a_list_and_fills_a_queue() {
    check("queue_and_callback", &MACHINES, "wrong 0 0, region 0\n");
}

#[test]
fn a_handler_leaves_the_arguments_of_an_interrupted_call_alone() {
    check("many_arguments", &MACHINES[2..], "wrong 0 0\n");
}

#[test]
fn priorities_and_critical_sections_decide_the_order() {
    check("priorities", &MACHINES[..1], "calm( ) urgent calm( urgent ) masked urgent deferred 21\n");
}

fn check(name: &str, machines: &[(&str, &str)], expected: &str) {
    let program = text_of(&format!("fixtures/interrupts/{name}.clef"));
    let folder = Folder::with_program(&program);
    for (board, machine) in machines {
        for options in BUILDS {
            folder.clefc(&format!("build --board {board} {options}")).succeeds();
            // SysTick runs ten times as fast on this machine as on the others.
            let shift = if *board == "qemu-m4" { 0 } else { 3 };
            let arguments =
                format!("-M {machine} -nographic -semihosting -icount shift={shift} -kernel targets/app.elf");
            let printed = folder.tool("qemu-system-arm", &arguments.split(' ').collect::<Vec<_>>()).succeeds().stdout;
            assert_eq!(printed, expected, "{board}, {options}");
        }
    }
}
