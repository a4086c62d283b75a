//! Files that exist only for an editor to show: the embedded library, and disassembly.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clef_compiler::LIBRARY_FOLDER;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(|| Some(std::env::home_dir()?.join(".cache"))).unwrap_or_else(std::env::temp_dir).join("clefc")
});

/// Gives the path of a read-only file with this name and text. Its folder is named by the text, so it never changes.
pub fn store(name: &str, text: &str) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let folder = FOLDER.join(format!("{:016x}", hasher.finish()));
    let path = folder.join(name);
    if !path.exists() {
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(text.as_bytes())?;
        let mut permissions = file.as_file().metadata()?.permissions();
        permissions.set_readonly(true);
        file.as_file().set_permissions(permissions)?;
        file.persist(&path)?;
    }
    Ok(path)
}

/// The compiler's path for a stored file of the library.
pub fn library_path(stored: &Path) -> Option<PathBuf> {
    stored.starts_with(&*FOLDER).then(|| Some(Path::new(LIBRARY_FOLDER).join(stored.file_name()?)))?
}
