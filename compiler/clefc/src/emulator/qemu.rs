//! QEMU, whose input, output and exit status are the program's.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use object::Object;

use super::process::Process;
use crate::Failure;
use crate::debug::post_mortem::{self, Subject};
use crate::messages::refuse;
use crate::session::Built;

/// QEMU aborts when the core locks up. That is a fault like any other.
const FAULT_STATUS: u8 = 134;

pub fn run(machine: &str, built: &Built) -> Result<u8, Failure> {
    start(machine, built, |qemu| Ok(qemu)).map(status)
}

/// Without input, and with both outputs in a file.
pub fn run_into(machine: &str, built: &Built, log: &File) -> Result<u8, Failure> {
    start(machine, built, |qemu| Ok(qemu.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?)))
        .map(status)
}

pub fn run_in_background(machine: &str, built: &Built) -> Result<Process, Failure> {
    // QEMU turns off the echo of a terminal that it reads, and cannot restore that when it is killed.
    start(machine, built, |qemu| Ok(qemu.stdin(Stdio::null())))
}

fn status(mut qemu: Process) -> u8 {
    qemu.0.wait().ok().and_then(|status| status.code()).map_or(FAULT_STATUS, |code| code as u8)
}

fn start(
    machine: &str,
    built: &Built,
    redirect: impl FnOnce(&mut Command) -> io::Result<&mut Command>,
) -> Result<Process, Failure> {
    let mut qemu = Command::new("qemu-system-arm");
    // QEMU reads a comma as the start of another option, and two commas as one.
    qemu.arg("-M").arg(machine.replace(',', ",,"));
    // With a debugger attached, semihosting would otherwise go to that.
    qemu.args(["-semihosting-config", "enable=on,target=native", "-display", "none", "-monitor", "none"]);
    qemu.arg("-kernel").arg(Path::new(".").join(&built.elf));
    let stack_room = built.size.map_or(0, |size| size.stack_room);
    let subject = std::fs::read(&built.elf).map(|elf| Subject { elf, folder: built.folder.clone(), stack_room });
    let attached = subject.and_then(|subject| {
        qemu.args(serial_port(&subject.elf));
        post_mortem::attach(&mut qemu, subject)
    });
    attached.and_then(|()| Process::start(redirect(&mut qemu)?)).map_err(|error| {
        let hint = "install QEMU; on Debian, the package is qemu-system-arm";
        refuse(&format!("cannot start qemu-system-arm: {error}"), hint)
    })
}

/// A UART on the terminal would take input away from a program that reads it through semihosting.
fn serial_port(elf: &[u8]) -> &'static [&'static str] {
    let reads = object::File::parse(elf).is_ok_and(|file| file.symbol_by_name("Semihosting.read").is_some());
    match reads {
        false => &["-serial", "stdio"],
        true if cfg!(unix) => &["-chardev", "file,id=uart,path=/dev/stdout,append=on", "-serial", "chardev:uart"],
        true => &["-serial", "null"],
    }
}
