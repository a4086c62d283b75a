//! The writing side of the gateway: asks the files that an edit touched, and publishes what changed.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::{Arc, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Setter;

use super::{DefExports, Fact, FileExports, Reader, SourceFile};
use crate::diagnostic::{Diagnostic, Span};
use crate::exports::{self, Export};
use crate::names::index::{ModuleIndex, Package};
use crate::names::scope::{FileScope, ModuleInfo};
use crate::{Db, DefId, DefKey, FileId, Loc, Name, items, names, parallel};

/// With fewer files to check, finding out which can be checked together does not pay.
const FEWEST_FILES_IN_WAVES: usize = 8;

/// What start-up code needs to know of the whole program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// The module-level values and statements, in the order of their initialisation.
    pub values: Vec<DefId>,
    pub entry_points: Vec<DefId>,
    pub tests: Vec<DefId>,
    pub has_externs: bool,
    /// Each with the symbol by which C calls it.
    pub exports: Vec<(Name, DefId)>,
    /// Each `[<HardwareModule>]`, with the cycles of its `[<Pipeline>]`.
    pub designs: Vec<(DefId, u32)>,
    /// Each `[<KernelModule>]`, with `true`, and whatever else is named `kernel`.
    pub kernels: Vec<(DefId, bool)>,
    /// Each with the name of its vector.
    pub handlers: Vec<(Name, DefId)>,
    /// Each embedded file by its path from the source that names it, and where that does.
    pub assets: Vec<(Name, Loc)>,
}

/// The handler of this name is called by the library's, which first finds the address and a sound stack.
pub const FAULT_VECTOR: &str = "HardFault";

/// The back-end work that published changes may have outdated.
#[derive(Default)]
pub struct Stale {
    pub code: FxHashSet<DefId>,
    pub debug: FxHashSet<FileId>,
}

#[derive(Default)]
pub struct Publisher {
    packages: Vec<Package>,
    files: Vec<FileState>,
    order: FxHashMap<FileId, usize>,
    /// Indexes into `files`.
    edited: BTreeSet<usize>,
    unchecked: BTreeSet<usize>,
    outline_changed: bool,
    program_changed: bool,
    stale: Stale,
}

struct FileState {
    id: FileId,
    modules: Vec<ModuleInfo>,
    definition_count: usize,
    program: Program,
    diagnostics: Vec<Diagnostic<Span>>,
}

/// Sets an input's field if it differs, as salsa's setters do not compare, and notes the fact as changed.
macro_rules! update {
    ($publisher:ident, $db:ident, $input:ident . $get:ident / $set:ident = $value:expr, $fact:expr) => {
        let value = $value;
        if *$input.$get($db) != value {
            $input.$set($db).to(value);
            $publisher.changed($db, $fact);
        }
    };
}

impl Publisher {
    /// Every file of `packages` needs a text before [`Self::settle`].
    pub fn set_packages(&mut self, packages: Vec<Package>) {
        if packages == self.packages {
            return;
        }
        let state = |&id| FileState {
            id,
            modules: Vec::new(),
            definition_count: 0,
            program: Program::default(),
            diagnostics: Vec::new(),
        };
        self.files = packages.iter().flat_map(|package| &package.files).map(state).collect();
        self.order = self.files.iter().enumerate().map(|(index, file)| (file.id, index)).collect();
        self.edited = (0..self.files.len()).collect();
        self.unchecked.clear();
        self.packages = packages;
        self.outline_changed = true;
    }

    pub fn set_text(&mut self, db: &mut dyn Db, file: FileId, text: &str) {
        match db.gateway().project_file(file) {
            Some((source, _)) if **source.text(db) == *text => return,
            Some((source, _)) => drop(source.set_text(db).to(Arc::from(text))),
            None => {
                let exports = FileExports::new(db, FileScope::default(), FileScope::default());
                let inputs = (SourceFile::new(db, file, Arc::from(text)), exports);
                db.gateway().sources.write().unwrap_or_else(PoisonError::into_inner).insert(file, inputs);
            }
        }
        self.edited.extend(self.order.get(&file));
    }

    /// Gives one of the [`Program`]'s assets its contents. No query may ask for code between [`Self::settle`] and this.
    pub fn set_asset(&mut self, db: &mut dyn Db, source: FileId, path: Name, bytes: Arc<[u8]>) {
        let asset = db.gateway().asset(db, source, path);
        update!(self, db, asset.length / set_length = bytes.len(), Fact::AssetLength(source, path));
        update!(self, db, asset.bytes / set_bytes = bytes, Fact::AssetBytes(source, path));
    }

    /// Brings every export up to date. No other query may run between an edit and this.
    pub fn settle(&mut self, db: &mut dyn Db) {
        self.publish_outlines(db);
        // A file reads only earlier ones, so in compile order each is asked once.
        while self.unchecked.len() < FEWEST_FILES_IN_WAVES && self.check_first(db) {}
        if !self.unchecked.is_empty() {
            for mut wave in self.waves(db) {
                wave.retain(|index| self.unchecked.remove(index));
                self.check(db, &wave);
            }
        }
        while self.check_first(db) {}
        if std::mem::take(&mut self.program_changed) {
            let project = db.gateway().project(db);
            update!(self, db, project.program / set_program = self.join_programs(), Fact::Program);
        }
    }

    /// Checks one file at a time in compile order, up to `end` and for as long as `goes_on`. The front end's queries may
    /// then run for the files that it has passed, and for the next. False if it was stopped.
    pub fn settle_until(&mut self, db: &mut dyn Db, end: Bound<FileId>, goes_on: impl Fn() -> bool) -> bool {
        self.publish_outlines(db);
        let count = match end {
            Bound::Included(file) => self.order.get(&file).map_or(0, |index| index + 1),
            Bound::Excluded(file) => self.order.get(&file).map_or(0, |&index| index),
            Bound::Unbounded => usize::MAX,
        };
        while self.unchecked.first().is_some_and(|&first| first < count) {
            if !goes_on() {
                return false;
            }
            self.check_first(db);
        }
        true
    }

    fn publish_outlines(&mut self, db: &mut dyn Db) {
        self.program_changed |= self.outline_changed;
        self.in_parallel(db, self.edited.iter().copied(), |db, file| _ = items::file_scope(db, file));
        for index in std::mem::take(&mut self.edited) {
            self.publish_names(db, index);
            self.unchecked.insert(index);
        }
        let project = db.gateway().project(db);
        if std::mem::take(&mut self.outline_changed) {
            let modules = ModuleIndex::new(&self.packages, |file| &self.files[self.order[&file]].modules);
            project.set_modules(db).to(modules);
            self.unchecked = (0..self.files.len()).collect();
        }
    }

    /// In compile order.
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic<Span>> {
        self.files.iter().flat_map(|file| &file.diagnostics)
    }

    /// How many definitions the project has, and how many it has ever had.
    pub fn definition_counts(&self, db: &dyn Db) -> (usize, usize) {
        let ever = db.gateway().defs.read().unwrap_or_else(PoisonError::into_inner).len();
        (self.files.iter().map(|file| file.definition_count).sum(), ever)
    }

    pub fn take_stale(&mut self) -> Stale {
        std::mem::take(&mut self.stale)
    }

    fn publish_names(&mut self, db: &mut dyn Db, index: usize) {
        let file = self.files[index].id;
        let Some((source, exports)) = db.gateway().project_file(file) else { return };
        let scope = items::file_scope(db, source).clone();
        if scope.modules != self.files[index].modules {
            self.files[index].modules.clone_from(&scope.modules);
            self.outline_changed = true;
        }
        update!(self, db, exports.public_names / set_public_names = scope.exported(false), Fact::PublicNames(file));
        update!(self, db, exports.private_names / set_private_names = scope.exported(true), Fact::PrivateNames(file));
    }

    /// Groups of files, none of which looks at the names of a file in its own or a later group.
    fn waves(&self, db: &dyn Db) -> Vec<Vec<usize>> {
        self.in_parallel(db, self.unchecked.iter().copied(), |db, file| {
            items::items(db, file).defs.keys().for_each(|&def| _ = names::resolutions(db, DefKey::of(db, def)));
        });
        let readers = db.gateway().readers.lock();
        let (mut waves, mut levels) = (Vec::new(), vec![0; self.files.len()]);
        for (index, file) in self.files.iter().enumerate() {
            let level = levels[index];
            waves.resize_with(waves.len().max(level + 1), Vec::new);
            waves[level].push(index);
            for reader in readers.get(&Fact::PublicNames(file.id)).into_iter().flatten() {
                if let Reader::File(reader) = reader
                    && let Some(&later) = self.order.get(reader)
                {
                    levels[later] = levels[later].max(level + 1);
                }
            }
        }
        waves
    }

    fn in_parallel<R: Send + Sync>(
        &self,
        db: &dyn Db,
        indexes: impl Iterator<Item = usize>,
        work: impl Fn(&dyn Db, SourceFile) -> R + Sync,
    ) -> Vec<R> {
        let source = |index: usize| db.gateway().source(db, self.files[index].id).expect("every file has a text");
        let files: Vec<SourceFile> = indexes.map(source).collect();
        parallel::map_largest_first(db, &files, |file| file.text(db).len(), |db, &file| work(db, file))
    }

    /// False if no file is left.
    fn check_first(&mut self, db: &mut dyn Db) -> bool {
        self.unchecked.pop_first().map(|index| self.check(db, &[index])).is_some()
    }

    fn check(&mut self, db: &mut dyn Db, indexes: &[usize]) {
        let all = self.in_parallel(db, indexes.iter().copied(), |db, file| exports::checked_file(db, file).clone());
        for (&index, checked) in indexes.iter().zip(all) {
            self.files[index].definition_count = checked.exports.len();
            checked.exports.into_iter().for_each(|export| self.publish(db, export));
            let file = &mut self.files[index];
            file.diagnostics = checked.diagnostics;
            self.program_changed |= std::mem::replace(&mut file.program, checked.program) != file.program;
        }
    }

    fn publish(&mut self, db: &mut dyn Db, export: Export) {
        let Export { def, signature, type_def, body, traits, lines } = export;
        let Some(inputs) = db.gateway().existing_def(def) else {
            db.gateway().add_def(def, || DefExports::new(db, signature, type_def, body, traits, lines));
            return;
        };
        update!(self, db, inputs.signature / set_signature = signature, Fact::Signature(def));
        update!(self, db, inputs.type_def / set_type_def = type_def, Fact::TypeDef(def));
        update!(self, db, inputs.body / set_body = body, Fact::Body(def));
        update!(self, db, inputs.traits / set_traits = traits, Fact::Traits(def));
        update!(self, db, inputs.lines / set_lines = lines, Fact::Lines(def));
    }

    fn changed(&mut self, db: &dyn Db, fact: Fact) {
        let readers = db.gateway().readers.lock();
        let mut facts = vec![fact];
        while let Some(fact) = facts.pop() {
            for &reader in readers.get(&fact).into_iter().flatten() {
                match reader {
                    Reader::File(file) => self.unchecked.extend(self.order.get(&file)),
                    Reader::Debug(file) => drop(self.stale.debug.insert(file)),
                    Reader::Code(def) if self.stale.code.insert(def) => facts.push(Fact::Code(def)),
                    Reader::Code(_) | Reader::Driver => {}
                }
            }
        }
    }

    fn join_programs(&self) -> Program {
        let mut joined = Program::default();
        for FileState { program, .. } in &self.files {
            joined.values.extend(&program.values);
            joined.entry_points.extend(&program.entry_points);
            joined.tests.extend(&program.tests);
            joined.has_externs |= program.has_externs;
            joined.designs.extend(&program.designs);
            joined.kernels.extend(&program.kernels);
            joined.exports.extend(&program.exports);
            joined.handlers.extend(&program.handlers);
            joined.assets.extend(&program.assets);
        }
        joined
    }
}
