//! Scenarios in Renode, on the platforms that `clefc run` uses.

use clef_compiler::Emulator;

use super::RA6M5;
use super::bench::{Scenario, Seen, Stimulus, build};
use crate::folder::{Folder, printing, repository};

const SCRIPTS: [&str; 2] = [include_str!("../../../src/emulator/observe.resc"), include_str!("devices.resc")];

const SPI_DEVICE: &str = "machine LoadPlatformDescriptionFromString \"memory: Mocks.DummySPISlave @ spi\"
spi.memory EnqueueValue 0xEF
spi.memory EnqueueValue 0x40
spi.memory EnqueueValue 0x18
";

fn tools() -> String {
    let tools = repository(".tools/bin");
    assert!(std::path::Path::new(&tools).join("renode").exists(), "Renode is missing: run scripts/setup");
    tools
}

pub fn run_all(runs: &[(&Scenario, &str)]) -> Vec<Seen> {
    let folder = Folder::with(&[]);
    let boards = clef_compiler::boards();
    let mut script = SCRIPTS.concat() + "logLevel 3\n";
    for (scenario, board) in runs {
        let emulator = boards.iter().find(|known| known.name == *board).and_then(|known| known.emulator.as_ref());
        let Some(Emulator::Renode { platform, console }) = emulator else { panic!("{board} has no platform") };
        folder.write(&format!("{board}.repl"), platform);
        script += &commands(scenario, board, console, &build(&folder, scenario.program, board, &[]));
    }
    folder.write("all.resc", script + "quit\n");
    let renode = format!("{}/renode", tools());
    // Renode's console thread sometimes crashes as it quits. So the reports judge the run, and not the exit status.
    let log = folder.tool(&renode, &["--console", "--disable-gui", "--plain", "all.resc"]).stdout;
    let reports: Vec<&str> = log.split("@clefc done").collect();
    assert_eq!(reports.len(), runs.len() + 1, "{}", reports[reports.len() - 1]);
    reports[..runs.len()].iter().map(|report| read_report(report)).collect()
}

fn commands(scenario: &Scenario, board: &str, console: &str, image: &str) -> String {
    let mut script = format!(
        "mach create
        machine LoadPlatformDescription $ORIGIN/{board}.repl
        machine LoadPlatformDescriptionFromString \"sensor: Mocks.DummyI2CSlave @ i2c 0x48\"
        sysbus LoadELF $ORIGIN/{image}.elf
        cpu PerformanceInMips 2
        emulation SetAdvanceImmediately true
        observe \"{console}\"
        attach\n"
    );
    let (port, spi) = if board == RA6M5 { ("port0", "") } else { ("portA", SPI_DEVICE) };
    script += spi;
    let mut now = 0;
    let mut run_until =
        |end: u32| format!("emulation RunFor \"{}\"\n", f64::from(end - std::mem::replace(&mut now, end)) / 1e3);
    for &(at, stimulus) in scenario.stimuli {
        script += &run_until(at);
        match stimulus {
            Stimulus::Type(text) => script.extend(text.bytes().map(|byte| format!("{console} WriteChar {byte}\n"))),
            Stimulus::Drive(is_high) => script += &format!("{port} OnGPIO 8 {is_high}\n"),
            Stimulus::Command(command) => script += &format!("{command}\n"),
        }
    }
    script + &run_until(scenario.milliseconds) + "report \"done\"\nClear\n"
}

fn read_report(report: &str) -> Seen {
    let mut seen = Seen::default();
    for line in report.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["@clefc", "byte", value] => seen.uart.push(value.parse().expect("a byte")),
            ["@clefc", "i2c", value] => seen.i2c.push(value.parse().expect("a byte")),
            ["@clefc", "led", _, time] => seen.led.push(time.parse().expect("a time")),
            _ => {}
        }
    }
    seen
}

#[test]
fn run_passes_on_the_input_the_output_and_the_status() {
    let program = "Gpio.set (Gpio.output (Gpio.led ())) true\nprintfn \"é %d\" (Console.readByte ())\nexit 7";
    let folder = Folder::with(&[("a b/app.clef", program)]);
    let command = "printf A | PATH=\"$1:$PATH\" \"$0\" run 'a b/app.clef' --board stm32f4-discovery --opt speed";
    let outcome = folder.tool("sh", &["-c", command, crate::folder::CLEFC, &tools()]);
    assert_eq!(outcome.exits(7).says("the LED's pin is high").stdout, "é 65\n");
}

#[test]
fn run_shows_what_renode_makes_of_a_wrong_platform() {
    let board = "module Mine\nlet board = { Stm32F030.board with Emulator = Some(Board.RenodePlatform(\"cpu: Nonsense\", \"uart\")) }";
    let folder = Folder::with(&[("app.clef", &printing("one")), ("Mine.clef", board)]);
    folder.clefc_with_tools(&tools(), "run app.clef --board Mine.clef").exits(2).says("Nonsense");
}
