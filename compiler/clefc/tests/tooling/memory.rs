//! The memory models.

use crate::folder::{Folder, MANIFEST};

const GROWING: &str = "module Main
let mutable history = []
let rec remember value = if value > 0 then history <- value :: history; remember (value - 1)
let mutable count = 40

[<EntryPoint>]
let main _ =
    remember count
    printfn \"%d\" history.Length
    0
";

fn project(setting: &str) -> Folder {
    Folder::with(&[("app.fidproj", &format!("{MANIFEST}[compilation]\n{setting}\n")), ("src/Main.clef", GROWING)])
}

#[test]
fn the_static_model_refuses_an_allocation_with_its_reason_and_its_callers() {
    let outcome = project("memory_model = \"static\"").clefc("build").exits(1);
    outcome.says("E0302").says("Main.clef:3:").says("outlives its round").says("Main.main -> Main.remember");
}

#[test]
fn a_region_that_runs_out_traps() {
    project("region_size = 1024").clefc("run").prints("40\n");
    project("region_size = 256").clefc("run").exits(134).says("the program trapped").says("--> src/Main.clef:3:");
}
