//! `clefc watch`.
//!
//! There is no delay to let changes settle: it builds on the first event, and whatever arrives meanwhile goes into the
//! next build.

mod inputs;

use std::time::Duration;

pub use self::inputs::{WatchedInputs, completes_change};
use crate::arguments::AfterBuild;
use crate::session::{Job, Session};
use crate::{Failure, emulator, flash};

const BETWEEN_LOOKS_AT_THE_DISK: Duration = Duration::from_millis(500);

pub fn watch(mut session: Session, then: &AfterBuild) -> Result<(), Failure> {
    let mut inputs = WatchedInputs::start(&mut session.compiler)?;
    let mut outcome = session.run(Job::Build);
    // No save can mend a command that is wrong from the start.
    if matches!(outcome, Err(Failure::Usage)) && !session.lacks_room() {
        return Err(Failure::Usage);
    }
    let mut running = None;
    loop {
        if let (Ok(built), true) = (&outcome, then.run) {
            drop(running.take());
            running = Some(emulator::run_in_background(built)?);
        }
        if let (Ok(built), true) = (&outcome, then.flash) {
            flash::check_board(built)?;
            // The failure has been told, and the board may be there for the next save.
            let _ = flash::flash(built, then.drive.as_deref());
        }
        // Room on the disk is as good a reason to build again as a save, and no event tells of it.
        let patience = session.lacks_room().then_some(BETWEEN_LOOKS_AT_THE_DISK);
        while !inputs.wait_at_most(&mut session.compiler, patience)? && session.is_disk_still_full() {}
        outcome = session.run(Job::Build);
    }
}
