//! A host program, which needs no emulator.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use super::process::Process;
use crate::Failure;
use crate::messages::refuse;
use crate::session::Built;

pub fn command(built: &Built) -> Command {
    Command::new(Path::new(".").join(&built.elf))
}

/// The program takes the place of clefc, and so has its signals and gives its status.
pub fn run(built: &Built, arguments: &[OsString]) -> Result<u8, Failure> {
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command(built).args(arguments));
    #[cfg(not(unix))]
    let error = io::Error::other(format!("it is a Linux program, here with {} arguments", arguments.len()));
    Err(cannot_start(built, &error))
}

pub fn run_in_background(built: &Built) -> Result<Process, Failure> {
    Process::start(command(built).stdin(Stdio::null())).map_err(|error| cannot_start(built, &error))
}

pub fn cannot_start(built: &Built, error: &io::Error) -> Failure {
    let hint = "check that it is built for this computer, and that its folder allows programs";
    refuse(&format!("cannot start {}: {error}", built.elf.display()), hint)
}
