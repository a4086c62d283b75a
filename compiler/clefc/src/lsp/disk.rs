//! Finds manifests, and watches the folders of the projects in use.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use clef_compiler::{DiskHost, Host, is_manifest};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

/// The search of a workspace stops after this many folders, the nearest to its top. An opened file finds its own project.
const MOST_FOLDERS: usize = 2000;
const GENERATED_FOLDERS: [&str; 3] = ["targets", "target", "node_modules"];

pub fn manifests_below(top: &Path) -> Vec<PathBuf> {
    let (mut folders, mut manifests) = (vec![top.to_owned()], Vec::new());
    let is_searched = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !name.starts_with('.') && !GENERATED_FOLDERS.contains(&&*name) && !path.is_symlink() && path.is_dir()
    };
    for index in 0..MOST_FOLDERS {
        let Some(folder) = folders.get(index) else { break };
        let (found, others): (Vec<_>, Vec<_>) =
            DiskHost.list(folder).into_iter().flatten().partition(|path| is_manifest(path));
        manifests.extend(found);
        folders.extend(others.into_iter().filter(is_searched));
    }
    manifests
}

/// The nearest first.
pub fn manifests_above(file: &Path) -> Vec<PathBuf> {
    file.ancestors()
        .skip(1)
        .flat_map(|folder| DiskHost.list(folder))
        .flatten()
        .filter(|path| is_manifest(path))
        .collect()
}

/// An absolute path without its `..`.
pub fn absolute(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, component| {
        match component {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(component),
        }
        plain
    })
}

pub struct Watched {
    watcher: Option<RecommendedWatcher>,
    folders: BTreeSet<PathBuf>,
}

impl Watched {
    pub fn new(watcher: Option<RecommendedWatcher>) -> Self {
        Self { watcher, folders: BTreeSet::new() }
    }

    /// The nearest folder of each that exists, and the one above, which sees that one go and come back.
    pub fn add_inputs<'a>(&mut self, inputs: impl Iterator<Item = &'a Path>) {
        let parents: BTreeSet<&Path> = inputs.filter_map(Path::parent).filter(|parent| parent.is_absolute()).collect();
        for parent in parents.into_iter().map(absolute) {
            self.add(parent.ancestors().filter(|folder| folder.is_dir()).take(2));
        }
    }

    pub fn add<'a>(&mut self, folders: impl IntoIterator<Item = &'a Path>) {
        let Some(watcher) = &mut self.watcher else { return };
        for folder in folders {
            if !self.folders.contains(folder) && watcher.watch(folder, RecursiveMode::NonRecursive).is_ok() {
                self.folders.insert(folder.to_owned());
            }
        }
    }

    /// The folders at and below `path` may be other ones now.
    pub fn forget(&mut self, path: &Path) {
        for folder in self.folders.extract_if(.., |folder| folder.starts_with(path)) {
            self.watcher.iter_mut().for_each(|watcher| _ = watcher.unwatch(&folder));
        }
    }
}
