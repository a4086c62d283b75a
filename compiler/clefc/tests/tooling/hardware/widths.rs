//! What width inference finds, and the logic that it leads to.

use clef_compiler::{Compiler, MemoryHost, Options, Report, Severity};

use super::{design, example};

fn build(source: &str) -> Report {
    let host = MemoryHost::default();
    host.set("main.clef", source);
    let report =
        Compiler::new(host, "main.clef", Options { board: Some("icebreaker".to_owned()), ..Options::default() })
            .build();
    assert!(!report.has_errors(), "{source}\n{:?}", report.diagnostics[0].message);
    report
}

fn widths(report: &Report) -> Vec<u32> {
    report.design.iter().flat_map(|design| &design.registers).map(|register| register.width).collect()
}

fn verilog(report: &Report) -> String {
    String::from_utf8_lossy(&report.artifacts[0].bytes).into_owned()
}

#[test]
fn each_idiom_bounds_its_register() {
    let cases = [
        ("(n + 1) % 1000", 0, 999, 10),
        ("if n = 99_999 then 0 else n + 1", 0, 99_999, 17),
        ("if n + 1 >= 300 then 0 else n + 1", 0, 299, 9),
        ("if go && n = 500 then 0 elif go then n + 1 else n", 0, 500, 9),
        ("if not go || n = 500 then 0 else n + 1", 0, 500, 9),
        ("if go then (if n < 100 then n + 3 else 0) else n", 0, 102, 7),
        ("if n = 0 then 777 else n - 1", 0, 777, 10),
        ("if go then min 40 (n + 1) else max -90 (n - 1)", -90, 40, 8),
        ("if n + 1 >= int limit * 3 then 0 else n + 1", 0, 764, 10),
        ("if isLast n then 0 else n + 1", 0, 59, 6),
        ("if go then int limit / 3 else n", 0, 85, 7),
        ("if go then 4000 elif limit = 1uy then 500 else n", 0, 4000, 12),
        ("(n * 5 + 1) &&& 0xFFF", 0, 4095, 12),
        ("(int limit - 100) / (int limit ||| 1)", -100, 155, 9),
        ("(int limit - 128) ^^^ 5", -128, 127, 8),
        ("int limit <<< (int limit % 3)", 0, 1020, 10),
    ];
    for (next, low, high, width) in cases {
        let report =
            build(&design("let isLast n = n = 59", "0", &format!("fun (n: int) (go: bool, limit: byte) -> {next}")));
        let register = &report.design.as_ref().unwrap().registers[0];
        assert_eq!((register.low, register.high, register.width), (low, high, width), "{next}");
    }
}

#[test]
fn tags_payloads_and_arrays_are_narrowed() {
    assert_eq!(widths(&build(&example("uart_echo"))), [1, 1, 7, 4, 8, 1, 7, 10]);
    assert_eq!(widths(&build(&example("fifo"))), [4, 4, 4, 4, 4, 4, 3, 3]);
}

#[test]
fn a_register_without_a_bound_keeps_its_type_and_gets_a_note() {
    let report = build(&design("", "(0, 0uy, 0L)", "fun (a: int, b: byte, c: int64) -> a + 1, b + 1uy, c - 1L"));
    assert_eq!(widths(&report), [32, 8, 64]);
    let notes: Vec<_> = report.diagnostics.iter().filter(|found| found.severity == Severity::Note).collect();
    assert_eq!(notes.iter().map(|note| note.code).collect::<Vec<_>>(), ["N0001"; 2]);
}

#[test]
fn the_line_that_fixes_a_width_is_that_of_its_test() {
    let source = example("debouncer");
    let design = build(&source).design.unwrap();
    let steady = design.registers.iter().find(|register| register.name == "Filters[1].Steady").unwrap();
    let line = source.lines().nth(steady.fixed_by.line_and_column().0 - 1).unwrap();
    assert!(steady.high == 119 && line.contains("= settleTicks - 1"), "{line}");
}

#[test]
fn division_by_constants_takes_no_divider_and_tables_are_roms() {
    let text = verilog(&build(&example("display")));
    let code: Vec<&str> = text.lines().filter(|line| !line.starts_with('/')).collect();
    assert!(!code.concat().contains(['/', '%', '*']), "{text}");
    assert!(text.contains("= 7'd63;"), "{text}");
}

#[test]
fn arithmetic_on_few_values_is_tabulated() {
    let declarations = "let ticks period = period * 100_000 / 1024\nlet cube (x: int) = x * x * x / 37";
    let step = "fun p (fast: bool, slow: bool, x: byte) -> (if fast then 500 elif slow then 1000 else p), (ticks p, cube (int x % 32))";
    let text = verilog(&build(&design(declarations, "4000", step)));
    assert!(text.contains("19'd390625") && text.contains("10'd805") && !text.contains(" * "), "{text}");
}

#[test]
fn a_long_sum_is_a_tree_and_moved_bits_take_no_time() {
    let depth = |source: &str| build(source).design.unwrap().slowest().unwrap().depth();
    let step = "fun (held: int[]) (x: sbyte) -> Array.append [| int x |] held.[..62], Array.sum held";
    assert_eq!(depth(&design("", "Array.create 64 0", step)), 6);
    assert!(depth(&example("crc")) < 8);
}

#[test]
fn hundreds_of_counters_each_get_their_own_limit() {
    let step = "fun (counts: int[]) (go: bool) -> Array.mapi (fun i n -> if n = 20 + 3 * i then 0 elif go then n + 1 else n) counts";
    let registers = build(&design("", "Array.create 300 0", step)).design.unwrap().registers;
    assert!(registers.iter().map(|register| register.high).eq((20..).step_by(3).take(300)));
}

#[test]
fn functions_that_choose_between_arrays_are_modules() {
    let text = verilog(&build(&example("fifo")));
    assert!(["push", "pop", "step"].iter().all(|name| text.contains(&format!("module Fifo_{name} ("))), "{text}");
}

#[test]
fn lines_stay_short_however_many_bits_go_unused() {
    let step = "fun (held: int[]) (x: int) -> Array.create 300 x, Array.sumBy (fun n -> n >>> 24) held";
    let longest = verilog(&build(&design("", "Array.create 300 0", step))).lines().map(str::len).max();
    assert!(longest < Some(300), "{longest:?}");
}

#[test]
fn a_function_that_is_called_three_times_is_one_module() {
    let text =
        verilog(&build(&design("let bump (x: byte) = x + 3uy", "0uy", "fun n (x: byte) -> bump (bump n) ^^^ bump x")));
    assert_eq!((text.matches("module Main_bump").count(), text.matches("Main_bump u_").count()), (1, 3), "{text}");
}

#[test]
fn a_huge_function_is_part_of_the_top_module() {
    let declarations = "let small (n: int) = n + 1
let huge (n: int) = let t = ref n in (for i in 1 .. 40_000 do t.Value <- (t.Value ^^^ (t.Value <<< 3)) + i); t.Value";
    let text = verilog(&build(&design(declarations, "0", "fun s (n: int) -> small s + huge n")));
    assert!(text.contains("module Main_small") && !text.contains("module Main_huge"));
}
