//! Who has read each fact.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Fact, Reader};

#[derive(Default)]
pub(super) struct Readers(Mutex<FxHashMap<Fact, FxHashSet<Reader>>>);

impl Readers {
    pub fn note(&self, fact: Fact, reader: Reader) {
        self.lock().entry(fact).or_default().insert(reader);
    }

    pub fn lock(&self) -> MutexGuard<'_, FxHashMap<Fact, FxHashSet<Reader>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
