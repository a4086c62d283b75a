//! The front end: from source text to typed definitions, as salsa queries.
//!
//! Results hold ids and never text offsets, so moving code changes none of them. One file sees another only through
//! the [`gateway`]. This crate does no I/O and knows no target.

mod containment;
pub mod diagnostic;
pub mod editor;
mod exhaustive;
mod exports;
pub mod format;
pub mod gateway;
mod hir;
mod ids;
mod infer;
mod inlined;
pub mod intrinsic;
mod items;
mod measure;
mod name;
mod names;
pub mod parallel;
mod recent;
mod traits;
mod type_defs;
pub mod typed;
pub mod types;

pub use clef_syntax::{TextRange, TextSize, is_utf16};
pub use containment::reached_types;
pub use exports::{Lines, file_diagnostics, library_diagnostics, span_of};
pub use hir::MAX_LATENCY;
pub use ids::{DefId, FileId, Loc, ModulePath, Site};
pub use inlined::InlinedCall;
pub use name::Name;
pub use names::index::{Package, PackageId};
pub use recent::Recent;
pub use traits::Traits;

#[salsa::db]
pub trait Db: salsa::Database {
    fn gateway(&self) -> &gateway::Gateway;

    /// Runs `work` for each number below `count`, on any threads. Never call it inside a query.
    fn spread(&self, count: usize, work: &(dyn Fn(&dyn Db, usize) + Sync));

    /// Unwinds if the work has been cancelled. Long work outside queries calls it where it can be taken up again.
    fn checkpoint(&self);

    /// Adds a cost, once for each key, and gives the total.
    fn charge(&self, key: salsa::Id, cost: u64) -> u64;

    /// Ends the build with this error alone, by unwinding.
    fn give_up(&self, error: diagnostic::Diagnostic<Loc>) -> !;
}

/// A definition as the argument of a query. It is never collected, because most edits ask for few definitions.
#[salsa::interned(revisions = usize::MAX)]
pub struct DefKey<'db> {
    #[returns(copy)]
    pub def: DefId,
}

impl<'db> DefKey<'db> {
    pub fn of(db: &'db dyn Db, def: DefId) -> Self {
        use salsa::plumbing::{AsId, FromId};
        let (key, intern) = ((db.gateway().id, def), || Self::new(db, def).as_id());
        Self::from_id(with_recent!(((gateway::GatewayId, DefId), salsa::Id), |recent| recent.look_up(key, intern)))
    }
}

/// A result for a query to keep, without the spare room of its vectors, which is up to half of them. Shrinking would
/// not do: an allocator leaves most blocks as they are.
pub fn trimmed<T: Clone>(value: &T) -> T {
    value.clone()
}
