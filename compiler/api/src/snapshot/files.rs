//! The host's paths for the compiler's files.

use std::path::{Path, PathBuf};

use clef_front::{FileId, Name};
use rustc_hash::FxHashMap;

use crate::host::normalised;
use crate::project::Project;

/// The paths of the embedded library's files start with this.
pub const LIBRARY_FOLDER: &str = "<library>";

#[derive(Default)]
pub(crate) struct Files {
    pub folder: PathBuf,
    /// Those of the project's own package, in compile order.
    pub own: Vec<PathBuf>,
    ids: FxHashMap<PathBuf, FileId>,
}

impl Files {
    pub fn new(folder: &Path, project: Option<&Project>) -> Self {
        let sources = project.map_or(&[][..], |project| &project.sources);
        let own = project.and_then(|project| project.packages.last()).map_or(0, |package| package.files.len());
        Self {
            folder: folder.to_owned(),
            own: sources[sources.len() - own..].iter().map(|source| normalised(&source.path)).collect(),
            ids: sources.iter().map(|source| (normalised(&source.path), source.id)).collect(),
        }
    }

    pub fn id_of(&self, path: &Path) -> Option<FileId> {
        if path.starts_with(LIBRARY_FOLDER) {
            return Some(FileId::Library(Name::new(path.file_stem()?.to_str()?)));
        }
        self.ids.get(&normalised(path)).copied()
    }
}
