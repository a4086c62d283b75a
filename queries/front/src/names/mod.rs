//! Name resolution.
//!
//! Each definition has one query that resolves all of its paths. It is cheap, and its result rarely changes, so adding
//! a definition to a file does not infer the others again.

mod absent;
pub(crate) mod explain;
pub(crate) mod index;
mod resolver;
pub(crate) mod scope;
pub(crate) mod visible;

use std::sync::Arc;

use smallvec::SmallVec;

use self::index::{ModuleIndex, Package};
pub(crate) use self::resolver::Resolver;
use self::scope::Target;
use crate::gateway::SourceFile;
use crate::items::file_scope;
use crate::{Db, DefKey, ModulePath, hir};

/// The module of the library that every file has open.
pub(crate) const CORE: &str = "ClefCore";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Resolution {
    /// What the path may mean, the nearest first. Empty if it means nothing, or only a local.
    pub targets: SmallVec<[Target; 1]>,
    /// How many segments name the target. The rest are members of its value.
    pub consumed: usize,
}

/// What each path of a definition means, in the order of [`hir::Definition::paths`].
#[salsa::tracked]
pub(crate) fn resolutions<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Vec<Resolution> {
    let _span = tracing::info_span!("resolutions").entered();
    let paths = &hir::definition(db, key).paths;
    let Some(resolver) = paths.first().and_then(|_| Resolver::at(db, key.def(db))) else { return Vec::new() };
    paths.iter().map(|path| resolver.resolve(path)).collect()
}

/// The modules that each of a file's imports names. An empty list is an error.
#[salsa::tracked]
pub(crate) fn imported_modules(db: &dyn Db, file: SourceFile) -> Vec<Vec<ModulePath>> {
    let _span = tracing::info_span!("imported_modules").entered();
    let scope = file_scope(db, file);
    let mut imported = Vec::new();
    for import in &scope.imports {
        let resolver = Resolver::new(db, file, &imported, import.within, import.position - 1);
        let modules = resolver.modules_named(&import.path);
        imported.push(modules);
    }
    imported
}

#[salsa::tracked]
pub(crate) fn library_index(db: &dyn Db, file: SourceFile) -> Arc<ModuleIndex> {
    let _span = tracing::info_span!("library_index").entered();
    let package = Package { files: vec![file.id(db)], dependencies: Vec::new() };
    Arc::new(ModuleIndex::new(&[package], |_| &file_scope(db, file).modules))
}
