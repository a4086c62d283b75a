//! What a program has of its operating system.

use crate::folder::{CLEFC, Folder};

const ECHO: &str = "[<EntryPoint>]
let main arguments =
    printfn \"%A\" arguments
    printfn \"%s|%s|%s\" (Console.readln ()) (Sys.readline 0) (Sys.readline 3)
    eprintfn \"%d\" (Sys.write 1 \"née\\n\")
    Sys.exit arguments.Length
";

const CLOCKS: &str = "let before = Sys.clock_monotonic ()
Sys.nanosleep 20_000_000
printfn \"%b\" (Sys.clock_monotonic () - before >= 20_000_000L)
let time = DateTime.toLocal 1_700_000_000_123L
printfn \"%d:%d:%d.%d\" (DateTime.hour time) (DateTime.minute time) (DateTime.second time) (DateTime.millisecond time)
printfn \"%d\" (DateTime.utcOffset ())
";

const STOPPING: &str = "module Stopping
let rec deeper (depth: int) : int = 1 + deeper (depth + 1) * depth
[<EntryPoint>]
let main arguments =
    match arguments.[0] with
    | \"fail\" -> failwithf \"no %s\" \"luck\"
    | \"list\" -> List.item 3 (List.ofArray arguments) |> String.length
    | \"null\" -> NativePtr.read (NativePtr.ofNativeInt 0n)
    | _ -> deeper 0
";

#[test]
fn a_program_has_its_arguments_streams_and_status() {
    let folder = Folder::with(&[("echo.clef", ECHO), ("input", "one\r\ntwo"), ("other", "three\nfour\n")]);
    let outcome = folder.tool("sh", &["-c", "\"$0\" run echo.clef -- 'a b' --é <input 3<other", CLEFC]).exits(2);
    assert_eq!(outcome.says("\n5\n").stdout, "[|\"a b\"; \"--é\"|]\none|two|three\nnée\n");
}

#[test]
fn a_program_has_clocks_and_a_time_zone() {
    let folder = Folder::with(&[("clocks.clef", CLOCKS)]);
    folder.tool("env", &["TZ=XXX-5:30", CLEFC, "run", "clocks.clef"]).prints("true\n3:43:20.123\n19800\n");
}

#[test]
fn a_program_that_calls_no_library_needs_no_linker_and_has_line_tables() {
    let folder = Folder::with(&[("stopping.clef", STOPPING)]);
    folder.clefc_with_tools("nothing", "build stopping.clef").succeeds();
    assert_eq!(folder.tool("readelf", &["--all", "--debug-dump", "targets/stopping"]).stderr, "");
    let commands = ["-batch", "-ex", "info line stopping.clef:2", "targets/stopping"];
    let found = folder.tool("gdb-multiarch", &commands).succeeds().stdout;
    assert!(found.contains("Line 2 of \"stopping.clef\" starts at") && found.contains("Stopping.deeper"), "{found}");
}

#[test]
fn a_program_names_the_line_where_it_stopped() {
    let folder = Folder::with(&[("stopping.clef", STOPPING)]);
    folder.clefc("build stopping.clef").succeeds();
    for (arguments, said) in [
        (&[][..], "trapped\n  at stopping.clef:5 in Stopping.main"),
        (&["fail"], "no luck\nerror: the program trapped\n  at stopping.clef:6 "),
        (&["list"], "trapped\n  at stopping.clef:7 "),
        (&["null"], "faulted\n  at stopping.clef:8 "),
        (&["deep"], "overflowed its stack\n  at stopping.clef:2 in Stopping.deeper"),
    ] {
        folder.tool("targets/stopping", arguments).exits(134).says(said);
    }
}

#[test]
fn what_needs_an_operating_system_is_an_error_in_firmware() {
    let folder = Folder::with(&[("clocks.clef", CLOCKS)]);
    folder.clefc("build clocks.clef --board qemu-m0").exits(1).says("needs an operating system").says("clocks.clef:1:");
}

#[test]
fn a_manifest_from_another_computer_runs_unchanged() {
    let manifest = |platform: &str| {
        format!(
            "[package]\nname = \"Hello\"\nversion = \"0.1.0\"\n[compilation]\nmemory_model = \"stack_only\"\ntarget = \"cpu\"\n\
             [dependencies]\nplatform = {{ path = \"{platform}\" }}\n[link]\nlibraries = [\"c\"]\n\
             [build]\nsources = [\"Hello.fs\"]\noutput = \"hello\"\noutput_kind = \"console\"\n"
        )
    };
    let source = "module Hello\nopen Console\nlet words = List.map string [ 1 .. 3 ]\nwriteln (String.concat \",\" (List.rev words))";
    for platform in [
        "/home/someone/repos/Fidelity.Platform/CPU/Linux/x86_64/Fidelity.Platform.fidproj",
        "../../Fidelity.Platform/Linux_x86_64",
        "C:\\\\src\\\\Profiles\\\\Linux_x86_64_Default\\\\",
    ] {
        let folder = Folder::with(&[("Hello.fidproj", &manifest(platform)), ("Hello.fs", source)]);
        folder.clefc("run").prints("3,2,1\n");
        folder.tool("targets/hello", &[]).prints("3,2,1\n");
    }
}
