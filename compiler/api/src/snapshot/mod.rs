//! A project at one moment, for an editor's questions.

mod files;
mod values;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use clef_front::diagnostic::Span;
use clef_front::editor::{self, Completions, Description, Draft, Entity, Fix, Highlight, Signatures, Symbol, TypeHint};
use clef_front::{Db, FileId, TextRange, TextSize};

pub(crate) use self::files::Files;
pub use self::files::LIBRARY_FOLDER;
use crate::cancellation::Stop;
use crate::database::Database;
use crate::host::normalised;
use crate::report::place_of;
use crate::{Cancelled, Diagnostic, Executed, Location, Options, with_large_stack};

/// It answers on any thread until its [`crate::Compiler`] is told of a change, builds, or gives another snapshot. Then
/// questions that are under way stop, and all give [`Cancelled`]. Holding one never blocks the compiler.
///
/// A `path` is the host's, or `<library>/Name.clef`. For one that the project does not have, an answer is empty. Offsets
/// and ranges count bytes, and those past the end of the file count as its end.
#[derive(Clone)]
pub struct Snapshot {
    /// Salsa's writers wait for every handle, so a question holds one only while it runs.
    db: Arc<Mutex<Option<Database>>>,
    files: Arc<Files>,
    problems: Arc<[Diagnostic]>,
    executed: Arc<Executed>,
    options: Options,
    stop: Option<Stop>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hover {
    /// The bytes of the name.
    pub range: Range<usize>,
    pub description: Description,
    /// That of a constant, as Clef.
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub location: Location,
    pub is_declaration: bool,
}

type Answer<T> = Result<T, Cancelled>;

impl Snapshot {
    pub(crate) fn new(db: &Database, files: Arc<Files>, problems: Arc<[Diagnostic]>, options: &Options) -> Self {
        let (executed, options) = (Arc::new(db.take_executed()), options.clone());
        Self { db: Arc::new(Mutex::new(Some(db.clone()))), files, problems, executed, options, stop: None }
    }

    pub(crate) fn cancel(&self) {
        self.db.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// A snapshot whose questions also give up soon after `should_stop` holds.
    pub fn stopping_when(self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { stop: Some(Arc::new(should_stop)), ..self }
    }

    /// What is wrong with the manifests, and the sources that cannot be read.
    pub fn project_diagnostics(&self) -> &[Diagnostic] {
        &self.problems
    }

    /// The queries that ran since the last snapshot or build.
    pub fn executed(&self) -> &Executed {
        &self.executed
    }

    /// The sources of the project's own package, in compile order.
    pub fn sources(&self) -> &[PathBuf] {
        &self.files.own
    }

    /// The files of the embedded library that are meant for programs.
    pub fn library(&self) -> Answer<Vec<PathBuf>> {
        self.read(|db| editor::user_library(db).into_iter().map(|file| file.path().into()).collect())
    }

    /// The `path` of a location's file.
    pub fn path_of(&self, location: &Location) -> PathBuf {
        if location.file.starts_with(LIBRARY_FOLDER) {
            location.file.clone()
        } else {
            normalised(&self.files.folder.join(&location.file))
        }
    }

    /// As the compiler has read it, without a byte-order mark.
    pub fn text(&self, path: &Path) -> Answer<Option<Arc<str>>> {
        self.ask(path, |file| Some(file.text.clone()))
    }

    /// Those of syntax, names and types. What only a back end finds comes from [`crate::Compiler::inspect`].
    pub fn diagnostics(&self, path: &Path) -> Answer<Vec<Diagnostic>> {
        self.ask(path, |file| {
            let found = clef_front::file_diagnostics(file.db, file.id).iter();
            let mut found: Vec<Diagnostic> =
                found.map(|found| found.clone().map_place(|span| place_of(file.db, span)).into()).collect();
            self.options.promote_warnings(&mut found);
            found
        })
    }

    pub fn hover(&self, path: &Path, offset: usize) -> Answer<Option<Hover>> {
        self.ask(path, |file| {
            let found = file.draft()?.occurrence_at(file.offset(offset))?;
            let description = editor::describe(file.db, &found, file.id)?;
            let value = match found.entity {
                Entity::Def(def) if !def.is_type => values::value_of(file.db, def),
                _ => None,
            };
            Some(Hover { range: found.range.into(), description, value })
        })
    }

    /// The name in the declaration of what stands at a place.
    pub fn definition(&self, path: &Path, offset: usize) -> Answer<Option<Location>> {
        self.ask(path, |file| {
            let found = file.draft()?.occurrence_at(file.offset(offset))?;
            file.locate(editor::declaration(file.db, found.entity, file.id)?)
        })
    }

    /// In the whole project, in compile order.
    pub fn references(&self, path: &Path, offset: usize) -> Answer<Vec<Reference>> {
        self.ask(path, |file| file.references(offset, true))
    }

    pub fn references_in_file(&self, path: &Path, offset: usize) -> Answer<Vec<Reference>> {
        self.ask(path, |file| file.references(offset, false))
    }

    /// The names to replace with `new_name`, or the reason why that would be wrong or unsafe.
    pub fn rename(&self, path: &Path, offset: usize, new_name: &str) -> Answer<Result<Vec<Location>, String>> {
        let renamed = self.ask(path, |file| {
            let spans = editor::rename(file.db, file.id, file.offset(offset), new_name);
            Some(spans.map(|spans| spans.into_iter().filter_map(|span| file.locate(span)).collect()))
        })?;
        Ok(renamed.unwrap_or_else(|| Err("the project does not have this file".to_owned())))
    }

    pub fn completions(&self, path: &Path, offset: usize) -> Answer<Completions> {
        self.completions_in(path, None, offset)
    }

    /// `newer` differs from the file's text only in the word at `offset`.
    pub(crate) fn completions_in(&self, path: &Path, newer: Option<&Arc<str>>, offset: usize) -> Answer<Completions> {
        self.ask(path, |file| {
            let file = File { text: newer.unwrap_or(file.text), ..file };
            editor::completions(file.db, file.id, file.text, file.offset(offset)).unwrap_or_default()
        })
    }

    /// Of the call whose arguments a place is in.
    pub fn signature_help(&self, path: &Path, offset: usize) -> Answer<Option<Signatures>> {
        self.ask(path, |file| editor::signature_help(file.db, file.id, file.offset(offset)))
    }

    /// The file's modules, with what they declare. With `describes`, each has its signature and documentation.
    pub fn symbols(&self, path: &Path, describes: bool) -> Answer<Vec<Symbol>> {
        self.ask(path, |file| file.draft().map(|draft| editor::outline(&draft, describes)).unwrap_or_default())
    }

    /// The kind of each token that touches `within`, but for operators and punctuation.
    pub fn highlights(&self, path: &Path, within: Range<usize>) -> Answer<Vec<Highlight>> {
        self.ask(path, |file| {
            file.draft().map(|draft| editor::highlights(&draft, file.range(within))).unwrap_or_default()
        })
    }

    pub fn type_hints(&self, path: &Path, within: Range<usize>) -> Answer<Vec<TypeHint>> {
        self.ask(path, |file| {
            file.draft().map(|draft| editor::type_hints(&draft, file.range(within))).unwrap_or_default()
        })
    }

    /// For the diagnostics that touch `within`.
    pub fn fixes(&self, path: &Path, within: Range<usize>) -> Answer<Vec<Fix>> {
        self.ask(path, |file| editor::fixes(file.db, file.id, file.range(within)))
    }

    fn ask<T: Default>(&self, path: &Path, question: impl FnOnce(File) -> T) -> Answer<T> {
        self.read(|db| {
            let file = self
                .files
                .id_of(path)
                .and_then(|id| Some(File { db, id, text: db.gateway().source(db, id)?.text(db) }));
            file.map(question).unwrap_or_default()
        })
    }

    fn read<T>(&self, question: impl FnOnce(&Database) -> T) -> Answer<T> {
        let mut db = self.db.lock().unwrap_or_else(PoisonError::into_inner).clone().ok_or(Cancelled)?;
        db.stop.clone_from(&self.stop);
        with_large_stack(|| {
            Cancelled::catch(|| {
                db.checkpoint();
                question(&db)
            })
        })
    }
}

struct File<'db> {
    db: &'db Database,
    id: FileId,
    text: &'db Arc<str>,
}

impl<'db> File<'db> {
    fn draft(&self) -> Option<Draft<'db>> {
        Draft::of(self.db, self.id)
    }

    fn offset(&self, offset: usize) -> TextSize {
        TextSize::new(self.text.floor_char_boundary(offset) as u32)
    }

    fn range(&self, range: Range<usize>) -> TextRange {
        TextRange::new(self.offset(range.start), self.offset(range.end.max(range.start)))
    }

    fn locate(&self, span: Span) -> Option<Location> {
        place_of(self.db, span).map(|place| place.labelled(String::new()))
    }

    fn references(&self, offset: usize, is_project_wide: bool) -> Vec<Reference> {
        let found = editor::references(self.db, self.id, self.offset(offset), is_project_wide).into_iter();
        found
            .filter_map(|(file, found)| {
                Some(Reference {
                    location: self.locate(Span { file, range: found.range })?,
                    is_declaration: found.is_declaration,
                })
            })
            .collect()
    }
}
