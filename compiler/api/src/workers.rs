//! Threads and stacks.

use std::sync::OnceLock;

use rayon::prelude::*;

use crate::database::Database;

/// Trees and chains of queries are walked by recursion, and this is enough for the deepest that parse. Only the pages
/// that are touched take memory.
const STACK_SIZE: usize = 512 << 20;

/// Waking other threads takes longer than this many small jobs.
const FEWEST_PARALLEL_JOBS: usize = 6;

/// Runs `work` on a stack that is large enough for the compiler. Every call of a [`crate::Compiler`] does this, so a
/// host that makes many saves setting the stack up each time by wrapping them all.
pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_SIZE / 2, STACK_SIZE, work)
}

/// `work` on each item, in parallel if that pays. The results keep their order.
pub(crate) fn map<T: Sync, R: Send>(db: &Database, items: &[T], work: impl Fn(&Database, &T) -> R + Sync) -> Vec<R> {
    static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();
    let pool = || POOL.get_or_init(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build().ok()).as_ref();
    match (items.len() >= FEWEST_PARALLEL_JOBS).then(pool).flatten() {
        Some(pool) => {
            let db = db.clone();
            pool.install(|| items.par_iter().map_with(db, |db, item| work(db, item)).collect())
        }
        None => items.iter().map(|item| work(db, item)).collect(),
    }
}
