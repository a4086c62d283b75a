//! From addresses back to source lines.

pub mod post_mortem;
mod stub;
mod symbols;

use std::path::Path;

use self::symbols::Symbols;
use crate::Failure;
use crate::messages::{print_line, refuse};

/// Prints the line of an address in an image, and those of the inlined calls around it.
pub fn locate(address: u32, elf: &Path) -> Result<(), Failure> {
    let unreadable = |error: &dyn std::fmt::Display| {
        refuse(
            &format!("cannot read {}: {error}", elf.display()),
            "name the ELF file that was flashed, or build it again",
        )
    };
    let bytes = std::fs::read(elf).map_err(|error| unreadable(&error))?;
    let places = Symbols::new(&bytes).map_err(|error| unreadable(&error))?.places(address);
    if places.is_empty() {
        let hint = "check that this is the image that was flashed; the address 0 stands for a stack overflow";
        return Err(refuse(&format!("{} has no code at {address:#010x}", elf.display()), hint));
    }
    places.iter().for_each(|place| print_line(place));
    Ok(())
}
