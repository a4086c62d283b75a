//! A sign of life on a terminal. Most work is over before it would show.

use std::io::IsTerminal;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

const QUIET: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

/// `work` must print nothing.
pub fn during<T>(activity: &str, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    std::thread::scope(|scope| {
        let (_working, finished) = mpsc::channel();
        scope.spawn(move || spin(activity, &finished));
        work()
    })
}

fn spin(activity: &str, finished: &Receiver<()>) {
    let started = Instant::now();
    let goes_on = |time| finished.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    if !goes_on(QUIET) {
        return;
    }
    let spinner = ProgressBar::new_spinner();
    while goes_on(TICK) {
        spinner.set_message(format!("{activity}, {:.1} s", started.elapsed().as_secs_f64()));
        spinner.tick();
    }
    spinner.finish_and_clear();
}
