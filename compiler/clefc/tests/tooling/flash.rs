//! `clefc flash`, with a folder for the boot loader's drive and a script for probe-rs.

use crate::folder::{Folder, printing};

#[test]
fn a_pico_gets_its_uf2_through_its_drive() {
    let folder = Folder::with_program(&printing("one"));
    folder.write("RPI-RP2/INFO_UF2.TXT", "UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: RPI-RP2\n");
    folder.clefc("flash --board pico --drive RPI-RP2").succeeds().says("Flashed");
    assert!(folder.read("RPI-RP2/app.uf2") == folder.read("targets/app.uf2"));
}

#[test]
fn nothing_is_written_to_a_drive_that_is_not_the_boards() {
    let folder = Folder::with_program(&printing("one"));
    folder.write("stick/holiday.jpg", "");
    folder.write("other/INFO_UF2.TXT", "Board-ID: RP2350\n");
    for drive in ["stick", "other", "missing"] {
        folder.clefc(&format!("flash --board pico --drive {drive}")).exits(2).says("no device").says("BOOTSEL");
        assert!(!folder.path(drive).join("app.uf2").exists());
    }
    folder.clefc("flash --board stm32f030 --drive other").exits(2).says("no UF2");
}

#[test]
fn other_boards_are_programmed_and_reset_through_probe_rs() {
    for (board, chip) in [("stm32f030", "STM32F030F4"), ("stm32f4-discovery", "STM32F407VG"), ("ek-ra6m5", "R7FA6M5BH")]
    {
        let folder = Folder::with_program(&printing("one"));
        folder.write_script("tools/probe-rs", "echo \"$@\" >>calls\necho chatter");
        let flashed = folder.clefc_with_tools("tools", &format!("flash --board {board} --message-format json"));
        assert_eq!(flashed.succeeds().says("Flashed").events().len(), 1);
        assert_eq!(folder.text("calls"), format!("download ./targets/app.elf --chip={chip}\nreset --chip={chip}\n"));
    }
}

#[test]
fn a_missing_probe_or_tool_is_named() {
    let folder = Folder::with_program(&printing("one"));
    folder.clefc_with_tools("tools", "flash --board stm32f030").exits(2).says("cargo install probe-rs-tools");
    folder.clefc_with_tools("tools", "run --board stm32f030").exits(2).says("install Renode");
    folder.write_script("tools/probe-rs", "echo \"$1\" >>calls\necho 'No connected probes were found.' >&2\nexit 1");
    folder.clefc_with_tools("tools", "flash --board stm32f030").exits(2).says("No connected probes").says("plugged in");
    assert_eq!(folder.text("calls"), "download\n");
    folder.clefc_with_tools("tools", "flash").exits(2).says("cannot be flashed");
}

#[test]
fn a_program_with_errors_is_not_flashed() {
    let folder = Folder::with_program("let (");
    folder.write_script("tools/probe-rs", "echo \"$1\" >>calls");
    folder.clefc_with_tools("tools", "flash --board stm32f030").exits(1);
    assert!(!folder.path("calls").exists());
}
