//! Reads a manifest and those of its dependencies into a list of source files.

mod loader;
mod manifest;

use std::path::{Path, PathBuf};

use clef_front::diagnostic::Code;
use clef_front::{DefId, FileId, Name, Package};

pub(crate) use self::loader::load;
use crate::Host;
use crate::report::{Place, Problem, problem};

pub const MANIFEST_EXTENSION: &str = "fidproj";
const SOURCE_EXTENSIONS: [&str; 2] = ["clef", "fs"];
const LARGEST_FILE: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Project {
    /// The stem of the artifacts' names.
    pub name: String,
    pub packages: Vec<Package>,
    pub sources: Vec<Source>,
    /// Or why a build has none.
    pub board: Option<Result<BoardSource, Box<Problem>>>,
    pub stack_size: Option<u32>,
    pub region_size: Option<u32>,
    /// The manifest's memory model, in place of the board's.
    pub may_allocate: Option<bool>,
    pub flash_budget: Option<(u32, Place)>,
    pub ram_budget: Option<(u32, Place)>,
}

pub(crate) struct Source {
    pub id: FileId,
    /// As the host knows it.
    pub path: PathBuf,
    /// Where a manifest lists it.
    pub listed_at: Option<Place>,
}

#[derive(Clone, Copy)]
pub(crate) enum BoardSource {
    BuiltIn(DefId),
    File(FileId),
}

/// `relative` counts from the project's folder. Its text is the same on every system.
fn file_id(relative: &Path) -> FileId {
    FileId::Project(Name::new(&relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")))
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known))
}

/// The text of a file, which `shown` names in messages, and which a manifest may have asked for at `listed_at`.
pub(crate) fn read_text(
    host: &dyn Host,
    path: &Path,
    shown: &Path,
    listed_at: Option<&Place>,
) -> Result<String, Box<Problem>> {
    let bytes = host.read(path).map_err(|error| {
        let message = format!("cannot read {}: {error}", if listed_at.is_some() { shown } else { path }.display());
        problem(
            Code::MissingFile,
            listed_at.cloned(),
            message,
            "check the path; in a manifest, it counts from the manifest's folder",
        )
    })?;
    let place = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        Some(Place { file: shown.to_owned(), range: text.len()..text.len(), text: text.into() })
    };
    if bytes.len() > LARGEST_FILE {
        return Err(problem(
            Code::Limit,
            place(&[]),
            format!("this file is larger than {} MB", LARGEST_FILE >> 20),
            "split it into several",
        ));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        problem(Code::Syntax, place(valid), "this file is not UTF-8 from here on", "save it as UTF-8")
    })
}
