//! The names that one file declares.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{DefId, ModulePath, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Namespace {
    /// Values, functions and cases.
    Value,
    /// Cases, literals and the cases of active patterns.
    Pattern,
    Type,
    /// The fields of records, and the members of extensions.
    Label,
    /// What a type binds with `static let`. Its own members see these among the values.
    Static,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Public,
    /// Visible in its package.
    Internal,
    /// Visible in this module of its file.
    Private(ModulePath),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub def: DefId,
    /// Which case or field of the type `def`; in the namespace of types, how many parameters it has.
    pub index: Option<u32>,
}

impl Target {
    pub fn whole(def: DefId) -> Self {
        Self { def, index: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub target: Target,
    pub visible_from: u32,
    pub access: Access,
}

/// An `open`, or with an alias a module abbreviation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Import {
    pub within: ModulePath,
    pub position: u32,
    pub path: Vec<Name>,
    pub alias: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ModuleInfo {
    pub path: ModulePath,
    pub is_namespace: bool,
    pub is_auto_open: bool,
}

/// A type's cases and fields are also entered under the type's name, as if it were a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FileScope {
    entries: FxHashMap<(ModulePath, Namespace, Name), SmallVec<[Entry; 1]>>,
    repeats: FxHashMap<(ModulePath, Name, bool), u32>,
    /// In the order of the source.
    pub positions: indexmap::IndexMap<DefId, u32, rustc_hash::FxBuildHasher>,
    pub imports: Vec<Import>,
    pub modules: Vec<ModuleInfo>,
}

impl FileScope {
    /// In the order of the source.
    pub fn entries(&self, module: ModulePath, namespace: Namespace, name: Name) -> &[Entry] {
        self.entries.get(&(module, namespace, name)).map_or(&[], |entries| entries)
    }

    pub fn names(&self, module: ModulePath, namespace: Namespace) -> impl Iterator<Item = Name> + '_ {
        self.entries.keys().filter(move |key| key.0 == module && key.1 == namespace).map(|key| key.2)
    }

    /// The modules that declare `name`.
    pub fn owners(&self, namespace: Namespace, name: Name) -> impl Iterator<Item = ModulePath> + '_ {
        self.entries.keys().filter(move |key| key.1 == namespace && key.2 == name).map(|key| key.0)
    }

    pub fn declare(&mut self, module: ModulePath, namespace: Namespace, name: Name, entry: Entry) {
        self.entries.entry((module, namespace, name)).or_default().push(entry);
    }

    pub fn declare_if_absent(&mut self, module: ModulePath, name: Name, entry: Entry) {
        self.entries.entry((module, Namespace::Value, name)).or_insert_with(|| SmallVec::from([entry]));
    }

    /// Counts one more definition of `name`, and gives the number of earlier ones.
    pub fn count_definition(&mut self, module: ModulePath, name: Name, is_type: bool) -> u32 {
        let count = self.repeats.entry((module, name, is_type)).or_default();
        *count += 1;
        *count - 1
    }

    /// Either the private entries or the others, without positions: adding a private name changes no public one.
    pub fn exported(&self, private: bool) -> Self {
        let mut exported = Self::default();
        for (&(module, namespace, name), entries) in &self.entries {
            for entry in entries.iter().filter(|entry| matches!(entry.access, Access::Private(_)) == private) {
                exported.declare(module, namespace, name, Entry { visible_from: 0, ..*entry });
            }
        }
        exported
    }
}
