//! Every register access, in order and at its width, against the sequences in `fixtures/traces`.

use super::bench::build;
use super::{F030, F407, RA6M5};
use crate::folder::{BUILDS, Folder, repository};

#[test]
fn the_ra6m5_comes_up_in_the_order_of_its_manual() {
    assert_trace("ra6m5_bring_up", "examples/bring-up", RA6M5, RA6M5);
}

#[test]
fn a_dead_crystal_or_pll_gives_its_error_and_locks_the_registers() {
    assert_trace("ra6m5_dead_crystal", "examples/bring-up", RA6M5, RA6M5);
    assert_trace("ra6m5_dead_pll", "examples/bring-up", RA6M5, RA6M5);
}

#[test]
fn the_ra6m5_sets_up_its_uart_spi_pwm_and_a_pins_interrupt() {
    assert_trace("ra6m5_peripherals", "traces/ra6m5_peripherals.clef", RA6M5, RA6M5);
}

#[test]
fn the_stm32s_raise_their_clocks_and_convert() {
    assert_trace("stm32f4_clocks_and_adc", "traces/adc.clef", F407, F407);
    assert_trace("stm32f030_pll_and_adc", "traces/adc.clef", F030, &repository("fixtures/traces/Fast.clef"));
}

#[test]
fn the_stm32s_end_an_i2c_read_as_their_manuals_say() {
    assert_trace("stm32f4_i2c_reads", "traces/i2c_reads.clef", F407, F407);
    assert_trace("stm32f030_i2c_refused", "traces/i2c_reads.clef", F030, F030);
}

#[track_caller]
fn assert_trace(name: &str, program: &str, chip: &str, board: &str) {
    let [python, tracer, trace] =
        [".tools/python/bin/python", "scripts/trace_registers.py", &format!("fixtures/traces/{name}.trace")]
            .map(repository);
    let script = std::fs::read_to_string(&trace).expect("the trace exists");
    let accesses =
        script.lines().map(|line| line.split('#').next().unwrap_or(line).split_whitespace().collect::<Vec<_>>());
    let expected: Vec<String> = accesses.filter(|words| !words.is_empty()).map(|words| words.join(" ")).collect();
    for options in BUILDS {
        let folder = Folder::with(&[]);
        let elf = build(&folder, program, board, &[options]) + ".elf";
        let printed = folder.tool(&python, &[&tracer, chip, &elf, &trace]).quietly();
        assert_eq!(printed.lines().collect::<Vec<_>>(), expected, "{options}");
    }
}
