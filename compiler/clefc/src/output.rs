//! Writes artifacts so that a flasher never reads half of one.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use clef_compiler::Artifact;
use tempfile::TempPath;

#[derive(Default)]
pub struct Output {
    /// The files that the last write replaced. Closing one frees its pages, which can wait until the build is reported.
    replaced: Vec<File>,
    spare: Option<Spare>,
}

impl Output {
    /// Writes each beside its place, and renames them only once all are complete.
    #[tracing::instrument(skip_all)]
    pub fn write(&mut self, folder: &Path, artifacts: &[Artifact], is_program: bool) -> io::Result<()> {
        if !artifacts.is_empty() && !folder.is_dir() {
            std::fs::create_dir_all(folder)?;
        }
        let staged = artifacts.iter().map(|artifact| self.stage(folder, &artifact.bytes));
        let staged = staged.collect::<io::Result<Vec<_>>>()?;
        staged.first().filter(|_| is_program).map(|file| allow_running(file)).transpose()?;
        for (file, artifact) in staged.into_iter().zip(artifacts) {
            self.replaced.extend(replace(file, &folder.join(&artifact.name))?);
        }
        Ok(())
    }

    /// Does between two builds what the second would wait for.
    pub fn prepare_next(&mut self, folder: &Path, artifacts: &[Artifact]) {
        self.replaced.clear();
        if let Some(first) = artifacts.first() {
            self.spare = Spare::new(folder, &first.bytes);
        }
    }

    fn stage(&mut self, folder: &Path, bytes: &[u8]) -> io::Result<TempPath> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".clefc-");
        if let Some(spare) = self.spare.take()
            && let Ok(file) = builder.make_in(folder, |path| spare.save_as(path, bytes))
        {
            return Ok(file.into_temp_path());
        }
        let mut file = builder.make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        Ok(file.into_temp_path())
    }
}

/// Whoever may read it.
fn allow_running(file: &Path) -> io::Result<()> {
    let permissions = std::fs::metadata(file)?.permissions();
    #[cfg(unix)]
    let permissions = {
        use std::os::unix::fs::PermissionsExt;
        std::fs::Permissions::from_mode(permissions.mode() | (permissions.mode() & 0o444) >> 2)
    };
    std::fs::set_permissions(file, permissions)
}

/// A file without a name that has its pages already, so that filling it takes half the time. Nobody else can have it
/// open, and it goes with the process.
struct Spare(File);

#[cfg(target_os = "linux")]
impl Spare {
    fn new(folder: &Path, filling: &[u8]) -> Option<Self> {
        use rustix::fs::{Mode, OFlags};
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        file.write_all(filling).ok()?;
        Some(Self(file))
    }

    fn save_as(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        use std::os::fd::AsRawFd;
        use std::os::unix::fs::FileExt;

        use rustix::fs::{AtFlags, CWD, linkat};
        self.0.write_all_at(bytes, 0)?;
        if self.0.metadata()?.len() > bytes.len() as u64 {
            self.0.set_len(bytes.len() as u64)?;
        }
        Ok(linkat(CWD, format!("/proc/self/fd/{}", self.0.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
impl Spare {
    fn new(_: &Path, _: &[u8]) -> Option<Self> {
        None
    }

    fn save_as(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Renaming over a file makes ext4 start writing the new one to disk, which takes longer than a small rebuild.
/// Exchanging the two names is just as atomic, and does not. The old file then goes with the temporary name.
fn replace(file: TempPath, target: &Path) -> io::Result<Option<File>> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if target.is_file() && renameat_with(CWD, &*file, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(File::open(&file).ok());
        }
    }
    file.persist(target).map(|()| None).map_err(io::Error::from)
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
