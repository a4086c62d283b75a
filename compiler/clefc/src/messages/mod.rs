//! What the command prints: text for people on standard error, or JSON on standard output.

mod reporter;

use std::io::Write;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

pub use self::reporter::Reporter;
use crate::Failure;

pub fn list_boards() {
    for board in clef_compiler::boards() {
        let (flash, ram) = (board.flash_size / 1024, board.ram_size / 1024);
        let memory = match board.fpga {
            Some(device) => format!("; the FPGA {device}"),
            None if flash > 0 => format!("; {flash} KB of flash, {ram} KB of RAM"),
            None => String::new(),
        };
        print_line(&format!("{:17} {}{memory}", board.name, board.description));
    }
}

/// Prints an error of the command itself.
pub fn refuse(message: &str, hint: &str) -> Failure {
    tell(&Renderer::styled().render(&[Level::ERROR.primary_title(message).element(Level::HELP.message(hint))]));
    Failure::Usage
}

/// Tells of an error at a line of a file, with a note such as the calls that led there.
pub fn tell_of_fault(message: &str, place: Option<(PathBuf, u32)>, calls: &str) {
    let source = place.and_then(|(path, line)| {
        let text =
            String::from_utf8_lossy(&std::fs::read(&path).ok()?).lines().nth(line.checked_sub(1)? as usize)?.to_owned();
        Some((path.display().to_string(), line as usize, text))
    });
    let snippets = source.iter().map(|(path, line, text)| {
        let code = text.len() - text.trim_start().len()..text.len();
        Snippet::source(text).line_start(*line).path(path).annotation(AnnotationKind::Primary.span(code))
    });
    let note = (!calls.is_empty()).then(|| Level::NOTE.no_name().message(calls));
    tell(&Renderer::styled().render(&[Level::ERROR.primary_title(message).elements(snippets).elements(note)]));
}

/// A reader that has gone away is no reason to stop, here or in [`print_line`].
pub fn tell(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn print_line(line: &dyn std::fmt::Display) {
    let _ = std::io::stdout().write_all(format!("{line}\n").as_bytes());
}
