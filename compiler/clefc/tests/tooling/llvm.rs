//! `--backend llvm` and `--emit mlir`. The tests of register traces and interrupts cover this leg beside the native one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::folder::{CLEFC, Folder, MACHINES, printing, repository};

/// How many fixtures run unless `CLEFC_LLVM_FIXTURES` says otherwise.
const SAMPLE: usize = 12;
const TRAP_STATUS: i32 = 134;

#[test]
fn fixtures_print_the_same_on_cortex_m33_and_their_modules_verify() {
    let mut programs = fixtures();
    fastrand::Rng::with_seed(6).shuffle(&mut programs);
    let count = std::env::var("CLEFC_LLVM_FIXTURES").map_or(SAMPLE, |count| count.parse().unwrap_or(usize::MAX));
    let goals = ["size", "speed"].into_iter().cycle();
    let has_failed =
        |(program, goal): &(&PathBuf, &str)| std::panic::catch_unwind(|| check(program, MACHINES[2], goal)).is_err();
    let failures: Vec<_> = programs.iter().take(count).zip(goals).filter(has_failed).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

/// The first needs the library's division, the second the FPU, the third jumps, and the last has arguments beyond the registers.
#[test]
fn what_each_core_lacks_comes_from_the_library() {
    for (name, machine) in [("integers_int64", 0), ("float_system", 1), ("tail_mutual", 2), ("map_churn", 2)] {
        check(repository(&format!("fixtures/programs/{name}.clef")).as_ref(), MACHINES[machine], "size");
    }
}

#[test]
fn a_trap_has_its_line_and_its_callers() {
    let program = "let mutable index = 3\nlet table = [| 1; 2 |]\n\n[<MethodImpl(MethodImplOptions.NoInlining)>]\n\
        let look () =\n    printfn \"%d\" table.[index - 2]\n    table.[index]\n\nprintfn \"%d\" (look ())\n";
    let outcome = Folder::with_program(program).clefc("run --backend llvm --board qemu-m33").exits(TRAP_STATUS);
    outcome.says("the program trapped").says("--> src/Main.clef:7:").says("at src/Main.clef:9");
}

#[test]
fn plain_code_needs_only_the_portable_dialects() {
    let program = "[<MethodImpl(MethodImplOptions.NoInlining)>]\nlet total (items: int[]) (scale: float32) =\n    \
        let mutable sum = 0\n    for item in items do\n        sum <- sum + item * int scale\n    sum\n\n\
        let mutable scale = 2.5f\nexit (total [| 1; 2; int scale |] scale)\n";
    let folder = Folder::with(&[("it's \"é\".clef", program)]);
    folder.tool(CLEFC, &["build", "it's \"é\".clef", "--board", "qemu-m4", "--emit", "mlir"]).succeeds();
    let generic = folder.tool("mlir-opt-19", &["--mlir-print-op-generic", "targets/it's \"é\".mlir"]).quietly();
    let function = generic.split("\"func.func\"").find(|function| function.contains(".total\"}>")).expect(&generic);
    let operations = function.lines().skip(1).take_while(|line| !line.starts_with("  })"));
    let dialects: BTreeSet<&str> = operations.filter_map(|line| line.split('"').nth(1)?.split('.').next()).collect();
    assert_eq!(Vec::from_iter(dialects), ["arith", "cf", "func", "memref"]);
}

#[test]
fn without_llvm_the_message_says_what_to_install() {
    let folder = Folder::with_program(&printing("hello"));
    folder.clefc_with_tools("none", "build --emit mlir").succeeds();
    let outcome = folder.clefc_with_tools("none", "build --backend llvm").exits(2);
    outcome.says("needs `mlir-opt`").says("apt install llvm-19 mlir-19-tools");
    folder.write_script("old/mlir-opt", "echo unknown pass >&2; exit 1");
    folder.clefc_with_tools("old", "build --backend llvm").exits(2).says("`mlir-opt` failed").says("unknown pass");
}

/// All that need no hardware.
fn fixtures() -> Vec<PathBuf> {
    let folders = ["programs", "programs/packages", "traps", "async", "async/static"];
    let entries =
        folders.into_iter().flat_map(|name| std::fs::read_dir(repository(&format!("fixtures/{name}"))).expect(name));
    let is_program = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension != "out") && path.with_extension("out").exists()
    };
    let mut programs: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).filter(is_program).collect();
    programs.sort();
    programs
}

fn check(program: &Path, (board, machine): (&str, &str), goal: &str) {
    let folder = Folder::with(&[]);
    let options = ["--board", board, "--opt", goal, "--backend", "llvm", "--emit", "mlir", "--out", "."];
    folder.tool(CLEFC, &[&["build", &program.to_string_lossy()], &options[..]].concat()).succeeds();
    let name = program.file_stem().expect("a name").display();
    folder.tool("mlir-opt-19", &[&format!("{name}.mlir"), "-o", "verified"]).quietly();

    // QEMU loses output into a full pipe, and `-icount` makes the tasks' timers exact.
    let qemu = format!(
        "qemu-system-arm -M {machine} -nographic -semihosting -icount shift=0,sleep=off -kernel {name}.elf >log"
    );
    let traps = program.parent().is_some_and(|parent| parent.ends_with("traps"));
    folder.tool("sh", &["-c", &qemu]).exits(if traps { TRAP_STATUS } else { 0 });
    assert_eq!(folder.text("log"), std::fs::read_to_string(program.with_extension("out")).expect("it has its output"));
}
