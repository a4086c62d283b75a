//! Runs the programs of the installed LLVM.

use std::io::ErrorKind;

use clef_front::diagnostic::Code;
use clef_mlir::llvm::{Step, VERSION};

use crate::Host;
use crate::report::{Problem, problem};

/// `user` names what needs the program. Distributions that carry several releases put the version in a program's name.
pub(crate) fn run(host: &dyn Host, step: &Step, input: &[u8], user: &str) -> Result<Vec<u8>, Box<Problem>> {
    let _span = tracing::info_span!("llvm").entered();
    let Step { tool, arguments } = step;
    let linker = if *tool == "ld.lld" { format!(" lld-{VERSION}") } else { String::new() };
    let install = format!(
        "install LLVM and MLIR {VERSION}, on Debian with `apt install llvm-{VERSION} mlir-{VERSION}-tools{linker}`"
    );
    for program in [&format!("{tool}-{VERSION}"), *tool] {
        match host.run(program, arguments, input) {
            Ok(output) => return Ok(output),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => {
                let hint = format!("if it is of another release, {install}");
                return Err(problem(Code::Tool, None, format!("`{program}` failed: {error}"), hint));
            }
        }
    }
    Err(problem(Code::Tool, None, format!("{user} needs `{tool}`, and it is not on PATH"), install))
}
