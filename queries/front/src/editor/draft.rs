//! A file's text, read leniently.

use std::sync::Arc;

use clef_syntax::{Node, Parse, TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::gateway::{Reader, SourceFile, View};
use crate::hir::{self, Lowered};
use crate::infer::trace::{self, CURSOR, Note};
use crate::items::{Item, Items, collect, items, parse};
use crate::names::{Resolution, Resolver, imported_modules};
use crate::type_defs::Annotations;
use crate::{Db, DefId, FileId, ModulePath};

pub struct Draft<'db> {
    pub(super) db: &'db dyn Db,
    pub(super) file: FileId,
    pub(super) text: Arc<str>,
    source: SourceFile,
    parsed: Parse,
    /// None if they are the database's.
    items: Option<Items>,
    /// Up to here the text is the database's.
    unchanged: TextSize,
}

impl<'db> Draft<'db> {
    pub fn of(db: &'db dyn Db, file: FileId) -> Option<Self> {
        let source = db.gateway().source(db, file)?;
        let (parsed, text) = (parse(db, source).clone(), source.text(db).clone());
        let items = (!parsed.errors.is_empty()).then(|| collect(file, &parsed, true));
        Some(Self { db, file, unchanged: TextSize::of(&*text), text, source, parsed, items })
    }

    /// `old` with the [`CURSOR`] and `suffix` in place of `range`. Up to that line it has to be the database's text.
    pub(super) fn with_cursor(
        db: &'db dyn Db,
        file: FileId,
        old: &str,
        range: TextRange,
        suffix: &str,
    ) -> Option<Self> {
        let source = db.gateway().source(db, file)?;
        let (before, after) = (old.get(..range.start().into())?, old.get(range.end().into()..)?);
        let text: Arc<str> = [before, CURSOR, suffix, after].concat().into();
        let parsed = db.gateway().parse(file, &text);
        let items = Some(collect(file, &parsed, true));
        Some(Self { db, file, text, source, parsed, items, unchanged: range.start() })
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.parsed.root()
    }

    pub(super) fn whole(&self) -> TextRange {
        TextRange::up_to(TextSize::of(&*self.text))
    }

    pub(super) fn items(&self) -> &Items {
        self.items.as_ref().unwrap_or_else(|| items(self.db, self.source))
    }

    pub(super) fn view(&self) -> View<'db> {
        View::new(self.db, Reader::File(self.file))
    }

    /// Names resolve as in the database's text, as only its definitions have signatures.
    pub(super) fn resolver_for(&self, def: DefId, item: &Item) -> Resolver<'db> {
        let known = items(self.db, self.source);
        match known.defs.get(&def).filter(|other| other.start == item.start) {
            Some(_) => self.resolver(def.module, known.scope.positions[&def]),
            None => self.resolver(def.module, self.position_at(item.start)),
        }
    }

    pub(super) fn resolver_at(&self, offset: TextSize) -> Resolver<'db> {
        let around = self.items().defs.iter().filter(|(_, item)| range_of(item).contains(offset));
        match around.min_by_key(|(_, item)| range_of(item).len()) {
            Some((&def, item)) => self.resolver_for(def, item),
            None => self.resolver(self.module_at(offset), self.position_at(offset)),
        }
    }

    fn resolver(&self, module: ModulePath, position: u32) -> Resolver<'db> {
        Resolver::new(self.db, self.source, imported_modules(self.db, self.source), module, position)
    }

    fn position_at(&self, offset: TextSize) -> u32 {
        let (known, offset) = (items(self.db, self.source), offset.min(self.unchanged));
        let defs = known.defs.iter().filter(|(_, item)| item.start <= offset);
        let defs = defs.map(|(def, item)| known.scope.positions[def] + u32::from(range_of(item).end() < offset));
        let imports = known.scope.imports.iter().zip(&known.import_ranges).filter(|(_, range)| range.end() < offset);
        defs.chain(imports.map(|(import, _)| import.position)).max().unwrap_or(0)
    }

    /// The module that a place is in.
    fn module_at(&self, offset: TextSize) -> ModulePath {
        use clef_syntax::SyntaxKind::{ModuleDecl, ModuleHeader, NamespaceHeader};
        let is_header =
            |node: &Node| matches!(node.kind(), ModuleHeader | NamespaceHeader) && node.range().end() < offset;
        let nested = self.root().path_to(offset).into_iter().rfind(|node| node.kind() == ModuleDecl);
        let declared =
            nested.or_else(|| self.root().nodes().filter(is_header).last()).and_then(|node| self.module_of(node));
        declared.or_else(|| Some(self.items().scope.modules.first()?.path)).unwrap_or(ModulePath::ROOT)
    }

    /// The module that a header or a nested declaration declares.
    pub(super) fn module_of(&self, node: Node) -> Option<ModulePath> {
        let (items, range) = (self.items(), node.node(clef_syntax::SyntaxKind::Path)?.range());
        Some(items.scope.modules[items.module_ranges.iter().position(|&named| named == range)?].path)
    }

    /// Infers each group that has a `wanted` member, and visits what was noted with the range of its site.
    pub(super) fn trace(&self, wanted: impl Fn(TextRange) -> bool, mut visit: impl FnMut(Vec<(TextRange, Note)>)) {
        let defs = &self.items().defs;
        let mut last_group = None;
        for (&def, item) in defs.iter().filter(|(def, item)| !def.is_type && wanted(range_of(item))) {
            let group = if item.source.recursive_group.is_empty() { &[def] } else { &item.source.recursive_group[..] };
            if last_group.replace(group[0]) == Some(group[0]) {
                continue;
            }
            self.db.checkpoint();
            let lowered: FxHashMap<DefId, (Lowered, Vec<Resolution>)> =
                group.iter().map(|&def| (def, self.lowered(def))).collect();
            let sources = lowered
                .iter()
                .map(|(&def, (own, paths))| (def, Annotations::new(self.db, def, &own.definition, paths)));
            let notes = trace::trace(self.db, group[0], sources.collect());
            let placed = |note: Note| (lowered[&note.def].0.ranges[note.site.0 as usize] + defs[&note.def].start, note);
            visit(notes.into_iter().map(placed).collect());
        }
    }

    fn lowered(&self, def: DefId) -> (Lowered, Vec<Resolution>) {
        let item = &self.items().defs[&def];
        let (lowered, resolver) = (hir::lowered_leniently(def, &item.source), self.resolver_for(def, item));
        let resolutions = lowered.definition.paths.iter().map(|path| resolver.resolve(path)).collect();
        (lowered, resolutions)
    }
}

pub(super) fn range_of(item: &Item) -> TextRange {
    item.source.tree.root().range() + item.start
}
