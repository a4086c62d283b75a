//! The only way from one file to another.
//!
//! Asked in a new revision, a salsa query first walks everything beneath it. If files read each other's queries, every
//! edit would walk the whole program. So what a file exports is copied into salsa *inputs*, one for each fact, and
//! other files and the back ends read those through a [`View`]. The walk then stops at the file's edge.
//!
//! Salsa cannot tell who needs asking again after an input changes, so each read is also noted here. [`Publisher`]
//! sets the inputs that differ and hands the noted readers to the driver. Notes are never removed: a stale one costs
//! one validation.
//!
//! The library never changes, so it is read directly and on demand.

mod publish;
mod readers;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use clef_syntax::{Parse, Reparser};
use rustc_hash::FxHashMap;
use salsa::Durability;

pub use self::publish::{FAULT_VECTOR, Program, Publisher, Stale};
use self::readers::Readers;
use crate::exports::{self, Lines};
use crate::names::index::ModuleIndex;
use crate::names::scope::FileScope;
use crate::typed::Body;
use crate::types::{CoreType, Primitive, Signature, Ty, TyKind, TypeDef};
use crate::{Db, DefId, DefKey, FileId, Name, Traits, hir, infer, items, traits, type_defs, with_recent};

#[salsa::input]
pub struct SourceFile {
    #[returns(copy)]
    pub id: FileId,
    pub text: Arc<str>,
}

#[salsa::input]
struct DefExports {
    signature: Option<Arc<Signature>>,
    type_def: Option<Arc<TypeDef>>,
    body: Option<Arc<Body>>,
    traits: Traits,
    lines: Lines,
}

#[salsa::input]
struct FileExports {
    public_names: FileScope,
    private_names: FileScope,
}

#[salsa::input]
struct ProjectExports {
    modules: ModuleIndex,
    program: Program,
}

#[salsa::input]
struct AssetFile {
    length: usize,
    bytes: Arc<[u8]>,
}

/// Who reads: what the driver has to ask again when the fact changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reader {
    /// The front-end queries of a file.
    File(FileId),
    /// The code and data of all instances of a definition.
    Code(DefId),
    /// The debug information of a file.
    Debug(FileId),
    /// The driver itself, which reads again in every build.
    Driver,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    Signature(DefId),
    TypeDef(DefId),
    Body(DefId),
    Traits(DefId),
    Lines(DefId),
    /// Anything that a query derives for [`Reader::Code`] of the definition.
    Code(DefId),
    PublicNames(FileId),
    PrivateNames(FileId),
    Program,
    AssetLength(FileId, Name),
    AssetBytes(FileId, Name),
}

/// Tells a thread's recent answers apart from those of another database.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct GatewayId(u64);

pub struct Gateway {
    pub(crate) id: GatewayId,
    library: FxHashMap<Name, (&'static str, OnceLock<SourceFile>)>,
    sources: RwLock<FxHashMap<FileId, (SourceFile, FileExports)>>,
    defs: RwLock<FxHashMap<DefId, DefExports>>,
    project: OnceLock<ProjectExports>,
    assets: Mutex<FxHashMap<(FileId, Name), AssetFile>>,
    readers: Readers,
    reparsers: Mutex<FxHashMap<FileId, Reparser>>,
}

impl Gateway {
    /// `library` gives the text of each built-in module.
    pub fn new(library: impl IntoIterator<Item = (&'static str, &'static str)>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: GatewayId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            library: library.into_iter().map(|(module, text)| (Name::new(module), (text, OnceLock::new()))).collect(),
            sources: RwLock::default(),
            defs: RwLock::default(),
            project: OnceLock::new(),
            assets: Mutex::default(),
            readers: Readers::default(),
            reparsers: Mutex::default(),
        }
    }

    pub fn source(&self, db: &dyn Db, file: FileId) -> Option<SourceFile> {
        let FileId::Library(module) = file else { return self.project_file(file).map(|entry| entry.0) };
        let (text, source) = self.library.get(&module)?;
        Some(
            *source.get_or_init(|| {
                SourceFile::builder(file, Arc::from(*text)).durability(Durability::NEVER_CHANGE).new(db)
            }),
        )
    }

    /// The lock is free meanwhile, so that files parse in parallel.
    pub(crate) fn parse(&self, file: FileId, text: &Arc<str>) -> Parse {
        let reparsers = || self.reparsers.lock().unwrap_or_else(PoisonError::into_inner);
        let mut reparser = reparsers().remove(&file).unwrap_or_default();
        let parsed = reparser.parse(text);
        reparsers().insert(file, reparser);
        parsed
    }

    pub(crate) fn library_modules(&self) -> impl Iterator<Item = Name> + '_ {
        self.library.keys().copied()
    }

    fn project_file(&self, file: FileId) -> Option<(SourceFile, FileExports)> {
        self.sources.read().unwrap_or_else(PoisonError::into_inner).get(&file).copied()
    }

    fn existing_def(&self, def: DefId) -> Option<DefExports> {
        self.defs.read().unwrap_or_else(PoisonError::into_inner).get(&def).copied()
    }

    /// A definition that is read before it is published gets empty inputs, so that the reader depends on them.
    fn def(&self, db: &dyn Db, def: DefId) -> DefExports {
        let empty = || DefExports::new(db, None, None, None, Traits::default(), Lines::default());
        let find = || self.existing_def(def).unwrap_or_else(|| self.add_def(def, empty));
        with_recent!(((GatewayId, DefId), DefExports), |recent| recent.look_up((self.id, def), find))
    }

    fn add_def(&self, def: DefId, create: impl FnOnce() -> DefExports) -> DefExports {
        *self.defs.write().unwrap_or_else(PoisonError::into_inner).entry(def).or_insert_with(create)
    }

    fn project(&self, db: &dyn Db) -> ProjectExports {
        *self.project.get_or_init(|| ProjectExports::new(db, ModuleIndex::default(), Program::default()))
    }

    fn asset(&self, db: &dyn Db, source: FileId, path: Name) -> AssetFile {
        let mut assets = self.assets.lock().unwrap_or_else(PoisonError::into_inner);
        *assets.entry((source, path)).or_insert_with(|| AssetFile::new(db, 0, Arc::default()))
    }
}

/// What one reader sees of the program's definitions.
#[derive(Clone, Copy)]
pub struct View<'db> {
    pub db: &'db dyn Db,
    reader: Reader,
}

impl<'db> View<'db> {
    pub fn new(db: &'db dyn Db, reader: Reader) -> Self {
        Self { db, reader }
    }

    pub fn signature(self, def: DefId) -> Option<&'db Signature> {
        match self.published(def, Fact::Signature) {
            Some(exports) => exports.signature(self.db).as_deref(),
            None => infer::signature(self.db, self.key(def)).as_deref(),
        }
    }

    pub fn type_def(self, def: DefId) -> &'db TypeDef {
        static BROKEN: OnceLock<TypeDef> = OnceLock::new();
        let found = match self.published(def, Fact::TypeDef) {
            Some(exports) => exports.type_def(self.db).as_deref(),
            None => Some(type_defs::type_def(self.db, self.key(def)).0.as_ref()),
        };
        found.unwrap_or_else(|| BROKEN.get_or_init(TypeDef::broken))
    }

    /// The type of a field of `owner`, even if it is inferred. Inference itself must not ask for this.
    pub fn field_type(self, owner: DefId, field: &crate::types::Field) -> Ty {
        if !field.is_inferred {
            return field.ty;
        }
        let constructor = self.type_def(owner).members.first().and_then(|member| self.signature(member.0));
        let inferred = constructor.and_then(|found| found.fields.iter().find(|entry| entry.0 == field.name));
        inferred.map_or(field.ty, |entry| entry.1)
    }

    /// The members that a type declares under a name. Every collection has `ToSeq`.
    pub fn members(self, owner: Ty, name: &str) -> Vec<DefId> {
        let conversion = |module, function| vec![DefId::library(module, function)];
        match (owner.kind(), name) {
            (TyKind::Primitive(Primitive::String), DefId::CONSTRUCTOR) => {
                ["ofRepeated", "ofCharacters"].map(|function| DefId::library("String", function)).into()
            }
            (TyKind::Array(_), "ToSeq") => conversion("ClefSequence", "ofArray"),
            (TyKind::Primitive(Primitive::String), "ToSeq") => conversion("ClefSequence", "ofString"),
            (_, "ToSeq") if owner.element_of(CoreType::List).is_some() => conversion("ClefSequence", "ofList"),
            (_, "ToSeq") if owner.element_of(CoreType::Seq).is_some() => conversion(crate::names::CORE, "seq"),
            (TyKind::Named(def, _), _) => self.type_def(*def).members_named(name).collect(),
            _ => Vec::new(),
        }
    }

    pub fn body(self, def: DefId) -> Option<&'db Body> {
        match self.published(def, Fact::Body) {
            Some(exports) => exports.body(self.db).as_deref(),
            None => infer::inferred(self.db, def).map(|inferred| inferred.body.as_ref()),
        }
    }

    pub fn traits(self, def: DefId) -> Traits {
        match self.published(def, Fact::Traits) {
            Some(exports) => *exports.traits(self.db),
            None => traits::traits(self.db, self.key(def)),
        }
    }

    /// Whether its traits have a `board_path`. This does not infer what it mentions, as asking for those does.
    pub fn is_from_board(self, def: DefId) -> bool {
        let kind = def.file.is_library().then(|| &hir::definition(self.db, self.key(def)).kind);
        matches!(kind, Some(hir::DefinitionKind::Value(_, marks)) if marks.board_path.is_some())
    }

    pub fn lines(self, def: DefId) -> Lines {
        match self.published(def, Fact::Lines) {
            Some(exports) => exports.lines(self.db).clone(),
            None => exports::lines(self.db, def),
        }
    }

    pub fn program(self) -> &'db Program {
        self.note(Fact::Program);
        self.db.gateway().project(self.db).program(self.db)
    }

    /// `path` is as the file `source` names it.
    pub fn asset_length(self, source: FileId, path: Name) -> usize {
        self.note(Fact::AssetLength(source, path));
        *self.db.gateway().asset(self.db, source, path).length(self.db)
    }

    pub fn asset_bytes(self, source: FileId, path: Name) -> &'db [u8] {
        self.note(Fact::AssetBytes(source, path));
        self.db.gateway().asset(self.db, source, path).bytes(self.db)
    }

    /// Must come before asking a query about the code or data of `def`.
    pub fn depend_on_code(self, def: DefId) {
        if self.reader != Reader::Code(def) {
            self.note(Fact::Code(def));
        }
    }

    /// Needs no note: a change to it asks every file again.
    pub(crate) fn module_index(self) -> &'db ModuleIndex {
        self.db.gateway().project(self.db).modules(self.db)
    }

    pub(crate) fn public_names(self, file: FileId) -> Option<&'db FileScope> {
        if file.is_library() {
            return Some(items::file_scope(self.db, self.db.gateway().source(self.db, file)?));
        }
        self.note(Fact::PublicNames(file));
        Some(self.db.gateway().project_file(file)?.1.public_names(self.db))
    }

    pub(crate) fn private_names(self, file: FileId) -> Option<&'db FileScope> {
        self.note(Fact::PrivateNames(file));
        Some(self.db.gateway().project_file(file)?.1.private_names(self.db))
    }

    /// The inputs to read `def` from; none if this reader asks its queries directly.
    fn published(self, def: DefId, fact: fn(DefId) -> Fact) -> Option<DefExports> {
        if def.file.is_library() || self.reader == Reader::File(def.file) {
            return None;
        }
        self.note(fact(def));
        Some(self.db.gateway().def(self.db, def))
    }

    fn note(self, fact: Fact) {
        let gateway = self.db.gateway();
        let (key, note) = ((gateway.id, fact, self.reader), || gateway.readers.note(fact, self.reader));
        with_recent!(((GatewayId, Fact, Reader), ()), |recent| recent.look_up(key, note));
    }

    fn key(self, def: DefId) -> DefKey<'db> {
        DefKey::of(self.db, def)
    }
}
