//! Tests on the host: a process for each, on every core.

use std::io::{self, Read};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::results::{Results, Verdict};
use crate::Failure;
use crate::emulator::native;
use crate::session::Built;

/// A test that prints without end must not fill the memory.
const LONGEST_OUTPUT: u64 = 1 << 20;

pub fn run_all(built: &Built, limit: Duration, results: &Results) -> Result<(), Failure> {
    let next = AtomicUsize::new(0);
    let take_tests = || {
        let tests = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for (index, name) in tests.map_while(|index| Some((index, built.tests.get(index)?))) {
            results.add(name, run(built, index, limit)?);
        }
        Ok(())
    };
    let helpers = thread::available_parallelism().map_or(1, usize::from).min(built.tests.len()).saturating_sub(1);
    let outcome: io::Result<()> = thread::scope(|scope| {
        let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(take_tests)).collect();
        take_tests()?;
        helpers.into_iter().try_for_each(|helper| helper.join().expect("a test's thread does not panic"))
    });
    outcome.map_err(|error| native::cannot_start(built, &error))
}

/// The program keeps to the limit itself, so that it can tell where it was.
fn run(built: &Built, index: usize, limit: Duration) -> io::Result<Verdict> {
    let (mut reader, writer) = io::pipe()?;
    let mut child = native::command(built)
        .args([index.to_string(), limit.as_secs().to_string()])
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let mut output = Vec::new();
    (&mut reader).take(LONGEST_OUTPUT).read_to_end(&mut output)?;
    io::copy(&mut reader, &mut io::sink())?;
    Ok(Verdict { has_passed: child.wait()?.success(), output: String::from_utf8_lossy(&output).into_owned() })
}
