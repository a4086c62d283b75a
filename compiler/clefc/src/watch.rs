//! `clefc watch`.
//!
//! It watches folders, not files, because many editors save by renaming a new file over the old. There is no delay to
//! let changes settle: it builds on the first event, and whatever arrives meanwhile goes into the next build.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};

use clef_compiler::MANIFEST_EXTENSION;
use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::messages::fail;
use crate::session::{Job, Session};
use crate::{Failure, emulator};

pub fn watch(mut session: Session, runs: bool) -> Result<(), Failure> {
    let mut inputs = WatchedInputs::new()?;
    let mut running: Option<Child> = None;
    // An input has to be watched before it is read, or a save in between is lost. So find the inputs first.
    let mut must_rewatch = true;
    for round in 0.. {
        if must_rewatch {
            inputs.rewatch(&mut session)?;
        }
        let outcome = session.run(Job::Build);
        match outcome {
            Err(Failure::Usage) if round == 0 => return Err(Failure::Usage),
            Ok(built) if runs => {
                running.take().into_iter().for_each(stop);
                running = Some(emulator::start(&built)?);
            }
            _ => {}
        }
        must_rewatch = inputs.wait(&mut session);
    }
    Ok(())
}

fn stop(mut emulator: Child) {
    let _ = emulator.kill().and_then(|()| emulator.wait());
}

struct WatchedInputs {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    folders: BTreeSet<PathBuf>,
    /// The compiler's name for each path that events report. A link is there under its own path and its target's.
    files: HashMap<PathBuf, PathBuf>,
}

enum Change {
    Source(PathBuf),
    /// The set of inputs, or of the folders that hold them, may be different.
    Structure,
}

impl WatchedInputs {
    fn new() -> Result<Self, Failure> {
        let (sender, events) = mpsc::channel();
        // Filtering on the watcher's own thread keeps the compiler's reads from waking this one.
        let forward = move |event: notify::Result<Event>| {
            if event.as_ref().map_or(true, |event| event.need_rescan() || completes_change(event)) {
                let _ = sender.send(event);
            }
        };
        let watcher = notify::recommended_watcher(forward).map_err(cannot_watch)?;
        Ok(Self { watcher, events, folders: BTreeSet::new(), files: HashMap::new() })
    }

    /// Watches what the manifests name now, until reading them again names nothing new.
    fn rewatch(&mut self, session: &mut Session) -> Result<(), Failure> {
        std::mem::take(&mut self.folders).iter().for_each(|folder| _ = self.watcher.unwatch(folder));
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            session.compiler.everything_changed();
            session.compiler.load();
            self.files = session
                .compiler
                .inputs()
                .flat_map(|input| spellings(input).map(|path| (path, input.to_owned())))
                .collect();
            for path in self.files.keys() {
                // The nearest folder that exists, and the one above it, which sees that folder go and come back.
                let existing = path.ancestors().filter(|folder| folder.is_dir()).take(2);
                for (level, folder) in
                    existing.enumerate().filter(|(_, folder)| self.folders.insert(folder.to_path_buf()))
                {
                    has_grown = true;
                    match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
                        Err(error) if level == 0 && folder.is_dir() => return Err(cannot_watch(error)),
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    /// Blocks until an input changes, and tells the compiler of all that have. Tells whether the structure changed.
    fn wait(&self, session: &mut Session) -> bool {
        let mut changes = Vec::new();
        while changes.is_empty() {
            let Ok(first) = self.events.recv() else { return true };
            changes.extend(std::iter::once(first).chain(self.events.try_iter()).flat_map(|event| self.changes(event)));
        }
        let mut is_structural = false;
        for change in changes {
            match change {
                Change::Source(path) => session.compiler.file_changed(&path),
                Change::Structure => is_structural = true,
            }
        }
        is_structural
    }

    fn changes(&self, event: notify::Result<Event>) -> Vec<Change> {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else { return vec![Change::Structure] };
        let change = |path: &PathBuf| {
            let is_manifest = path.extension().is_some_and(|extension| extension == MANIFEST_EXTENSION);
            match self.files.get(path) {
                Some(input) if !is_manifest && path.extension().is_some() && !path.is_symlink() => {
                    Some(Change::Source(input.clone()))
                }
                Some(_) => Some(Change::Structure),
                None if is_manifest && path.parent().is_some_and(|folder| self.files.contains_key(folder)) => {
                    Some(Change::Structure)
                }
                // Only a folder can be above an input, and the artifacts' own events should cost nothing.
                None if path.is_file()
                    || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".clefc-")) =>
                {
                    None
                }
                None => self.files.keys().any(|input| input.starts_with(path)).then_some(Change::Structure),
            }
        };
        event.paths.iter().filter_map(change).collect()
    }
}

/// On Linux a write ends with its file being closed, and reading before that would find half of it.
fn completes_change(event: &Event) -> bool {
    match event.kind {
        EventKind::Access(access) => access == AccessKind::Close(AccessMode::Write),
        EventKind::Modify(ModifyKind::Name(_)) | EventKind::Remove(_) | EventKind::Create(CreateKind::Folder) => true,
        EventKind::Create(_) if event.paths.iter().any(|path| path.is_symlink()) => true,
        _ => !cfg!(target_os = "linux"),
    }
}

/// The absolute path of an input, with the links among its folders resolved, and that of what it links to.
fn spellings(input: &Path) -> impl Iterator<Item = PathBuf> {
    let input = Path::new(".").join(input);
    let own = input
        .ancestors()
        .skip(1)
        .find_map(|folder| Some(folder.canonicalize().ok()?.join(input.strip_prefix(folder).ok()?)));
    [own.filter(|_| !input.is_dir()), input.canonicalize().ok()].into_iter().flatten()
}

fn cannot_watch(error: notify::Error) -> Failure {
    fail(
        &format!("cannot watch the project's files: {error}"),
        "on Linux, raise `fs.inotify.max_user_watches` and `max_user_instances`",
    );
    Failure::Usage
}
