//! Reads a manifest and those of its dependencies into a list of source files.

mod document;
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

type Outcome<T> = Result<T, Box<Problem>>;

#[derive(Default)]
pub(crate) struct Project {
    /// The stem of the artifacts' names.
    pub name: String,
    /// What the paths of its files count from.
    pub folder: PathBuf,
    pub packages: Vec<Package>,
    pub sources: Vec<Source>,
    /// Or why a build has none.
    pub board: Option<Result<BoardSource, Box<Problem>>>,
    pub stack_size: Option<u32>,
    pub region_size: Option<u32>,
    /// The manifest's memory model, in place of the board's.
    pub may_allocate: Option<bool>,
    /// On the host, only `static` by that name forbids allocation.
    pub is_static_on_host: bool,
    /// Those under `[link]`, in every package.
    pub libraries: Vec<(String, Place)>,
    /// The manifest's `pipeline`, in place of the design's attribute.
    pub latency: Option<u32>,
    /// The clock that a design's timing is held against, in place of its own.
    pub checked_hertz: Option<u64>,
    /// The processor of a GPU.
    pub chip: Option<(String, Place)>,
    /// From the project's folder.
    pub objects: Vec<(PathBuf, Place)>,
    pub flash_budget: Option<(u32, Place)>,
    pub ram_budget: Option<(u32, Place)>,
    pub stack_budget: Option<(u32, Place)>,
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
    /// None where this computer cannot be the host.
    Host(Option<clef_host::Processor>),
    Accelerator(clef_mlir::kernel::Accelerator),
}

/// `relative` counts from the project's folder. Its text is the same on every system.
fn file_id(relative: &Path) -> FileId {
    FileId::Project(Name::new(&relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether a path is named as a manifest is. The lock that Emacs, and the attributes that macOS, put beside one are not.
pub fn is_manifest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    has_extension(path, MANIFEST_EXTENSION) && !name.starts_with(b".#") && !name.starts_with(b"._")
}

/// Whether a path is named as a source file is.
pub fn is_source(path: &Path) -> bool {
    SOURCE_EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// The text of a file, which `shown` names in messages, and which a manifest may have asked for at `listed_at`.
pub(crate) fn read_text(host: &dyn Host, path: &Path, shown: &Path, listed_at: Option<&Place>) -> Outcome<String> {
    let bytes = host.read(path).map_err(|error| {
        let named = if listed_at.is_some() { shown } else { path };
        let hint = "check the path; in a manifest, it counts from the manifest's folder";
        problem(Code::MissingFile, listed_at.cloned(), format!("cannot read {}: {error}", named.display()), hint)
    })?;
    let after = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        Some(Place { file: shown.to_owned(), range: text.len()..text.len(), text: text.into() })
    };
    if bytes.len() > LARGEST_FILE {
        let message = format!("this file is larger than {} MB", LARGEST_FILE >> 20);
        return Err(problem(Code::Limit, after(&[]), message, "split it into several"));
    }
    if clef_front::is_utf16(&bytes) {
        return Err(problem(Code::Syntax, after(&[]), "this file is UTF-16", "save it as UTF-8"));
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        problem(Code::Syntax, after(valid), "this file is not UTF-8 from here on", "save it as UTF-8")
    })?;
    if !text.contains('\n')
        && let Some(end) = text.trim_end().find('\r')
    {
        let message = "the lines of this file end in a carriage return alone";
        return Err(problem(
            Code::Syntax,
            after(&text.as_bytes()[..end]),
            message,
            "save it with LF or CRLF line ends",
        ));
    }
    // Editors do not count a byte-order mark as a column.
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}
