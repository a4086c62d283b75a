//! Where the compiler's input comes from.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub trait Host: Send {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The paths of what is directly in a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;

    /// A path that is the same for all the ways to name one file.
    fn identity(&self, path: &Path) -> PathBuf {
        normalised(path)
    }
}

/// The file system.
pub struct DiskHost;

impl Host for DiskHost {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        std::fs::read(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        std::fs::read_dir(Path::new(".").join(folder))?.map(|entry| Ok(folder.join(entry?.file_name()))).collect()
    }

    fn identity(&self, path: &Path) -> PathBuf {
        std::fs::canonicalize(path).unwrap_or_else(|_| normalised(path))
    }
}

/// Files in memory. Its clones share them.
#[derive(Clone, Default)]
pub struct MemoryHost {
    files: Arc<Mutex<BTreeMap<PathBuf, Vec<u8>>>>,
}

impl MemoryHost {
    pub fn set(&self, path: impl AsRef<Path>, contents: impl Into<Vec<u8>>) {
        self.files().insert(normalised(path.as_ref()), contents.into());
    }

    pub fn remove(&self, path: impl AsRef<Path>) {
        self.files().remove(&normalised(path.as_ref()));
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Vec<u8>>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host for MemoryHost {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files().get(&normalised(path)).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let wanted = normalised(folder);
        let files = self.files();
        let names = files.keys().filter(|path| path.parent() == Some(&wanted)).filter_map(|path| path.file_name());
        let found: Vec<PathBuf> = names.map(|name| folder.join(name)).collect();
        if found.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(found) }
    }
}

/// `path` without the `.` and `..` that its text alone can resolve.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match (component, result.components().next_back()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(result.pop()),
            _ => result.push(component),
        }
    }
    result
}
