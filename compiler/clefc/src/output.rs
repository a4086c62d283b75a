//! Writes artifacts so that a flasher never reads half of one.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use clef_compiler::Artifact;
use tempfile::TempPath;

/// The start of the name of a file that is not complete yet.
pub const UNFINISHED: &str = ".clefc-";
/// No build that still runs has left such a file alone for this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);
const LONGEST_TURN_MILLISECONDS: u32 = 500;

#[derive(Default)]
pub struct Output {
    has_swept: bool,
    /// The bytes of the last write, if the disk had no room for them.
    lacking: Option<usize>,
    /// The files that the last write replaced. Closing one frees its pages, which can wait until the build is reported.
    replaced: Vec<File>,
    spare: Option<Spare>,
}

impl Output {
    /// Writes each beside its place, and renames them only once all are complete.
    #[tracing::instrument(skip_all)]
    pub fn write(&mut self, folder: &Path, artifacts: &[Artifact], is_program: bool) -> io::Result<()> {
        let outcome = if artifacts.is_empty() { Ok(()) } else { self.write_all(folder, artifacts, is_program) };
        let is_full = outcome.as_ref().is_err_and(is_lack_of_room);
        self.lacking = is_full.then(|| artifacts.iter().map(|artifact| artifact.bytes.len()).sum());
        outcome
    }

    pub fn lacks_room(&self) -> bool {
        self.lacking.is_some()
    }

    /// Whether the disk still has no room for the last write.
    pub fn is_still_full(&self, folder: &Path) -> bool {
        let fill = |bytes| {
            std::fs::create_dir_all(folder)?;
            tempfile::tempfile_in(folder)?.write_all(&vec![1; bytes])
        };
        self.lacking.is_some_and(|bytes| fill(bytes).is_err_and(|error| is_lack_of_room(&error)))
    }

    fn write_all(&mut self, folder: &Path, artifacts: &[Artifact], is_program: bool) -> io::Result<()> {
        if !folder.is_dir() {
            std::fs::create_dir_all(folder)?;
        } else if !std::mem::replace(&mut self.has_swept, true) {
            remove_abandoned(folder);
        }
        let staged = artifacts.iter().map(|artifact| self.stage(folder, &artifact.bytes));
        let staged = staged.collect::<io::Result<Vec<_>>>()?;
        staged.first().filter(|_| is_program).map(|file| allow_running(file)).transpose()?;
        let _turn = (artifacts.len() > 1).then(|| take_turn(folder));
        for (file, artifact) in staged.into_iter().zip(artifacts) {
            self.replaced.extend(replace(file, &folder.join(&artifact.name))?);
        }
        Ok(())
    }

    /// Does between two builds what the second would wait for.
    pub fn prepare_next(&mut self, folder: &Path, artifacts: &[Artifact]) {
        self.replaced.clear();
        if let Some(first) = artifacts.first().filter(|_| !self.lacks_room()) {
            self.spare = Spare::new(folder, &first.bytes);
        }
    }

    fn stage(&mut self, folder: &Path, bytes: &[u8]) -> io::Result<TempPath> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(UNFINISHED);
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

fn is_lack_of_room(error: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}

/// A build that is killed while it writes leaves its unfinished file.
fn remove_abandoned(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_string_lossy().starts_with(UNFINISHED) && age() > Some(ABANDONED_AFTER) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

/// Locks the folder, so that two builds do not leave the ELF of one beside the UF2 of the other. A lock that lasts is
/// somebody else's, and no reason to hang.
fn take_turn(folder: &Path) -> Option<File> {
    let handle = File::open(folder).ok()?;
    for _ in 0..LONGEST_TURN_MILLISECONDS {
        match handle.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            _ => break,
        }
    }
    Some(handle)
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
#[cfg(target_os = "linux")]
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
enum Spare {}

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
