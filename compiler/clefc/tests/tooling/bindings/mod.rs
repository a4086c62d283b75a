//! `clefc bind`, and firmware that is linked with C.

mod chips;
mod libraries;
mod objects;

use crate::folder::{Folder, repository};

pub use objects::{ARM_COMPILERS, compile_for, manifest_linking};

/// A folder with the files of `fixtures/bindings`.
fn fixtures() -> Folder {
    let folder = Folder::with(&[]);
    folder.tool("cp", &["-r", &repository("fixtures/bindings/."), "."]).succeeds();
    folder
}
