//! Which files declare which modules, and which files each may see.

use rustc_hash::FxHashMap;

use super::scope::ModuleInfo;
use crate::{FileId, ModulePath, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PackageId(pub u32);

/// A package's files in compile order. A list of packages has every package after those that it depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub files: Vec<FileId>,
    /// Indexes into the list, direct or not.
    pub dependencies: Vec<PackageId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ModuleIndex {
    modules: FxHashMap<ModulePath, ModuleEntry>,
    /// Each file's place in compile order, and its package.
    files: FxHashMap<FileId, (u32, PackageId)>,
    dependencies: Vec<Vec<PackageId>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ModuleEntry {
    /// The files that declare the module or one inside it.
    pub mentions: Vec<FileId>,
    /// The files that declare the module itself, and whether as a namespace.
    pub declarations: Vec<(FileId, bool)>,
    pub auto_open: Vec<(FileId, ModulePath)>,
}

impl ModuleIndex {
    pub fn new<'a>(packages: &[Package], modules_of: impl Fn(FileId) -> &'a [ModuleInfo]) -> Self {
        let mut index = Self::default();
        for (id, package) in (0..).zip(packages) {
            index.dependencies.push(package.dependencies.clone());
            for &file in &package.files {
                index.files.insert(file, (index.files.len() as u32, PackageId(id)));
                modules_of(file).iter().for_each(|module| index.add(file, module));
            }
        }
        index
    }

    fn add(&mut self, file: FileId, module: &ModuleInfo) {
        self.modules.entry(module.path).or_default().declarations.push((file, module.is_namespace));
        for path in module.path.ancestors() {
            let mentions = &mut self.modules.entry(path).or_default().mentions;
            if mentions.last() != Some(&file) {
                mentions.push(file);
            }
        }
        if let Some(parent) = module.path.parent().filter(|_| module.is_auto_open) {
            self.modules.entry(parent).or_default().auto_open.push((file, module.path));
        }
    }

    pub fn get(&self, module: ModulePath) -> Option<&ModuleEntry> {
        self.modules.get(&module)
    }

    pub fn children(&self, parent: ModulePath) -> impl Iterator<Item = Name> + '_ {
        self.modules.keys().filter(move |path| path.parent() == Some(parent)).filter_map(|path| path.name())
    }

    pub fn parents(&self, child: Name) -> impl Iterator<Item = ModulePath> + '_ {
        self.modules.keys().filter(move |path| path.name() == Some(child)).filter_map(|path| path.parent())
    }

    /// In no order.
    pub fn files(&self) -> impl Iterator<Item = FileId> + '_ {
        self.files.keys().copied()
    }

    /// In compile order.
    pub fn ordered_files(&self) -> Vec<FileId> {
        let mut files: Vec<FileId> = self.files().collect();
        files.sort_by_key(|file| self.files[file].0);
        files
    }

    /// A file sees itself, the library, and the earlier files of its package and of the packages that it depends on.
    pub fn sees(&self, reader: FileId, file: FileId) -> bool {
        let (Some(&(own_order, own)), Some(&(order, package))) = (self.files.get(&reader), self.files.get(&file))
        else {
            return file.is_library();
        };
        order <= own_order && (package == own || self.dependencies[own.0 as usize].contains(&package))
    }

    pub fn share_package(&self, first: FileId, second: FileId) -> bool {
        let package = |file| self.files.get(&file).map(|entry| entry.1);
        first.is_library() == second.is_library() && (first.is_library() || package(first) == package(second))
    }
}
