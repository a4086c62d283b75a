//! The designs in `fixtures/hardware`, and those of the guide.

use super::bench::{Bench, Trace, verify_mlir};
use super::{design, example};
use crate::folder::{Folder, repository};

/// At 12 MHz and 115,200 baud.
const TICKS_PER_BIT: usize = 104;

#[test]
fn each_example_agrees_with_the_evaluator_with_and_without_a_pipeline() {
    let names = Folder::with(&[]).list(&repository("fixtures/hardware"));
    assert!(names.len() >= 8);
    let mut benches = Vec::new();
    for (name, seed) in names.iter().filter_map(|name| name.strip_suffix(".clef")).zip(0..) {
        for pipeline in [0, 3] {
            let mut bench =
                Bench::new(&example(name), Some(pipeline)).unwrap_or_else(|fault| panic!("{name}: {fault}"));
            let outputs =
                bench.run(&bench.random_inputs(seed, 2400, 200)).unwrap_or_else(|fault| panic!("{name}: {fault}"));
            assert!(outputs[3..].iter().any(|values| *values != outputs[3]), "{name} does nothing");
            benches.push(bench);
        }
    }
    verify_mlir(&benches);
}

#[test]
fn the_echo_answers_in_upper_case() {
    let frames = b"a-z".iter().flat_map(|&byte| (0..11).map(move |bit| (u64::from(byte) << 1 | 0x600) >> bit & 1));
    let line = frames.chain([1; 11]).flat_map(|level| vec![vec![level]; TICKS_PER_BIT]);
    let outputs = Bench::new(&example("uart_echo"), None).unwrap().run(&line.collect()).unwrap();
    assert_eq!(received(&outputs, 0), b"A-Z");
}

#[test]
fn a_report_goes_out_in_its_documented_format() {
    let outputs = Bench::new(&example("crossing"), None).unwrap().run(&vec![vec![1]; 66 * TICKS_PER_BIT]).unwrap();
    // `Caution`, nothing for the payload of `Stop`, -1 in 16 bits, and the XOR. Later reports find the line busy.
    assert_eq!(received(&outputs, 3), [0xA5, 1, 0, 0xFF, 0xFF, 1]);
}

#[test]
fn the_crc_of_the_digits_is_the_published_check_value() {
    let cycle = |&digit: &u8| (0..8).map(|bit| u64::from(digit) >> bit & 1).chain([1, 0]).collect();
    let outputs = Bench::new(&example("crc"), None).unwrap().run(&b"1234567890".iter().map(cycle).collect()).unwrap();
    assert_eq!(outputs[9].iter().rfold(0, |byte, bit| byte << 1 | bit), 0x29);
}

#[test]
fn a_step_without_inputs_or_outputs_shows_its_state() {
    let mut bench = Bench::new(&design("", "250uy", "fun (count: byte) -> count + 2uy"), None).unwrap();
    assert_eq!(bench.run(&vec![Vec::new(); 5]).unwrap().concat(), [250, 252, 254, 0, 2]);
}

#[test]
fn an_array_that_a_function_has_chosen_is_still_the_one_that_it_was_given() {
    let declarations = "let choose (flag: bool) (first: int[]) (second: int[]) = if flag then first else second";
    let step = "fun (n: int) (flag: bool) -> let a, b = [| n |], [| 7 |] in let c = choose flag a b in a.[0] <- 1; c.[0] <- c.[0] + 2; 5, (a.[0], b.[0])";
    let outputs = Bench::new(&design(declarations, "0", step), None).unwrap().run(&vec![vec![1], vec![0]]).unwrap();
    assert_eq!(outputs, [[3, 7], [1, 9]]);
}

#[test]
fn names_that_verilog_reserves_or_cannot_spell_stay_apart() {
    let declarations = "type State = { reg: byte; ``größe x``: byte; ``gr e x``: byte; started: bool }\n\
                        let ``end`` (wire: byte) (``a; b``: byte) = wire + ``a; b``";
    let step = "fun s (input: {| output: byte; CLK: bool |}) -> \
                { reg = ``end`` s.reg input.output; ``größe x`` = s.reg; ``gr e x`` = s.``größe x``; started = input.CLK }, s";
    let initial = "{ reg = 0uy; ``größe x`` = 1uy; ``gr e x`` = 2uy; started = false }";
    let mut bench = Bench::new(&design(declarations, initial, step), None).unwrap();
    bench.run(&bench.random_inputs(1, 20, 2)).unwrap();
    verify_mlir(&[bench]);
}

#[test]
fn the_guides_designs_build_without_warnings() {
    let [blinky, arty, board] = crate::manual::examples("docs/hardware.md").try_into().expect("the guide has three");
    let folder = Folder::with(&[("blinky.clef", &blinky), ("arty.clef", &arty), ("board.clef", &board)]);
    folder.clefc("build blinky.clef --board icebreaker --warnaserror").succeeds();
    folder.clefc("build arty.clef --board arty-a7-100t --warnaserror").succeeds();
    folder.write(
        "own.clef",
        design("type Out = { [<Pin(\"led\")>] Led: bool }", "false", "fun on () -> not on, { Led = on }"),
    );
    folder.clefc("build own.clef --board board.clef --warnaserror").succeeds();
}

/// The bytes on an output, sampled in the middle of each bit.
fn received(outputs: &Trace, port: usize) -> Vec<u8> {
    let (mut bytes, mut cycle) = (Vec::new(), 0);
    while let Some(start) =
        (cycle..outputs.len().saturating_sub(10 * TICKS_PER_BIT)).find(|&cycle| outputs[cycle][port] == 0)
    {
        let level = |bit: usize| outputs[start + bit * TICKS_PER_BIT + TICKS_PER_BIT / 2][port] as u8;
        assert_eq!(level(9), 1, "the stop bit");
        bytes.push((1..9).rev().fold(0, |byte, bit| byte << 1 | level(bit)));
        cycle = start + 19 * TICKS_PER_BIT / 2;
    }
    bytes
}
