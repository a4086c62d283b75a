//! Programs print under QEMU what they print as F#. `scripts/fsharp_expected.py` makes the `.out` files.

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
    machine: &'static str,
}

const M0: Board = Board { name: "qemu-m0", machine: "microbit" };
const M4: Board = Board { name: "qemu-m4", machine: "netduinoplus2" };
const M33: Board = Board { name: "qemu-m33", machine: "mps2-an505" };

#[test]
fn programs_run_on_cortex_m0_for_size() {
    check_every_program(M0, "size");
}

#[test]
fn programs_run_on_cortex_m0_for_speed() {
    check_every_program(M0, "speed");
}

#[test]
fn programs_run_on_cortex_m4_for_size() {
    check_every_program(M4, "size");
}

#[test]
fn programs_run_on_cortex_m4_for_speed() {
    check_every_program(M4, "speed");
}

#[test]
fn programs_run_on_cortex_m33_for_size() {
    check_every_program(M33, "size");
}

#[test]
fn programs_run_on_cortex_m33_for_speed() {
    check_every_program(M33, "speed");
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

fn check_every_program(board: Board, goal: &str) {
    let root = repository();
    let suites = [
        (files_in(&root.join("fixtures/programs"), "clef"), 0),
        (files_in(&root.join("fixtures/programs/packages"), "fidproj"), 0),
        (files_in(&root.join("benches/race/kernels"), "clef"), 0),
        (files_in(&root.join("benches/race/more_kernels"), "clef"), 0),
        (files_in(&root.join("benches/race/held_back"), "clef"), 0),
        (files_in(&root.join("fixtures/traps"), "clef"), TRAP_STATUS),
    ];
    let mut failures = Vec::new();
    for (programs, status) in suites {
        for program in programs {
            if let Err(failure) = check(&program, status, board, goal) {
                failures.push(format!("{}: {failure}", program.display()));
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
    Ok(folder.join(program.file_name().unwrap()).with_extension("elf"))
}

/// Gives the exit status and the standard output.
fn run(elf: &Path, board: Board) -> Result<(Option<i32>, String), String> {
    let log = elf.with_extension("log");
    let mut qemu = Command::new("qemu-system-arm")
        .args(["-M", board.machine, "-nographic", "-semihosting", "-kernel"])
        .arg(elf)
        .stdin(Stdio::null())
        .stdout(File::create(&log).unwrap())
        .stderr(Stdio::null())
        .spawn()
        .expect("these tests need qemu-system-arm");
    let start = Instant::now();
    while qemu.try_wait().unwrap().is_none() && start.elapsed() < TIME_LIMIT {
        std::thread::sleep(Duration::from_millis(2));
    }
    let ended = qemu.try_wait().unwrap().is_some();
    qemu.kill().unwrap();
    let status = qemu.wait().unwrap();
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
