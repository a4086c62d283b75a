//! The last query of a file. Only here do ids meet line numbers and offsets again.

use std::sync::Arc;

use clef_syntax::{TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic, Span};
use crate::gateway::{Program, Reader, SourceFile, View};
use crate::hir::{self, DefinitionKind};
use crate::items::{Item, Items, items};
use crate::names::{Resolver, imported_modules};
use crate::typed::Body;
use crate::types::{Signature, TypeDef};
use crate::{Db, DefId, DefKey, Loc, Name, Site, Traits, infer, traits, type_defs};

#[derive(Clone)]
pub(crate) struct CheckedFile {
    pub exports: Vec<Export>,
    pub program: Program,
    pub diagnostics: Vec<Diagnostic<Span>>,
}

#[derive(Clone)]
pub(crate) struct Export {
    pub def: DefId,
    pub signature: Option<Arc<Signature>>,
    pub type_def: Option<Arc<TypeDef>>,
    pub body: Option<Arc<Body>>,
    pub traits: Traits,
    pub lines: Lines,
}

/// The source line of each site of a definition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lines {
    first: u32,
    offsets: Arc<[u32]>,
}

impl Lines {
    /// Counted from 1.
    pub fn of(&self, site: Site) -> u32 {
        self.first + self.offsets.get(site.0 as usize).copied().unwrap_or(0)
    }
}

#[salsa::tracked(no_eq)]
pub(crate) fn checked_file(db: &dyn Db, file: SourceFile) -> CheckedFile {
    let _span = tracing::info_span!("checked_file").entered();
    let outline = items(db, file);
    let exports = Vec::with_capacity(outline.defs.len());
    let mut checked = CheckedFile { exports, program: Program::default(), diagnostics: Vec::new() };
    let mut located = Vec::new();
    for (&def, &first) in outline.defs.keys().zip(first_lines(db, file)) {
        let key = DefKey::of(db, def);
        let lowered = hir::lowered(db, key);
        located.extend(lowered.diagnostics.iter().map(|found| found.clone().map_place(|site| Loc::new(def, site))));
        let lines = Lines { first, offsets: lowered.line_offsets.clone() };
        let mut export = Export { def, signature: None, type_def: None, body: None, traits: Traits::default(), lines };
        if def.is_type {
            let (type_def, diagnostics) = type_defs::type_def(db, key);
            export.type_def = Some(type_def.clone());
            located.extend(diagnostics.iter().cloned().chain(crate::containment::check(db, def)));
        } else if let Some(inferred) = infer::inferred(db, def) {
            debug_assert!(infer::declared(db, def).is_none_or(|declared| declared == *inferred.signature), "{def}");
            export.signature = Some(inferred.signature.clone());
            export.body = Some(inferred.body.clone());
            export.traits = traits::traits(db, key);
            located.extend(inferred.diagnostics.iter().cloned());
            let assets = inferred.body.assets.iter().map(|&(path, site)| (path, Loc::new(def, site)));
            checked.program.assets.extend(assets);
            add_to_program(&mut checked.program, def, inferred, &lowered.definition.kind);
        }
        checked.exports.push(export);
    }
    mark_single_uses(outline, &mut checked);

    let in_file = |range| Span { file: file.id(db), range };
    let outline_errors =
        outline.diagnostics.iter().cloned().chain(import_errors(db, file)).chain(module_errors(db, file));
    checked.diagnostics.extend(outline_errors.map(|found| found.map_place(in_file)));
    checked.diagnostics.extend(located.into_iter().map(|found| found.map_place(|loc| span_of(db, loc))));
    drop_consequences(db, file, &mut checked.diagnostics);
    checked
}

fn add_to_program(program: &mut Program, def: DefId, inferred: &infer::Inferred, kind: &DefinitionKind) {
    let signature = &inferred.signature;
    // Bindings have thousands of these, and there is nothing to initialise.
    let is_plain_literal = signature.is_literal && inferred.body.facts.expressions == 1;
    if signature.is_stored() && !is_plain_literal {
        program.values.push(def);
    }
    let DefinitionKind::Value(_, marks) = kind else { return };
    program.entry_points.extend(marks.is_entry_point.then_some(def));
    program.tests.extend(marks.is_test.then_some(def));
    program.has_externs |= marks.foreign.is_some();
    program.designs.extend(marks.design_latency.map(|latency| (def, latency)));
    let is_kernel = marks.is_kernel || !marks.is_member && def.name.as_str() == "kernel";
    program.kernels.extend(is_kernel.then_some((def, marks.is_kernel)));
    program.exports.extend(marks.export.map(|symbol| (symbol, def)));
    program.handlers.extend(marks.interrupt.map(|vector| (vector, def)));
}

/// Marks the functions that have one use, in this file, and can have no other.
fn mark_single_uses(outline: &Items, checked: &mut CheckedFile) {
    let mut uses: FxHashMap<DefId, u32> = FxHashMap::default();
    for export in &checked.exports {
        let references = export.body.iter().flat_map(|body| &body.references);
        references.filter(|&&def| def != export.def).for_each(|&def| *uses.entry(def).or_default() += 1);
    }
    let is_last_file = !checked.program.entry_points.is_empty();
    for export in &mut checked.exports {
        let is_private = matches!(outline.defs[&export.def].source.access, crate::names::scope::Access::Private(_));
        export.traits.has_one_use = (is_private || is_last_file) && uses.get(&export.def) == Some(&1);
    }
}

fn import_errors(db: &dyn Db, file: SourceFile) -> impl Iterator<Item = Diagnostic<TextRange>> {
    let (outline, imported) = (items(db, file), imported_modules(db, file));
    let failed = (0..imported.len()).filter(|&index| imported[index].is_empty());
    failed.map(move |index| {
        let import = &outline.scope.imports[index];
        let resolver = Resolver::new(db, file, &imported[..index], import.within, import.position - 1);
        resolver.explain_import(&import.path, outline.import_ranges[index])
    })
}

fn module_errors(db: &dyn Db, file: SourceFile) -> impl Iterator<Item = Diagnostic<TextRange>> {
    let (outline, id) = (items(db, file), file.id(db));
    let index = View::new(db, Reader::File(id)).module_index();
    let modules = outline.scope.modules.iter().zip(&outline.module_ranges).enumerate();
    modules.filter(|(_, (module, _))| !module.is_namespace).filter_map(move |(place, (module, &range))| {
        let (first, _) = *index.get(module.path)?.declarations.iter().find(|(_, is_namespace)| !is_namespace)?;
        let is_repeated_here = || outline.scope.modules[..place].iter().any(|earlier| earlier.path == module.path);
        let declared_once = index.get(module.path)?.declarations.len() == 1;
        (!declared_once && (first != id || is_repeated_here())).then(|| {
            let message = format!("the module `{}` is already defined in {}", module.path, first.path());
            Diagnostic::new(Code::Duplicate, range, message, "rename one of them")
        })
    })
}

/// Sorts by place, and drops what most likely follows from another mistake: a second error in a line, a name that is
/// unknown once more, and guesses about code that could not be read.
fn drop_consequences(db: &dyn Db, file: SourceFile, diagnostics: &mut Vec<Diagnostic<Span>>) {
    let outline = items(db, file);
    let has_failed_import = imported_modules(db, file).iter().any(Vec::is_empty);
    let is_misread = diagnostics.iter().any(|found| matches!(found.code, Code::Syntax | Code::NotImplemented));
    let is_doubtful = |range: TextRange| {
        let path = file.text(db).get(std::ops::Range::from(range)).unwrap_or_default();
        path.split(['.', ' ', '(']).any(|name| outline.doubtful_names.contains(&Name::new(name)))
    };
    diagnostics.sort_by_key(|found| found.place.range.start());
    let mut seen = rustc_hash::FxHashSet::default();
    diagnostics.retain(|found| match found.code {
        code if code == Code::NeedsAnnotation || !code.is_error() => !is_misread,
        Code::UnknownName if is_doubtful(found.place.range) => false,
        Code::UnknownName if has_failed_import => outline.import_ranges.contains(&found.place.range),
        Code::UnknownName | Code::Inaccessible | Code::NotImplemented => seen.insert(found.message.clone()),
        _ => true,
    });
    diagnostics.dedup_by(|later, earlier| {
        let between = file.text(db).get(earlier.place.range.start().into()..later.place.range.start().into());
        let are_errors = earlier.code.is_error() && later.code.is_error();
        later == earlier || are_errors && between.is_some_and(|text| !text.contains('\n'))
    });
}

/// The line on which each of a file's definitions starts.
#[salsa::tracked]
fn first_lines(db: &dyn Db, file: SourceFile) -> Vec<u32> {
    let _span = tracing::info_span!("first_lines").entered();
    let text = file.text(db).as_bytes();
    let feeds = |from: usize, to: usize| text[from..to].iter().filter(|&&byte| byte == b'\n').count() as u32;
    // Counting on from the last one passes over the text about once, as nearly all are in order.
    let (mut offset, mut line) = (0, 1);
    let line_of = |item: &Item| {
        let start = item.start.into();
        line = if start < offset { line - feeds(start, offset) } else { line + feeds(offset, start) };
        offset = start;
        line
    };
    items(db, file).defs.values().map(line_of).collect()
}

pub(crate) fn lines(db: &dyn Db, def: DefId) -> Lines {
    let first = db
        .gateway()
        .source(db, def.file)
        .and_then(|file| items(db, file).defs.get_index_of(&def).map(|index| first_lines(db, file)[index]));
    Lines { first: first.unwrap_or(1), offsets: hir::lowered(db, DefKey::of(db, def)).line_offsets.clone() }
}

/// Where `loc` stands in its file now. A query that calls this runs again on every edit of that file.
pub fn span_of(db: &dyn Db, loc: Loc) -> Span {
    let file = loc.def.file;
    let item = db.gateway().source(db, file).and_then(|source| items(db, source).defs.get(&loc.def));
    let range = hir::lowered(db, DefKey::of(db, loc.def)).ranges.get(loc.site.0 as usize).copied().unwrap_or_default();
    Span { file, range: range + item.map_or(TextSize::new(0), |item| item.start) }
}

/// Those of one file, in the order of its text.
pub fn file_diagnostics(db: &dyn Db, file: crate::FileId) -> &[Diagnostic<Span>] {
    db.gateway().source(db, file).map_or(&[], |source| &checked_file(db, source).diagnostics)
}

/// Checks the whole library, which a build only does for the parts that it uses.
pub fn library_diagnostics(db: &dyn Db) -> Vec<Diagnostic<Span>> {
    let files =
        db.gateway().library_modules().filter_map(|module| db.gateway().source(db, crate::FileId::Library(module)));
    files.flat_map(|file| checked_file(db, file).diagnostics.clone()).collect()
}
