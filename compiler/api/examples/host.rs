//! An editor in miniature, without a file system: it builds, edits, asks, and lets another thread read meanwhile.

use std::error::Error;
use std::path::Path;

use clef_compiler::{Cancelled, Compiler, MemoryHost, Options};

const MANIFEST: &str = "[platform]\nboard = \"pico\"\n\n[build]\nsources = [\"Main.clef\"]\n";
const PROGRAM: &str = "module Main

/// Half of the period.
let pause = 500<ms>

[<EntryPoint>]
let main _ =
    let led = Gpio.output (Gpio.led ())
    while true do
        Gpio.toggle led
        Time.sleep pause
    0
";

pub fn main() -> Result<(), Box<dyn Error>> {
    let (host, main) = (MemoryHost::default(), Path::new("Main.clef"));
    host.set("blink.fidproj", MANIFEST);
    host.set(main, PROGRAM);
    let mut compiler = Compiler::new(host, "blink.fidproj", Options::default());

    let artifacts = compiler.build().artifacts;
    let image = artifacts.iter().find(|artifact| artifact.name == "blink.uf2").ok_or("no image")?;
    println!("{}: {} bytes", image.name, image.bytes.len());

    // A snapshot answers on any thread.
    let snapshot = compiler.snapshot();
    let place = PROGRAM.rfind("pause").ok_or("no `pause`")?;
    let hover = std::thread::scope(|scope| scope.spawn(|| snapshot.hover(main, place)).join());
    let hover = hover.map_err(|_| "the thread failed")??.ok_or("no hover")?;
    println!("{} = {}", hover.description.signature, hover.value.ok_or("no value")?);

    // An unsaved edit cancels it.
    let edited = PROGRAM.replace("toggle", "togle");
    compiler.set_overlay(main, edited.as_str());
    assert_eq!(snapshot.hover(main, place), Err(Cancelled));

    let snapshot = compiler.snapshot_through(main);
    for found in snapshot.diagnostics(main)? {
        let (line, column) = found.location.ok_or("no place")?.line_and_column();
        println!("{line}:{column}: {}", found.message);
    }
    let fix = snapshot.fixes(main, 0..edited.len())?.into_iter().next().ok_or("no fix")?;
    println!("{}", fix.title);
    let mut mended = edited;
    mended.replace_range(fix.edit.range, &fix.edit.text);
    compiler.set_overlay(main, mended);

    let inspection = compiler.inspect(&[main.to_owned()], || false)?;
    let cost = inspection.hints.first().ok_or("no hint")?;
    println!("{}: {}", &cost.location.text[cost.location.range.clone()], cost.fact);
    Ok(())
}
