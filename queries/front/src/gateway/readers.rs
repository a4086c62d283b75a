//! Who has read each fact.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Fact, Reader};

const RECENT_NOTES: usize = 64;

/// With the id of the table that has it.
type Note = (u64, Fact, Reader);

thread_local! {
    /// A query reads the same few facts over and over. This keeps those reads away from the lock.
    static RECENT: [Cell<Option<Note>>; RECENT_NOTES] = const { [const { Cell::new(None) }; RECENT_NOTES] };
}

pub(super) struct Readers {
    id: u64,
    by_fact: Mutex<FxHashMap<Fact, FxHashSet<Reader>>>,
}

impl Readers {
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), by_fact: Mutex::default() }
    }

    pub fn note(&self, fact: Fact, reader: Reader) {
        let note = Some((self.id, fact, reader));
        let slot = FxBuildHasher.hash_one(fact) as usize % RECENT_NOTES;
        if RECENT.with(|recent| recent[slot].replace(note)) != note {
            self.lock().entry(fact).or_default().insert(reader);
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, FxHashMap<Fact, FxHashSet<Reader>>> {
        self.by_fact.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
