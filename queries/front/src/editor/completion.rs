//! What may be typed at a place. A stand-in replaces the word there, so that `value.` and `Module.` parse.

use std::ops::Range;

use clef_syntax::SyntaxKind::{self, *};
use clef_syntax::{Node, TextRange, TextSize};
use rustc_hash::FxHashSet;

use super::declarations::{item, kind_of_def, takes_receiver};
use super::description::describe_entity;
use super::occurrences::is_receiver;
use super::{Draft, Entity, Kind};
use crate::infer::trace::{CURSOR, Note, Seen};
use crate::items::Role;
use crate::names::Resolver;
use crate::names::scope::{Access, Namespace};
use crate::names::visible::Qualifier;
use crate::types::{Primitive, Ty, TyKind, TypeDefKind};
use crate::{Db, FileId, Name as Identifier};

/// Past this many, the list is cut, and the editor asks again as the word grows.
const MOST_COMPLETIONS: usize = 100;

const KEYWORDS: &str = "and as assert async do done downto elif else false finally for fun function if in inline internal \
    lazy let match member module mutable namespace new of open override private rec return seq static then to true try type \
    use when while with yield";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completions {
    /// The bytes that an item replaces: the word up to the place.
    pub range: Range<usize>,
    /// The best first.
    pub items: Vec<Completion>,
    /// Whether there are more.
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// As it has to be written.
    pub name: String,
    pub kind: Kind,
    pub signature: String,
    pub documentation: String,
    /// How far away its declaration is.
    distance: u8,
}

impl Completions {
    /// The answer at `offset` in `new`, if these are for `old` and the word has only grown since. The word is no part of
    /// a draft, so the candidates are the same.
    pub fn narrowed(&self, old: &str, new: &str, offset: usize) -> Option<Self> {
        let (old_before, old_after) = old.split_at_checked(self.range.end)?;
        let (before, after) = new.split_at_checked(offset)?;
        let is_grown = after == old_after && before.starts_with(old_before);
        let word = word_at(new, offset.try_into().ok()?)?;
        if self.is_incomplete || self.items.is_empty() || !is_grown || usize::from(word.start()) != self.range.start {
            return None;
        }
        let typed = &before[self.range.start..];
        let ranked = self.items.iter().filter_map(|item| {
            let name = item.name.trim_matches('`');
            Some(((fit(name, typed)?, item.distance, name), item))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable_by_key(|&(rank, _)| rank);
        let items = ranked.into_iter().map(|(_, item)| item.clone()).collect();
        Some(Self { range: self.range.start..offset, items, is_incomplete: false })
    }
}

#[derive(Clone, Copy)]
enum Origin {
    Known(Entity, Kind, Option<Ty>),
    /// It is looked up only if it is among the best.
    Scope(Namespace),
    Module,
    Word(Kind),
}

/// `text` is the database's, or one that [`differs_only_in_word`].
pub fn completions(db: &dyn Db, file: FileId, text: &str, offset: TextSize) -> Option<Completions> {
    let word = word_at(text, offset)?;
    let typed = &text[TextRange::new(word.start(), offset)];
    let draft = Draft::with_cursor(db, file, text, word, "")?;
    let path = draft.root().path_to(word.start());
    let mut tokens = path.last()?.tokens();
    tokens.find(|token| token.kind() == Ident && token.text() == CURSOR && token.range().start() == word.start())?;
    let before = &text[..word.start().into()];
    let mut collector = Collector {
        resolver: draft.resolver_at(word.start()),
        qualifier: qualifier_in(before),
        draft: &draft,
        text,
        typed,
        found: Vec::new(),
    };
    collector.collect(&path, word, before.ends_with('.') && !before.ends_with(".."));
    Some(Completions { range: word.start().into()..offset.into(), ..collector.best() })
}

/// Whether `new` is `old` with another word or dotted path before `offset`.
pub fn differs_only_in_word(old: &str, new: &str, offset: usize) -> bool {
    let Some((before, after)) = new.split_at_checked(offset) else { return false };
    let stem = before.trim_end_matches(is_in_path);
    old.strip_suffix(after).is_some_and(|old| old.trim_end_matches(is_in_path) == stem)
}

fn is_in_path(letter: char) -> bool {
    is_in_word(letter) || letter == '.'
}

fn starts_word(letter: char) -> bool {
    letter.is_alphabetic() || letter == '_'
}

pub(super) fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '\''
}

/// None inside a number or a type variable.
pub(super) fn word_at(text: &str, offset: TextSize) -> Option<TextRange> {
    let (before, after) = text.split_at_checked(offset.into())?;
    let start = before.trim_end_matches(is_in_word).len();
    let end = text.len() - after.trim_start_matches(is_in_word).len();
    let is_name = !text[start..end].starts_with(|first: char| first.is_ascii_digit() || first == '\'');
    is_name.then(|| TextRange::new(TextSize::new(start as u32), TextSize::new(end as u32)))
}

/// The `A` and `B` of a text that ends in `A.B.`.
fn qualifier_in(before: &str) -> Vec<Identifier> {
    let chain = &before[before.trim_end_matches(is_in_path).len()..];
    let chain = chain.rsplit("..").next().unwrap_or(chain);
    chain.split_terminator('.').map(Identifier::new).collect()
}

struct Collector<'a, 'db> {
    draft: &'a Draft<'db>,
    resolver: Resolver<'db>,
    qualifier: Vec<Identifier>,
    text: &'a str,
    typed: &'a str,
    /// Each with how well it fits, and how far away it is.
    found: Vec<((u8, u8), &'static str, Origin)>,
}

impl Collector<'_, '_> {
    fn collect(&mut self, path: &[Node], word: TextRange, follows_dot: bool) {
        let kinds: Vec<SyntaxKind> = path.iter().rev().map(|node| node.kind()).collect();
        let notes = || notes_at(self.draft, word.start());
        match kinds[..] {
            [Path, OpenDecl | ModuleAlias, ..] => self.modules(),
            [Path, NamedType | PostfixType, ..] => self.types(),
            [Path, FieldInit | FieldPat, ..] => self.labels(&notes(), path[path.len() - 3]),
            [Path, NamePat, ..]
                if follows_dot || kinds.iter().find(|kind| !kind.is_pattern() && **kind != Path) == Some(&Arm) =>
            {
                self.cases(&notes())
            }
            [Name, FieldExpr, ..] => {
                let notes = notes();
                match notes.iter().find(|note| matches!(note.seen, Seen::Member(_)) && note.name.as_str() == CURSOR) {
                    Some(note) => self.members(note.ty),
                    None if !self.qualifier.is_empty() => self.values(),
                    None => {}
                }
            }
            // Without its `=`, the first field of a record reads as the body of a computation expression.
            [NameExpr, Block, BracedExpr, outer, ..]
                if path[path.len() - 2].nodes().count() == 1
                    && let Some(record) =
                        Draft::with_cursor(self.draft.db, self.draft.file, self.text, word, " = ()")
                    && let labels = notes_at(&record, word.start())
                    && (outer != ApplyExpr
                        || labels.iter().any(|note| matches!(note.ty.kind(), TyKind::Named(..)))) =>
            {
                self.labels(&labels, path[path.len() - 3]);
                self.expressions(&notes_at(self.draft, word.start()), 1);
            }
            [NameExpr, ..] => self.expressions(&notes(), 0),
            // The parser has skipped it, after an earlier mistake.
            [Error, ..] if follows_dot => self.values(),
            [Error, ..] => {
                let declaration = self.draft.items().defs.values().rfind(|item| item.start <= word.start());
                let words = declaration.into_iter().flat_map(|item| item.source.tree.root().all_tokens());
                words
                    .filter(|token| token.kind() == Ident)
                    .for_each(|token| self.add(Identifier::new(token.name()), 3, Origin::Word(Kind::Variable)));
                self.expressions(&[], 0);
            }
            _ => {}
        }
    }

    fn add(&mut self, name: Identifier, distance: u8, origin: Origin) {
        let name = name.as_str();
        let is_written = name.starts_with(starts_word) && !name.contains(':');
        if is_written
            && name != CURSOR
            && let Some(fit) = fit(name, self.typed)
        {
            self.found.push(((fit, distance), name, origin));
        }
    }

    fn scope(&mut self, namespace: Namespace, distance: u8) {
        for name in self.resolver.names_after(&self.qualifier, namespace) {
            let is_own = self.resolver.declares(namespace, name);
            self.add(name, distance + u8::from(!is_own), Origin::Scope(namespace));
        }
    }

    fn modules(&mut self) {
        self.resolver.modules_after(&self.qualifier).into_iter().for_each(|name| self.add(name, 6, Origin::Module));
    }

    fn types(&mut self) {
        self.scope(Namespace::Type, 1);
        if self.qualifier.is_empty() {
            Primitive::names()
                .chain(["unit"])
                .for_each(|name| self.add(Identifier::new(name), 1, Origin::Word(Kind::Type)));
        }
        self.modules();
    }

    fn values(&mut self) {
        self.scope(Namespace::Value, 2);
        self.scope(Namespace::Type, 4);
        self.modules();
    }

    fn expressions(&mut self, notes: &[Note], distance: u8) {
        for note in notes.iter().filter(|note| matches!(note.seen, Seen::Visible)) {
            let kind = if matches!(note.ty.kind(), TyKind::Function(..)) { Kind::Function } else { Kind::Variable };
            self.add(note.name, distance, Origin::Known(Entity::Other, kind, Some(note.ty)));
        }
        self.values();
        KEYWORDS
            .split_whitespace()
            .for_each(|keyword| self.add(Identifier::new(keyword), 3, Origin::Word(Kind::Keyword)));
    }

    /// The type that inference expects at the cursor, where that is a label or a pattern.
    fn expected(notes: &[Note]) -> Option<(crate::DefId, &'static [Ty])> {
        let note = notes.iter().find(|note| matches!(note.seen, Seen::Label(_)) && note.name.as_str() == CURSOR)?;
        if let TyKind::Named(def, arguments) = note.ty.kind() { Some((*def, arguments)) } else { None }
    }

    /// Those that `record` does not have yet.
    fn labels(&mut self, notes: &[Note], record: Node) {
        let Some((def, arguments)) = Self::expected(notes) else { return self.scope(Namespace::Label, 0) };
        let given: Vec<String> = record.nodes().filter_map(|field| field.node(Path)).map(Node::text).collect();
        for field in
            self.draft.view().type_def(def).fields().iter().filter(|field| !given.contains(&field.name.to_string()))
        {
            self.add(
                field.name,
                0,
                Origin::Known(Entity::Field(def, field.name), Kind::Field, Some(field.ty.substitute(arguments))),
            );
        }
    }

    fn cases(&mut self, notes: &[Note]) {
        if let Some((def, _)) = Self::expected(notes).filter(|_| self.qualifier.is_empty()) {
            let type_def = self.draft.view().type_def(def);
            type_def.cases().iter().for_each(|case| self.add(case.name, 0, Origin::Scope(Namespace::Pattern)));
            if matches!(type_def.kind, TypeDefKind::Enum(..) | TypeDefKind::Union(_)) {
                self.add(def.name, 1, Origin::Scope(Namespace::Type));
            }
        }
        self.scope(Namespace::Pattern, 2);
        self.modules();
    }

    fn members(&mut self, subject: Ty) {
        let (view, db) = (self.draft.view(), self.draft.db);
        let built_in = |ty| Origin::Known(Entity::Other, Kind::Property, Some(ty));
        match subject.kind() {
            TyKind::Array(_) | TyKind::Primitive(Primitive::String) => {
                self.add(Identifier::new("Length"), 0, built_in(Ty::of(Primitive::I32)))
            }
            TyKind::Named(def, arguments) => {
                let type_def = view.type_def(*def);
                let may_access = |access| access == Access::Public || self.resolver.may_access(def.file, access);
                let fields = type_def.fields().iter().filter(|_| !type_def.is_class && may_access(type_def.access));
                let fields = fields.map(|field| {
                    (
                        field.name,
                        Origin::Known(
                            Entity::Field(*def, field.name),
                            Kind::Field,
                            Some(field.ty.substitute(arguments)),
                        ),
                    )
                });
                let members = type_def.members.iter().filter(|(def, access)| {
                    may_access(*access) && item(db, *def).is_some_and(|item| takes_receiver(*def, item))
                });
                let members =
                    members.map(|&(def, _)| (def.name, Origin::Known(Entity::Def(def), kind_of_def(db, def), None)));
                let all: Vec<_> = fields.chain(members).collect();
                all.into_iter().for_each(|(name, origin)| self.add(name, 0, origin));
                for case in type_def.cases() {
                    self.add(Identifier::new(&format!("Is{}", case.name)), 2, built_in(Ty::of(Primitive::Bool)));
                }
                if def.file.is_library() && def.name.as_str().ends_with("Option") {
                    arguments.iter().for_each(|&value| self.add(Identifier::new("Value"), 0, built_in(value)));
                }
            }
            _ => {}
        }
        for name in self
            .resolver
            .names_after(&[], Namespace::Label)
            .into_iter()
            .filter(|name| fit(name.as_str(), self.typed).is_some())
            .collect::<Vec<_>>()
        {
            let targets = self
                .resolver
                .resolve(&crate::hir::Path { namespace: Namespace::Label, segments: [name][..].into() })
                .targets;
            let extends = |def: &crate::DefId| {
                !def.is_type && view.signature(*def).is_some_and(|found| is_receiver(found.ty, subject))
            };
            if let Some(def) = targets.iter().map(|target| target.def).find(extends) {
                self.add(name, 1, Origin::Known(Entity::Def(def), kind_of_def(db, def), None));
            }
        }
    }

    fn best(mut self) -> Completions {
        self.found.sort_unstable_by_key(|&(rank, name, _)| (rank, name));
        let mut seen = FxHashSet::default();
        let completed = self.found.iter().filter_map(|&((_, distance), name, origin)| {
            let item = (!seen.contains(name)).then(|| self.complete(name, distance, origin))??;
            seen.insert(name);
            Some(item)
        });
        let mut items: Vec<Completion> = completed.take(MOST_COMPLETIONS + 1).collect();
        let is_incomplete = items.len() > MOST_COMPLETIONS;
        items.truncate(MOST_COMPLETIONS);
        Completions { items, is_incomplete, ..Completions::default() }
    }

    /// None if the name turns out to be hidden.
    fn complete(&self, name: &str, distance: u8, origin: Origin) -> Option<Completion> {
        let (db, identifier) = (self.draft.db, Identifier::new(name));
        let (entity, kind, ty) = match origin {
            Origin::Known(entity, kind, ty) => (entity, kind, ty),
            Origin::Word(kind) => (Entity::Other, kind, None),
            Origin::Scope(namespace) => {
                let target = self.resolver.target_after(&self.qualifier, namespace, identifier)?;
                // The compiler takes the locals of a broken definition for definitions too.
                let is_lost = item(db, target.def).is_some_and(|item| item.source.role == Role::Broken);
                if is_lost && target.def.file == self.draft.file && !self.draft.items().defs.contains_key(&target.def) {
                    return None;
                }
                let (entity, kind) = self.draft.entity_of(target, namespace, identifier);
                (entity, kind, None)
            }
            Origin::Module => {
                match self.resolver.qualifier(&[&self.qualifier[..], &[identifier]].concat(), None, false)? {
                    Qualifier::Module(path) => (Entity::Module(path), Kind::Module, None),
                    Qualifier::Type(_) => return None,
                }
            }
        };
        let described = describe_entity(db, entity, ty, self.draft.file).unwrap_or_default();
        let plain = ty.filter(|_| described.signature.is_empty()).map(|ty| format!("{name}: {}", ty.render(false)));
        Some(Completion {
            name: if kind == Kind::Keyword || is_plain_name(name) { name.to_owned() } else { format!("``{name}``") },
            kind,
            signature: plain.unwrap_or_else(|| {
                described.signature.lines().find(|line| !line.starts_with("[<")).unwrap_or_default().to_owned()
            }),
            documentation: described.documentation,
            distance,
        })
    }
}

/// Whether it needs no backticks.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(starts_word) && name.chars().all(is_in_word) && clef_syntax::is_identifier(name)
}

/// What inference noted of the cursor.
fn notes_at(draft: &Draft, offset: TextSize) -> Vec<Note> {
    let mut found = Vec::new();
    let is_about_cursor = |note: &Note| note.name.as_str() == CURSOR || matches!(note.seen, Seen::Visible);
    draft.trace(
        |range| range.contains(offset),
        |notes| found.extend(notes.into_iter().map(|(_, note)| note).filter(is_about_cursor)),
    );
    found
}

/// 0 if `name` starts with what is typed, 1 if it does but for case, and 2 if it has those letters in order.
pub(super) fn fit(name: &str, typed: &str) -> Option<u8> {
    let mut letters = name.chars().enumerate();
    let mut is_prefix = true;
    for (position, wanted) in typed.chars().enumerate() {
        let is_wanted = |letter: char| match letter.is_ascii() {
            true => letter.eq_ignore_ascii_case(&wanted),
            false => letter.to_lowercase().eq(wanted.to_lowercase()),
        };
        is_prefix &= letters.find(|&(_, letter)| is_wanted(letter))?.0 == position;
    }
    Some(if name.starts_with(typed) { 0 } else { 2 - u8::from(is_prefix) })
}
