//! Writes artifacts so that a flasher never reads half of one.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use clef_compiler::Artifact;
use tempfile::NamedTempFile;

/// Writes each beside its place, and renames them only once all are complete.
///
/// Gives the replaced files, still open. Closing one frees its pages, which can wait until the build is reported.
#[tracing::instrument(skip_all)]
pub fn write(folder: &Path, artifacts: &[Artifact]) -> io::Result<Vec<File>> {
    if artifacts.is_empty() {
        return Ok(Vec::new());
    }
    if !folder.is_dir() {
        std::fs::create_dir_all(folder)?;
    }
    let stage = |artifact: &Artifact| -> io::Result<NamedTempFile> {
        let mut file = tempfile::Builder::new().prefix(".clefc-").make_in(folder, |path| File::create_new(path))?;
        file.write_all(&artifact.bytes)?;
        Ok(file)
    };
    let staged = artifacts.iter().map(stage).collect::<io::Result<Vec<_>>>()?;
    let mut replaced = Vec::new();
    for (file, artifact) in staged.into_iter().zip(artifacts) {
        replaced.extend(replace(file, &folder.join(&artifact.name))?);
    }
    Ok(replaced)
}

/// Renaming over a file makes ext4 start writing the new one to disk, which takes longer than a small rebuild.
/// Exchanging the two names is just as atomic, and does not. The old file then goes with the temporary name.
fn replace(file: NamedTempFile, target: &Path) -> io::Result<Option<File>> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if target.is_file() && renameat_with(CWD, file.path(), CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(File::open(file.path()).ok());
        }
    }
    file.persist(target).map(|_| None).map_err(io::Error::from)
}

/// A rule for Make or Ninja: the artifacts depend on the input files.
pub fn dep_info<'a>(folder: &Path, artifacts: &[Artifact], inputs: impl Iterator<Item = &'a Path>) -> Artifact {
    let escape = |path: &Path| {
        path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#").replace(':', "\\:")
    };
    let targets: Vec<String> = artifacts.iter().map(|artifact| escape(&folder.join(&artifact.name))).collect();
    let mut sources: Vec<String> = inputs.filter(|path| path.is_file()).map(escape).collect();
    sources.dedup();
    let name = Path::new(&artifacts[0].name).with_extension("d").to_string_lossy().into_owned();
    Artifact { name, bytes: format!("{}: {}\n", targets.join(" "), sources.join(" ")).into_bytes() }
}
