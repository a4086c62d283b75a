//! Interned identifiers and string constants.

use std::fmt;
use std::sync::LazyLock;

use lasso::{Spur, ThreadedRodeo};
use rustc_hash::FxBuildHasher;

use crate::with_recent;

static NAMES: LazyLock<ThreadedRodeo<Spur, FxBuildHasher>> =
    LazyLock::new(|| ThreadedRodeo::with_hasher(FxBuildHasher));

/// Not `Ord`: the order of interning depends on the edit history, and must never reach an artifact.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(Spur);

impl Name {
    pub fn new(text: &str) -> Self {
        let intern = |text| {
            let key = NAMES.get_or_intern(text);
            (NAMES.resolve(&key), Self(key))
        };
        with_recent!((&'static str, Name), |recent| recent.get_or(text, |known, text| known.0 == *text, intern)).1
    }

    pub fn as_str(self) -> &'static str {
        with_recent!((Name, &'static str), |recent| recent.look_up(self, || NAMES.resolve(&self.0)))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}
