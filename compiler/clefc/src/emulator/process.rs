//! An emulator's process, which does not outlive clefc.

use std::io;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The id of the one that is running.
static RUNNING: Mutex<Option<u32>> = Mutex::new(None);

/// It is killed when this is dropped, or when a signal ends clefc.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        pass_signals_on()?;
        let mut running = running();
        let child = command.spawn()?;
        *running = Some(child.id());
        Ok(Self(child))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut running = running();
        let _ = self.0.kill().and_then(|()| self.0.wait());
        *running = None;
    }
}

/// Ends the one that is running, from any thread.
pub fn stop_running() {
    let running = running();
    stop(*running);
}

#[cfg(not(unix))]
fn stop(id: Option<u32>) {
    if let Some(id) = id {
        let _ = Command::new("taskkill").args(["/F", "/PID", &id.to_string()]).output();
    }
}

#[cfg(unix)]
fn stop(id: Option<u32>) {
    use rustix::process::{Pid, Signal, kill_process};
    if let Some(id) = id.and_then(|id| Pid::from_raw(id as i32)) {
        let _ = kill_process(id, Signal::TERM);
    }
}

fn running() -> MutexGuard<'static, Option<u32>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
fn pass_signals_on() -> io::Result<()> {
    use std::sync::atomic::{AtomicBool, Ordering};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    static IS_LISTENING: AtomicBool = AtomicBool::new(false);
    if IS_LISTENING.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            // The lock is held to the end, so that no other can start.
            let running = running();
            stop(*running);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}
