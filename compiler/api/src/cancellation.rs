//! Work that stops early. It unwinds, and the API's entry points catch that.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

/// An edit has outdated the snapshot, or the caller's own condition has stopped the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

/// It is asked often, on any thread, whether to stop.
pub(crate) type Stop = Arc<dyn Fn() -> bool + Send + Sync>;

impl Cancelled {
    pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Self> {
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(result) => Ok(result),
            Err(reason) if reason.is::<Self>() || reason.is::<salsa::Cancelled>() => Err(Self),
            Err(panic) => resume_unwind(panic),
        }
    }
}

impl std::fmt::Display for Cancelled {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("the work was cancelled")
    }
}

impl std::error::Error for Cancelled {}
