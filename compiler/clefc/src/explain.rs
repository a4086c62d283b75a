//! `clefc explain`, which reads the manual's table of diagnostics.

use crate::{Failure, messages};

const MANUAL: &str = include_str!("../../../docs/diagnostics.md");

pub fn explain(code: &str) -> Result<(), Failure> {
    let start = format!("| {} | ", code.to_uppercase());
    let row = MANUAL.lines().find_map(|line| line.strip_prefix(&start)?.strip_suffix(" |")?.split_once(" | "));
    let Some((meaning, advice)) = row.filter(|_| code.ends_with(|last: char| last.is_ascii_digit())) else {
        let hint = "a code stands in brackets in its message, as in `error[E0201]`";
        return Err(messages::refuse(&format!("no diagnostic has the code `{code}`"), hint));
    };
    messages::print_line(&format!("{}: {meaning}.\nWhat to do: {advice}.", code.to_uppercase()));
    Ok(())
}
