//! The commands for FPGA designs.

mod routed;
pub mod sim;
pub mod synth;

use clef_compiler::{Design, Location, Register, TimingPath};
use serde_json::{Value, json};

use crate::Failure;
use crate::arguments::MessageFormat;
use crate::messages::{print_line, refuse};

/// `clefc size`
pub fn print_size(design: &Design, format: MessageFormat) {
    if format == MessageFormat::Human {
        return print_line(&design.to_string().trim_end());
    }
    let register = |register: &Register| {
        json!({
            "name": register.name,
            "width": register.width,
            "low": register.low,
            "high": register.high,
            "bounded": register.is_bounded,
            "fixed_by": line(&register.fixed_by),
        })
    };
    let path = |path: &TimingPath| {
        let lines: Vec<Value> = path.steps.iter().map(|step| line(&step.location)).collect();
        json!({ "from": path.from, "to": path.to, "hertz": path.hertz(), "depth": path.depth(), "lines": lines })
    };
    print_line(&json!({
        "event": "design",
        "top": design.top_module,
        "hertz": design.hertz,
        "latency": design.latency,
        "registers": design.registers.iter().map(register).collect::<Vec<_>>(),
        "between_registers": design.between_registers.as_ref().map(path),
        "at_pins": design.at_pins.as_ref().map(path),
    }));
}

fn line(location: &Location) -> Value {
    json!({ "file": location.file.to_string_lossy(), "line": location.line_and_column().0 })
}

/// What ends the message of a build.
pub fn summary(design: &Design) -> String {
    let bits: u32 = design.registers.iter().map(|register| register.width).sum();
    let speed = design
        .slowest()
        .map(|path| format!(", estimated to run at up to {} MHz", (path.hertz() / 100_000) as f64 / 10.0));
    format!("{bits} bits of state{}", speed.unwrap_or_default())
}

pub fn refuse_to_run() -> Failure {
    refuse("a hardware design is no program to run or flash", "try `clefc sim`, or `clefc synth` for a bitstream")
}

fn refuse_program() -> Failure {
    refuse(
        "this is no hardware design",
        "it needs a `[<HardwareModule>]` and an FPGA board, such as `--board icebreaker`",
    )
}
