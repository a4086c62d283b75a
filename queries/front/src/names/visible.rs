//! For editors: all the names that are visible at a place, and what the parts of a path are.

use rustc_hash::FxHashSet;

use super::resolver::{Container, Resolver};
use super::scope::{Access, Namespace, Target};
use crate::hir::Path;
use crate::{DefId, FileId, ModulePath, Name};

/// What can stand before a dot in a path.
#[derive(Clone, Copy)]
pub(crate) enum Qualifier {
    Module(ModulePath),
    Type(DefId),
}

impl Resolver<'_> {
    /// The names that may follow `qualifier`. Some may turn out to be hidden.
    pub fn names_after(&self, qualifier: &[Name], namespace: Namespace) -> FxHashSet<Name> {
        let mut names = FxHashSet::default();
        for container in self.containers_after(qualifier) {
            for file in container.file.into_iter().chain(self.declaring_files(container.path, true)) {
                names.extend(self.scopes_of(file).flat_map(|scope| scope.names(container.path, namespace)));
            }
        }
        if qualifier.is_empty() && namespace == Namespace::Value {
            names.extend(self.scope.names(self.module, Namespace::Static));
        }
        names
    }

    /// Whether this file declares `name` in the module of the place.
    pub fn declares(&self, namespace: Namespace, name: Name) -> bool {
        !self.scope.entries(self.module, namespace, name).is_empty()
    }

    /// The names of the modules that may follow `qualifier`. Some may turn out to be hidden.
    pub fn modules_after(&self, qualifier: &[Name]) -> FxHashSet<Name> {
        let mut names = FxHashSet::default();
        let db = self.view.db;
        for container in self.containers_after(qualifier).into_iter().filter(|container| container.file.is_none()) {
            names.extend(self.project.iter().flat_map(|index| index.children(container.path)));
            let library =
                container.path.outermost_name().and_then(|name| db.gateway().source(db, FileId::Library(name)));
            names.extend(library.iter().flat_map(|&file| super::library_index(db, file).children(container.path)));
        }
        if qualifier.is_empty() {
            names.extend(self.aliases.iter().map(|alias| alias.0));
            names.extend(db.gateway().library_modules().filter(|&name| is_for_users(name)));
        }
        names
    }

    fn containers_after(&self, qualifier: &[Name]) -> Vec<Container> {
        if qualifier.is_empty() {
            return self.open.iter().map(|open| Container { path: open.path, file: None }).collect();
        }
        let mut containers = self.containers_at(qualifier);
        let mut next = 0;
        while let Some(container) = containers.get(next).copied() {
            let inner = self.index_entries(container.path, true).flat_map(|entry| &entry.auto_open);
            containers.extend(inner.map(|&(_, path)| Container { path, file: None }));
            next += 1;
        }
        containers
    }

    /// What `name` after `qualifier` means.
    pub fn target_after(&self, qualifier: &[Name], namespace: Namespace, name: Name) -> Option<Target> {
        let path = Path { namespace, segments: qualifier.iter().copied().chain([name]).collect() };
        let found = self.resolve(&path);
        found.targets.first().copied().filter(|_| found.consumed == path.segments.len())
    }

    /// What `path` names, on the way to something in the module `inner`. A type wins over its module if `prefers_type`.
    pub fn qualifier(&self, path: &[Name], inner: Option<ModulePath>, prefers_type: bool) -> Option<Qualifier> {
        let rank = |container: &Container| {
            (inner.is_some_and(|inner| !container.path.encloses(inner)), container.file.is_some() != prefers_type)
        };
        let container = self.containers_at(path).into_iter().min_by_key(rank)?;
        let Some(file) = container.file else { return Some(Qualifier::Module(container.path)) };
        let (parent, name) = (container.path.parent()?, container.path.name()?);
        let entry = self.scopes_of(file).find_map(|scope| scope.entries(parent, Namespace::Type, name).first())?;
        Some(Qualifier::Type(entry.target.def))
    }

    /// The modules whose `open` would make `name` known, by their text.
    pub fn modules_with(&self, name: Name) -> Vec<String> {
        let library =
            self.view.db.gateway().library_modules().filter(|&module| is_for_users(module)).map(FileId::Library);
        let project = self.project.iter().flat_map(|index| index.files());
        let mut found = Vec::new();
        for file in project.chain(library).filter(|&file| self.sees(file)) {
            for scope in self.scopes_of(file) {
                let is_module = |&path: &ModulePath| self.declaring_files(path, true).any(|other| other == file);
                for namespace in [Namespace::Value, Namespace::Pattern, Namespace::Type, Namespace::Label] {
                    let is_usable = |&module: &ModulePath| {
                        let mut entries = scope.entries(module, namespace, name).iter();
                        entries.any(|entry| entry.access == Access::Public || self.may_access(file, entry.access))
                    };
                    found.extend(scope.owners(namespace, name).filter(is_module).filter(is_usable));
                }
            }
        }
        let parents = self.project.iter().flat_map(|index| index.parents(name));
        found.extend(parents.filter(|parent| self.module_exists(parent.child(name))));
        found.retain(|&module| self.open.iter().all(|open| open.path != module));
        let mut names: Vec<String> = found.iter().map(ToString::to_string).collect();
        names.sort();
        names.dedup();
        names
    }
}

/// The library's modules whose names start with `Clef` are the compiler's own.
pub(crate) fn is_for_users(library_module: Name) -> bool {
    !library_module.as_str().starts_with("Clef")
}
