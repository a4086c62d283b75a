//! `clefc flash`: a UF2 goes to a boot loader's drive, and anything else through probe-rs.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Failure;
use crate::messages::{refuse, tell};
use crate::session::Built;

/// Every UF2 boot loader's drive has this file.
const DRIVE_INFO: &str = "INFO_UF2.TXT";

const BOOTSEL: &str = "hold BOOTSEL while you plug the board in";

/// No later build can mend this.
pub fn check_board(built: &Built) -> Result<(), Failure> {
    built.require_program()?;
    if built.uf2.is_none() && built.probe.is_none() {
        return Err(refuse("this board cannot be flashed", "try `clefc run`, or give its descriptor a `Probe`"));
    }
    Ok(())
}

pub fn flash(built: &Built, drive: Option<&Path>) -> Result<(), Failure> {
    check_board(built)?;
    let no_drive = format!("{BOOTSEL}, and give `--drive` if it is mounted in an unusual place");
    match (&built.uf2, drive) {
        (None, Some(_)) => Err(refuse("this board has no UF2 to copy to a drive", "leave out `--drive`")),
        (Some(uf2), Some(drive)) if takes_image(drive, built) => copy(uf2, drive),
        (Some(_), Some(drive)) => {
            Err(refuse(&format!("no device: {} is not this board's drive", drive.display()), BOOTSEL))
        }
        (Some(uf2), None) => match (&mounted(built)[..], &built.probe) {
            ([drive], _) => copy(uf2, drive),
            ([], Some(chip)) => {
                through_probe(chip, &built.elf, &format!("{no_drive}; or "), "no drive is mounted, and ")
            }
            ([], None) => Err(refuse("no device: no boot loader's drive is mounted", &no_drive)),
            (drives, _) => {
                let names: Vec<String> = drives.iter().map(|drive| drive.display().to_string()).collect();
                Err(refuse(&format!("several boards are mounted: {}", names.join(", ")), "choose one with `--drive`"))
            }
        },
        (None, None) => through_probe(built.probe.as_deref().unwrap_or_default(), &built.elf, "", ""),
    }
}

/// A boot loader ignores another chip's image without a word, so an RP2040's drive is told from others.
fn takes_image(drive: &Path, built: &Built) -> bool {
    let is_for_rp2040 = built.probe.as_deref() == Some("RP2040");
    fs::read_to_string(drive.join(DRIVE_INFO)).is_ok_and(|info| !is_for_rp2040 || info.contains("RPI-RP2"))
}

/// Looks where Linux, macOS and Windows mount a drive that is plugged in.
fn mounted(built: &Built) -> Vec<PathBuf> {
    let inside = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let near: Vec<PathBuf> =
        ["/media", "/run/media", "/Volumes"].iter().flat_map(|root| inside(root.as_ref())).collect();
    let of_users = near.iter().flat_map(|folder| inside(folder));
    let letters = ('D'..='Z').filter(|_| cfg!(windows)).map(|letter| PathBuf::from(format!("{letter}:\\")));
    near.iter().cloned().chain(of_users).chain(letters).filter(|drive| takes_image(drive, built)).collect()
}

fn copy(uf2: &Path, drive: &Path) -> Result<(), Failure> {
    let write = || -> io::Result<()> {
        let mut file = File::create(drive.join(uf2.file_name().unwrap_or_default()))?;
        file.write_all(&fs::read(uf2)?)?;
        // The board restarts with the last block, and its drive can be gone before it has answered.
        file.sync_all().or_else(|error| if drive.join(DRIVE_INFO).exists() { Err(error) } else { Ok(()) })
    };
    write().map_err(|error| refuse(&format!("cannot write to {}: {error}", drive.display()), BOOTSEL))?;
    tell(&format!("Flashed {} through {}", uf2.display(), drive.display()));
    Ok(())
}

/// `other_way` and `tried` open the hint and the message, where a drive would have done too.
fn through_probe(chip: &str, elf: &Path, other_way: &str, tried: &str) -> Result<(), Failure> {
    let image = Path::new(".").join(elf);
    let steps: [&[&OsStr]; 2] = [&["download".as_ref(), image.as_ref()], &["reset".as_ref()]];
    for step in steps {
        // Standard output is kept for JSON messages.
        let status = Command::new("probe-rs")
            .args(step)
            .arg(format!("--chip={chip}"))
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .status();
        let (message, hint) = match status {
            Ok(status) if status.success() => continue,
            Ok(_) => (
                format!("probe-rs could not program the {chip}"),
                "check that the probe is plugged in and the board has power",
            ),
            Err(error) => (
                format!("cannot start probe-rs: {error}"),
                "install probe-rs with `cargo install probe-rs-tools`, and connect a probe",
            ),
        };
        return Err(refuse(&format!("{tried}{message}"), &format!("{other_way}{hint}")));
    }
    tell(&format!("Flashed {} through probe-rs", elf.display()));
    Ok(())
}
