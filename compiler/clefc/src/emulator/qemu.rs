//! QEMU, whose input, output and exit status are the program's.

use std::path::Path;
use std::process::{Command, Stdio};

use super::process::Process;
use crate::Failure;
use crate::messages::refuse;
use crate::session::Built;

/// QEMU aborts when the core locks up. That is a fault like any other.
const FAULT_STATUS: u8 = 134;

pub fn run(machine: &str, built: &Built) -> Result<u8, Failure> {
    let code = start(machine, built, Stdio::inherit())?.0.wait().ok().and_then(|status| status.code());
    Ok(code.map_or(FAULT_STATUS, |code| code as u8))
}

pub fn run_in_background(machine: &str, built: &Built) -> Result<Process, Failure> {
    // QEMU turns off the echo of a terminal that it reads, and cannot restore that when it is killed.
    start(machine, built, Stdio::null())
}

fn start(machine: &str, built: &Built, input: Stdio) -> Result<Process, Failure> {
    let mut qemu = Command::new("qemu-system-arm");
    // QEMU reads a comma as the start of another option, and two commas as one.
    qemu.arg("-M").arg(machine.replace(',', ",,"));
    qemu.args(["-semihosting", "-display", "none", "-monitor", "none", "-serial", "stdio"]);
    qemu.arg("-kernel").arg(Path::new(".").join(&built.elf));
    Process::start(qemu.stdin(input)).map_err(|error| {
        let hint = "install QEMU; on Debian, the package is qemu-system-arm";
        refuse(&format!("cannot start qemu-system-arm: {error}"), hint)
    })
}
