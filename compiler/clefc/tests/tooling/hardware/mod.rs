//! FPGA designs: the examples under Icarus, inferred widths, refusals, the commands, and what an edit reruns.

mod bench;
mod commands;
mod edits;
mod examples;
mod language;
mod refusals;
mod widths;

/// A design without pins or a clock, after some declarations.
fn design(declarations: &str, initial: &str, step: &str) -> String {
    format!(
        "module Main\n{declarations}\n[<HardwareModule>]\nlet top = {{| InitialState = {initial}; Step = ({step}) |}}\n"
    )
}

fn example(name: &str) -> String {
    crate::folder::text_of(&format!("fixtures/hardware/{name}.clef"))
}
