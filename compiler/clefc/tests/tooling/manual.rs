//! The manual's commands, and those of its examples that the tests of their subjects do not take from it.

use std::fs;

use crate::folder::{CLEFC, Folder, repository};

fn text_of(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

fn examples(page: &str) -> Vec<String> {
    text_of(page).split("```").filter_map(|block| block.strip_prefix("fsharp\n")).map(str::to_owned).collect()
}

#[test]
fn every_command_has_options_that_exist() {
    let pages = ["docs", "docs/boards"].into_iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    let pages = pages.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("md".as_ref()));
    let manual: String = pages.map(|path| fs::read_to_string(path).unwrap()).chain([text_of("README.md")]).collect();
    let commands: Vec<&str> = manual.lines().filter_map(|line| line.strip_prefix("    clefc ")).collect();
    assert!(commands.len() > 10);
    for command in commands {
        let words = command.split_whitespace().take_while(|word| !["#", "--"].contains(word));
        // The help comes only after all that stands before it has been understood.
        Folder::with(&[]).tool(CLEFC, &words.chain(["--help"]).collect::<Vec<_>>()).succeeds();
    }
}

#[test]
fn examples_are_parts_of_programs_that_tests_run() {
    for (page, index, program) in [
        ("README.md", 0, "fixtures/examples/blinky/src/Main.clef"),
        ("docs/desktop.md", 0, "fixtures/desktop/splash/Main.clef"),
        ("docs/foreign.md", 0, "fixtures/foreign/libc.clef"),
        ("docs/kernels.md", 0, "fixtures/examples/kernel/src/Kernel.clef"),
        ("docs/kernels.md", 2, "fixtures/examples/kernel/src/OnGpu.clef"),
    ] {
        assert!(text_of(program).contains(&examples(page)[index]), "{page} and {program} differ");
    }
}

#[test]
fn the_indexed_kernel_builds() {
    let folder = Folder::with(&[("gain.clef", &examples("docs/kernels.md")[1])]);
    folder.clefc("build gain.clef --board gpu-nvidia --warnaserror").succeeds();
}

#[test]
fn the_program_over_a_chips_package_builds() {
    let folder = Folder::with_program(&examples("docs/bindings.md")[0]);
    folder.tool(CLEFC, &["bind", &repository("fixtures/bindings/widget.svd"), "--out", "chip"]).succeeds();
    folder.write("app.fidproj", folder.text("app.fidproj") + "[dependencies]\nchip = { path = \"chip\" }\n");
    folder.clefc("build --warnaserror").succeeds();
}
