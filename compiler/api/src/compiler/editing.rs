//! The compiler as an editor drives it: unsaved text, snapshots, and what the back ends know of the source.

use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clef_front::FileId;
use clef_front::editor::{Completions, differs_only_in_word};

use super::{Compiler, Job};
use crate::host::normalised;
use crate::snapshot::Files;
use crate::target::Target;
use crate::{Cancelled, Hint, Report, Snapshot, hints, with_large_stack};

/// A check, with what its back end found out on the way.
#[derive(Debug)]
pub struct Inspection {
    pub report: Report,
    /// None after an error.
    pub hints: Vec<Hint>,
}

/// The completions that were given for an overlay. They hold until another file changes.
pub(super) struct Offer {
    pub path: PathBuf,
    text: Arc<str>,
    completions: Completions,
}

impl Offer {
    fn narrowed(&self, path: &Path, text: &str, offset: usize) -> Option<Completions> {
        // Offsets start after a byte-order mark.
        let [old, new] = [&self.text, text].map(|text| text.trim_start_matches('\u{feff}'));
        self.completions.narrowed(old, new, offset).filter(|_| self.path == path)
    }
}

impl Compiler {
    /// From now on the compiler reads `text` in place of the host's file, which need not exist.
    pub fn set_overlay(&mut self, path: &Path, text: impl Into<Arc<str>>) {
        self.host.texts.insert(normalised(path), text.into());
        self.overlay_changed(path);
    }

    pub fn remove_overlay(&mut self, path: &Path) {
        if self.host.texts.remove(&normalised(path)).is_some() {
            self.overlay_changed(path);
        }
    }

    fn overlay_changed(&mut self, path: &Path) {
        if self.inputs.by_path.contains_key(&normalised(path)) || self.has_input(path) {
            self.file_changed(path);
        }
    }

    /// Whether `path` is one of [`Self::inputs`], however it is spelt.
    pub fn has_input(&self, path: &Path) -> bool {
        let path = normalised(path);
        let mut others = self.inputs.manifests.iter().map(PathBuf::as_path).chain(self.assets());
        self.inputs.by_path.contains_key(&path) || others.any(|other| normalised(other) == path)
    }

    /// Checks the names and types of the whole project, and gives a view of it for any thread.
    pub fn snapshot(&mut self) -> Snapshot {
        self.prepare(|compiler| compiler.publisher.settle(&mut compiler.db));
        self.new_snapshot()
    }

    /// Like [`Self::snapshot`], but leaves out the files after `path` in compile order, which it cannot depend on. So its
    /// time does not grow with the project. Answers about those later files may be out of date.
    pub fn snapshot_through(&mut self, path: &Path) -> Snapshot {
        self.snapshot_until(path, Bound::Included)
    }

    /// Like [`Self::snapshot_through`], but leaves out `path` too. That does for its completions and signature help.
    pub fn snapshot_before(&mut self, path: &Path) -> Snapshot {
        self.snapshot_until(path, Bound::Excluded)
    }

    /// What [`Self::snapshot_before`] would offer. If an overlay has only changed the word that ends at `offset`, this
    /// takes half the time, as the file's declarations are still known. If the word has only grown since the last call,
    /// it narrows that answer.
    pub fn completions(&mut self, path: &Path, offset: usize) -> Result<Completions, Cancelled> {
        let (path, last) = (normalised(path), self.inputs.last_offer.take());
        let text = self.host.texts.get(&path).cloned();
        let found = match last.zip(text.as_ref()).and_then(|(last, text)| last.narrowed(&path, text, offset)) {
            Some(narrowed) => narrowed,
            None => self.fresh_completions(&path, offset)?,
        };
        self.inputs.last_offer = text.map(|text| Offer { path, text, completions: found.clone() });
        Ok(found)
    }

    fn fresh_completions(&mut self, path: &Path, offset: usize) -> Result<Completions, Cancelled> {
        let Some((index, text)) = self.overlay_with_new_word(path, offset) else {
            return self.snapshot_before(path).completions(path, offset);
        };
        self.inputs.unread.retain(|&other| other != index);
        let found = self.snapshot_before(path).completions_in(path, Some(&text), offset);
        self.file_changed(path);
        found
    }

    /// With its index among the sources.
    fn overlay_with_new_word(&self, path: &Path, offset: usize) -> Option<(usize, Arc<str>)> {
        let (path, project) = (normalised(path), self.inputs.project.as_ref()?.as_ref().ok()?);
        let (&index, new) = self.inputs.by_path.get(&path).zip(self.host.texts.get(&path))?;
        let old = clef_front::Db::gateway(&self.db).source(&self.db, project.sources[index].id)?.text(&self.db);
        differs_only_in_word(old, new, offset).then(|| (index, new.clone()))
    }

    fn snapshot_until(&mut self, path: &Path, bound: fn(FileId) -> Bound<FileId>) -> Snapshot {
        self.prepare(|compiler| {
            let end = compiler.inputs.files.id_of(path).map_or(Bound::Unbounded, bound);
            compiler.publisher.settle_until(&mut compiler.db, end, || true)
        });
        self.new_snapshot()
    }

    /// [`Self::check`], with hints for the files `paths`. It gives up soon after `should_stop` holds, and a later call goes
    /// on from there.
    pub fn inspect(
        &mut self,
        paths: &[PathBuf],
        should_stop: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Result<Inspection, Cancelled> {
        let goes_on = || !should_stop();
        let settle = |compiler: &mut Self| compiler.publisher.settle_until(&mut compiler.db, Bound::Unbounded, goes_on);
        if self.prepare(settle) == Some(false) {
            return Err(Cancelled);
        }
        self.db.stop = Some(Arc::new(should_stop));
        let report = Cancelled::catch(|| self.run(Job::Check));
        self.db.stop = None;
        let report = report?;
        let files: Vec<FileId> = paths.iter().filter_map(|path| self.inputs.files.id_of(path)).collect();
        let hints = match &report.design {
            Some(design) => {
                let is_wanted = |hint: &Hint| files.iter().any(|file| hint.location.file == Path::new(&file.path()));
                hints::of_design(design).into_iter().filter(is_wanted).collect()
            }
            None if self.has_image(&report) => with_large_stack(|| self.firmware.hints(&self.db, &files)),
            None => Vec::new(),
        };
        Ok(Inspection { report, hints })
    }

    /// The instructions of the function at a place, each stretch under its source line. None if the project has errors or
    /// no microcontroller, or the function no code of its own.
    pub fn disassemble(&mut self, path: &Path, offset: usize) -> Option<String> {
        let report = self.check();
        let file = self.inputs.files.id_of(path).filter(|_| self.has_image(&report))?;
        with_large_stack(|| self.firmware.disassembly(&self.db, file, offset))
    }

    fn has_image(&self, report: &Report) -> bool {
        let Some(Ok(project)) = &self.inputs.project else { return false };
        report.size.is_some()
            && matches!(Target::choose(&self.db, project, &self.options, Job::Check), Ok(Some(Target::Firmware(_))))
    }

    /// Reads what has changed, then settles. A source that cannot be read counts as empty. None without a project.
    fn prepare<T>(&mut self, settle: impl FnOnce(&mut Self) -> T) -> Option<T> {
        with_large_stack(|| {
            self.cancel_snapshots();
            self.drop_leftovers();
            _ = self.read_inputs();
            let project = self.inputs.project.as_ref()?.as_ref().ok()?;
            for &index in self.inputs.unreadable.keys() {
                self.publisher.set_text(&mut self.db, project.sources[index].id, "");
            }
            Some(settle(self))
        })
    }

    fn new_snapshot(&mut self) -> Snapshot {
        let unloaded = self.inputs.project.iter().filter_map(|project| project.as_ref().err());
        let problems = unloaded.chain(self.inputs.unreadable.values()).map(|problem| (**problem).clone().into());
        let snapshot =
            Snapshot::new(&self.db, Arc::<Files>::clone(&self.inputs.files), problems.collect(), &self.options);
        self.snapshot.insert(snapshot).clone()
    }

    /// Waits until no other thread reads the database.
    pub(super) fn cancel_snapshots(&mut self) {
        if let Some(snapshot) = self.snapshot.take() {
            snapshot.cancel();
            salsa::Database::trigger_cancellation(&mut self.db);
        }
    }
}
