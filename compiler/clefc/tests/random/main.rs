//! Random programs give the same checksum in the evaluator as under QEMU and on the host, on every core and for both goals.
//!
//! `CLEFC_RANDOM_PROGRAMS=5000` runs more, and `CLEFC_RANDOM_SEED` starts elsewhere. A failure is reduced, and printed.
//! With `CLEFC_RANDOM_KEEP=DIR`, each program and its output are written there, to be checked against F#.

#[path = "../tooling/hardware/bench.rs"]
mod bench;
mod designs;
mod expressions;
mod idioms;
mod machines;
mod program;
mod sweeps;
mod types;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::{Command, Stdio};

use clef_compiler::{Compiler, Emit, Goal, MemoryHost, Options, Severity};

const TARGETS: [(&str, Goal); 8] = [
    ("qemu-m0", Goal::Size),
    ("qemu-m0", Goal::Speed),
    ("qemu-m4", Goal::Speed),
    ("qemu-m33", Goal::Speed),
    ("qemu-m33", Goal::Size),
    ("qemu-m4", Goal::Size),
    ("host", Goal::Size),
    ("host", Goal::Speed),
];

#[derive(Debug, PartialEq)]
enum Fault {
    Rejected(String),
    CompilerPanic,
    NotEvaluated,
    WrongRun,
}

#[test]
fn random_programs_agree_with_the_evaluator() {
    // The fourteenth of these makes the register allocator choose a spill past the end of a loop.
    let first = setting("CLEFC_RANDOM_SEED", 32_000_020);
    for seed in first..first + setting("CLEFC_RANDOM_PROGRAMS", 24) {
        let source = program::generate(seed);
        let mut runner = Runner::new();
        for target in TARGETS {
            match runner.run(&source, target) {
                Ok(output) => keep(seed, &source, &output),
                Err(fault) => panic!("seed {seed} on {target:?}: {fault:?}\n{}", reduce(source, target, &fault)),
            }
        }
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

fn keep(seed: u64, source: &str, output: &str) {
    if let Some(folder) = std::env::var_os("CLEFC_RANDOM_KEEP") {
        for (extension, text) in [("clef", source), ("out", output)] {
            std::fs::write(Path::new(&folder).join(format!("random{seed}.{extension}")), text)
                .expect("the folder can be written");
        }
    }
}

/// Removes every statement, with the lines under it, that the fault does not need.
fn reduce(source: String, target: (&str, Goal), fault: &Fault) -> String {
    let mut lines: Vec<&str> = source.lines().collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    for _ in 0..if let Fault::Rejected(_) = fault { 0 } else { 2 } {
        for start in (0..lines.len()).rev() {
            let end =
                start + 1 + lines[start + 1..].iter().take_while(|line| indent(line) > indent(lines[start])).count();
            let shorter = [&lines[..start], &lines[end..]].concat();
            let keeps_main = shorter.iter().any(|line| line.contains("printfn")) && shorter.contains(&"[<EntryPoint>]");
            if keeps_main && Runner::new().run(&shorter.join("\n"), target).as_ref() == Err(fault) {
                lines = shorter;
            }
        }
    }
    lines.join("\n")
}

struct Runner {
    host: MemoryHost,
    compiler: Compiler,
    folder: tempfile::TempDir,
}

impl Runner {
    fn new() -> Self {
        let host = MemoryHost::default();
        let compiler = Compiler::new(host.clone(), "random.clef", Options::default());
        Self { host, compiler, folder: tempfile::tempdir().expect("a temporary folder") }
    }

    fn run(&mut self, source: &str, (board, goal): (&str, Goal)) -> Result<String, Fault> {
        self.host.set("random.clef", source);
        self.compiler.set_options(Options {
            board: Some(board.to_owned()),
            goal,
            emit: vec![Emit::Map],
            ..Options::default()
        });
        let report = catch_unwind(AssertUnwindSafe(|| self.compiler.build())).map_err(|_| Fault::CompilerPanic)?;
        if let Some(error) = report.diagnostics.iter().find(|found| found.severity == Severity::Error) {
            let place = error.location.as_ref().map(clef_compiler::Location::line_and_column);
            return Err(Fault::Rejected(format!("{} at {place:?}", error.message)));
        } else if String::from_utf8_lossy(&report.artifacts[1].bytes).contains("Random.evaluated") {
            return Err(Fault::NotEvaluated);
        }
        let elf = self.folder.path().join("random.elf");
        std::fs::write(&elf, &report.artifacts[0].bytes).expect("the image can be written");
        let mut command = Command::new("timeout");
        command.arg("10");
        match report.emulator.as_ref().and_then(|found| found.qemu_machine()) {
            Some(machine) => {
                _ = command.args(["qemu-system-arm", "-nographic", "-semihosting", "-M", machine, "-kernel"])
            }
            None => std::fs::set_permissions(&elf, Permissions::from_mode(0o700)).expect("the file is ours"),
        }
        let finished = command.arg(&elf).stdin(Stdio::null()).output().expect("`timeout` can be started");
        assert_ne!(finished.status.code(), Some(127), "qemu-system-arm is not installed");
        let output = String::from_utf8_lossy(&finished.stdout).into_owned();
        match output.trim_end().split_once(' ') {
            Some((evaluated, run)) if evaluated == run && finished.status.success() => Ok(output),
            _ => Err(Fault::WrongRun),
        }
    }
}
