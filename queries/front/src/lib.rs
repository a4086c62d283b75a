//! The front end: from source text to typed definitions, as salsa queries.
//!
//! Results hold ids and never text offsets, so moving code changes none of them. One file sees another only through
//! the [`gateway`]. This crate does no I/O and knows no target.

mod containment;
pub mod diagnostic;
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
mod traits;
mod type_defs;
pub mod typed;
pub mod types;

pub use clef_syntax::{TextRange, TextSize};
pub use containment::reached_types;
pub use exports::{Lines, library_diagnostics, span_of};
pub use ids::{DefId, FileId, Loc, ModulePath, Site};
pub use inlined::InlinedCall;
pub use name::Name;
pub use names::index::{Package, PackageId};
pub use traits::Traits;

#[salsa::db]
pub trait Db: salsa::Database {
    fn gateway(&self) -> &gateway::Gateway;
}

/// A definition as the argument of a query. It is never collected, because most edits ask for few definitions.
#[salsa::interned(revisions = usize::MAX)]
pub struct DefKey<'db> {
    #[returns(copy)]
    pub def: DefId,
}
