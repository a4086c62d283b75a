//! Runs an image in its board's emulator.

pub mod native;
mod process;
mod qemu;
mod renode;

use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use clef_compiler::Emulator;

use self::process::Process;
use crate::Failure;
use crate::messages::refuse;
use crate::session::Built;

/// Runs to the end, and gives the program's status.
pub fn run(built: &Built, arguments: &[OsString]) -> Result<ExitCode, Failure> {
    match emulator_of(built)? {
        Emulator::Host => native::run(built, arguments),
        _ if !arguments.is_empty() => {
            Err(refuse("firmware takes no arguments", "leave them out, or pass `--board host`"))
        }
        Emulator::Qemu { machine } => qemu::run(machine, built),
        Emulator::Renode { platform, console } => {
            renode::Renode::start(platform, console, &built.elf)?.run(io::stdin(), io::stdout())
        }
    }
    .map(ExitCode::from)
}

/// Runs firmware without input and for at most `limit`. Gives whether it ended with status 0, and what it printed.
pub fn run_test(built: &Built, limit: Duration) -> Result<(bool, String), Failure> {
    let cannot_keep = |error| refuse(&format!("cannot keep a test's output: {error}"), "check the temporary folder");
    let mut log = tempfile::tempfile().map_err(cannot_keep)?;
    let (finished, waiting) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        let is_late = waiting.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
        if is_late {
            process::stop_running();
        }
        is_late
    });
    let status = match emulator_of(built)? {
        Emulator::Qemu { machine } => qemu::run_into(machine, built, &log),
        Emulator::Renode { platform, console } => {
            renode::Renode::start(platform, console, &built.elf)?.run(io::empty(), &log)
        }
        Emulator::Host => unreachable!("tests on the host run as processes"),
    };
    drop(finished);
    let mut output = Vec::new();
    log.rewind().and_then(|()| log.read_to_end(&mut output)).map_err(cannot_keep)?;
    let output = String::from_utf8_lossy(&output).into_owned();
    match watchdog.join() {
        Ok(false) => Ok((status? == 0, output)),
        _ => Ok((false, output + "error: the test ran for longer than `--timeout`")),
    }
}

/// Runs without input, until it ends or what this gives is dropped.
pub fn run_in_background(built: &Built) -> Result<Process, Failure> {
    match emulator_of(built)? {
        Emulator::Host => native::run_in_background(built),
        Emulator::Qemu { machine } => qemu::run_in_background(machine, built),
        Emulator::Renode { platform, console } => {
            Ok(renode::Renode::start(platform, console, &built.elf)?.run_in_background())
        }
    }
}

fn emulator_of(built: &Built) -> Result<&Emulator, Failure> {
    built.require_program()?;
    let hint = "put the image on the board with `clefc flash`, or try another of `clefc boards`";
    built.emulator.as_ref().ok_or_else(|| refuse("this board has no emulator", hint))
}
