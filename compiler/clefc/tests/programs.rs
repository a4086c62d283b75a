//! Programs print under QEMU and on the host what they print as F#. `scripts/fsharp_expected.py` makes the `.out` files.
//!
//! A program runs on each board with one `--opt` setting, which alternates. `CLEFC_EXHAUSTIVE=1` runs both, and runs all
//! programs on AArch64.

#![cfg(test)]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const TRAP_STATUS: i32 = 134;
const M0_RAM_BYTES: u32 = 16 * 1024;

const LIST_PROGRAM: &str = r#"
let mutable cells: int list = []

[<EntryPoint>]
let main _ =
    let before = Memory.regionUsed ()
    for cell in 1 .. LENGTH do
        cells <- cell :: cells
    printfn "built %d in the region: %b" cells.Length (Memory.regionUsed () - before >= 8 * cells.Length)
    cells <- []
    printfn "left %d" (Memory.regionUsed () - before)
    0
"#;

#[derive(Clone, Copy)]
struct Board {
    name: &'static str,
    runner: Runner,
}

#[derive(Clone, Copy)]
enum Runner {
    Machine(&'static str),
    /// The program that starts the executable.
    Process(&'static str),
}

const M0: Board = Board { name: "qemu-m0", runner: Runner::Machine("microbit") };
const M4: Board = Board { name: "qemu-m4", runner: Runner::Machine("netduinoplus2") };
const M33: Board = Board { name: "qemu-m33", runner: Runner::Machine("mps2-an505") };
const HOST: Board = Board { name: "host", runner: Runner::Process("env") };
const AARCH64: Board = Board { name: "linux-aarch64", runner: Runner::Process("qemu-aarch64") };

#[test]
fn programs_run_on_cortex_m0() {
    check_programs(M0, 1, ["size", "speed"]);
}

#[test]
fn programs_run_on_cortex_m4() {
    check_programs(M4, 1, ["speed", "size"]);
}

#[test]
fn programs_run_on_cortex_m33() {
    check_programs(M33, 1, ["size", "speed"]);
}

#[test]
fn programs_run_on_the_host() {
    check_programs(HOST, 1, ["speed", "size"]);
}

#[test]
fn programs_run_on_aarch64() {
    check_programs(AARCH64, 15, ["size", "speed"]);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_no_image() {
    let folder = tempfile::tempdir().unwrap();
    for program in files_in(&repository().join("fixtures/programs"), "clef").into_iter().step_by(4) {
        let clean = fs::read_to_string(&program).unwrap();
        let saved_on_windows = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n"));
        let [first, second] = [clean, saved_on_windows].map(|text| {
            let source = folder.path().join("données.clef");
            fs::write(&source, text).unwrap();
            fs::read(build(&source, M4, "size", folder.path()).unwrap()).unwrap()
        });
        assert!(first == second, "{} builds differently", program.display());
    }
}

#[test]
fn the_longest_list_that_fits_is_dropped_in_constant_stack() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("list.clef");
    let outcome = |length: &u32| {
        fs::write(&source, LIST_PROGRAM.replace("LENGTH", &length.to_string())).unwrap();
        run(&build(&source, M0, "size", folder.path()).unwrap(), M0).unwrap()
    };
    let lengths: Vec<u32> = (1..=M0_RAM_BYTES / 8).collect();
    let fitting = lengths.partition_point(|length| outcome(length).1.starts_with("built"));
    let longest = lengths[..fitting].last().unwrap();
    assert!(*longest >= 500, "only {longest} cells fit");
    assert_eq!(outcome(longest), (Some(0), format!("built {longest} in the region: true\nleft 0\n")));
    assert_eq!(outcome(&(longest + 1)).0, Some(TRAP_STATUS));
}

#[test]
fn the_examples_of_the_guides_are_programs_that_run() {
    let programs = files_in(&repository().join("fixtures/programs"), "clef");
    let programs: Vec<String> = programs.iter().map(|program| fs::read_to_string(program).unwrap()).collect();
    for page in ["docs/language.md", "docs/memory.md"] {
        let text = fs::read_to_string(repository().join(page)).unwrap();
        let examples: Vec<&str> =
            text.split("```fsharp\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
        assert!(!examples.is_empty(), "{page}");
        for example in examples {
            assert!(
                programs.iter().any(|program| program == example),
                "{page} has an example that is no fixture:\n{example}"
            );
        }
    }
}

/// Takes every `step`th program, and `goals` in turn.
fn check_programs(board: Board, step: usize, goals: [&str; 2]) {
    let is_exhaustive = std::env::var_os("CLEFC_EXHAUSTIVE").is_some();
    let root = repository();
    let suites = [
        (files_in(&root.join("fixtures/programs"), "clef"), 0),
        (files_in(&root.join("fixtures/programs/packages"), "fidproj"), 0),
        (files_in(&root.join("benches/race/kernels"), "clef"), 0),
        (files_in(&root.join("benches/race/more_kernels"), "clef"), 0),
        (files_in(&root.join("benches/race/held_back"), "clef"), 0),
        (files_in(&root.join("fixtures/traps"), "clef"), TRAP_STATUS),
    ];
    let programs = suites.iter().flat_map(|(programs, status)| programs.iter().map(move |program| (program, *status)));
    let mut failures = Vec::new();
    for (index, (program, status)) in programs.step_by(if is_exhaustive { 1 } else { step }).enumerate() {
        for goal in if is_exhaustive { &goals } else { &goals[index % 2..][..1] } {
            if let Err(failure) = check(program, status, board, goal) {
                failures.push(format!("{} for {goal}: {failure}", program.display()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn check(program: &Path, expected_status: i32, board: Board, goal: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let elf = build(program, board, goal, folder.path())?;
    let (status, printed) = run(&elf, board)?;
    let expected = fs::read_to_string(program.with_extension("out")).unwrap();
    if let Some((found, wanted)) = printed.lines().zip(expected.lines()).find(|(found, wanted)| found != wanted) {
        return Err(format!("printed {found:?} where F# prints {wanted:?}"));
    }
    if printed != expected || status != Some(expected_status) {
        return Err(format!("printed {} of {} bytes, and ended with {status:?}", printed.len(), expected.len()));
    }
    Ok(())
}

/// Gives the path of the ELF.
fn build(program: &Path, board: Board, goal: &str, folder: &Path) -> Result<PathBuf, String> {
    let mut clefc = Command::new(env!("CARGO_BIN_EXE_clefc"));
    clefc.arg("build").arg(program).args(["--board", board.name, "--opt", goal, "--out"]).arg(folder);
    let output = clefc.output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    let extension = if let Runner::Machine(_) = board.runner { "elf" } else { "" };
    Ok(folder.join(program.file_name().unwrap()).with_extension(extension))
}

/// Gives the exit status and the standard output.
fn run(elf: &Path, board: Board) -> Result<(Option<i32>, String), String> {
    let log = elf.with_extension("log");
    let command = match board.runner {
        Runner::Machine(machine) => &["qemu-system-arm", "-M", machine, "-nographic", "-semihosting", "-kernel"][..],
        Runner::Process(starter) => &[starter],
    };
    let mut child = Command::new(command[0])
        .args(&command[1..])
        .arg(elf)
        .stdin(Stdio::null())
        .stdout(File::create(&log).unwrap())
        .stderr(Stdio::null())
        .spawn()
        .expect("these tests need qemu-system-arm and qemu-user");
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() && start.elapsed() < TIME_LIMIT {
        std::thread::sleep(Duration::from_millis(2));
    }
    let ended = child.try_wait().unwrap().is_some();
    child.kill().unwrap();
    let status = child.wait().unwrap();
    if !ended {
        return Err(format!("still ran after {TIME_LIMIT:?}"));
    }
    Ok((status.code(), String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned()))
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    assert!(!files.is_empty(), "{} has no .{extension} file", folder.display());
    files.sort();
    files
}
