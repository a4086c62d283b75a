//! What cannot be hardware is an error at its line.

use super::design;
use crate::folder::Folder;

/// The mistake is in line 2, which starts the declarations.
#[track_caller]
fn assert_refused(declarations: &str, initial: &str, step: &str, code: &str, message: &str) {
    assert_refused_at(2, &design(declarations, initial, step), code, message);
}

#[track_caller]
fn assert_refused_at(line: u32, source: &str, code: &str, message: &str) {
    let folder = Folder::with(&[("app.clef", source)]);
    let events = folder.clefc("build app.clef --board icebreaker --message-format json").exits(1).events();
    let error = events.iter().find(|event| event["severity"] == "error").expect("there is an error");
    assert!(error["message"].as_str().expect("it is text").contains(message), "{source}\n{error}");
    assert_eq!(
        (&error["code"], &error["file"], &error["line"]),
        (&code.into(), &"app.clef".into(), &line.into()),
        "{source}"
    );
}

#[test]
fn code_without_a_bound_or_with_an_effect_is_refused() {
    let cases = [
        ("let rec f (n: int) = if n <= 1 then 1 else n * f (n - 1)", "recursion has no constant bound"),
        ("let rec f (n: int) = if n % 2 = 1 then n else f (n * 3 + 2)", "loop has no constant bound"),
        ("let f (n: int) = List.sum [ 1 .. n ]", "no constant bound"),
        ("let f (n: int) = (Array.create n 1).Length", "allocates an array"),
        ("let f (n: int) = printfn \"tick\"; n", "effect"),
        ("let f (n: int) = int (Mmio.read32 (Mmio.reg32 0x4000_0000u)) + n", "effect"),
        ("let f (n: int) = int (float n * 1.5)", "floating point"),
    ];
    for (function, message) in cases {
        assert_refused(function, "0", "fun s (n: int) -> s + f n", "E0330", message);
    }
}

#[test]
fn nested_loops_to_wires_that_unroll_too_far_are_refused_through_any_calls() {
    let loops = (0..3).map(|depth| format!("(for i{depth} in 1 .. (n >>> {depth}) &&& 255 do ")).collect::<String>();
    let inner = format!("let inner (n: int) = let t = ref n in {loops}t.Value <- t.Value * 3 + i0))); t.Value");
    let callers = "let middle (n: int) = inner n + 1\nlet outer (n: int) = middle n + 2";
    assert_refused(&format!("{inner}\n{callers}"), "0", "fun s (n: int) -> s + outer n", "E0330", "too much logic");
}

#[test]
fn state_outside_the_design_or_changed_in_place_is_refused() {
    let refused =
        |declarations, message| assert_refused_at(3, &design(declarations, "0", "fun s () -> f s"), "E0330", message);
    refused("let mutable count = 0\nlet f (n: int) = n + count", "mutable variable");
    refused("let table = [| 1; 2 |]\nlet f (n: int) = table.[0] <- n; n", "module-level value");
    assert_refused("let f (s: int[]) = s.[0] <- 1; s", "[| 0 |]", "fun s -> f s", "E0330", "in place");
    assert_refused_at(
        3,
        &design("let table = [| 1 |]\ntable.[0] <- 2", "0", "fun (_: int) -> table.[0]"),
        "E0301",
        "compile time",
    );
}

#[test]
fn a_design_of_the_wrong_shape_is_refused() {
    let refused = |initial, step, message| assert_refused_at(4, &design("", initial, step), "E0331", message);
    refused("[ 1 ]", "fun (s: int list) -> s", "int list");
    refused("[| 1 |]", "fun (s: int[]) -> Array.append s s", "another length");
    refused("0", "fun (s: int) -> s > 0", "`Step` is a");
    refused("0", "fun (_: int) -> (failwith \"no\": int)", "traps in every cycle");
    assert_refused_at(3, "module Main\n[<HardwareModule>]\nlet top = 1\n", "E0331", "InitialState");
    assert_refused_at(1, "module Main\nlet top = 1\n", "E0331", "has none");
    assert_refused_at(2, "module Main\n[<HardwareModule; Pipeline(-1)>]\nlet top = 1\n", "E0331", "number of cycles");
}

#[test]
fn a_wrong_pin_is_refused_at_its_attribute() {
    let cases = [
        ("[<Pin(\"LED9\")>] A: bool; B: bool", "no pin `LED9`"),
        ("[<Pin(\"BTN1\")>] A: bool; B: bool", "is an input of this board"),
        ("[<Pin(\"LED1\")>] A: bool; [<Pin(\"LED1\")>] B: bool", "both claim `LED1`"),
        ("[<Pin(\"LED1\")>] A: bool; [<Pin(\"P2_1\")>] B: bool", "the package pin 27"),
        ("[<Pins(\"LED1\", \"LED2\")>] A: bool; B: bool", "2 pins for 1 bit"),
        ("[<Pin(3)>] A: bool; B: bool", "in quotes"),
    ];
    for (fields, message) in cases {
        assert_refused(
            &format!("type Out = {{ {fields} }}"),
            "false",
            "fun s () -> not s, { A = s; B = s }",
            "E0332",
            message,
        );
    }
    assert_refused(
        "type In = { [<Pin(\"LED1\")>] A: bool }",
        "false",
        "fun (_: bool) (i: In) -> i.A",
        "E0332",
        "is an output",
    );
}

#[test]
fn a_clock_of_another_board_is_refused() {
    let source =
        "module Main\n[<HardwareModule>]\nlet top = {| InitialState = false; Step = not; Clock = ArtyA7.clock |}\n";
    assert_refused_at(3, source, "E0332", "no clock at the package pin E3");
}

#[test]
fn a_board_whose_words_would_be_commands_is_refused() {
    let board = "module Own\nlet board = Hardware.board \"hx8k\" \"ct256; rm x\" Icebreaker.clock []\n";
    let folder = Folder::with(&[("own.clef", board), ("app.clef", &design("", "false", "not"))]);
    folder.clefc("build app.clef --board own.clef").exits(1).says("E0402").says("own.clef:2");
}
