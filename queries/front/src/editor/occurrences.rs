//! The names in a stretch of a file, each with what it stands for.
//!
//! Declarations, types and modules come from the syntax. What takes inference comes from its trace.

use clef_syntax::SyntaxKind::{self, *};
use clef_syntax::{Node, TextRange, TextSize, Token};
use rustc_hash::FxHashMap;

use super::declarations::{item, kind_of, kind_of_def, name_range};
use super::draft::range_of;
use super::{Draft, Entity, Kind};
use crate::infer::trace::{Note, Seen, Variable, Within};
use crate::items::{active_cases, segments};
use crate::names::Resolver;
use crate::names::scope::{Namespace, Target};
use crate::names::visible::Qualifier;
use crate::types::{Primitive, Ty, TyKind, TypeDefKind};
use crate::{DefId, ModulePath, Name as Identifier};

#[derive(Clone, Copy, Debug)]
pub struct Occurrence {
    pub range: TextRange,
    pub entity: Entity,
    pub kind: Kind,
    pub is_declaration: bool,
    pub is_mutable: bool,
    /// For a local and a field, its type here.
    pub ty: Option<Ty>,
}

impl Occurrence {
    fn new(range: TextRange, entity: Entity, kind: Kind) -> Self {
        Self { range, entity, kind, is_declaration: false, is_mutable: false, ty: None }
    }
}

impl Draft<'_> {
    /// The name that holds `offset`, or else ends there.
    pub fn occurrence_at(&self, offset: TextSize) -> Option<Occurrence> {
        let found = self.occurrences(|range| range.contains_inclusive(offset));
        found.into_iter().rfind(|found| found.range.contains_inclusive(offset))
    }

    /// In the order of the text. It has at least those of the declarations that are `wanted`.
    pub(super) fn occurrences(&self, wanted: impl Fn(TextRange) -> bool) -> Vec<Occurrence> {
        let mut finder = Finder { draft: self, found: Vec::new() };
        for (&def, item) in
            self.items().defs.iter().filter(|(def, item)| !def.is_constructor() && wanted(range_of(item)))
        {
            finder.declared(def, item);
        }
        finder.syntax(self.root(), &wanted, None);
        self.trace(&wanted, |notes| finder.traced(notes));
        let mut found = finder.found;
        found.sort_by_key(|found| found.range.start());
        found.dedup_by_key(|found| found.range.start());
        found
    }

    /// What a target that a path has under `name` stands for.
    pub(super) fn entity_of(&self, target: Target, namespace: Namespace, name: Identifier) -> (Entity, Kind) {
        match (target.index, namespace) {
            (Some(_), Namespace::Value | Namespace::Pattern) => (Entity::Case(target.def, name), Kind::Case),
            (Some(_), Namespace::Label) => (Entity::Field(target.def, name), Kind::Field),
            _ => (Entity::Def(target.def), kind_of_def(self.db, target.def)),
        }
    }
}

/// Of two occurrences at one place, the one that was found first counts.
struct Finder<'a, 'db> {
    draft: &'a Draft<'db>,
    found: Vec<Occurrence>,
}

impl<'a, 'db> Finder<'a, 'db> {
    fn add(&mut self, range: TextRange, (entity, kind): (Entity, Kind)) -> &mut Occurrence {
        let is_mutable = match entity {
            Entity::Def(def) => {
                !def.is_type && item(self.draft.db, def).is_some_and(|item| item.source.tree.root().has(MutableKw))
            }
            Entity::Field(def, name) => {
                self.draft.view().type_def(def).fields().iter().any(|field| field.name == name && field.is_mutable)
            }
            _ => false,
        };
        self.found.push_mut(Occurrence { is_mutable, ..Occurrence::new(range, entity, kind) })
    }

    fn declared(&mut self, def: DefId, item: &crate::items::Item) {
        let node = item.source.tree.root();
        let mut declare = |range, meaning| self.add(range, meaning).is_declaration = true;
        let cases = node.node(Name).filter(|name| name.has(Bar)).into_iter().flat_map(Node::tokens);
        for case in cases.filter(|token| token.kind() == Ident) {
            declare(case.range() + item.start, (Entity::Case(def, Identifier::new(case.name())), Kind::Case));
        }
        if let Some(range) = name_range(def, item).filter(|_| active_cases(def.name).next().is_none()) {
            declare(range, (Entity::Def(def), kind_of(def, item)));
        }
        let lone_case = node.node(Abbreviation).filter(|case| case.text() == def.name.as_str());
        lone_case
            .into_iter()
            .for_each(|case| declare(case.range() + item.start, (Entity::Case(def, def.name), Kind::Case)));
        for part in node.nodes().filter(|child| matches!(child.kind(), RecordRepr | UnionRepr)).flat_map(Node::nodes) {
            let Some(token) = part.token(Ident) else { continue };
            let name = Identifier::new(token.name());
            let is_case = part.kind() == CaseDecl;
            let meaning =
                if is_case { (Entity::Case(def, name), Kind::Case) } else { (Entity::Field(def, name), Kind::Field) };
            declare(token.range() + item.start, meaning);
        }
    }

    /// `resolver` is that of the declaration around the node.
    fn syntax(&mut self, node: Node, wanted: &dyn Fn(TextRange) -> bool, resolver: Option<&Resolver<'db>>) {
        let is_outer = matches!(node.kind(), File | ModuleDecl);
        let own = (resolver.is_none() && !is_outer).then(|| self.draft.resolver_at(node.range().start()));
        let resolver = resolver.or(own.as_ref());
        match (node.kind(), resolver) {
            (ModuleHeader | NamespaceHeader | ModuleDecl, _) => self.module_name(node),
            (OpenDecl | ModuleAlias, Some(resolver)) => {
                if let Some(path) = node.nodes_of(Path).last() {
                    self.qualifiers(resolver, &words(path), None, false);
                }
            }
            (NamedType | PostfixType, Some(resolver)) => self.type_name(node, resolver),
            (TypeDecl, Some(resolver)) if !node.has(Equals) && node.has(WithKw) => self.type_name(node, resolver),
            (Attribute, _) => self.others(node.node(Path), Kind::Attribute),
            (CaseField | LabelledType, _) => self.others([node], Kind::Field),
            (NamePat, _) => self.others(node.nodes_of(FieldPat).filter_map(|field| field.node(Path)), Kind::Field),
            (AnonymousRecordType, _) => self.others(node.nodes(), Kind::Field),
            (AnonymousRecordExpr, _) => self.others(node.nodes().filter_map(|field| field.node(Path)), Kind::Field),
            (Accessor, _) => self.others(node.node(Name), Kind::Method),
            _ => {}
        }
        for child in node.nodes().filter(|child| !is_outer || wanted(child.range())) {
            self.syntax(child, wanted, resolver);
        }
    }

    fn others<'n>(&mut self, nodes: impl IntoIterator<Item = Node<'n>>, kind: Kind) {
        nodes.into_iter().flat_map(words).for_each(|word| _ = self.add(word.range(), (Entity::Other, kind)));
    }

    fn module_name(&mut self, node: Node) {
        let modules = self.draft.module_of(node).into_iter().flat_map(ModulePath::ancestors);
        for (word, module) in node.node(Path).map(words).unwrap_or_default().into_iter().rev().zip(modules) {
            self.add(word.range(), (Entity::Module(module), Kind::Module)).is_declaration = true;
        }
    }

    fn type_name(&mut self, node: Node, resolver: &Resolver) {
        let Some(path) = node.node(Path) else { return };
        let words = words(path);
        let Some((last, qualifier)) = words.split_last() else { return };
        let targets =
            resolver.resolve(&crate::hir::Path { namespace: Namespace::Type, segments: segments(path).into() }).targets;
        let count =
            node.node(TypeArguments).map_or(usize::from(node.kind() == PostfixType), |list| list.nodes().count());
        match targets.iter().find(|target| target.index == Some(count as u32)).or(targets.first()) {
            Some(target) => {
                self.add(last.range(), (Entity::Def(target.def), kind_of_def(self.draft.db, target.def)));
                self.qualifiers(resolver, qualifier, Some(target.def.module), false);
            }
            None if last.name() == "unit" || Primitive::named(last.name()).is_some() => {
                _ = self.add(last.range(), (Entity::Other, Kind::Type))
            }
            None => {}
        }
    }

    /// The modules and types that `words` name, on the way to something in the module `inner`.
    fn qualifiers(&mut self, resolver: &Resolver, words: &[Token], inner: Option<ModulePath>, ends_in_type: bool) {
        let names: Vec<Identifier> = words.iter().map(|word| Identifier::new(word.name())).collect();
        for (index, word) in words.iter().enumerate() {
            let meaning = match resolver.qualifier(&names[..=index], inner, ends_in_type && index + 1 == words.len()) {
                Some(Qualifier::Module(path)) => (Entity::Module(path), Kind::Module),
                Some(Qualifier::Type(def)) => (Entity::Def(def), kind_of_def(self.draft.db, def)),
                None => continue,
            };
            self.add(word.range(), meaning);
        }
    }

    fn traced(&mut self, mut notes: Vec<(TextRange, Note)>) {
        let Some(first) = notes.first() else { return };
        let around = self.draft.root().path_to(first.0.start());
        let declaration = around.iter().find(|node| !matches!(node.kind(), File | ModuleDecl)).unwrap_or(&around[0]);
        let words: Vec<Token> =
            declaration.all_tokens().filter(|token| matches!(token.kind(), Ident | Operator)).collect();
        // Sugar makes names of its own at the site of a whole expression, which must not claim a word inside it.
        notes.sort_by_key(|(range, _)| range.len());
        let placed: Vec<(Option<usize>, Note)> =
            notes.into_iter().map(|(range, note)| (word_of(&words, range, &note), note)).collect();

        let mut variables: FxHashMap<(DefId, Variable), (Entity, Kind)> = FxHashMap::default();
        for (index, note) in &placed {
            match (&note.seen, index) {
                (&Seen::Field(variable, class), _) => {
                    _ = variables.insert((note.def, variable), (Entity::Field(class, note.name), Kind::Field))
                }
                (&Seen::Binding(variable), Some(index)) => {
                    let start = words[*index].range().start();
                    variables
                        .entry((note.def, variable))
                        .or_insert_with(|| (Entity::Local(start), local_kind(*declaration, start, variable)));
                }
                _ => {}
            }
        }
        let mut resolvers = FxHashMap::default();
        for (index, note) in placed.iter().filter_map(|(index, note)| Some(((*index)?, note))) {
            let range = words[index].range();
            let (inner, names, ends_in_type) = match &note.seen {
                Seen::Binding(variable) | Seen::Use(variable) => {
                    let Some(&meaning) = variables.get(&(note.def, *variable)) else { continue };
                    let added = self.add(range, meaning);
                    (added.ty, added.is_declaration) = (Some(note.ty), matches!(note.seen, Seen::Binding(_)));
                    added.is_mutable = matches!(variable, Variable::Value { is_mutable: true, .. });
                    continue;
                }
                Seen::Global(target, names) => {
                    let meaning = self.draft.entity_of(*target, Namespace::Value, note.name);
                    self.add(range, meaning);
                    let is_case = target.def.is_type && target.index.is_some();
                    let inner = if is_case { target.def.module.child(target.def.name) } else { target.def.module };
                    (inner, names, is_case || matches!(meaning.1, Kind::Method | Kind::Property))
                }
                Seen::Member(extensions) => {
                    self.member(range, note, extensions);
                    continue;
                }
                Seen::Label(names) if let TyKind::Named(def, _) = note.ty.kind() => {
                    self.member(range, note, &[]);
                    (def.module.child(def.name), names, true)
                }
                Seen::Label(_) | Seen::Field(..) | Seen::Visible => continue,
            };
            if let Some(qualifier) =
                index.checked_sub(names.len()).map(|start| &words[start..index]).filter(|_| !names.is_empty())
                && qualifier.iter().map(|word| word.name()).eq(names.iter().map(|name| name.as_str()))
            {
                let draft = self.draft;
                let resolver = resolvers
                    .entry(note.def)
                    .or_insert_with(|| draft.resolver_for(note.def, &draft.items().defs[&note.def]));
                self.qualifiers(resolver, qualifier, Some(inner), ends_in_type);
            }
        }
    }

    fn member(&mut self, range: TextRange, note: &Note, extensions: &[DefId]) {
        let (view, db) = (self.draft.view(), self.draft.db);
        let as_member = |def| (Entity::Def(def), kind_of_def(db, def));
        if let TyKind::Named(def, arguments) = note.ty.kind() {
            let type_def = view.type_def(*def);
            let is_named = |member: &DefId| member.answers_to(note.name) || member.written_name() == note.name.as_str();
            let mut members = type_def.members.iter().map(|member| member.0).filter(|member| !member.is_constructor());
            if let Some(field) = type_def.fields().iter().find(|field| field.name == note.name) {
                let entity =
                    if def.anonymous_labels().is_some() { Entity::Other } else { Entity::Field(*def, note.name) };
                return self.add(range, (entity, Kind::Field)).ty =
                    Some(view.field_type(*def, field).substitute(arguments));
            } else if let Some(member) = members.find(is_named) {
                self.add(range, as_member(member));
                return;
            } else if type_def.kind == TypeDefKind::Broken {
                return;
            }
        }
        let extends = |def: &&DefId| view.signature(**def).is_some_and(|found| is_receiver(found.ty, note.ty));
        match extensions.iter().find(extends) {
            Some(&def) => _ = self.add(range, as_member(def)),
            None if *note.ty.kind() == TyKind::Error => {}
            None => {
                self.add(range, (Entity::Other, Kind::Property)).ty =
                    (note.name.as_str() == "Length").then(|| Ty::of(Primitive::I32))
            }
        }
    }
}

/// Whether a member of type `member` takes a value of type `subject` first.
pub(super) fn is_receiver(member: Ty, subject: Ty) -> bool {
    let Some(&receiver) = member.uncurry(1).0.first() else { return false };
    receiver == subject.erased() || receiver.kind().has_head_of(subject.kind())
}

fn words(node: Node<'_>) -> Vec<Token<'_>> {
    node.tokens().filter(|token| token.kind() == Ident).collect()
}

/// The index of the word that a note is about.
fn word_of(words: &[Token], site: TextRange, note: &Note) -> Option<usize> {
    let [first, end] = [site.start(), site.end()].map(|edge| words.partition_point(|word| word.range().start() < edge));
    let is_named = |&index: &usize| words[index].name() == note.name.as_str();
    match note.within {
        // The site of a member's `this` is the member's name, which follows it.
        Within::From(0) if note.site == crate::Site::HEAD => (first..end).chain(first.checked_sub(1)).find(is_named),
        Within::From(skipped) => (first + skipped..end).find(is_named),
        Within::Last => (first..end).rfind(is_named),
    }
}

fn local_kind(declaration: Node, start: TextSize, variable: Variable) -> Kind {
    let is_part = |kind: SyntaxKind| kind.is_pattern() || kind == Path;
    let path = declaration.path_to(start);
    let owner = path.iter().rfind(|node| !is_part(node.kind()));
    match owner.map(|owner| (owner.kind(), owner.node(Name).is_some())) {
        _ if matches!(variable, Variable::Function(_))
            && path.iter().rev().nth(1).is_some_and(|binding| binding.nodes().any(|node| node.kind().is_pattern())) =>
        {
            Kind::Function
        }
        Some((Binding, true) | (LambdaExpr | Member | Accessor | Constructor, _)) => Kind::Parameter,
        _ => Kind::Variable,
    }
}
