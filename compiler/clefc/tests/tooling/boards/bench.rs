//! Runs programs on emulated boards with the same devices and stimuli, whichever emulator a board has.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::drivers::SCENARIOS;
use super::{PICO, renode};
use crate::folder::{CLEFC, Folder, repository};
use crate::pico;

pub struct Scenario {
    /// A project or a file, under `fixtures`.
    pub program: &'static str,
    pub boards: &'static [&'static str],
    pub milliseconds: u32,
    /// Each with its time, in milliseconds.
    pub stimuli: &'static [(u32, Stimulus)],
}

#[derive(Clone, Copy)]
pub enum Stimulus {
    Type(&'static str),
    /// The level of pin 8.
    Drive(bool),
    /// Something that only Renode can do.
    Command(&'static str),
}

#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub uart: Vec<u8>,
    /// When the LED's pin changed, in milliseconds. It starts low.
    pub led: Vec<f64>,
    pub i2c: Vec<u8>,
}

impl Seen {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.uart).into_owned()
    }

    /// The times between the LED's changes.
    pub fn led_phases(&self) -> Vec<f64> {
        self.led.windows(2).map(|pair| pair[1] - pair[0]).collect()
    }
}

/// Renode takes seconds to start, so one process runs every scenario.
static IN_RENODE: LazyLock<Vec<((&str, &str), Seen)>> = LazyLock::new(|| {
    let runs = SCENARIOS.iter().flat_map(|scenario| scenario.boards.iter().map(move |&board| (scenario, board)));
    let runs: Vec<_> = runs.filter(|run| run.1 != PICO).collect();
    runs.iter().map(|(scenario, board)| (scenario.program, *board)).zip(renode::run_all(&runs)).collect()
});

/// What the program did on each board of its scenario.
pub fn seen(program: &str) -> Vec<(&'static str, Seen)> {
    let scenario = SCENARIOS.iter().find(|scenario| scenario.program == program).expect("it has a scenario");
    let on = |board| match board {
        PICO => on_pico(scenario),
        _ => IN_RENODE.iter().find(|run| run.0 == (program, board)).expect("it has run").1.clone(),
    };
    scenario.boards.iter().map(|&board| (board, on(board))).collect()
}

/// Gives the image's path without an extension.
pub fn build(folder: &Folder, program: &str, board: &str, options: &[&str]) -> String {
    let (source, out) = (repository(&format!("fixtures/{program}")), Path::new(board).file_stem().expect("a name"));
    let out = out.to_string_lossy();
    folder
        .tool(CLEFC, &[&["build", &source, "--board", board, "--out", &out, "--warnaserror"], options].concat())
        .succeeds();
    format!("{out}/{}", Path::new(program).file_stem().expect("a name").display())
}

fn on_pico(scenario: &Scenario) -> Seen {
    let folder = Folder::with(&[]);
    let image = build(&folder, scenario.program, PICO, &[]) + ".uf2";
    let as_json = |&(at, stimulus): &(u32, Stimulus)| match stimulus {
        Stimulus::Type(text) => text.bytes().map(|byte| json!({ "at": at, "byte": byte })).collect(),
        Stimulus::Drive(is_high) => vec![json!({ "at": at, "pin": 8, "isHigh": is_high })],
        Stimulus::Command(command) => panic!("rp2040js cannot `{command}`"),
    };
    let stimuli = scenario.stimuli.iter().flat_map(as_json).collect();
    let seen = pico::boot_with(&folder, &image, scenario.milliseconds, &stimuli);
    let byte = |number: &Value| number.as_u64().expect("a byte") as u8;
    Seen {
        uart: seen["uart"].as_str().expect("text").chars().map(|byte| byte as u8).collect(),
        led: pico::led_changes(&seen).into_iter().skip_while(|change| !change.0).map(|change| change.1).collect(),
        i2c: seen["i2cWritten"].as_array().expect("a list").iter().map(byte).collect(),
    }
}
