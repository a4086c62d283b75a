//! `async { }` under QEMU, whose clock counts instructions and skips the time that the core sleeps.

use std::fs;

use crate::folder::{Folder, MACHINES, MANIFEST, repository, text_of};

const SMALL_BOARD: &str = "module Small
let board : Board.Descriptor = { Qemu.m0 with Ram = { Origin = 0x2000_0000u; Size = 4096 } }
";

/// Two hours, which is longer than the board's clock counts, and then two short waits.
const SLEEPER: &str = "
let timed (wait: unit -> Async<unit>) =
    let start = Time.microseconds ()
    Async.RunSynchronously(wait ())
    printfn \"%u\" ((Time.microseconds () - start) / 500u * 500u)

timed (fun () -> Async.Sleep 7_200_000)
timed (fun () -> Async.Sleep 3<ms>)
timed (fun () -> Async.Sleep 1500<us>)
";

const TOGETHER: &str = "
let after (delay: int) value =
    async {
        do! Async.Sleep delay
        printfn \"%d\" delay
        return value
    }

Async.StartImmediate(async { printfn \"at once\" })

async {
    let! number = after 20 1
    and! letter = after 10 'a'
    printfn \"%d %c\" number letter
}
|> Async.RunSynchronously
";

#[test]
fn tasks_with_fixed_frames_print_what_fsharp_prints() {
    check_fixtures("fixtures/async/static", "static");
}

#[test]
fn tasks_in_the_region_print_what_fsharp_prints() {
    check_fixtures("fixtures/async", "region");
    check_fixtures("fixtures/async/static", "region");
}

#[test]
fn no_wake_up_is_lost() {
    check(&text_of("fixtures/interrupts/async_wake_ups.clef"), "static", "1000 rounds in 0 s\n");
}

/// A core that polled in place of sleeping would not get through in time.
#[test]
fn a_sleep_takes_its_time_and_no_instructions() {
    check(SLEEPER, "static", &format!("{}\n3000\n1500\n", 7_200_000_000u64 % (1 << 32) / 500 * 500));
}

#[test]
fn computations_joined_by_and_run_side_by_side() {
    check(TOGETHER, "static", "at once\n10\n20\n1 a\n");
}

#[test]
fn two_tasks_fit_four_kilobytes_and_link_no_allocator_under_either_model() {
    for model in ["static", "region"] {
        let folder = project(&text_of("fixtures/async/static/two_tasks.clef"), model);
        folder.write("Small.clef", SMALL_BOARD);
        folder.clefc("build --board Small.clef --emit map,bin").succeeds();
        assert!(!folder.text("targets/app.map").contains("ClefRegion"));
        assert!(folder.read("targets/app.bin").len() < 1400);
        assert_eq!(run(&folder, "microbit"), text_of("fixtures/async/static/two_tasks.out"));
    }
}

#[test]
fn steps_that_follow_each_other_share_a_frame() {
    let level = |n: u32| {
        format!("let f{n} x = async {{\n    do! f{0} x\n    do! f{0} (x + 1)\n    total <- total + x }}\n", n - 1)
    };
    let levels: String = (1..10).map(level).collect();
    let program = format!(
        "let mutable total = 0\nlet f0 (x: int) = async {{ do! Async.Sleep x }}\n{levels}\
         Async.RunSynchronously(f9 0)\nprintfn \"%d\" total"
    );
    let folder = project(&program, "static");
    folder.write("Small.clef", SMALL_BOARD);
    folder.clefc("build --board Small.clef").succeeds();
    // The 2^k calls at depth k have arguments that add up to k 2^(k-1).
    assert_eq!(run(&folder, "microbit"), format!("{}\n", (1..9).map(|k| k << (k - 1)).sum::<u32>()));
}

#[test]
fn the_static_model_says_why_a_task_has_no_fixed_frame() {
    let nested = "let rec depth n = async { if n = 0 then return 0 else let! d = depth (n - 1) in return d + 1 }
printfn \"%d\" (Async.RunSynchronously(depth 3))";
    project(nested, "static").clefc("build").exits(1).says("E0302").says("Main.clef:1:").says("awaits itself");
    let repeated = "for n in 1 .. 3 do\n    Async.Start(async { printfn \"%d\" n })";
    project(repeated, "static").clefc("build").exits(1).says("E0302").says("Main.clef:2:");
}

#[test]
fn blocking_inside_a_task_traps() {
    let program = "async { Async.RunSynchronously(Async.Sleep 1) } |> Async.RunSynchronously";
    project(program, "region").clefc("run").exits(134);
}

fn project(program: &str, model: &str) -> Folder {
    let manifest = format!("{MANIFEST}[compilation]\nmemory_model = \"{model}\"\n");
    Folder::with(&[("app.fidproj", &manifest), ("src/Main.clef", program)])
}

fn check_fixtures(folder: &str, model: &str) {
    let names = fs::read_dir(repository(folder)).expect("a folder").flatten().map(|entry| entry.file_name());
    let stems: Vec<String> = names.filter_map(|name| Some(name.to_str()?.strip_suffix(".clef")?.to_owned())).collect();
    assert!(!stems.is_empty());
    for stem in stems {
        println!("{stem}");
        check(&text_of(&format!("{folder}/{stem}.clef")), model, &text_of(&format!("{folder}/{stem}.out")));
    }
}

fn check(program: &str, model: &str, expected: &str) {
    let folder = project(program, model);
    for (board, machine) in MACHINES {
        for goal in ["size", "speed"] {
            folder.clefc(&format!("build --board {board} --opt {goal}")).succeeds();
            assert_eq!(run(&folder, machine), expected, "{board}, {goal}");
        }
    }
}

fn run(folder: &Folder, machine: &str) -> String {
    let arguments = format!("-M {machine} -nographic -semihosting -icount shift=0,sleep=off -kernel targets/app.elf");
    folder.tool("qemu-system-arm", &arguments.split(' ').collect::<Vec<_>>()).succeeds().stdout
}
