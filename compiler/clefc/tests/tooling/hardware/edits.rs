//! Which queries an edit to a design runs again.

use clef_compiler::{Compiler, Host, MemoryHost, Options, Report};

const MANIFEST: &str = "[platform]\nboard = \"Board.clef\"\n[build]\nsources = [\"Main.clef\"]\n";

const BOARD: &str = r#"module Own
let clock = Hardware.clock "clk" "J3" 12_000_000L
let board = Hardware.board "hx8k" "ct256" clock [ Hardware.output "led" "B5"; Hardware.input "key" "A1" ]
"#;

const MAIN: &str = r#"module Main
type Inputs = { [<Pin("key")>] Key: bool }
type Outputs = { [<Pin("led")>] Led: bool }
let count (n: int) = if n = 999 then 0 else n + 1
let isLit (n: int) = n < 300
let toggle (was: bool) (key: bool) = was <> key
let step (n: int, isOn: bool) (inputs: Inputs) = (count n, toggle isOn inputs.Key), { Led = isOn && isLit n }
[<HardwareModule>]
let top : Hardware.Design<_, _, _> = { InitialState = (0, false); Step = step; Clock = Own.clock }
"#;

const MODULE_QUERIES: [&str; 3] = ["netlist", "verilog", "circt"];

/// The second build, and the names of the artifacts that differ from the first's.
fn edit(file: &str, from: &str, to: &str) -> (Report, Vec<String>) {
    let host = MemoryHost::default();
    [("app.fidproj", MANIFEST), ("Board.clef", BOARD), ("Main.clef", MAIN)]
        .into_iter()
        .for_each(|(path, text)| host.set(path, text));
    let open = || Compiler::new(host.clone(), "app.fidproj", Options::default());
    let mut compiler = open();
    let before = compiler.build();
    let text = String::from_utf8_lossy(&host.read(file.as_ref()).expect("it exists")).into_owned();
    assert!(text.contains(from) && before.diagnostics.is_empty(), "{:?}", before.diagnostics);
    host.set(file, text.replace(from, to));
    compiler.file_changed(file.as_ref());
    let after = compiler.build();
    assert_eq!(after.artifacts, open().build().artifacts, "it differs from a clean build");
    let changed =
        after.artifacts.iter().filter(|file| !before.artifacts.contains(file)).map(|file| file.name.clone()).collect();
    (after, changed)
}

#[test]
fn a_package_pin_rewrites_only_the_constraints() {
    for (from, to) in [("B5", "B4"), ("J3", "H1")] {
        let (report, changed) = edit("Board.clef", from, to);
        assert_eq!(changed, ["app.pcf"]);
        assert_eq!(report.executed.counts["constraints"], 1);
        for query in MODULE_QUERIES.into_iter().chain(["logic", "ranges", "timing"]) {
            assert_eq!(report.executed.counts.get(query), None, "{query} after {from}");
        }
    }
}

#[test]
fn a_body_regenerates_only_its_module() {
    let (report, _) = edit("Main.clef", "n < 300", "n < 400");
    MODULE_QUERIES
        .into_iter()
        .for_each(|query| assert_eq!(report.executed.functions(query), ["Main.isLit"], "{query}"));
    assert_eq!((report.executed.counts["logic"], report.executed.counts.get("constraints")), (1 + 1, None));
}

#[test]
fn a_new_bound_also_regenerates_the_modules_whose_widths_it_changes() {
    let (report, _) = edit("Main.clef", "n = 999", "n = 1999");
    assert_eq!(report.executed.functions("verilog"), ["Main.count", "Main.isLit", "Main.step", "Main.top"]);
    let (report, _) = edit("Main.clef", "n = 999", "n = 998");
    assert_eq!(report.executed.functions("verilog"), ["Main.count"]);
}

#[test]
fn a_comment_moves_only_the_lines_of_the_report() {
    let (report, changed) = edit("Main.clef", "let count", "// A comment.\nlet count");
    assert_eq!(changed, ["app.report.txt"]);
    assert!(
        MODULE_QUERIES.iter().chain(&["logic", "ranges"]).all(|query| !report.executed.counts.contains_key(*query))
    );
}
