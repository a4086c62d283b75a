//! Limits that only show while work grows past them. Queries inside queries cannot all be told to stop, so that unwinds.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use clef_front::Loc;
use clef_front::diagnostic::Diagnostic;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(crate) struct Runaway(Mutex<State>);

#[derive(Default)]
struct State {
    charged: FxHashSet<salsa::Id>,
    total: u64,
    /// It is kept here because another thread may unwind first, with salsa's own reason.
    error: Option<Diagnostic<Loc>>,
}

impl Runaway {
    pub fn charge(&self, key: salsa::Id, cost: u64) -> u64 {
        let mut state = self.state();
        if state.charged.insert(key) {
            state.total += cost;
        }
        state.total
    }

    /// Whether an earlier build has left costs, which may be for code that is gone.
    pub fn is_charged(&self) -> bool {
        self.state().total > 0
    }

    pub fn give_up(&self, error: Diagnostic<Loc>) -> ! {
        self.state().error.get_or_insert(error);
        resume_unwind(Box::new(()))
    }

    pub fn catch<T>(&self, work: impl FnOnce() -> T) -> Result<T, Box<Diagnostic<Loc>>> {
        catch_unwind(AssertUnwindSafe(work)).map_err(|reason| {
            let error = self.state().error.take();
            Box::new(error.unwrap_or_else(|| resume_unwind(reason)))
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
