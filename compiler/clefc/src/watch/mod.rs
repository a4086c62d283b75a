//! `clefc watch`.
//!
//! There is no delay to let changes settle: it builds on the first event, and whatever arrives meanwhile goes into the
//! next build.

mod inputs;

use self::inputs::WatchedInputs;
use crate::Failure;
use crate::emulator::Background;
use crate::session::{Job, Session};

pub fn watch(mut session: Session, runs: bool) -> Result<(), Failure> {
    let mut inputs = WatchedInputs::start(&mut session.compiler)?;
    let mut outcome = session.run(Job::Build);
    // No save can mend a command that is wrong from the start.
    if let Err(Failure::Usage) = outcome {
        return Err(Failure::Usage);
    }
    let mut running: Option<Background> = None;
    loop {
        if let (Ok(built), true) = (&outcome, runs) {
            drop(running.take());
            running = Some(Background::start(built)?);
        }
        inputs.wait(&mut session.compiler)?;
        outcome = session.run(Job::Build);
    }
}
