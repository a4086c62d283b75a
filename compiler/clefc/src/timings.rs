//! `--timings`: adds up the tracing spans by name.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tracing::span::Id;
use tracing::{Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::messages::tell;

/// For each span's name, how often it ran and its time without that of the spans inside it.
#[derive(Clone, Default)]
pub struct Timings(Arc<Mutex<BTreeMap<&'static str, (u32, Duration)>>>);

thread_local! {
    /// The open spans: when each began, and the time of those inside it.
    static OPEN: RefCell<Vec<(Instant, Duration)>> = const { RefCell::new(Vec::new()) };
}

impl Timings {
    pub fn start() -> Self {
        let timings = Self::default();
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(timings.clone()));
        timings
    }

    /// Prints the table, and starts a new one.
    pub fn print(&self) {
        let mut rows: Vec<_> =
            std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)).into_iter().collect();
        rows.sort_by_key(|&(_, (_, time))| Reverse(time));
        tell(&format!("{:20} {:>8} {:>10}", "query", "runs", "own ms"));
        for (name, (count, time)) in rows {
            tell(&format!("{name:20} {count:8} {:10.3}", time.as_secs_f64() * 1000.0));
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Timings {
    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        metadata.is_span() && metadata.target().starts_with("clef")
    }

    fn on_enter(&self, _: &Id, _: Context<S>) {
        OPEN.with_borrow_mut(|open| open.push((Instant::now(), Duration::ZERO)));
    }

    fn on_exit(&self, id: &Id, context: Context<S>) {
        let (Some((began, inner)), Some(metadata)) = (OPEN.with_borrow_mut(Vec::pop), context.metadata(id)) else {
            return;
        };
        let elapsed = began.elapsed();
        OPEN.with_borrow_mut(|open| {
            if let Some((_, inner)) = open.last_mut() {
                *inner += elapsed;
            }
        });
        let mut totals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let total = totals.entry(metadata.name()).or_default();
        *total = (total.0 + 1, total.1 + elapsed.saturating_sub(inner));
    }
}
