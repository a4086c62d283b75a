//! Where the compiler's input comes from.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub trait Host: Send {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The paths of what is directly in a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;

    /// A path that is the same for all the ways to name one file.
    fn identity(&self, path: &Path) -> PathBuf {
        normalised(path)
    }

    /// Runs an outside program on `input`, and gives its standard output. A program that is not installed is `NotFound`,
    /// which is the answer of a host that runs none.
    fn run(&self, _program: &str, _arguments: &[String], _input: &[u8]) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }
}

/// The file system, and the programs on `PATH`.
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

    fn run(&self, program: &str, arguments: &[String], input: &[u8]) -> io::Result<Vec<u8>> {
        let mut command = Command::new(program);
        let mut child =
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipe = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // A program that stops reading has failed, and says why itself.
            scope.spawn(|| pipe.map(|mut pipe| pipe.write_all(input)));
            child.wait_with_output()
        })?;
        if !output.status.success() {
            let message = format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim_end());
            return Err(io::Error::other(message));
        }
        Ok(output.stdout)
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
