//! What `clefc test` prints.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::json;

use crate::Failure;
use crate::arguments::MessageFormat;
use crate::messages::print_line;

pub struct Verdict {
    pub has_passed: bool,
    /// Its standard output and error together.
    pub output: String,
}

pub struct Results {
    format: MessageFormat,
    started: Instant,
    passed: AtomicUsize,
    failed: AtomicUsize,
}

impl Results {
    pub fn start(format: MessageFormat) -> Self {
        Self { format, started: Instant::now(), passed: 0.into(), failed: 0.into() }
    }

    pub fn add(&self, name: &str, Verdict { has_passed, output }: Verdict) {
        (if has_passed { &self.passed } else { &self.failed }).fetch_add(1, Ordering::Relaxed);
        match self.format {
            MessageFormat::Json => {
                print_line(&json!({ "event": "test", "name": name, "ok": has_passed, "output": output }))
            }
            MessageFormat::Human if has_passed => print_line(&format!("test {name} ... ok")),
            MessageFormat::Human => {
                let indented: String = output.lines().map(|line| format!("\n    {line}")).collect();
                print_line(&format!("test {name} ... FAILED{indented}"));
            }
        }
    }

    pub fn finish(self) -> Result<(), Failure> {
        let (passed, failed, elapsed) = (self.passed.into_inner(), self.failed.into_inner(), self.started.elapsed());
        match self.format {
            MessageFormat::Json => print_line(&json!({
                "event": "tested",
                "ok": failed == 0,
                "passed": passed,
                "failed": failed,
                "micros": elapsed.as_micros() as u64,
            })),
            MessageFormat::Human => {
                print_line(&format!("{passed} passed, {failed} failed, in {:.1} ms", elapsed.as_secs_f64() * 1000.0))
            }
        }
        if failed == 0 { Ok(()) } else { Err(Failure::Program) }
    }
}
