//! The console's input and output.

use crate::folder::{CLEFC, Folder, MANIFEST};

const ECHO: &str = "for _ in 1 .. 7 do
    let line = Console.readln ()
    printfn \"%d %s\" line.Length (if line.Length < 10 then line else \"...\")
";

#[test]
fn readln_takes_every_line_ending_and_needs_no_region() {
    let manifest = format!("{MANIFEST}[compilation]\nmemory_model = \"static\"\nstack_size = 4096\n");
    let input = format!("one\r\n\ntwo\r{}\nlast", "x".repeat(1030));
    let folder = Folder::with(&[("app.fidproj", &manifest), ("src/Main.clef", ECHO), ("input", &input)]);
    let outcome = folder.tool("sh", &["-c", "\"$0\" run < input", CLEFC]);
    outcome.prints("3 one\n0 \n3 two\n1024 ...\n6 xxxxxx\n4 last\n0 \n");
}

#[test]
fn output_waits_for_a_slow_reader() {
    let folder = Folder::with_program("for line in 1 .. 30000 do printfn \"%d\" line");
    let slowly = "\"$0\" run | (read first; sleep 1; wc -l)";
    folder.tool("sh", &["-c", slowly, CLEFC]).prints("29999\n");
}
