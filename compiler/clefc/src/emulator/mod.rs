//! Runs an image in its board's emulator.

mod process;
mod qemu;
mod renode;

use std::process::ExitCode;

use clef_compiler::Emulator;

use self::process::Process;
use crate::Failure;
use crate::messages::refuse;
use crate::session::Built;

/// Runs to the end, and gives the program's status.
pub fn run(built: &Built) -> Result<ExitCode, Failure> {
    match emulator_of(built)? {
        Emulator::Qemu { machine } => qemu::run(machine, built),
        Emulator::Renode { platform, console } => renode::Renode::start(platform, console, &built.elf)?.run(),
    }
    .map(ExitCode::from)
}

/// Runs without input, until it ends or what this gives is dropped.
pub fn run_in_background(built: &Built) -> Result<Process, Failure> {
    match emulator_of(built)? {
        Emulator::Qemu { machine } => qemu::run_in_background(machine, built),
        Emulator::Renode { platform, console } => {
            Ok(renode::Renode::start(platform, console, &built.elf)?.run_in_background())
        }
    }
}

fn emulator_of(built: &Built) -> Result<&Emulator, Failure> {
    let hint = "put the image on the board with `clefc flash`, or try another of `clefc boards`";
    built.emulator.as_ref().ok_or_else(|| refuse("this board has no emulator", hint))
}
