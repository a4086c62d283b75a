//! A thread's latest answers from a shared table.
//!
//! A query asks for the same few names and types over and over. This keeps most of those questions away from the lock.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash};

use internment::Intern;
use rustc_hash::FxBuildHasher;

const SLOTS: usize = 512;

/// It belongs in a `thread_local!`.
pub struct Recent<T>([Cell<Option<T>>; SLOTS]);

impl<T: Copy> Recent<T> {
    pub const fn empty() -> Self {
        Self([const { Cell::new(None) }; SLOTS])
    }

    /// Another key may have taken the slot of `key`, so `is_meant` has to recognise the answer.
    pub fn get_or<K: Hash>(&self, key: K, is_meant: impl FnOnce(T, &K) -> bool, ask: impl FnOnce(K) -> T) -> T {
        let slot = &self.0[FxBuildHasher.hash_one(&key) as usize % SLOTS];
        slot.get().filter(|&known| is_meant(known, &key)).unwrap_or_else(|| {
            let answer = ask(key);
            slot.set(Some(answer));
            answer
        })
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Recent<(K, V)> {
    pub fn look_up(&self, key: K, ask: impl FnOnce() -> V) -> V {
        self.get_or(key, |known, key| known.0 == *key, |key| (key, ask())).1
    }
}

impl<T: Eq + Hash + Send + Sync> Recent<Intern<T>> {
    pub fn intern(&self, value: T) -> Intern<T> {
        self.get_or(value, |known, value| *known == *value, Intern::new)
    }
}

/// Runs `$question` with `$recent` as a [`Recent`] of `$ty` that is this place's own.
#[macro_export]
macro_rules! with_recent {
    ($ty:ty, |$recent:ident| $question:expr) => {{
        thread_local!(static RECENT: $crate::Recent<$ty> = const { $crate::Recent::empty() });
        RECENT.with(|$recent| $question)
    }};
}
