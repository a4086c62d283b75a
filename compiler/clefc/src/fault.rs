//! What clefc says of a fault in itself. Rust then exits with 101.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::panic::PanicHookInfo;

use clef_compiler::ActiveQuery;

use crate::messages::tell_of_fault;

const MOST_QUERIES: usize = 8;

pub fn report_panics() {
    std::panic::set_hook(Box::new(report));
    #[cfg(debug_assertions)]
    injection::start();
}

fn report(panic: &PanicHookInfo) {
    let cause = panic.payload_as_str().unwrap_or("no cause is known");
    let line = |query: ActiveQuery| match query.subject {
        Some(subject) => format!("in the query `{}` of `{subject}`", query.name),
        None => format!("in the query `{}`", query.name),
    };
    let mut notes: Vec<String> = clef_compiler::active_queries().into_iter().take(MOST_QUERIES).map(line).collect();
    notes.extend(panic.location().map(|place| format!("at {place}")));
    notes.push("This is no mistake of yours. Please report it, with the program and the command.".to_owned());
    let backtrace = Backtrace::capture();
    notes.extend((backtrace.status() == BacktraceStatus::Captured).then(|| backtrace.to_string()));
    tell_of_fault(&format!("a fault in clefc {}: {cause}", env!("CARGO_PKG_VERSION")), None, &notes.join("\n"));
}

/// For tests: with `CLEFC_FAULT_IN`, the query of that name panics.
#[cfg(debug_assertions)]
mod injection {
    use tracing::Subscriber;
    use tracing::span::{Attributes, Id};
    use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

    struct FaultIn(String);

    pub fn start() {
        if let Ok(query) = std::env::var("CLEFC_FAULT_IN") {
            let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(FaultIn(query)));
        }
    }

    impl<S: Subscriber> Layer<S> for FaultIn {
        fn on_new_span(&self, span: &Attributes, _: &Id, _: Context<S>) {
            assert!(span.metadata().name() != self.0, "CLEFC_FAULT_IN asks for it");
        }
    }
}
