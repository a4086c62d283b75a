//! The examples and each driver, against the emulators' models of the chips.

use super::bench::Stimulus::{Command, Drive, Type};
use super::bench::{Scenario, Seen, Stimulus, seen};
use super::{ALL, F030, F407, PICO, RA6M5};

const fn plain(program: &'static str, boards: &'static [&'static str], milliseconds: u32) -> Scenario {
    Scenario { program, boards, milliseconds, stimuli: &[] }
}

const EDGES_AND_KEYS: &[(u32, Stimulus)] = &[
    (30, Drive(true)),
    (35, Type("a")),
    (40, Drive(false)),
    (45, Type("b")),
    (50, Drive(true)),
    (55, Drive(false)),
    (60, Type("c")),
    (65, Drive(true)),
];

/// The monitor's LED is on PA5, which is wired to the board's here.
const HOT_FOR_TWO_READINGS: &[(u32, Stimulus)] = &[
    (1, Command("machine LoadPlatformDescriptionFromString \"portA: { 5 -> led@0 }\"")),
    (500, Command("heat 85")),
    (1500, Command("heat 86")),
    (2500, Command("heat 101")),
    (3500, Command("heat 20")),
];

/// A board is left out where its emulator has no faithful model. `traces` covers that.
pub const SCENARIOS: &[Scenario] = &[
    plain("examples/blinky", ALL, 1050),
    Scenario { stimuli: &[(30, Type("Hello, 42")), (40, Type("!\n"))], ..plain("examples/echo", ALL, 60) },
    plain("examples/ticker", ALL, 600),
    Scenario { stimuli: &[(60, Type("a")), (130, Type("bc"))], ..plain("examples/tasks", ALL, 450) },
    Scenario { stimuli: HOT_FOR_TWO_READINGS, ..plain("examples/temperature", &[F407], 4200) },
    Scenario { stimuli: EDGES_AND_KEYS, ..plain("drivers/interrupts.clef", ALL, 150) },
    Scenario { stimuli: EDGES_AND_KEYS, ..plain("drivers/edges.clef", &[PICO, F030, F407], 120) },
    plain("drivers/idle.clef", ALL, 260),
    plain("drivers/trap.clef", ALL, 40),
    plain("drivers/pwm.clef", &[PICO, F030, F407], 120),
    plain("drivers/spi.clef", &[PICO, F030, F407], 40),
    plain("drivers/i2c_write.clef", ALL, 60),
    plain("drivers/i2c_read.clef", &[PICO, F030, RA6M5], 80),
    plain("drivers/i2c_long.clef", ALL, 150),
    plain("drivers/i2c_absent.clef", &[PICO, F407, RA6M5], 60),
    plain("drivers/adc_pico.clef", &[PICO], 40),
];

#[track_caller]
fn assert_phases(board: &str, seen: &Seen, expected: &[f64], tolerance: f64) {
    let phases = seen.led_phases();
    let is_near = |(phase, expected): (&f64, &f64)| (phase - expected).abs() <= tolerance;
    assert!(phases.len() == expected.len() && phases.iter().zip(expected).all(is_near), "{board}: {phases:?}");
}

#[track_caller]
fn assert_prints(program: &str, text: &str) {
    for (board, seen) in seen(program) {
        assert_eq!(seen.text(), text, "{board}");
    }
}

#[test]
fn blinky_turns_the_led_every_half_second() {
    for (board, seen) in seen("examples/blinky") {
        assert_phases(board, &seen, &[500.0, 500.0], 0.3);
        assert_eq!(seen.text(), "", "{board}");
    }
}

#[test]
fn echo_answers_in_capitals() {
    assert_prints("examples/echo", "ready\nHELLO, 42!\n");
}

#[test]
fn the_timer_interrupts_at_its_period_until_it_is_stopped() {
    for (board, seen) in seen("examples/ticker") {
        assert_phases(board, &seen, &[100.0; 3], 0.2);
        assert_eq!(seen.text(), "4 ticks\n", "{board}");
    }
}

#[test]
fn one_task_blinks_while_another_waits_for_the_uart() {
    for (board, seen) in seen("examples/tasks") {
        assert_phases(board, &seen, &[100.0; 4], 1.0);
        assert_eq!(seen.text(), "got a\ngot b\ngot c\nquiet\n", "{board}");
    }
}

#[test]
fn the_temperature_monitor_warns_above_85_degrees() {
    for (board, seen) in seen("examples/temperature") {
        assert_eq!(seen.text(), "ALERT: High temperature 86°CALERT: High temperature 101°C");
        assert_phases(board, &seen, &[2000.0], 30.0);
        assert!((seen.led[0] - 2000.0).abs() < 30.0, "{seen:?}");
    }
}

#[test]
fn edges_and_received_bytes_reach_their_handlers() {
    assert_prints("drivers/interrupts.clef", "2 edges, high: true, typed: abc");
    assert_prints("drivers/edges.clef", "1 2 3 3 ");
}

#[test]
fn idling_sleeps_for_its_time_and_seldom_wakes() {
    for (board, seen) in seen("drivers/idle.clef") {
        assert_phases(board, &seen, &[0.0, 0.3, 20.0, 200.0], 1.5);
        let numbers: Vec<u32> = seen.text().split_whitespace().map(|word| word.parse().expect("a number")).collect();
        assert_eq!(numbers.len(), 8, "{board}");
        assert!(numbers.chunks(2).all(|sleep| sleep[0] < 400 && sleep[1] <= 8), "{board}: {numbers:?}");
    }
}

#[test]
fn a_trap_prints_its_address_on_a_console_that_was_not_started() {
    for (board, seen) in seen("drivers/trap.clef") {
        let text = seen.text();
        let digits = text.strip_prefix("fault at 0x").and_then(|rest| rest.strip_suffix('\n'));
        assert!(digits.is_some_and(|digits| u32::from_str_radix(digits, 16).is_ok()), "{board}: {text}");
        assert_eq!(seen.led.len(), 1, "{board}");
    }
}

#[test]
fn pwm_has_its_frequency_and_follows_its_duty() {
    for (board, seen) in seen("drivers/pwm.clef") {
        assert_phases(board, &Seen { led: seen.led[..5].to_vec(), ..Seen::default() }, &[2.5, 7.5, 2.5, 7.5], 0.05);
        assert_phases(board, &Seen { led: seen.led[12..17].to_vec(), ..Seen::default() }, &[7.5, 2.5, 7.5, 2.5], 0.05);
    }
}

#[test]
fn spi_gives_what_the_device_answers() {
    assert_prints("drivers/spi.clef", "ef 40 18\n");
}

#[test]
fn i2c_writes_and_reads_a_register() {
    for (board, seen) in seen("drivers/i2c_write.clef") {
        assert_eq!(
            (seen.text().as_str(), &seen.i2c[..]),
            ("true\ntrue\n10\n", &[0x01, 0x60, 0xA0, 0x10][..]),
            "{board}"
        );
    }
    assert_prints("drivers/i2c_read.clef", "20 21 30 31 32 33 34 40 41 42\n");
}

#[test]
fn i2c_writes_more_than_a_chip_counts_at_once() {
    for (board, seen) in seen("drivers/i2c_long.clef") {
        assert_eq!(seen.text(), "true\n", "{board}");
        assert_eq!(seen.i2c, (0..600).map(|index| index as u8).collect::<Vec<_>>(), "{board}");
    }
}

#[test]
fn i2c_reports_an_absent_device_and_recovers() {
    assert_prints("drivers/i2c_absent.clef", "true\ntrue\ntrue\n");
}

#[test]
fn the_converter_reads_each_pin() {
    assert_prints("drivers/adc_pico.clef", "1234 4095\n");
}
