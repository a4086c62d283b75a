//! Runs an image under QEMU.

use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};

use crate::Failure;
use crate::messages::refuse;
use crate::session::Built;

/// QEMU aborts when the core locks up, as it does after a stack overflow. That is a fault like any other.
const FAULT_STATUS: u8 = 134;

/// Runs to the end, and gives the program's status.
pub fn run(built: &Built) -> Result<ExitCode, Failure> {
    let code = start(built, Stdio::inherit())?.wait().ok().and_then(|status| status.code());
    Ok(ExitCode::from(code.map_or(FAULT_STATUS, |code| code as u8)))
}

/// Runs until it ends or is dropped.
pub struct Background(Child);

impl Background {
    pub fn start(built: &Built) -> Result<Self, Failure> {
        // QEMU turns off the echo of a terminal that it reads, and cannot restore that when it is killed.
        start(built, Stdio::null()).map(Self)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn start(built: &Built, input: Stdio) -> Result<Child, Failure> {
    let Some(machine) = built.emulator.as_ref().and_then(|found| found.qemu_machine()) else {
        return Err(refuse("this board has no emulator", "flash the image to the board, or try `--board qemu-m0`"));
    };
    let mut qemu = Command::new("qemu-system-arm");
    // QEMU reads a comma as the start of another option, and two commas as one.
    qemu.arg("-M").arg(machine.replace(',', ",,"));
    qemu.args(["-semihosting", "-display", "none", "-monitor", "none", "-serial", "stdio"]);
    qemu.arg("-kernel").arg(Path::new(".").join(&built.elf));
    qemu.stdin(input).spawn().map_err(|error| {
        let hint = "install QEMU; on Debian, the package is qemu-system-arm";
        refuse(&format!("cannot start qemu-system-arm: {error}"), hint)
    })
}
