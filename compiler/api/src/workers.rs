//! Threads and stacks.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::database::Database;

/// Trees and chains of queries are walked by recursion, and this is enough for the deepest that parse. Only the pages
/// that are touched take memory.
const STACK_SIZE: usize = 512 << 20;

/// Runs `work` on a stack that is large enough for the compiler. Every call of a [`crate::Compiler`] does this, so a
/// host that makes many saves setting the stack up each time by wrapping them all.
pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_SIZE / 2, STACK_SIZE, work)
}

/// The calling thread takes jobs too, so none has to wait for a helper to wake.
pub(crate) fn spread(db: &Database, count: usize, work: impl Fn(&Database, usize) + Sync) {
    static HELPERS: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
        let helpers = std::thread::available_parallelism().ok()?.get() - 1;
        (helpers > 0)
            .then(|| rayon::ThreadPoolBuilder::new().num_threads(helpers).stack_size(STACK_SIZE).build().ok())?
    });
    let next = AtomicUsize::new(0);
    let take_jobs = |db: &Database| {
        let jobs = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        jobs.take_while(|&index| index < count).for_each(|index| work(db, index));
    };
    let Some(helpers) = &*HELPERS else { return take_jobs(db) };
    helpers.in_place_scope(|scope| {
        for _ in 0..helpers.current_num_threads().min(count.saturating_sub(1)) {
            let (db, take_jobs) = (db.clone(), &take_jobs);
            scope.spawn(move |_| take_jobs(&db));
        }
        take_jobs(db);
    });
}
