//! The binding generator: a Clef package from an SVD file, a CMSIS header or a pilot file.
//!
//! An SVD and a CMSIS header both become a [`chip::Chip`], which one writer turns into Clef. A pilot names C headers, whose
//! functions and types become externs and records, and Wayland protocols.

mod c;
mod chip;
mod library;
mod source;

use std::path::{Path, PathBuf};

pub use source::GENERATED;

#[derive(Default)]
pub struct Package {
    /// Each file's name with its text. All start with a line that has [`GENERATED`].
    pub files: Vec<(String, String)>,
    /// A board file, which the user completes.
    pub board: Option<String>,
    /// Each thing that is not bound, and why.
    pub left_out: Vec<String>,
}

#[derive(Debug)]
pub struct Error {
    pub message: String,
    pub hint: &'static str,
    /// A file, and a line in it.
    pub place: Option<(PathBuf, u32)>,
}

/// What a C compiler would be told.
#[derive(Default)]
pub struct HeaderOptions {
    pub include_paths: Vec<PathBuf>,
    pub defines: Vec<String>,
}

/// The end of the file's name says what it is.
pub fn bind(input: &Path, options: &HeaderOptions) -> Result<Package, Error> {
    let extension = input.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        "svd" | "xml" => Ok(chip::write(chip::svd::read(input, &read_text(input)?)?)),
        "h" => Ok(chip::write(chip::cmsis::read(input, options)?)),
        "toml" => library::bind(input, &read_text(input)?, options),
        _ => Err(Error::new(format!("cannot bind {}", input.display()), "name an .svd, a .h or a .pilot.toml file")),
    }
}

/// Vendors' descriptions are not always UTF-8, and only ever become comments.
fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = std::fs::read(path)
        .map_err(|error| Error::new(format!("cannot read {}: {error}", path.display()), "check the path"))?;
    refuse_utf16(path, &bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn refuse_utf16(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    match clef_syntax::is_utf16(bytes) {
        true => Err(Error::new(format!("{} is UTF-16", path.display()), "save it as UTF-8").at(path, 0)),
        false => Ok(()),
    }
}

impl Error {
    fn new(message: impl Into<String>, hint: &'static str) -> Self {
        Self { message: message.into(), hint, place: None }
    }

    fn at(self, file: &Path, line: u32) -> Self {
        Self { place: Some((file.to_owned(), line)), ..self }
    }
}
