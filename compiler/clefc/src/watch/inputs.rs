//! Turns the file system's events into news for the compiler.
//!
//! It watches folders, not files, because many editors save by renaming a new file over the old.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use clef_compiler::{Compiler, is_manifest, is_source};
use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RenameMode};
use notify::{ErrorKind, Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::Failure;
use crate::messages::refuse;

pub struct WatchedInputs {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    folders: BTreeSet<PathBuf>,
    /// The compiler's name for each path that events report. A link is there under its own path and its target's.
    inputs: HashMap<PathBuf, PathBuf>,
    /// The folders above the inputs, whether they exist or not.
    ancestors: BTreeSet<PathBuf>,
}

enum Change {
    Source(PathBuf),
    /// The set of inputs, or of the folders that hold them, may be different.
    Structure,
}

impl WatchedInputs {
    pub fn start(compiler: &mut Compiler) -> Result<Self, Failure> {
        let (sender, events) = mpsc::channel();
        // Filtering on the watcher's own thread keeps the compiler's reads from waking this one.
        let forward = move |event: notify::Result<Event>| {
            if event.as_ref().map_or(true, |event| event.need_rescan() || completes_change(event)) {
                let _ = sender.send(event);
            }
        };
        let watcher = notify::recommended_watcher(forward).map_err(cannot_watch)?;
        let mut watched =
            Self { watcher, events, folders: BTreeSet::new(), inputs: HashMap::new(), ancestors: BTreeSet::new() };
        watched.watch_again(compiler)?;
        Ok(watched)
    }

    /// Blocks until an input changes, and tells the compiler of all that have.
    pub fn wait(&mut self, compiler: &mut Compiler) -> Result<(), Failure> {
        self.wait_at_most(compiler, None).map(drop)
    }

    /// The same, but gives false once no event has come for `patience`.
    pub fn wait_at_most(&mut self, compiler: &mut Compiler, patience: Option<Duration>) -> Result<bool, Failure> {
        // A build finds its assets itself, so it has read a new one before that could be watched.
        if compiler.assets().any(|asset| !self.inputs.values().any(|input| input == asset)) {
            self.watch_inputs(compiler)?;
            if compiler.refresh_assets() {
                return Ok(true);
            }
        }
        let mut changes = Vec::new();
        while changes.is_empty() {
            let first = match self.events.recv_timeout(patience.unwrap_or(Duration::MAX)) {
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                event => event.map_err(|_| cannot_watch(notify::Error::generic("the watcher ended")))?,
            };
            let events = std::iter::once(first).chain(self.events.try_iter());
            changes.extend(events.flat_map(|event| self.changes(event)));
        }
        for change in changes {
            match change {
                Change::Source(path) => compiler.file_changed(&path),
                Change::Structure => return self.watch_again(compiler).map(|()| true),
            }
        }
        Ok(true)
    }

    /// An input has to be watched before it is read, or a save in between is lost. So this reads the manifests until
    /// they name no folder that is new.
    fn watch_again(&mut self, compiler: &mut Compiler) -> Result<(), Failure> {
        for folder in std::mem::take(&mut self.folders) {
            let _ = self.watcher.unwatch(&folder);
        }
        loop {
            compiler.everything_changed();
            compiler.load();
            if !self.watch_inputs(compiler)? {
                return Ok(());
            }
        }
    }

    /// Tells whether that took a folder which was not watched yet.
    fn watch_inputs(&mut self, compiler: &Compiler) -> Result<bool, Failure> {
        self.note_inputs(compiler);
        let added: Vec<PathBuf> = self.folders_to_watch(compiler.folder()).difference(&self.folders).cloned().collect();
        for folder in &added {
            match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
                Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => return Err(cannot_watch(error)),
                // A folder that has just gone, or that we may not list, is no reason to stop.
                _ => {}
            }
        }
        self.folders.extend(added.iter().cloned());
        Ok(!added.is_empty())
    }

    fn note_inputs(&mut self, compiler: &Compiler) {
        self.inputs.clear();
        for input in compiler.inputs() {
            self.inputs.extend(spellings(input).map(|path| (path, input.to_owned())));
        }
        let parents: BTreeSet<&Path> = self.inputs.keys().filter_map(|path| path.parent()).collect();
        self.ancestors = parents.into_iter().flat_map(Path::ancestors).map(Path::to_owned).collect();
    }

    /// For each input: its nearest folder that exists, the one above, which sees that one go and come back, and all
    /// others up to the project's own.
    fn folders_to_watch(&self, project: &Path) -> BTreeSet<PathBuf> {
        let project = Path::new(".").join(project).canonicalize().ok();
        let is_in_project = |folder: &Path| project.as_ref().is_some_and(|project| folder.starts_with(project));
        let starts: BTreeSet<&Path> =
            self.inputs.keys().filter_map(|path| if is_source(path) { path.parent() } else { Some(path) }).collect();
        let mut folders = BTreeSet::new();
        for start in starts {
            let existing = start.ancestors().filter(|folder| folder.is_dir()).enumerate();
            let wanted = existing.take_while(|&(level, folder)| level < 2 || is_in_project(folder));
            folders.extend(wanted.map(|(_, folder)| folder.to_owned()));
        }
        folders
    }

    fn changes(&self, event: notify::Result<Event>) -> Vec<Change> {
        match event {
            Ok(event) if !event.need_rescan() => event.paths.iter().filter_map(|path| self.change(path)).collect(),
            _ => vec![Change::Structure],
        }
    }

    fn change(&self, path: &Path) -> Option<Change> {
        // A folder is an input where the compiler looks for its one manifest.
        let is_in_searched_folder = || path.parent().is_some_and(|folder| self.inputs.contains_key(folder));
        match self.inputs.get(path) {
            Some(input) if is_source(input) && !path.is_symlink() => Some(Change::Source(input.clone())),
            Some(_) => Some(Change::Structure),
            None if is_manifest(path) && is_in_searched_folder() => Some(Change::Structure),
            None => self.ancestors.contains(path).then_some(Change::Structure),
        }
    }
}

/// On Linux a write ends with its file being closed, and reading before that would find half of it.
pub fn completes_change(event: &Event) -> bool {
    let is_linux = cfg!(target_os = "linux");
    match event.kind {
        EventKind::Access(access) => access == AccessKind::Close(AccessMode::Write),
        // Its two halves have been reported already.
        EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => !is_linux,
        EventKind::Modify(ModifyKind::Name(_)) | EventKind::Remove(_) | EventKind::Create(CreateKind::Folder) => true,
        EventKind::Create(_) if event.paths.iter().any(|path| path.is_symlink()) => true,
        _ => !is_linux,
    }
}

/// The absolute path of an input, with the links among its folders resolved, and that of what it links to.
fn spellings(input: &Path) -> impl Iterator<Item = PathBuf> {
    let input = Path::new(".").join(input);
    let through = |folder: &Path| Some(folder.canonicalize().ok()?.join(input.strip_prefix(folder).ok()?));
    let own = if input.is_dir() { None } else { input.ancestors().skip(1).find_map(through) };
    [own, input.canonicalize().ok()].into_iter().flatten()
}

fn cannot_watch(error: notify::Error) -> Failure {
    let hint = "on Linux, raise `fs.inotify.max_user_watches` and `max_user_instances`";
    refuse(&format!("cannot watch the project's files: {error}"), hint)
}
