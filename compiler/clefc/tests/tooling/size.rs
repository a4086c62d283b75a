//! `clefc size`, budgets, and a stack that does not fit.

use crate::folder::{Folder, MANIFEST};

const BOUNDED: &str = "module Main
let mutable position = 3
let samples: int[] = Array.zeroCreate 100

[<MethodImpl(MethodImplOptions.NoInlining)>]
let window () =
    let sums = Array.init 250 (fun index -> samples.[index % 100])
    sums.[position]

[<EntryPoint>]
let main _ =
    Console.writeln \"<b>&\"
    samples.[position] <- window ()
    0
";

const RECURSIVE: &str = "module Main
let mutable depth = 3
let rec down n = if n = 0 then 0 else 1 + up (n - 1)
and up n = 2 * down n
printfn \"%d\" (down depth)
";

fn project(settings: &str, program: &str) -> Folder {
    Folder::with(&[("app.fidproj", &format!("{MANIFEST}{settings}\n")), ("src/Main.clef", program)])
}

#[test]
fn size_agrees_with_binutils_and_shows_the_deepest_calls() {
    let folder = Folder::with_program(BOUNDED);
    let event = &folder.clefc("size --message-format json").succeeds().events()[0];
    assert_eq!(folder.list("targets"), [""; 0]);
    folder.clefc("build").succeeds();
    let sizes = folder.tool("arm-none-eabi-size", &["targets/app.elf"]).quietly();
    let numbers: Vec<u64> = sizes.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    assert_eq!((&event["event"], &event["ram"]), (&"size".into(), &(numbers[1] + numbers[2]).into()));
    assert!(event["flash"].as_u64().is_some_and(|flash| flash.abs_diff(numbers[0] + numbers[1]) < 4), "{event}");

    let steps = event["deepest"].as_array().expect("a list");
    assert_eq!(steps.last().map(|step| &step["function"]), Some(&"Main.window".into()));
    assert_eq!(event["stack"].as_u64(), steps.iter().map(|step| step["bytes"].as_u64()).sum());
    assert!(folder.clefc("size").succeeds().stdout.contains(&format!("at most {} bytes", event["stack"])));
}

#[test]
fn recursion_is_named_and_fails_a_stack_budget() {
    let folder = Folder::with_program(RECURSIVE);
    assert!(folder.clefc("size --message-format json").events()[0]["stack"].is_null());
    assert!(folder.clefc("size").succeeds().stdout.contains("recursion in Main.down, Main.up"));
    project("[budget]\nstack = 4096", RECURSIVE).clefc("build").exits(1).says("recursion in `Main.down`, `Main.up`");
}

#[test]
fn a_stack_budget_fails_the_build_and_not_the_report() {
    project("[budget]\nstack = 1100", BOUNDED).clefc("build").succeeds();
    let folder = project("[budget]\nstack = 1000", BOUNDED);
    folder.clefc("build").exits(1).says("over its stack budget").says("app.fidproj:7:");
    folder.clefc("size").succeeds();
}

#[test]
fn a_worst_case_that_does_not_fit_is_a_warning_and_a_frame_beyond_ram_an_error() {
    let crowded = BOUNDED.replace("zeroCreate 100", "zeroCreate 3900");
    Folder::with_program(&crowded).clefc("run").exits(134).says("W0010").says("-> Main.window").says("overflowed");
    Folder::with_program(&crowded).clefc("build --warnaserror").exits(1);
    Folder::with_program(&BOUNDED.replace("250", "5000")).clefc("build").exits(1).says("`Main.window` needs 200");
}

#[test]
fn the_treemap_has_a_tile_for_each_symbol_and_keeps_text_as_text() {
    let folder = Folder::with_program(BOUNDED);
    folder.clefc("size --html").succeeds().says("app.html");
    let page = folder.text("targets/app.html");
    assert!(page.contains("title=\"Main.samples: 400 bytes") && page.contains("title=\"Main.window: "), "{page}");
    assert!(page.contains("&lt;b&gt;&amp;") && !page.contains("<b>") && !page.contains("http"), "{page}");
}
