//! The Pico's UF2, booted from reset through the real boot ROM in rp2040js.

use serde_json::{Value, json};

use crate::folder::{BUILDS, Folder, repository};

#[test]
fn a_new_project_blinks_the_led_once_a_second() {
    for options in BUILDS {
        let folder = Folder::with(&[]);
        folder.clefc("new blink --board pico").succeeds();
        folder.clefc(&format!("build blink {options}")).succeeds();
        assert_eq!(folder.list("blink/targets"), ["blink.elf", "blink.uf2"]);
        assert_blinks(&boot(&folder, "blink/targets/blink.uf2", 1700));
    }
}

#[test]
fn the_console_is_the_uart_at_115200_baud() {
    let seen = run("printfn \"%d apples, é\" 42\nConsole.errorln \"none left\"");
    let bytes: String = "42 apples, é\nnone left\n".bytes().map(char::from).collect();
    assert_eq!(seen["uart"], bytes);
    assert_eq!(seen["systemHertz"], 125_000_000);
    assert!(seen["baud"].as_f64().is_some_and(|baud| (baud - 115_200.0).abs() < 100.0), "{seen}");
    assert_eq!(seen["pinFunctions"], json!([2, 2]));
    assert_eq!(seen["isAsleep"], true);
}

#[test]
fn variables_start_right_in_dirty_ram() {
    let seen = run("
let mutable counter = 0
let mutable level = 7uy
let history: int[] = Array.zeroCreate 9
let weights = [| 3s; 5s; 8s |]

[<EntryPoint>]
let main _ =
    // The pin is low, which the compiler cannot know.
    let zero = if Gpio.isHigh (Gpio.input 5 Gpio.Pull.Down) then 1 else 0
    if zero = 1 then
        counter <- 1
        level <- 1uy
        history.[zero] <- 1
        weights.[zero] <- 1s
    printf \"%d %d\" counter level
    for entry in history do
        printf \" %d\" entry
    for weight in weights do
        printf \" %d\" weight
    0
");
    assert_eq!(seen["uart"], "0 7 0 0 0 0 0 0 0 0 0 3 5 8");
}

#[test]
fn a_pin_follows_what_is_set() {
    let seen = run("let led = Gpio.output 25\nfor level in [| true; true; false; true |] do\n    Gpio.set led level");
    let levels: Vec<bool> = led_changes(&seen).iter().map(|change| change.0).collect();
    assert_eq!(levels, [false, true, false, true]);
}

#[test]
fn the_rom_refuses_a_boot_block_with_one_wrong_checksum_bit() {
    const CHECKSUM_IN_FILE: usize = 32 + 252;
    let folder = Folder::with(&[("app.clef", "printfn \"up\"")]);
    folder.clefc("build app.clef --board pico").succeeds();
    assert_eq!(boot(&folder, "targets/app.uf2", 100)["uart"], "up\n");
    let mut image = folder.read("targets/app.uf2");
    image[CHECKSUM_IN_FILE] ^= 1;
    folder.write("damaged.uf2", image);
    assert_eq!(boot(&folder, "damaged.uf2", 100)["reachedProgram"], false);
}

fn run(program: &str) -> Value {
    let folder = Folder::with(&[("app.clef", program)]);
    folder.clefc("build app.clef --board pico").succeeds();
    boot(&folder, "targets/app.uf2", 500)
}

fn boot(folder: &Folder, image: &str, milliseconds: u32) -> Value {
    boot_with(folder, image, milliseconds, &json!([]))
}

pub fn boot_with(folder: &Folder, image: &str, milliseconds: u32, stimuli: &Value) -> Value {
    let [script, rom] = ["compiler/clefc/tests/rp2040/boot.js", ".tools/rp2040-boot-rom.bin"].map(repository);
    assert!(std::path::Path::new(&rom).exists(), "the boot ROM is missing: run scripts/setup");
    let (milliseconds, stimuli) = (milliseconds.to_string(), stimuli.to_string());
    let seen = folder.tool("node", &[&script, &rom, image, &milliseconds, &stimuli]).succeeds().events().remove(0);
    assert_eq!(seen["complaints"], json!([]));
    seen
}

/// Each level, and when it began.
pub fn led_changes(seen: &Value) -> Vec<(bool, f64)> {
    let change = |change: &Value| (change["isHigh"] == true, change["milliseconds"].as_f64().expect("a time"));
    seen["led"].as_array().expect("a list").iter().map(change).collect()
}

fn assert_blinks(seen: &Value) {
    let changes = led_changes(seen);
    let levels: Vec<bool> = changes.iter().map(|change| change.0).collect();
    assert_eq!(levels, [false, true, false, true, false], "{seen}");
    assert!(changes[1..].windows(2).all(|pair| (pair[1].1 - pair[0].1 - 500.0).abs() < 0.1), "{seen}");
}
