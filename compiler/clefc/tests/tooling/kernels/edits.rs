//! Which queries an edit to a kernel runs again.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use clef_compiler::{Compiler, DiskHost, Host, MemoryHost, Options, Report};

use super::element_kernel;

const DEFINITIONS: &str = "let steps (a: int) = if a < 10 then a * a else a / 3 + (a >>> 2) * 5 - (a ^^^ 9)
let scale (gain: int) (a: int) (b: int) = steps a * gain + steps b / (gain + a)
let both (a: int) (b: int) = steps a + steps b";

/// Files in memory, and a count of the programs that have run.
#[derive(Clone, Default)]
struct Counting(MemoryHost, Arc<AtomicUsize>);

impl Host for Counting {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.read(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        self.0.list(folder)
    }

    fn run(&self, program: &str, arguments: &[String], input: &[u8]) -> io::Result<Vec<u8>> {
        self.1.fetch_add(1, Ordering::Relaxed);
        DiskHost.run(program, arguments, input)
    }
}

/// The build after an edit, and how many programs it ran.
fn edit(board: &str, compute: &str, from: &str, to: &str) -> (Report, usize) {
    let (host, text) = (Counting::default(), element_kernel(DEFINITIONS, compute, 64, 16));
    host.0.set("main.clef", text.clone());
    let open =
        || Compiler::new(host.clone(), "main.clef", Options { board: Some(board.to_owned()), ..Options::default() });
    let mut compiler = open();
    assert!(text.contains(from) && compiler.build().diagnostics.is_empty());
    host.0.set("main.clef", text.replace(from, to));
    host.1.store(0, Ordering::Relaxed);
    compiler.file_changed("main.clef".as_ref());
    let (after, runs) = (compiler.build(), host.1.load(Ordering::Relaxed));
    assert_eq!(after.artifacts, open().build().artifacts, "it differs from a clean build");
    (after, runs)
}

fn counts<const N: usize>(report: &Report, queries: [&str; N]) -> [usize; N] {
    queries.map(|query| report.executed.counts.get(query).copied().unwrap_or(0))
}

#[test]
fn a_change_of_shape_regenerates_the_array_and_leaves_the_code_alone() {
    for compute in ["scale 3", "fun a b -> scale a a b", "max"] {
        for (from, to) in [("Grain = 16", "Grain = 8"), ("Elements = 64", "Elements = 4096")] {
            let (report, _) = edit("strix-halo-npu", compute, from, to);
            assert_eq!(counts(&report, ["kernel_shape", "tile_array", "kernel_code"]), [1, 1, 0], "{compute}");
        }
    }
    let (report, _) = edit("strix-halo-npu", "both", "Grain = 16", "Grain = 8");
    assert_eq!(counts(&report, ["tile_array", "kernel_code", "kernel_function", "optimised"]), [1, 0, 0, 0]);
}

#[test]
fn a_body_regenerates_its_function_and_a_comment_nothing() {
    let (report, _) = edit("strix-halo-npu", "both", "a < 10", "a < 11");
    assert_eq!(counts(&report, ["kernel_function", "kernel_code"]), [1, 1]);
    let (report, _) = edit("strix-halo-npu", "both", "let steps", "// A comment.\nlet steps");
    assert_eq!(counts(&report, ["kernel_function", "kernel_code", "tile_array"]), [0, 0, 0]);
}

#[test]
fn on_a_gpu_a_change_of_shape_runs_no_llvm() {
    let (report, runs) = edit("gpu-nvidia", "scale 3", "Grain = 16", "Grain = 8");
    assert_eq!((counts(&report, ["kernel_shape", "kernel_code", "gpu_launch"]), runs), ([1, 0, 0], 0));
    let (report, runs) = edit("gpu-nvidia", "scale 3", "a < 10", "a < 11");
    assert_eq!((counts(&report, ["kernel_shape", "kernel_code"]), runs), ([0, 1], 1));
}

#[test]
fn one_compiler_goes_between_a_kernel_and_a_program_as_clean_builds_do() {
    let host = MemoryHost::default();
    let program = "[<EntryPoint>]\nlet main _ = List.sum [ for a in 1 .. 9 -> both a a ]";
    host.set("main.clef", element_kernel(DEFINITIONS, "both", 64, 16) + program);
    let options = |board: &str| Options { board: Some(board.to_owned()), ..Options::default() };
    let mut compiler = Compiler::new(host.clone(), "main.clef", Options::default());
    for board in ["qemu-m0", "strix-halo-npu", "host", "strix-halo-npu", "qemu-m0"] {
        compiler.set_options(options(board));
        let clean = Compiler::new(host.clone(), "main.clef", options(board)).build();
        assert!(!clean.artifacts.is_empty() && compiler.build().artifacts == clean.artifacts, "{board}");
    }
}
