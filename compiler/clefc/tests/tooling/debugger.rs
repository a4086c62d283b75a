//! GDB and addr2line read Clef source lines, frames and values.

use crate::folder::{Folder, MACHINES, text_of};

const PROGRAM: &str = "module Main

let samples = [| 1; 2; 3 |]
let mutable position = 0

let rec collatz (value: int) =
    position <- position + 1
    if value = 1 then 0
    elif value % 2 = 0 then 1 + collatz (value / 2)
    else 2 + collatz (3 * value + 1)

[<EntryPoint>]
let main _ =
    let steps = collatz (position + 6)
    samples.[position] <- steps
    samples.[0]
";

#[test]
fn gdb_stops_at_a_source_line() {
    for (board, machine) in MACHINES {
        let folder = Folder::with_program(PROGRAM);
        folder.clefc(&format!("build --board {board}")).succeeds();
        let session =
            debug(&folder, machine, &["break Main.clef:10", "continue", "delete", "break Main.clef:15", "continue"]);
        let expected = [
            "collatz (value=3) at ./src/Main.clef:10\n10\t    else 2 + collatz (3 * value + 1)\n",
            "main () at ./src/Main.clef:15\n15\t    samples.[position] <- steps\n",
        ];
        assert!(expected.iter().all(|stop| session.contains(stop)), "{board}: {session}");
    }
}

#[test]
fn gdb_shows_a_backtrace_through_an_inlined_call_with_records_and_unions() {
    let program = text_of("fixtures/debugging/shapes.clef");
    let folder = Folder::with_program(&program);
    let commands = [
        "break probe",
        "continue",
        "continue",
        "backtrace",
        "print point",
        "up",
        "print origin",
        "print shape",
        "up",
        "print total",
        "print current",
        "print table",
        "print counter",
        "print *history",
        "print *history.Item2",
    ];
    let expected = [
        "#0  probe (point=..., first=1, second=2, third=3, last=",
        " in area (factor=4, shape=...) at ./src/Main.clef:27\n#2  main () at ./src/Main.clef:",
        "$1 = {X = 8, Y = 5}",
        "$2 = {X = 8, Y = 5}",
        "$3 = {Case = Rect, ",
        "Rect = {width = 4, height = 16}}\n#2",
        "$4 = 19",
        "$5 = {Case = Rect, Rect = {width = 4, height = 16}}",
        "$6 = {19, 20, 30}",
        "$7 = {Hits = 3, Limit = 5000000000}",
        "$8 = {Item1 = 2, Item2 = 0x",
        "$9 = {Item1 = 1, Item2 = 0x0}",
    ];
    for (board, machine) in MACHINES {
        for goal in ["size", "speed"] {
            folder.clefc(&format!("build --board {board} --opt {goal}")).succeeds();
            let session = debug(&folder, machine, &commands);
            expected
                .iter()
                .for_each(|line| assert!(session.contains(line), "{board}, {goal}: no `{line}` in {session}"));
        }
    }
}

#[test]
fn addr2line_maps_a_trap_to_its_line() {
    for (board, machine) in MACHINES {
        let folder = Folder::with_program(PROGRAM);
        folder.clefc(&format!("run --board {board}")).exits(134);
        // The core saves the address of the trap as the seventh word of the exception's frame.
        let commands =
            ["break *(*(unsigned *) ($vectors + 12) & ~1)", "continue", "printf \"trap %x\\n\", ((unsigned *) $sp)[6]"];
        let origin = format!("set $vectors = {}", origin_of_flash(&folder));
        let session = debug(&folder, machine, &[&[&origin[..]], &commands[..]].concat());
        let address = session.lines().find_map(|line| line.strip_prefix("trap ")).expect(&session);
        let place =
            folder.tool("arm-none-eabi-addr2line", &["--functions", "--exe", "targets/app.elf", address]).quietly();
        folder.clefc(&format!("locate {address}")).prints("src/Main.clef:15 in main\n");
        assert!(place.starts_with("main\n") && place.ends_with("src/Main.clef:15\n"), "{board}: {place}");
    }
}

fn origin_of_flash(folder: &Folder) -> String {
    let sizes = folder.tool("arm-none-eabi-size", &["-A", "targets/app.elf"]).quietly();
    let vectors = sizes.lines().find(|line| line.starts_with(".vectors"));
    vectors.and_then(|line| line.split_whitespace().last()).expect(&sizes).to_owned()
}

/// GDB starts QEMU itself, and speaks to it through a pipe.
fn debug(folder: &Folder, machine: &str, commands: &[&str]) -> String {
    let target = format!(
        "target remote | exec qemu-system-arm -M {machine} -display none -monitor none -serial none -semihosting \
         -kernel targets/app.elf -gdb stdio -S"
    );
    let commands = [&[&target[..]], commands, &["kill"]].concat();
    let mut arguments = vec!["--batch", "--nx", "targets/app.elf"];
    arguments.extend(commands.iter().flat_map(|command| ["-ex", command]));
    // QEMU may close the pipe before it answers `kill`, so GDB's status says nothing.
    let outcome = folder.tool("gdb-multiarch", &arguments);
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    outcome.stdout + &outcome.stderr
}
