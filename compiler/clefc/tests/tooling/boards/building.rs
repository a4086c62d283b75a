//! What programs for the boards cost, and which of them are refused.

use super::{ALL, F030, F407, PICO, RA6M5};
use crate::folder::{CLEFC, Folder, text_of};

#[test]
fn a_new_project_is_the_blinky_and_takes_at_most_1_kb() {
    let example = text_of("fixtures/examples/blinky/src/Main.clef");
    for &board in ALL {
        let folder = Folder::with(&[]);
        folder.clefc(&format!("new blink --board {board}")).succeeds().says("clefc flash");
        assert_eq!(folder.text("blink/src/Main.clef"), example);
        folder.clefc("build blink --emit bin").succeeds();
        let second_stage = if board == PICO { 256 } else { 0 };
        let bytes = folder.read("blink/targets/blink.bin").len() - second_stage;
        assert!(bytes <= 1024, "{board}: {bytes} bytes");
    }
}

#[test]
fn witnesses_take_no_bytes() {
    let program = |ty: &str, make: &str| {
        let kept = "[<MethodImpl(MethodImplOptions.NoInlining)>]";
        format!(
            "{kept}\nlet step (a: {ty}) (b: int) (c: {ty}) = Gpio.output b |> ignore; c\nlet first = {make}\nstep first 6 (step first 7 first) |> ignore"
        )
    };
    let [with, without] =
        [program("Uart.Port", "Uart.start 9600<baud>"), program("unit", "Uart.start 9600<baud> |> ignore")].map(
            |program| {
                let folder = Folder::with(&[("app.clef", &program)]);
                let built =
                    folder.clefc("build app.clef --board ek-ra6m5 --message-format json").succeeds().events().remove(0);
                (built["ram"].clone(), folder.read("targets/app.bin"))
            },
        );
    assert!(with == without);
}

#[test]
fn a_witness_cannot_be_skipped_or_forged() {
    let clocks = "let clocks = Ra6m5.validate Ra6m5.standardPlan |> Result.map Ra6m5.startClocks\n";
    let attempts = [
        ("Ra6m5.startModules () |> ignore", "ClockReady"),
        ("Ra6m5.startModules Ra6m5.ClockReady |> ignore", "private to `Ra6m5`"),
        ("Ra6m5.startClocks Ra6m5.standardPlan |> ignore", "ValidPlan"),
        ("Ra6m5.startModules clocks |> ignore", "ClockReady"),
        ("let skip (ready: Ra6m5.ClockReady) = Ra6m5.makeAnalog ready 0", "ModuleStarted"),
        ("Ra6m5.startModules (Array.zeroCreate<Ra6m5.ClockReady> 1).[0] |> ignore", "ClockReady"),
        ("Uart.writeByte Uart.Started 1uy", "not accessible"),
        ("Gpio.toggle (Gpio.input 5 Gpio.Pull.Up)", "Output"),
    ];
    for (attempt, message) in attempts {
        assert_refused(RA6M5, &format!("{clocks}{attempt}"), message);
    }
}

#[test]
fn a_plan_that_breaks_a_limit_of_the_chip_is_invalid() {
    let changes = [
        ("Iclk = 1", "Ok"),
        ("Crystal = 12_000_000<Hz>", "PllInputOutOfRange"),
        ("PllMultiplier = 26", "PllOutputOutOfRange"),
        ("Pclkc = 6", "NoSuchDivider"),
        ("Fclk = 2", "ClockTooFast"),
        ("Iclk = 4", "WrongRatio"),
        ("Pclkd = 4", "WrongRatio"),
        ("FlashWaits = 2", "WrongFlashWaits"),
    ];
    let line = |(change, _): &(&str, &str)| format!("show (Ra6m5.validate {{ Ra6m5.standardPlan with {change} }})\n");
    let show = "let show outcome = match outcome with Ok _ -> printfn \"Ok\" | Error (why: Ra6m5.PlanError) -> printfn \"%A\" why\n";
    let folder = Folder::with_program(&(show.to_owned() + &changes.iter().map(line).collect::<String>()));
    folder.clefc("run").prints(&changes.map(|change| format!("{}\n", change.1)).concat());
}

#[test]
fn what_a_board_cannot_do_is_an_error_at_the_call() {
    let mistakes = [
        (PICO, "Gpio.output 30", "no such pin"),
        (PICO, "Adc.start 3", "no analog input"),
        (PICO, "Uart.start 115200", "baud"),
        (PICO, "Time.sleep 5<us>", "ms"),
        (PICO, "Timer.start 5<us>", "10 microseconds"),
        (F030, "Uart.start 921600<baud>", "no such rate"),
        (F030, "Pwm.start (Stm32.pa 0) 50<Hz>", "no PWM output"),
        (F407, "Gpio.output (Stm32.pa 16)", "no such pin"),
        (F407, "Spi.start 1000<Hz> Spi.Mode.Mode0", "so slowly"),
        (F407, "I2c.write (I2c.start 100_000<Hz>) 0x90 [| 1uy |]", "7 bits"),
        (RA6M5, "Gpio.input 5 Gpio.Pull.Down", "no pull-down"),
        (RA6M5, "Gpio.listen (Gpio.input 3 Gpio.Pull.Up) Gpio.Edge.Both", "cannot raise an interrupt"),
        ("qemu-m0", "Gpio.output 1", "Gpio"),
    ];
    for (board, call, message) in mistakes {
        assert_refused(board, &format!("{call} |> ignore"), message);
    }
}

#[test]
fn one_file_adds_a_board_with_a_driver_of_its_own() {
    let board = r#"module Mine

let private gpio : Gpio.Driver =
    { Led = 21
      MakeOutput = printfn "output %d"
      MakeInput = fun _ _ -> ()
      Set = fun pin isHigh -> printfn "%d is %b" pin isHigh
      Toggle = ignore
      IsHigh = fun _ -> false
      Listen = fun _ _ -> ()
      Acknowledge = fun _ -> false }

let board = { Qemu.m0 with Drivers = { Board.noDrivers with Gpio = Some gpio } }
"#;
    let folder = Folder::with(&[("Mine.clef", board), ("app.clef", "Gpio.set (Gpio.output (Gpio.led ())) true")]);
    folder.clefc("run app.clef --board Mine.clef").prints("output 21\n21 is true\n");
}

#[test]
fn every_board_of_qemu_keeps_time() {
    let folder = Folder::with(&[]);
    folder.write(
        "app.clef",
        "let start = Time.microseconds ()
let mutable wakings = 0
while Time.microseconds () - start < 50_000u do
    Cpu.critical (fun () -> Time.idle 10_000u)
    wakings <- wakings + 1
Time.sleep 5<ms>
printfn \"%b %b\" (wakings <= 6) (Time.microseconds () - start >= 55_000u)",
    );
    for board in ["qemu-m0", "qemu-m4", "qemu-m33"] {
        folder.clefc(&format!("run app.clef --board {board}")).prints("true true\n");
    }
}

#[test]
fn every_board_of_qemu_gets_all_of_its_input() {
    let program = "let mutable count = 0
Time.sleep 50<ms>
while Console.readByte () >= 0 do
    count <- count + 1
printfn \"%d\" count";
    let folder = Folder::with(&[("app.clef", program)]);
    for options in ["qemu-m0", "qemu-m4", "qemu-m4 --opt speed", "qemu-m33"] {
        let command = format!("seq 100 | \"$0\" run app.clef --board {options}");
        folder.tool("sh", &["-c", &command, CLEFC]).prints("292\n");
    }
}

#[test]
fn the_guides_examples_build_for_their_boards() {
    let examples = crate::manual::examples("docs/firmware.md");
    assert!(examples.len() > 5);
    for example in &examples {
        let named: Vec<&str> =
            ALL.iter().copied().filter(|board| example.starts_with(&format!("// For {board}"))).collect();
        for board in if named.is_empty() { ALL } else { &named } {
            let folder = Folder::with(&[("app.clef", example)]);
            folder.tool(CLEFC, &["build", "app.clef", "--board", board, "--warnaserror"]).succeeds();
        }
    }
}

#[track_caller]
fn assert_refused(board: &str, program: &str, message: &str) {
    let folder = Folder::with(&[("app.clef", program)]);
    let events = folder.clefc(&format!("build app.clef --board {board} --message-format json")).exits(1).events();
    let is_it = |event: &&serde_json::Value| event["message"].as_str().is_some_and(|text| text.contains(message));
    let found = events.iter().find(is_it).unwrap_or_else(|| panic!("{program}: {events:?}"));
    assert_eq!((&found["file"], &found["line"]), (&"app.clef".into(), &program.lines().count().into()), "{program}");
}
