//! A file's outline: its modules, what they define and what they open, without looking into bodies.

mod collector;
pub(crate) mod members;
mod reading;

use std::sync::Arc;

use clef_syntax::{Subtree, TextRange, TextSize};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub(crate) use self::collector::collect;
pub(crate) use self::reading::{
    active_cases, attributes, binding_name, has_attribute, name_text, pattern_variables, segments, text_argument,
};
use crate::diagnostic::Diagnostic;
use crate::gateway::SourceFile;
use crate::names::scope::{Access, FileScope};
use crate::{Db, DefId, DefKey, Name};

pub(crate) struct Items {
    pub defs: IndexMap<DefId, Item, FxBuildHasher>,
    pub scope: Arc<FileScope>,
    /// Where each of the scope's imports stands.
    pub import_ranges: Vec<TextRange>,
    /// Where each of the scope's modules is named.
    pub module_ranges: Vec<TextRange>,
    pub diagnostics: Vec<Diagnostic<TextRange>>,
    /// Names that a reported declaration may have been meant to define. Their uses are no further errors.
    pub doubtful_names: FxHashSet<Name>,
}

pub(crate) struct Item {
    pub start: TextSize,
    pub source: DefSource,
}

/// All that a definition's meaning depends on, apart from the names around it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct DefSource {
    pub tree: Subtree,
    pub role: Role,
    /// The members of its `let rec` group; empty if it is in none.
    pub recursive_group: Arc<[DefId]>,
    /// Who may see the definition.
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Binding,
    /// A `do`, or an expression on its own.
    Statement,
    /// The hidden value of `let a, b = ...`: a tuple of the variables.
    Destructuring(Vec<Name>),
    Component(DefId, u32),
    /// With the members that it declares.
    Type(Vec<(DefId, Access)>),
    Member(members::MemberRole),
    /// It has a syntax error, which is all that is reported of it.
    Broken,
}

#[salsa::tracked(no_eq)]
pub(crate) fn parse(db: &dyn Db, file: SourceFile) -> clef_syntax::Parse {
    let _span = tracing::info_span!("parse").entered();
    db.gateway().parse(file.id(db), file.text(db))
}

#[salsa::tracked(no_eq)]
pub(crate) fn items(db: &dyn Db, file: SourceFile) -> Items {
    let _span = tracing::info_span!("items").entered();
    collect(file.id(db), parse(db, file), false)
}

/// Stops an edit to one body from reaching the name resolution of the others.
#[salsa::tracked]
pub(crate) fn file_scope(db: &dyn Db, file: SourceFile) -> Arc<FileScope> {
    let _span = tracing::info_span!("file_scope").entered();
    items(db, file).scope.clone()
}

/// Stops an edit to one definition from reaching the others.
#[salsa::tracked]
pub(crate) fn def_source<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Option<DefSource> {
    let _span = tracing::info_span!("def_source").entered();
    let def = key.def(db);
    let file = db.gateway().source(db, def.file)?;
    items(db, file).defs.get(&def).map(|item| item.source.clone())
}
