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

#[test]
fn a_region_of_any_size_takes_nothing_from_a_program_without_one() {
    let folder = project("region_size = 4294967295");
    folder.clefc("build").exits(1).says("too large for RAM");
    folder.write("src/Main.clef", "printfn \"none\"\n");
    folder.clefc("run").prints("none\n");
}

#[test]
fn an_asset_is_in_flash_unless_the_program_writes_it() {
    let reading = "let data = Asset.bytes \"data.bin\"\nprintfn \"%d %d\" data.Length (Array.sumBy int data)\n";
    let writing = reading.replace("\nprintfn", "\ndata.[1] <- 0uy\nprintfn");
    for (program, ram, printed) in [(reading, 0, "1024 130560\n"), (&writing, 1024, "1024 130559\n")] {
        let folder = Folder::with_program(program);
        folder.write("src/data.bin", (0..=255).cycle().take(1024).collect::<Vec<u8>>());
        assert_eq!(folder.clefc("build --message-format json").succeeds().events()[0]["ram"], ram);
        folder.clefc("run").prints(printed);
    }
}
