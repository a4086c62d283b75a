//! `clefc synth`: runs the build's script to a bitstream, and judges the timing by the tool's own report.

use std::path::Path;
use std::process::{Command, Stdio};

use clef_compiler::Design;
use serde_json::json;

use super::routed::Routed;
use crate::Failure;
use crate::arguments::MessageFormat;
use crate::messages::{print_line, refuse, tell};
use crate::session::Built;

/// Elsewhere it comes with Git or MSYS2.
const SHELL: &str = if cfg!(unix) { "/bin/sh" } else { "sh" };
/// A shell's status for a command that it cannot find.
const NOT_FOUND: i32 = 127;

/// With `report`, it runs nothing and reads that.
pub fn synthesise(built: &Built, report: Option<&Path>, format: MessageFormat) -> Result<(), Failure> {
    let design = built.design.as_ref().ok_or_else(super::refuse_program)?;
    let [own_report, bitstream] = if design.is_ice40 { ["log", "bin"] } else { ["timing.txt", "bit"] };
    let [script, own_report, bitstream] =
        ["sh", own_report, bitstream].map(|extension| built.elf.with_extension(extension));
    if report.is_none() {
        run(&script, design)?;
    }
    let path = report.unwrap_or(&own_report);
    let hint = "give nextpnr's log, or Vivado's log or timing summary";
    let text =
        std::fs::read(path).map_err(|error| refuse(&format!("cannot read {}: {error}", path.display()), hint))?;
    let routed = Routed::read(&String::from_utf8_lossy(&text), design.hertz);
    let routed = routed.ok_or_else(|| refuse(&format!("{} has no timing of a routed design", path.display()), hint))?;
    let is_met = routed.hertz.is_none_or(|hertz| hertz >= design.hertz);
    let bitstream = report.is_none().then(|| bitstream.display().to_string());
    match format {
        MessageFormat::Json => print_line(&json!({
            "event": "routed",
            "ok": is_met,
            "hertz": routed.hertz,
            "pin_picoseconds": routed.pin_picoseconds,
            "cells": routed.cells,
            "bitstream": bitstream,
        })),
        MessageFormat::Human => tell(&verdict(design, &routed, is_met, bitstream)),
    }
    if is_met { Ok(()) } else { Err(Failure::Program) }
}

fn run(script: &Path, design: &Design) -> Result<(), Failure> {
    let tools = if design.is_ice40 { "Yosys, nextpnr-ice40 and IceStorm" } else { "Vivado" };
    let status = Command::new(SHELL).arg("--").arg(script).stdin(Stdio::null()).stdout(std::io::stderr()).status();
    match status.map(|status| status.code()) {
        Ok(Some(0)) => Ok(()),
        Ok(Some(NOT_FOUND)) | Err(_) => {
            let hint =
                format!("install that, or run {} where it is, and pass its report with `--report`", script.display());
            Err(refuse(&format!("this board's bitstream needs {tools}"), &hint))
        }
        Ok(_) => {
            refuse(&format!("{} failed", script.display()), "the tool's own message is above; every port needs a pin");
            Err(Failure::Program)
        }
    }
}

fn verdict(design: &Design, routed: &Routed, is_met: bool, bitstream: Option<String>) -> String {
    let megahertz = |hertz: u64| format!("{:.2} MHz", hertz as f64 / 1e6);
    let facts = [
        routed.cells.map(|cells| format!("{cells} logic cells")),
        routed.hertz.map(|hertz| format!("up to {}", megahertz(hertz))),
        routed.pin_picoseconds.map(|time| format!("{:.1} ns at pins", time as f64 / 1e3)),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let (outcome, clock) = (if is_met { "meets" } else { "MISSES" }, megahertz(design.hertz));
    let ending = match (is_met, bitstream, &design.between_registers) {
        (true, Some(bitstream), _) => format!("\nWrote {bitstream}"),
        (false, _, Some(path)) => format!("\nIn the compiler's estimate, the slowest path goes {path}"),
        _ => String::new(),
    };
    format!("The routed design {outcome} its clock of {clock}: {facts}{ending}")
}
