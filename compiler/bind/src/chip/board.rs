//! A board file with what the description knows of the chip. The memories are the user's to add.

use std::collections::BTreeMap;

use super::Chip;
use crate::source::{identifier, string, words};

/// The most that any Cortex-M has.
const MOST_INTERRUPTS: u32 = 496;
const NAMES_IN_A_LINE: usize = 4;

/// The case of `Board.Core` for a name such as `CM4` or `core_cm0plus`.
pub(super) fn core_named(name: &str, has_fpu: bool) -> Option<&'static str> {
    Some(match (name.to_uppercase().trim_start_matches("CORE_"), has_fpu) {
        ("CM0", _) => "CortexM0",
        ("CM0+" | "CM0PLUS", _) => "CortexM0Plus",
        ("CM3", _) => "CortexM3",
        ("CM4", false) => "CortexM4",
        ("CM4", true) => "CortexM4F",
        ("CM7", false) => "CortexM7",
        ("CM7", true) => "CortexM7F",
        ("CM33", false) => "CortexM33",
        ("CM33", true) => "CortexM33F",
        _ => return None,
    })
}

pub(super) fn text(chip: &Chip) -> String {
    let core = match chip.core {
        Some(core) => core.to_owned(),
        None => {
            "CortexM0 // To check: the description names no core, and every Cortex-M runs this one's code.".to_owned()
        }
    };
    format!(
        "/// A board with the {chip}. Complete it, and name this file as `board` under `[platform]`.
module {module}Board

open Board

let board : Descriptor =
    {{ Description = {description}
      Core = {core}
      // To complete from the data sheet: the clock after reset, and the two memories.
      Hertz = 0<Hz>
      Flash = {{ Origin = 0x0000_0000u; Size = 0 }}
      Ram = {{ Origin = 0x2000_0000u; Size = 0 }}
      Model = Model.Region
      Interrupts =
        [ {interrupts} ]
      HasFullVectors = true
      PrintsFaults = false
      Boot = FromVectors
      Images = [| Bin; Hex |]
      Emulator = None
      Probe = None
      Start = noStart
      Write = fun _ -> ()
      WriteError = fun _ -> ()
      Read = fun () -> -1
      Exit = noExit
      Drivers = noDrivers }}
",
        chip = words(&chip.name).collect::<Vec<_>>().join(" "),
        module = identifier(&chip.name),
        description = string(&chip.name),
        interrupts = interrupts(chip),
    )
}

fn interrupts(chip: &Chip) -> String {
    let mut by_number: BTreeMap<u32, Vec<String>> = BTreeMap::new();
    for (number, name) in chip.interrupts.iter().filter(|interrupt| interrupt.0 < MOST_INTERRUPTS) {
        let (names, name) = (by_number.entry(*number).or_default(), identifier(name));
        names.extend((!names.contains(&name)).then_some(name));
    }
    let count = by_number.last_key_value().map_or(0, |(last, _)| last + 1);
    let slot = |number| string(&by_number.get(&number).map(|names| names.join(" ")).unwrap_or_default());
    let slots: Vec<String> = (0..count).map(slot).collect();
    slots.chunks(NAMES_IN_A_LINE).map(|line| line.join("; ")).collect::<Vec<_>>().join("\n          ")
}
