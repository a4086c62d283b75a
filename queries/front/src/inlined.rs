//! The calls that brought inlined code to where it is.

use std::num::NonZeroU32;
use std::sync::{LazyLock, PoisonError, RwLock};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::typed::LambdaId;
use crate::{DefId, Loc, with_recent};

/// An index and no pointer, which keeps the [`Loc`] of every instruction at two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InlinedCall(NonZeroU32);

type Call = ((DefId, LambdaId), Loc);

static CALLS: LazyLock<RwLock<IndexSet<Call, FxBuildHasher>>> = LazyLock::new(RwLock::default);

impl InlinedCall {
    pub fn new(callee: (DefId, LambdaId), at: Loc) -> Self {
        let intern = || CALLS.write().unwrap_or_else(PoisonError::into_inner).insert_full((callee, at)).0;
        let index = with_recent!((Call, usize), |recent| recent.look_up((callee, at), intern));
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub fn callee(self) -> (DefId, LambdaId) {
        self.get().0
    }

    /// The place of the call, which may have been inlined in turn.
    pub fn at(self) -> Loc {
        self.get().1
    }

    fn get(self) -> Call {
        let read = || CALLS.read().unwrap_or_else(PoisonError::into_inner)[self.0.get() as usize - 1];
        with_recent!((InlinedCall, Call), |recent| recent.look_up(self, read))
    }
}
