//! The stack bound, against the high-water mark in RAM that QEMU filled with a pattern.

use std::path::{Path, PathBuf};

use crate::folder::{Folder, repository};

struct Machine {
    descriptor: &'static str,
    name: &'static str,
    ram: std::ops::Range<u32>,
}

const M0: Machine = Machine { descriptor: "Qemu.m0", name: "microbit", ram: 0x2000_0000..0x2000_4000 };
const M4: Machine = Machine { descriptor: "Qemu.m4", name: "netduinoplus2", ram: 0x2000_0000..0x2002_0000 };

#[test]
fn no_fixture_exceeds_its_bound_on_cortex_m0() {
    check_every_fixture(&M0, "size");
}

#[test]
fn no_fixture_exceeds_its_bound_on_cortex_m4() {
    check_every_fixture(&M4, "speed");
}

#[test]
fn the_bound_is_within_15_percent_on_programs_that_take_their_deepest_path() {
    for program in programs("fixtures/stack").into_iter().filter(|path| !path.ends_with("Painted.clef")) {
        for (machine, goal) in [(&M0, "size"), (&M0, "speed"), (&M4, "size"), (&M4, "speed")] {
            let (bound, mark) = bound_and_mark(&program, machine, goal).expect("it has no recursion");
            let context = format!("{}, {}, {goal}: {bound} for {mark}", program.display(), machine.name);
            assert!(mark <= bound && bound * 100 <= mark * 115, "{context}");
        }
    }
}

#[test]
fn the_bound_holds_for_the_frames_of_llvm() {
    for program in programs("fixtures/stack").into_iter().filter(|path| !path.ends_with("Painted.clef")) {
        let (bound, mark) = bound_and_mark(&program, &M4, "size --backend llvm").expect("it has no recursion");
        assert!(mark <= bound, "{}: {mark} is above the bound of {bound}", program.display());
    }
}

fn check_every_fixture(machine: &Machine, goal: &str) {
    let mut bounded = 0;
    for program in programs("fixtures/programs") {
        let Some((bound, mark)) = bound_and_mark(&program, machine, goal) else { continue };
        assert!(mark <= bound, "{}: {mark} is above the bound of {bound}", program.display());
        bounded += 1;
    }
    assert!(bounded >= 80, "only {bounded} fixtures have a bound");
}

fn programs(folder: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(repository(folder)).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "clef")).collect()
}

/// None for a program with recursion.
fn bound_and_mark(program: &Path, machine: &Machine, goal: &str) -> Option<(u64, u64)> {
    let read = |path: PathBuf| std::fs::read_to_string(path).expect("a fixture");
    let board = read(repository("fixtures/stack/Painted.clef").into()).replace(M0.descriptor, machine.descriptor);
    let folder = Folder::with(&[("Painted.clef", &board), ("app.clef", &read(program.to_owned()))]);
    let command = format!("build app.clef --board Painted.clef --opt {goal} --emit bin --message-format json");
    let bound = folder.clefc(&command).succeeds().events().last()?["stack"].as_u64()?;

    let top = u32::from_le_bytes(*folder.read("targets/app.bin").first_chunk().expect("a vector table"));
    let room = top - machine.ram.start;
    folder.write("paint.bin", vec![0xA5; machine.ram.len()]);
    let loader = format!("loader,file=paint.bin,addr={},force-raw=on", machine.ram.start);
    let arguments =
        ["-M", machine.name, "-nographic", "-semihosting", "-device", &loader, "-kernel", "targets/app.elf"];
    let report = folder.tool("qemu-system-arm", &arguments).succeeds().stderr;
    let untouched = report.lines().find_map(|line| line.strip_prefix("untouched ")?.parse::<u32>().ok());
    Some((bound, (room - untouched.expect("the board's exit reports")).into()))
}
