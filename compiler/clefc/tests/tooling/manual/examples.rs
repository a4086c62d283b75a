//! The examples that the tests of their subjects do not take from the manual.

use clef_compiler::{Compiler, MemoryHost, Options};

use super::{examples, fenced, indented, pages};
use crate::folder::{CLEFC, Folder, printing, repository, text_of};

/// The tests of these subjects build every example of the page.
const PAGES_OF_OTHER_TESTS: [&str; 7] =
    ["debugging", "firmware", "hardware", "interrupts", "language", "memory", "registers"];

/// A page, the number of an example on it, and the program that has it.
const EXCERPTS: [(&str, usize, &str); 7] = [
    ("README.md", 0, "fixtures/examples/blinky/src/Main.clef"),
    ("docs/async.md", 0, "fixtures/async/static/guide.clef"),
    ("docs/desktop.md", 0, "fixtures/desktop/splash/Main.clef"),
    ("docs/foreign.md", 0, "fixtures/foreign/libc.clef"),
    ("docs/host.md", 0, "fixtures/examples/tested/Tests.clef"),
    ("docs/kernels.md", 0, "fixtures/examples/kernel/src/Kernel.clef"),
    ("docs/kernels.md", 2, "fixtures/examples/kernel/src/OnGpu.clef"),
];

/// Those that the tests below build, and the board that `manifests::` runs.
const BUILT_ALONE: [(&str, usize); 3] = [("docs/kernels.md", 1), ("docs/bindings.md", 0), ("docs/boards.md", 0)];

#[test]
fn every_example_has_a_test() {
    let single: Vec<(&str, usize)> =
        EXCERPTS.iter().map(|&(page, index, _)| (page, index)).chain(BUILT_ALONE).collect();
    let is_tested_whole = |page: &String| PAGES_OF_OTHER_TESTS.iter().any(|name| *page == format!("docs/{name}.md"));
    for page in pages().into_iter().filter(|page| !is_tested_whole(page)) {
        for index in 0..examples(&page).len() {
            assert!(single.contains(&(&page, index)), "no test has example {index} of {page}");
        }
    }
}

#[test]
fn excerpts_are_parts_of_programs_that_tests_run() {
    for (page, index, program) in EXCERPTS {
        assert!(text_of(program).contains(&examples(page)[index]), "{page} and {program} differ");
    }
}

#[test]
fn the_diagnostic_is_the_one_that_its_program_gets() {
    let folder = Folder::with(&[("scale.clef", "let scale (level: byte) = level * 2")]);
    folder.clefc("check scale.clef --board qemu-m0").exits(1).says(&fenced("docs/diagnostics.md", "text")[0]);
}

#[test]
fn the_indexed_kernel_builds() {
    let folder = Folder::with(&[("gain.clef", &examples("docs/kernels.md")[1])]);
    folder.clefc("build gain.clef --board gpu-nvidia --warnaserror").succeeds();
}

#[test]
fn the_steps_for_a_new_chip_give_an_image() {
    let folder = Folder::with_program(&examples("docs/bindings.md")[0]);
    folder.tool(CLEFC, &["bind", &repository("fixtures/bindings/widget.svd"), "--out", "chip"]).succeeds();
    let completed = folder.text("chip/Board.clef").replace("0<Hz>", "8_000_000<Hz>").replace("Size = 0", "Size = 8192");
    folder.write("chip/Board.clef", completed);
    folder
        .write("app.fidproj", format!("build.sources = ['src/Main.clef']\n{}", fenced("docs/bindings.md", "toml")[0]));
    folder.clefc("build --warnaserror").succeeds();
}

#[test]
fn the_pilot_for_wayland_gives_a_package_that_checks() {
    let folder = Folder::with(&[("wayland.pilot.toml", &fenced("docs/bindings.md", "toml")[2])]);
    folder.clefc("bind wayland.pilot.toml --out wayland").succeeds();
    folder.clefc("check wayland --warnaserror").succeeds();
}

#[test]
fn the_manifest_builds() {
    let folder = Folder::with(&[
        ("app/app.fidproj", &fenced("docs/projects.md", "toml")[0]),
        ("app/src/Filter.clef", "module Filter"),
        ("app/src/Main.clef", &printing("one")),
        ("drivers/drivers.fidproj", "build.sources = ['Bus.clef']"),
        ("drivers/Bus.clef", "module Wires"),
    ]);
    folder.clefc("build app --warnaserror").succeeds().says("sensor.uf2");
}

#[test]
fn the_faster_board_builds() {
    let board = indented("docs/boards/stm32f030.md", "module Fast");
    let folder = Folder::with(&[("Fast.clef", &board), ("app.clef", &examples("README.md")[0])]);
    folder.clefc("build app.clef --board Fast.clef --warnaserror").succeeds();
}

#[test]
fn the_embedding_example_gives_an_image() {
    let host = MemoryHost::default();
    host.set("hello.clef", "printfn \"hello\"");
    let options = Options { board: Some("qemu-m0".to_owned()), ..Options::default() };
    let mut compiler = Compiler::new(host, "hello.clef", options);
    let report = compiler.build(); // its `diagnostics`, and its `artifacts` as names and bytes

    assert_eq!(report.artifacts[0].name, "hello.elf");
    let own_text = include_str!("examples.rs").replace("\n    ", "\n");
    assert!(own_text.contains(&fenced("docs/embedding.md", "rust")[0]), "the page differs from this test");
}
