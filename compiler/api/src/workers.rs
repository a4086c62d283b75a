//! Threads and stacks.

use std::sync::OnceLock;

use rayon::prelude::*;

use crate::database::Database;

/// Trees and chains of queries are walked by recursion, and this is enough for the deepest that parse. Only the pages
/// that are touched take memory.
const STACK_SIZE: usize = 512 << 20;

/// Runs `work` on a stack that is large enough for the compiler. Every call of a [`crate::Compiler`] does this, so a
/// host that makes many saves setting the stack up each time by wrapping them all.
pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_SIZE / 2, STACK_SIZE, work)
}

pub(crate) fn spread(db: &Database, count: usize, work: impl Fn(&Database, usize) + Sync) {
    static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();
    match POOL.get_or_init(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build().ok()) {
        Some(pool) => {
            let (db, jobs) = (db.clone(), (0..count).into_par_iter().with_max_len(1));
            pool.install(|| jobs.for_each_with(db, |db, index| work(db, index)));
        }
        None => (0..count).for_each(|index| work(db, index)),
    }
}
