//! Looks a path up as F# does: the latest definition or `open` wins, and modules of one name merge.

use std::cell::OnceCell;
use std::cmp::Reverse;

use smallvec::SmallVec;

use super::index::{ModuleEntry, ModuleIndex};
use super::scope::{Access, Entry, FileScope, Namespace, Target};
use super::{CORE, Resolution, imported_modules, library_index};
use crate::gateway::{Reader, SourceFile, View};
use crate::hir::Path;
use crate::items::file_scope;
use crate::{Db, DefId, FileId, ModulePath, Name};

const USUALLY_OPEN: usize = 8;

/// The names that are visible at one place in a file.
pub(crate) struct Resolver<'db> {
    pub(super) view: View<'db>,
    pub(super) file: FileId,
    pub(super) scope: &'db FileScope,
    pub(super) project: Option<&'db ModuleIndex>,
    pub(super) module: ModulePath,
    pub(super) position: u32,
    /// The modules whose names need no qualifier.
    pub(super) open: Vec<OpenModule>,
    pub(super) aliases: Vec<(Name, Vec<ModulePath>)>,
    core: ModulePath,
    /// Finds what access and order hide too, in order to explain a failure.
    pub(super) sees_hidden: bool,
    /// What the open modules declare, for each value of `sees_hidden`. Every unqualified name is looked up in these.
    open_scopes: [OnceCell<Vec<OpenScope<'db>>>; 2],
}

struct OpenScope<'db> {
    file: FileId,
    scope: &'db FileScope,
    module: ModulePath,
    since: Option<u32>,
}

pub(super) struct OpenModule {
    pub path: ModulePath,
    /// Where it was opened; none for a module that the place is inside.
    since: Option<u32>,
}

/// A module, or a type with the file that holds its cases and fields.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Container {
    pub path: ModulePath,
    pub file: Option<FileId>,
}

type Entries = SmallVec<[Entry; 2]>;

impl<'db> Resolver<'db> {
    pub fn at(db: &'db dyn Db, def: DefId) -> Option<Self> {
        let file = db.gateway().source(db, def.file)?;
        let position = *file_scope(db, file).positions.get(&def)?;
        Some(Self::new(db, file, imported_modules(db, file), def.module, position))
    }

    pub fn new(
        db: &'db dyn Db,
        source: SourceFile,
        imported: &[Vec<ModulePath>],
        module: ModulePath,
        position: u32,
    ) -> Self {
        let file = source.id(db);
        let view = View::new(db, Reader::File(file));
        let core = ModulePath::ROOT.child(Name::new(CORE));
        let mut resolver = Self {
            view,
            file,
            scope: file_scope(db, source),
            project: (!file.is_library()).then(|| view.module_index()),
            module,
            position,
            open: Vec::with_capacity(USUALLY_OPEN),
            aliases: Vec::new(),
            core,
            sees_hidden: false,
            open_scopes: Default::default(),
        };
        resolver.open.push(OpenModule { path: core, since: Some(0) });
        for path in module.ancestors().collect::<SmallVec<[_; USUALLY_OPEN]>>().into_iter().rev() {
            resolver.open_module(path, None);
        }
        for (import, modules) in resolver.scope.imports.iter().zip(imported) {
            match import.alias {
                _ if import.position > position || !import.within.encloses(module) => {}
                Some(alias) => resolver.aliases.push((alias, modules.clone())),
                None => modules.iter().rev().for_each(|&path| resolver.open_module(path, Some(import.position))),
            }
        }
        resolver.open.reverse();
        resolver
    }

    fn open_module(&mut self, path: ModulePath, since: Option<u32>) {
        self.open.push(OpenModule { path, since });
        let auto_open = self.index_entries(path, since.is_some()).flat_map(|entry| &entry.auto_open);
        // This file's own come in through the imports that follow them.
        let wanted = |&&(file, _): &&(FileId, ModulePath)| self.sees(file) && (file != self.file || since.is_some());
        for inner in auto_open.filter(wanted).map(|entry| entry.1).collect::<Vec<_>>() {
            self.open_module(inner, since.or(Some(0)));
        }
    }

    /// A type stands for its constructors where no value has its name. Such a target has no index.
    pub fn resolve(&self, path: &Path) -> Resolution {
        let mut found = self.resolve_in_namespace(path);
        let is_capitalised = path.segments.last().is_some_and(|name| name.as_str().starts_with(char::is_uppercase));
        if found.targets.is_empty() && path.namespace == Namespace::Value && is_capitalised {
            found = self.resolve_in_namespace(&Path { namespace: Namespace::Type, segments: path.segments.clone() });
            found.targets.iter_mut().for_each(|target| target.index = None);
        }
        found
    }

    fn resolve_in_namespace(&self, path: &Path) -> Resolution {
        let Some((&first, rest)) = path.segments.split_first() else { return Resolution::default() };
        let allows_members = path.namespace == Namespace::Value;
        let mut fallback = Resolution::default();
        if rest.is_empty() || allows_members {
            fallback = Resolution { targets: self.unqualified(path.namespace, first), consumed: 1 };
            let is_value = fallback.targets.first().is_some_and(|target| !target.def.is_type);
            if rest.is_empty() || is_value {
                return fallback;
            }
        }
        let mut containers = self.containers_named(first);
        for (index, &name) in rest.iter().enumerate() {
            let is_last = index + 1 == rest.len();
            if is_last || allows_members {
                let entries = containers.iter().flat_map(|&container| self.members(container, path.namespace, name));
                let found = Resolution { targets: entries.map(|entry| entry.target).collect(), consumed: index + 2 };
                match found.targets.first() {
                    Some(target) if is_last || !target.def.is_type => return found,
                    Some(_) => fallback = found,
                    None => {}
                }
            }
            containers = self.containers_inside(&containers, name);
        }
        fallback
    }

    /// The modules that an `open` of `path` opens.
    pub fn modules_named(&self, path: &[Name]) -> Vec<ModulePath> {
        let modules = self.containers_at(path).into_iter().filter(|container| container.file.is_none());
        modules.map(|container| container.path).collect()
    }

    pub(super) fn containers_at(&self, path: &[Name]) -> Vec<Container> {
        let Some((&first, rest)) = path.split_first() else { return Vec::new() };
        rest.iter().fold(self.containers_named(first), |containers, &name| self.containers_inside(&containers, name))
    }

    fn unqualified(&self, namespace: Namespace, name: Name) -> SmallVec<[Target; 1]> {
        let mut found: SmallVec<[(u32, Target); 2]> = SmallVec::new();
        for open in self.open_scopes() {
            for entry in open
                .scope
                .entries(open.module, namespace, name)
                .iter()
                .rev()
                .filter(|entry| self.is_visible(open.file, entry))
            {
                let own_position = if entry.target.def.file == self.file { entry.visible_from } else { 0 };
                found.push((open.since.unwrap_or(own_position), entry.target));
            }
        }
        if namespace == Namespace::Value {
            let statics = self.scope.entries(self.module, Namespace::Static, name).iter();
            found.extend(
                statics.filter(|entry| self.is_visible(self.file, entry)).map(|entry| (u32::MAX, entry.target)),
            );
        }
        // `open Format` leaves `int` the conversion that it was.
        if found.iter().any(|(_, target)| target.def.module == self.core)
            && !self.file.is_library()
            && namespace != Namespace::Type
        {
            found.retain(|(_, target)| !target.def.file.is_library() || target.def.module == self.core);
        }
        found.sort_by_key(|&(position, _)| Reverse(position));
        found.into_iter().map(|(_, target)| target).collect()
    }

    fn open_scopes(&self) -> &[OpenScope<'db>] {
        self.open_scopes[usize::from(self.sees_hidden)].get_or_init(|| {
            let mut scopes = Vec::with_capacity(USUALLY_OPEN);
            for &OpenModule { path: module, since } in &self.open {
                for file in self.declaring_files(module, since.is_some()) {
                    scopes.extend(self.scopes_of(file).map(|scope| OpenScope { file, scope, module, since }));
                }
            }
            scopes
        })
    }

    fn containers_named(&self, name: Name) -> Vec<Container> {
        let aliased =
            self.aliases.iter().rev().filter(|alias| alias.0 == name).flat_map(|alias| alias.1.iter().copied());
        let modules = self.open.iter().map(|open| open.path.child(name)).filter(|&path| self.module_exists(path));
        let types = self.unqualified(Namespace::Type, name).into_iter().map(Container::of_type);
        let mut containers: Vec<_> = aliased.chain(modules).map(|path| Container { path, file: None }).collect();
        // The library's modules come last, so that a user's type `Array` or `Board` finds its own cases.
        let is_own = |container: &Container| self.project.is_some_and(|index| index.get(container.path).is_some());
        let own = containers.iter().take_while(|container| is_own(container)).count();
        containers.splice(own..own, types);
        containers
    }

    fn containers_inside(&self, outer: &[Container], name: Name) -> Vec<Container> {
        let mut inner = Vec::new();
        for &container in outer.iter().filter(|container| container.file.is_none()) {
            let path = container.path.child(name);
            if self.module_exists(path) {
                inner.push(Container { path, file: None });
            }
            inner.extend(
                self.members(container, Namespace::Type, name).iter().map(|entry| Container::of_type(entry.target)),
            );
        }
        inner
    }

    /// What `container` holds under `name`, also through the modules in it that open automatically.
    fn members(&self, container: Container, namespace: Namespace, name: Name) -> Entries {
        if let Some(file) = container.file {
            return self.entries_in(file, container.path, namespace, name);
        }
        let files = self.declaring_files(container.path, true);
        let mut entries: Entries =
            files.flat_map(|file| self.entries_in(file, container.path, namespace, name)).collect();
        for &(_, path) in self.index_entries(container.path, true).flat_map(|entry| &entry.auto_open) {
            entries.extend(self.members(Container { path, file: None }, namespace, name));
        }
        entries
    }

    /// The latest first.
    fn entries_in(&self, file: FileId, module: ModulePath, namespace: Namespace, name: Name) -> Entries {
        let entries = self.scopes_of(file).flat_map(|scope| scope.entries(module, namespace, name).iter().rev());
        entries.filter(|entry| self.is_visible(file, entry)).copied().collect()
    }

    fn is_visible(&self, file: FileId, entry: &Entry) -> bool {
        let is_declared = file != self.file || entry.visible_from <= self.position;
        self.sees_hidden || is_declared && self.may_access(file, entry.access)
    }

    pub(super) fn scopes_of(&self, file: FileId) -> impl Iterator<Item = &'db FileScope> + use<'db> {
        let is_own = file == self.file;
        let public = if is_own { Some(self.scope) } else { self.view.public_names(file) };
        let private = (self.sees_hidden && !is_own).then(|| self.view.private_names(file)).flatten();
        public.into_iter().chain(private)
    }

    pub fn may_access(&self, file: FileId, access: Access) -> bool {
        match access {
            Access::Public => true,
            Access::Internal => self.project.is_none_or(|index| index.share_package(self.file, file)),
            Access::Private(module) => file == self.file && module.encloses(self.module),
        }
    }

    /// The visible files that put names directly into `module`, the latest first.
    pub(super) fn declaring_files(&self, module: ModulePath, with_library: bool) -> impl Iterator<Item = FileId> + '_ {
        let declarations = self.index_entries(module, with_library).flat_map(|entry| entry.declarations.iter().rev());
        let mut previous = None;
        let files = declarations.map(|&(file, _)| file).filter(move |&file| previous.replace(file) != Some(file));
        files.filter(|&file| self.sees(file))
    }

    pub(super) fn module_exists(&self, module: ModulePath) -> bool {
        self.index_entries(module, true).flat_map(|entry| &entry.mentions).any(|&file| self.sees(file))
    }

    pub(super) fn sees(&self, file: FileId) -> bool {
        self.sees_hidden || self.project.is_none_or(|index| index.sees(self.file, file))
    }

    /// The project's entry for `module`, then the library's. A user's own `module Array` is not inside the library's.
    pub(super) fn index_entries(
        &self,
        module: ModulePath,
        with_library: bool,
    ) -> impl Iterator<Item = &'db ModuleEntry> + use<'db> {
        let db = self.view.db;
        let root = module.outermost_name().filter(|_| with_library || self.file.is_library());
        let library = root.and_then(|name| db.gateway().source(db, FileId::Library(name)));
        let library = library.map(|file| library_index(db, file).as_ref());
        self.project.into_iter().chain(library).filter_map(move |index| index.get(module))
    }
}

impl Container {
    fn of_type(target: Target) -> Self {
        Self { path: target.def.module.child(target.def.name), file: Some(target.def.file) }
    }
}
