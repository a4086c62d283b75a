//! `clefc new`.

use std::path::Path;
use std::{fs, io};

use clef_compiler::{MANIFEST_EXTENSION, is_manifest, is_source};

use crate::Failure;
use crate::messages::{refuse, tell};

const HELLO: &str = include_str!("../templates/hello.clef");
const BLINKY: &str = include_str!("../templates/blinky.clef");
const DESIGN: &str = include_str!("../templates/design.clef");
const KERNEL: &str = include_str!("../templates/kernel.clef");
/// Each FPGA board's module, and the pin of an LED.
const FPGAS: [(&str, &str, &str); 2] = [("arty-a7-100t", "ArtyA7", "led[0]"), ("icebreaker", "Icebreaker", "LEDG_N")];

pub fn create(folder: &Path, board: &str) -> Result<(), Failure> {
    let boards = clef_compiler::boards();
    let Some(chosen) = boards.iter().find(|known| known.name == board) else {
        let names: Vec<&str> = boards.iter().map(|known| known.name).collect();
        return Err(refuse(&format!("there is no board `{board}`"), &format!("the boards are {}", names.join(", "))));
    };
    let shown = folder.display();
    let Some(name) = folder.file_name().and_then(|name| name.to_str()) else {
        return Err(refuse(&format!("{shown} names no project"), "give the name of a new folder"));
    };
    if name.contains('\\') || is_source(folder) || is_manifest(folder) {
        let hint = "choose a name without a backslash, that does not end as a source file or a manifest does";
        return Err(refuse(&format!("`{name}` cannot name a project"), hint));
    }
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(refuse(&format!("{shown} exists and is not empty"), "choose another name"));
    }
    let (program, next) = match FPGAS.iter().find(|fpga| fpga.0 == board) {
        Some((_, module, led)) => (DESIGN.replace("BOARD_MODULE", module).replace("LED_PIN", led), "synth"),
        None if chosen.is_accelerator => (KERNEL.to_owned(), "build"),
        None if chosen.probe.is_some() => (BLINKY.to_owned(), "flash"),
        None => (HELLO.to_owned(), "run"),
    };
    write_files(folder, name, board, &program)
        .map_err(|error| refuse(&format!("cannot create {shown}: {error}"), "check that you may write there"))?;
    tell(&format!("Created {shown}. In that folder, try `clefc {next}`."));
    Ok(())
}

fn write_files(folder: &Path, name: &str, board: &str, program: &str) -> io::Result<()> {
    let manifest = format!(
        "[package]\nname = {}\n\n[platform]\nboard = \"{board}\"\n\n[build]\nsources = [\"src/Main.clef\"]\n",
        toml::Value::from(name)
    );
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join(format!("{name}.{MANIFEST_EXTENSION}")), manifest)?;
    fs::write(folder.join("src/Main.clef"), program)?;
    fs::write(folder.join(".gitignore"), "targets/\n")
}
