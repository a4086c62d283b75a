//! Runs an image under QEMU.

use std::process::{Child, Command, ExitCode};

use crate::Failure;
use crate::messages::fail;
use crate::session::Built;

/// QEMU aborts when the core locks up, as it does after a stack overflow. That is a fault like any other.
const FAULT_STATUS: u8 = 134;

/// Runs to the end, and gives the program's status.
pub fn run(built: &Built) -> Result<ExitCode, Failure> {
    let code = start(built)?.wait().ok().and_then(|status| status.code());
    Ok(ExitCode::from(code.map_or(FAULT_STATUS, |code| code as u8)))
}

pub fn start(built: &Built) -> Result<Child, Failure> {
    let Some(machine) = &built.emulator else {
        fail("this board has no emulator", "flash the image to the board, or run it with `--board qemu-m0`");
        return Err(Failure::Usage);
    };
    // QEMU reads a comma as the start of another option, and two commas as one.
    let mut qemu = Command::new("qemu-system-arm");
    qemu.args([
        "-M",
        &machine.replace(',', ",,"),
        "-semihosting",
        "-display",
        "none",
        "-monitor",
        "none",
        "-serial",
        "stdio",
    ]);
    qemu.arg("-kernel").arg(std::path::Path::new(".").join(&built.elf)).spawn().map_err(|error| {
        fail(
            &format!("cannot start qemu-system-arm: {error}"),
            "install QEMU; on Debian, the package is qemu-system-arm",
        );
        Failure::Usage
    })
}
