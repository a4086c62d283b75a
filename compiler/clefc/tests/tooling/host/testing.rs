//! `clefc test`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::folder::{CLEFC, Folder, repository};

const TESTS: &str = "module Sums
let mutable calls = 0
let double (number: int) = calls <- calls + 1; 2 * number
[<Test>]
let passes () = Assert.equal (4, 1) (double 2, calls)
[<Test>]
let ``fails to match`` () = Assert.equal [ 5 ] [ double 2 ]
[<Test>]
let ``fails to compare`` () = assert (double 3 < 6)
[<Test>]
let ``fails with a trap`` () = printfn \"%d\" (1 / (double 0 * calls))
[<Test>]
let ``passes afresh`` () = Assert.equal 0 calls
[<EntryPoint>]
let main _ = 3
";

const ENDLESS: &str = "[<Test>]\nlet spins () =\n    while true do Cpu.nop ()\n";

const DRIVER: &str = "[<Test>]
let ``the board's driver lights its LED`` () =
    let led = Gpio.output (Gpio.led ())
    Bus.forget ()
    Gpio.set led true
    Assert.equal [ Bus.Write(0x4002_0C18u, 32, 1u <<< 12) ] (Bus.accesses ())
[<Test>]
let ``a register can react, and has bytes`` () =
    Bus.onWrite 0x100u (fun value -> Bus.set 0x200u (value <<< 8))
    Mmio.write16 (Mmio.reg16 0x100u) 0xABCDus
    Assert.equal 0xABuy (Mmio.read8 (Mmio.reg8 0x202u))
";

#[test]
fn a_failure_shows_its_values_and_line_and_spares_the_other_tests() {
    let folder = Folder::with(&[("sums.clef", TESTS)]);
    for board in ["host", "qemu-m0"] {
        let outcome = folder.clefc(&format!("test sums.clef --board {board}")).exits(1);
        let said = outcome.stdout + &outcome.stderr;
        let shown = ["Sums.passes afresh ... ok", "expected: [5]", "actual: [4]", "left: 6", "2 passed, 3 failed"];
        for text in shown.into_iter().chain(["sums.clef:7", "sums.clef:9", "sums.clef:11"]) {
            assert!(said.contains(text), "no `{text}` on {board} in:\n{said}");
        }
    }
    assert_eq!(folder.list("targets"), ["tests"]);
}

#[test]
fn numbers_whose_distance_overflows_are_not_near() {
    let tests = "[<Test>]
let close () = Assert.near 2 -1 1; Assert.near 0.5 1.25 1.0; Assert.near 1uy 255uy 254uy
[<Test>]
let far () = Assert.near 2 -30000 System.Int32.MaxValue
";
    let outcome = Folder::with(&[("near.clef", tests)]).clefc("test near.clef").exits(1);
    let said = outcome.stdout + &outcome.stderr;
    assert!(said.contains("close ... ok") && said.contains("1 passed, 1 failed"), "{said}");
}

#[test]
fn filters_choose_tests_by_parts_of_their_names() {
    let folder = Folder::with_program(TESTS);
    let names = |arguments: &str| {
        let events = folder.clefc(&format!("test {arguments} --message-format json")).events();
        let mut names: Vec<String> =
            events.iter().filter_map(|event| event["name"].as_str().map(String::from)).collect();
        names.sort();
        names
    };
    assert_eq!(names("passes"), ["Sums.passes", "Sums.passes afresh"]);
    assert_eq!(names(". afresh trap --board host"), ["Sums.fails with a trap", "Sums.passes afresh"]);
    folder.clefc("test passes").succeeds();
}

#[test]
fn a_test_without_an_end_fails() {
    let folder = Folder::with(&[("endless.clef", ENDLESS)]);
    for board in ["host", "qemu-m4"] {
        let said = folder.clefc(&format!("test endless.clef --timeout 1 --board {board}")).exits(1).stdout;
        assert!(said.contains("longer than `--timeout`"), "{said}");
    }
}

#[test]
fn drivers_run_on_the_host_against_simulated_registers() {
    let manifest = "[platform]\nboard = \"stm32f4-discovery\"\n[build]\nsources = [\"tests.clef\"]\n";
    let folder = Folder::with(&[("app.fidproj", manifest), ("tests.clef", DRIVER)]);
    assert!(folder.clefc("test").succeeds().stdout.contains("2 passed, 0 failed"));
    let example = repository("fixtures/examples/tested");
    assert!(folder.clefc(&format!("test {example} --out .")).succeeds().stdout.contains("3 passed, 0 failed"));
}

#[test]
fn the_watcher_compiles_one_function_and_tests_again() {
    let source = |factor| {
        format!(
            "[<MethodImpl(MethodImplOptions.NoInlining)>]\nlet double (n: int) = n * {factor}\n[<Test>]\nlet doubles () = Assert.equal 6 (double 3)\n"
        )
    };
    let folder = Folder::with(&[("sums.clef", &source(3))]);
    let mut watcher = Command::new("timeout")
        .args(["60", CLEFC, "test", "sums.clef", "--watch", "--message-format", "json"])
        .current_dir(folder.path(""))
        .stdout(Stdio::piped())
        .spawn()
        .expect("clefc starts");
    let lines = BufReader::new(watcher.stdout.take().expect("it is piped")).lines().map_while(Result::ok);
    let mut events = lines.map(|line| serde_json::from_str::<Value>(&line).expect("each line is JSON"));
    let mut next = |kind: &str| events.find(|event| event["event"] == kind).expect("the watcher goes on");
    assert_eq!(next("tested")["failed"], 1);
    folder.write("saved", source(2));
    folder.rename("saved", "sums.clef");
    assert_eq!(next("built")["executed"]["host_code"], 1);
    assert_eq!(next("tested")["passed"], 1);
    folder.tool("kill", &[&watcher.id().to_string()]).succeeds();
    watcher.wait().expect("the watcher ends");
}
