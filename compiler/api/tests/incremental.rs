//! Which queries each kind of edit runs again.

use clef_compiler::{Compiler, Host, MemoryHost, Options, Report};

const MANIFEST: &str = r#"
[platform]
board = "Board.clef"

[build]
sources = ["Library.clef", "Main.clef"]
"#;

const BOARD: &str = "module MyBoard

let board : Board.Descriptor =
    { Qemu.m4 with
        Core = Board.CortexM4
        Flash = { Origin = 0x0800_0000u; Size = 64 * 1024 }
        Ram = { Origin = 0x2000_0000u; Size = 8 * 1024 } }
";

const LIBRARY: &str = "module Library

let mutable calls = 0

let inline scale (x: int) = x * 11

let checksum (seed: int) =
    calls <- calls + 1
    let mutable sum = seed
    for index in 1 .. seed do
        sum <- (sum * 31 + index) ^^^ (sum >>> 3)
    sum

let spread (seed: int) =
    let mutable sum = scale seed
    while sum % 7 <> 0 do
        sum <- sum * 5 + checksum sum
    sum
";

const MAIN: &str = "module Main

let private offset (x: int) = x + 17

[<EntryPoint>]
let main _ =
    let seed = int (Mmio.read32 (Mmio.reg32 0x2000_0100u))
    Library.checksum (offset seed) + Library.spread (Library.scale seed) + Library.calls
";

const BACK_END: [&str; 3] = ["selected", "allocated", "machine_code"];

#[test]
fn a_build_without_an_edit_runs_no_query() {
    assert_eq!(queries(&Project::built().rebuild()), [""; 0]);
}

#[test]
fn editing_a_body_compiles_that_function_alone() {
    let report = Project::built().edit("Library.clef", "sum * 31", "sum * 37");
    assert_compiled(&report, &["Library.checksum"]);
    assert_eq!(runs(&report, "parse"), 1);
    assert_eq!(runs(&report, "infer"), 1);
}

#[test]
fn editing_an_inlined_body_compiles_its_caller_in_the_same_file() {
    let report = Project::built().edit("Main.clef", "x + 17", "x + 19");
    assert_compiled(&report, &["Main.main"]);
}

#[test]
fn editing_an_inline_function_compiles_its_callers_in_every_file() {
    let report = Project::built().edit("Library.clef", "x * 11", "x * 13");
    assert_compiled(&report, &["Library.spread", "Main.main"]);
    assert_eq!(runs(&report, "infer"), 1);
}

#[test]
fn a_comment_compiles_nothing_and_moves_the_line_table() {
    let mut project = Project::built();
    let before = project.rebuild();
    let report = project.edit("Library.clef", "module Library", "// A comment.\nmodule Library");
    assert_compiled(&report, &[]);
    assert_eq!((runs(&report, "infer"), runs(&report, "layout")), (0, 0));
    assert_ne!(report.artifacts, before.artifacts);
}

#[test]
fn adding_a_function_infers_no_other() {
    let report = Project::built().edit("Library.clef", "let checksum", "let added (x: int) = x + 1\n\nlet checksum");
    assert_eq!(runs(&report, "infer"), 1);
    assert_compiled(&report, &[]);
}

#[test]
fn editing_the_memory_map_compiles_nothing_and_runs_layout() {
    for (old, new) in [("0x0800_0000u", "0x0800_4000u"), ("0x2000_0000u", "0x2000_1000u"), ("8 * 1024", "9 * 1024")] {
        let report = Project::built().edit("Board.clef", old, new);
        assert_compiled(&report, &[]);
        assert_eq!(runs(&report, "layout"), 1);
        // The board's own value is all that is checked again.
        assert_eq!((runs(&report, "parse"), runs(&report, "infer")), (1, 1));
    }
}

#[test]
fn editing_a_pin_of_the_board_compiles_its_users_alone() {
    let drivers = "Drivers = { Pico.board.Drivers with Gpio = Some { Pico.board.Drivers.Gpio.Value with Led = 14 } }";
    let mut project = Project::built();
    project.edit("Board.clef", "Core = Board.CortexM4", drivers);
    project.edit("Main.clef", "    let seed", "    Gpio.toggle (Gpio.output (Gpio.led ()))\n    let seed");
    let report = project.edit("Board.clef", "Led = 14", "Led = 15");
    assert_compiled(&report, &["Main.main"]);
    assert_eq!((runs(&report, "parse"), runs(&report, "infer")), (1, 1));
}

#[test]
fn a_change_of_core_compiles_again_without_parsing_or_inference() {
    let mut project = Project::built();
    project.build_for("qemu-m0");
    project.build_for("qemu-m4");
    let report = project.build_for("qemu-m0");
    assert_eq!((runs(&report, "parse"), runs(&report, "infer")), (0, 0));
    assert!(report.executed.functions("machine_code").contains(&"Library.checksum".to_owned()));
}

#[test]
fn a_change_of_core_in_the_board_file_checks_no_other_file() {
    let mut project = Project::built();
    project.edit("Board.clef", "CortexM4", "CortexM0");
    let report = project.edit("Board.clef", "CortexM0", "CortexM4");
    assert_eq!((runs(&report, "parse"), runs(&report, "infer")), (1, 1));
    assert!(report.executed.functions("machine_code").contains(&"Library.checksum".to_owned()));
}

#[test]
fn a_comment_in_the_manifest_runs_no_query() {
    let report = Project::built().edit("app.fidproj", "[build]", "# A comment.\n[build]");
    assert_eq!(queries(&report), [""; 0]);
}

#[test]
fn an_edit_encodes_the_debug_entries_of_what_it_compiles() {
    let mut project = Project::built();
    let comment = project.edit("Library.clef", "module Library", "// A comment.\nmodule Library");
    assert_eq!(runs(&comment, "debug_entries"), 0);
    let body = project.edit("Library.clef", "sum * 31", "sum * 37");
    assert_eq!((runs(&body, "debug_entries"), runs(&body, "debug_unit")), (1, 1));
}

#[test]
fn an_edit_that_drops_a_call_does_not_compile_the_callee() {
    let mut project = Project::built();
    project.host.set("Library.clef", LIBRARY.replace("sum * 5", "sum * 9"));
    project.compiler.file_changed("Library.clef".as_ref());
    let report = project.edit("Main.clef", " + Library.spread (Library.scale seed)", "");
    assert_compiled(&report, &["Main.main"]);
}

#[test]
fn many_deleted_definitions_make_the_compiler_start_over_once() {
    let unused = |name: &str| (0..1500).map(|index| format!("let {name}{index} = 0\n")).collect::<String>();
    let mut project = Project::built();
    project.edit("Main.clef", "[<EntryPoint>]", &format!("{}[<EntryPoint>]", unused("first")));
    assert_eq!(queries(&project.rebuild()), [""; 0]);
    let renamed = project.edit("Main.clef", &unused("first"), &unused("second"));
    let afresh = project.rebuild();
    assert!(afresh.executed.functions("machine_code").contains(&"Library.checksum".to_owned()));
    assert_eq!(afresh.artifacts, renamed.artifacts);
    assert_eq!(queries(&project.rebuild()), [""; 0]);
}

struct Project {
    host: MemoryHost,
    compiler: Compiler,
}

impl Project {
    fn built() -> Self {
        let host = MemoryHost::default();
        let files = [("app.fidproj", MANIFEST), ("Board.clef", BOARD), ("Library.clef", LIBRARY), ("Main.clef", MAIN)];
        for (path, text) in files {
            host.set(path, text);
        }
        let compiler = Compiler::new(host.clone(), "app.fidproj", Options::default());
        let mut project = Self { host, compiler };
        let first = project.rebuild();
        // A query that is renamed must not make "it did not run" true.
        for query in ["parse", "infer", "layout"].into_iter().chain(BACK_END) {
            assert!(runs(&first, query) > 0, "no query `{query}` among {:?}", queries(&first));
        }
        project
    }

    fn edit(&mut self, path: &str, old: &str, new: &str) -> Report {
        let bytes = self.host.read(path.as_ref()).expect("the file exists");
        let text = String::from_utf8_lossy(&bytes);
        assert!(text.contains(old), "{path} has no `{old}`");
        self.host.set(path, text.replacen(old, new, 1));
        self.compiler.file_changed(path.as_ref());
        self.rebuild()
    }

    fn build_for(&mut self, board: &str) -> Report {
        self.compiler.set_options(Options { board: Some(board.to_owned()), ..Options::default() });
        self.rebuild()
    }

    fn rebuild(&mut self) -> Report {
        let report = self.compiler.build();
        assert_eq!(report.diagnostics, []);
        report
    }
}

fn runs(report: &Report, query: &str) -> usize {
    report.executed.counts.get(query).copied().unwrap_or(0)
}

fn queries(report: &Report) -> Vec<&str> {
    report.executed.counts.keys().map(String::as_str).collect()
}

#[track_caller]
fn assert_compiled(report: &Report, functions: &[&str]) {
    for query in BACK_END {
        assert_eq!(report.executed.functions(query), functions, "{query}, among {:?}", report.executed.counts);
    }
}
