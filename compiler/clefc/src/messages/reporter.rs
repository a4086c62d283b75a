//! The diagnostics and the last line of a build.

use std::path::Path;
use std::time::Duration;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use clef_compiler::{Diagnostic, Location, Report, Severity, Size};
use serde_json::json;

use super::{print_line, tell};
use crate::arguments::MessageFormat;

/// People stop reading long before this.
const MOST_SHOWN: usize = 50;

pub struct Reporter<'a> {
    pub format: MessageFormat,
    /// The project's folder, as seen from the current one.
    pub folder: &'a Path,
}

impl Reporter<'_> {
    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        if self.format == MessageFormat::Json {
            return diagnostics.iter().for_each(|found| print_line(&as_json(found)));
        }
        let (errors, warnings): (Vec<_>, Vec<_>) =
            diagnostics.iter().partition(|found| found.severity == Severity::Error);
        // Errors come last, next to the prompt, and warnings never crowd them out.
        for found in warnings.iter().take(MOST_SHOWN).chain(errors.iter().take(MOST_SHOWN)) {
            tell(&format!("{}\n", self.render(found)));
        }
        let hidden = errors.len().saturating_sub(MOST_SHOWN) + warnings.len().saturating_sub(MOST_SHOWN);
        if hidden > 0 {
            tell(&format!("{hidden} more are not shown; `--message-format json` gives them all"));
        }
    }

    fn render(&self, found: &Diagnostic) -> String {
        let level = match found.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(level.primary_title(&found.message).id(found.code));
        let locations = [(&found.location, AnnotationKind::Primary), (&found.related, AnnotationKind::Context)];
        for (location, kind) in locations.into_iter().filter_map(|(location, kind)| Some((location.as_ref()?, kind))) {
            let path = self.folder.join(&location.file).display().to_string();
            let marked = kind.span(first_line(location)).label(&location.label);
            group = group.element(Snippet::source(&*location.text).path(path).annotation(marked));
        }
        Renderer::styled().render(&[group.element(Level::HELP.message(&found.hint))])
    }

    /// Ends a build, once its artifacts are complete.
    pub fn finished(&self, report: &Report, folder: &Path, is_ok: bool, elapsed: Duration) {
        if self.format == MessageFormat::Json {
            return print_line(&built_event(report, is_ok, elapsed));
        }
        if is_ok && report.usage.is_some() {
            for page in &report.artifacts {
                tell(&format!("Wrote {}", folder.join(&page.name).display()));
            }
            return;
        } else if is_ok {
            return tell(&success(report, folder, elapsed));
        }
        match report.diagnostics.iter().filter(|found| found.severity == Severity::Error).count() {
            0 => {}
            1 => tell("Failed with 1 error"),
            errors => tell(&format!("Failed with {errors} errors")),
        }
    }
}

fn success(report: &Report, folder: &Path, elapsed: Duration) -> String {
    let milliseconds = elapsed.as_secs_f64() * 1000.0;
    let files: Vec<String> =
        report.artifacts.iter().map(|file| folder.join(&file.name).display().to_string()).collect();
    if let Some(design) = report.design.as_ref().filter(|_| !files.is_empty()) {
        return format!("Built {} in {milliseconds:.1} ms: {}", files.join(", "), crate::hardware::summary(design));
    }
    let Size { flash, ram, stack, .. } = match report.size {
        _ if files.is_empty() => return format!("Checked in {milliseconds:.1} ms"),
        None => return format!("Built {} in {milliseconds:.1} ms", files.join(", ")),
        Some(size) => size,
    };
    let stack = stack.map_or("no bound on the stack".to_owned(), |bound| format!("at most {bound} of stack"));
    format!("Built {} in {milliseconds:.1} ms: {flash} bytes of flash, {ram} of RAM, {stack}", files.join(", "))
}

fn built_event(report: &Report, is_ok: bool, elapsed: Duration) -> serde_json::Value {
    let mut event = json!({
        "event": "built",
        "ok": is_ok,
        "micros": elapsed.as_micros() as u64,
        "executed": report.executed.counts,
    });
    if let Some(size) = report.size.filter(|_| is_ok) {
        event["flash"] = size.flash.into();
        event["ram"] = size.ram.into();
        event["stack"] = size.stack.into();
    }
    event
}

/// A range over many lines is marked on its first.
fn first_line(location: &Location) -> std::ops::Range<usize> {
    let marked = &location.text[location.range.clone()];
    location.range.start..location.range.start + marked.lines().next().map_or(0, str::len)
}

fn as_json(found: &Diagnostic) -> serde_json::Value {
    let place = found.location.as_ref().map(Location::line_and_column);
    json!({
        "event": "diagnostic",
        "severity": match found.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        },
        "code": found.code,
        "file": found.location.as_ref().map(|location| location.file.to_string_lossy()),
        "line": place.map(|place| place.0),
        "column": place.map(|place| place.1),
        "message": found.message,
        "hint": found.hint,
    })
}
