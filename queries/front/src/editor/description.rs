//! An entity as people read it: its signature and its documentation.

use std::ops::Range;

use clef_syntax::SyntaxKind::*;
use clef_syntax::{Node, TextSize};

use super::declarations::{declaration, item, kind_of, takes_receiver};
use super::{Entity, Kind, Occurrence};
use crate::gateway::{Reader, View};
use crate::items::Item;
use crate::types::{Ty, TyKind, TypeDefKind};
use crate::{Db, DefId, FileId, ModulePath, Name as Identifier};

/// A type with more is cut short.
const MOST_LINES: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// As Clef, with every type written out.
    pub signature: String,
    /// The bytes of each parameter in the signature.
    pub parameters: Vec<Range<usize>>,
    /// The module or the type that has it.
    pub owner: String,
    /// Its `///` comment, which is Markdown.
    pub documentation: String,
}

/// Of an occurrence in the file `here`.
pub fn describe(db: &dyn Db, found: &Occurrence, here: FileId) -> Option<Description> {
    let text = db.gateway().source(db, here)?.text(db);
    describe_entity(db, found.entity, found.ty, here).or_else(|| {
        let name = text.get(Range::from(found.range))?;
        let signature = match (found.ty, found.kind) {
            (Some(ty), _) => format!("{name}: {}", ty.render(false)),
            (None, Kind::Type) => format!("type {name}"),
            (None, _) => return None,
        };
        Some(Description { signature, ..Description::default() })
    })
}

/// `ty` is that of a local, or of a field where it is used.
pub(super) fn describe_entity(db: &dyn Db, entity: Entity, ty: Option<Ty>, here: FileId) -> Option<Description> {
    let (view, declared) = (View::new(db, Reader::File(here)), declaration(db, entity, here)?);
    let source = db.gateway().source(db, declared.file)?;
    let text = source.text(db);
    let mut description = Description::default();
    let owner = match entity {
        Entity::Def(def) if def.is_type => {
            description.signature = type_text(item(db, def)?, text);
            def.module
        }
        Entity::Def(def) => {
            description.definition(def, item(db, def)?, view);
            def.module
        }
        Entity::Case(def, _) if !def.is_type => return describe_entity(db, Entity::Def(def), None, here),
        Entity::Case(def, name) => {
            description.case(def, name, view);
            def.module.child(def.name)
        }
        Entity::Field(def, name) => {
            let field = view.type_def(def).fields().iter().find(|field| field.name == name);
            let ty = ty.or(field.map(|field| view.field_type(def, field))).unwrap_or_else(Ty::error);
            let keyword = if field.is_some_and(|field| field.is_mutable) { "mutable " } else { "" };
            description.signature = format!("{keyword}{name}: {}", ty.render(false));
            def.module.child(def.name)
        }
        Entity::Module(path) => {
            description.signature = format!("module {path}");
            ModulePath::ROOT
        }
        Entity::Local(start) => {
            let path = crate::items::parse(db, source).root().path_to(start);
            let name = &text[declared.range];
            let [.., binding, head] = path[..] else { return None };
            if binding.kind() != Binding || head.kind() != Name {
                return Some(Description { signature: format!("{name}: {}", ty?.render(false)), ..description });
            }
            let keyword = if binding.has(MutableKw) { "let mutable" } else { "let" };
            description.function(&format!("{keyword} {name}"), &patterns(binding), ty?, false);
            ModulePath::ROOT
        }
        Entity::Other => return None,
    };
    let is_part = matches!(entity, Entity::Case(..) | Entity::Field(..));
    Some(Description {
        owner: owner.to_string(),
        documentation: documentation(text, declared.range.start(), is_part),
        ..description
    })
}

impl Description {
    fn definition(&mut self, def: DefId, item: &Item, view: View) {
        let (node, kind) = (item.source.tree.root(), kind_of(def, item));
        let mut ty = view.signature(def).map_or_else(Ty::error, |signature| signature.ty);
        if takes_receiver(def, item) || def.name.as_str().starts_with(DefId::STATIC_GETTER) {
            ty = ty.uncurry(1).1;
        }
        let keyword = match kind {
            Kind::Constructor => "new",
            Kind::Method | Kind::Property if node.has(StaticKw) => "static member",
            Kind::Method | Kind::Property => "member",
            _ if node.has(MutableKw) => "let mutable",
            _ => "let",
        };
        let name = node.node(Name).map_or_else(|| def.written_name().to_owned(), Node::text);
        let parameters = if node.node(Name).is_some() || kind == Kind::Constructor {
            patterns(node.node(Constructor).unwrap_or(node))
        } else {
            Vec::new()
        };
        self.function(&format!("{keyword} {name}"), &parameters, ty, matches!(kind, Kind::Method | Kind::Constructor));
    }

    /// The parts of a method's tuple count as its parameters.
    fn function(&mut self, head: &str, parameters: &[Node], ty: Ty, is_method: bool) {
        head.clone_into(&mut self.signature);
        let (mut types, result) = ty.uncurry(parameters.len());
        types.resize(parameters.len(), Ty::error());
        for (&pattern, ty) in parameters.iter().zip(types) {
            let inner = without_parentheses(pattern);
            let parts: Vec<(String, Ty)> = match ty.kind() {
                TyKind::Tuple(types) if inner.kind() == TuplePat || types.is_empty() => {
                    inner.nodes().map(parameter_name).zip(types.iter().copied()).collect()
                }
                _ => vec![(parameter_name(inner), ty)],
            };
            self.signature += if is_method && parameters.len() == 1 { "" } else { " " };
            self.list(&parts, parameters.len() == 1);
        }
        self.signature += &format!("{}: {}", if parameters.is_empty() { "" } else { " " }, result.render(false));
    }

    fn list(&mut self, parts: &[(String, Ty)], marks_each: bool) {
        let start = self.signature.len();
        self.signature.push('(');
        for (index, (name, ty)) in parts.iter().enumerate() {
            self.signature += if index == 0 { "" } else { ", " };
            let part_start = self.signature.len();
            self.signature += &if name.is_empty() { ty.render(false) } else { format!("{name}: {}", ty.render(false)) };
            self.parameters.extend(marks_each.then_some(part_start..self.signature.len()));
        }
        self.signature.push(')');
        self.parameters.extend((!marks_each).then_some(start..self.signature.len()));
    }

    fn case(&mut self, def: DefId, name: Identifier, view: View) {
        self.signature = name.to_string();
        match &view.type_def(def).kind {
            TypeDefKind::Enum(_, cases) => {
                self.signature.extend(cases.iter().filter(|case| case.0 == name).map(|case| format!(" = {}", case.1)))
            }
            TypeDefKind::Union(cases)
                if let Some(case) = cases.iter().find(|case| case.name == name && !case.fields.is_empty()) =>
            {
                self.list(
                    &case.fields.iter().map(|field| (field.name.to_string(), field.ty)).collect::<Vec<_>>(),
                    true,
                );
            }
            _ => {}
        }
    }
}

fn patterns(parent: Node<'_>) -> Vec<Node<'_>> {
    parent.nodes().filter(|node| node.kind().is_pattern()).collect()
}

fn without_parentheses(pattern: Node<'_>) -> Node<'_> {
    pattern.first().filter(|_| pattern.kind() == ParenPat).map_or(pattern, without_parentheses)
}

fn parameter_name(pattern: Node) -> String {
    match (pattern.kind(), pattern.nodes().find(|inner| inner.kind().is_pattern())) {
        (TypedPat | ParenPat, Some(inner)) => parameter_name(inner),
        (NamePat | OptionalPat, None) => pattern.text(),
        _ => "_".to_owned(),
    }
}

/// The declaration up to its members, and without what is private.
fn type_text(item: &Item, file: &str) -> String {
    let node = item.source.tree.root();
    let is_hidden = |part: &Node| part.kind() == Members || part.has(PrivateKw) || part.has(InternalKw);
    let end = node.nodes().find(is_hidden).map_or(node.range().end(), |part| part.range().start());
    let text = &file[usize::from(item.start)..usize::from(item.start + end)];
    let indent = file[..item.start.into()].bytes().rev().take_while(|&byte| byte == b' ').count();
    let lines = text.trim_end().trim_end_matches("with").trim_end().trim_end_matches('=').trim_end().lines();
    let lines = lines.filter(|line| !line.trim_start().starts_with("//"));
    let mut lines: Vec<&str> =
        lines.map(|line| &line[indent.min(line.len() - line.trim_start_matches(' ').len())..]).collect();
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES.., ["    ..."]);
    }
    lines.join("\n")
}

/// The `///` lines above the line of `offset`. A case or a field has them only if it starts its line.
fn documentation(text: &str, offset: TextSize, is_part: bool) -> String {
    let mut lines =
        text[..offset.into()].rsplit('\n').map(|line| line.trim().trim_start_matches(['{', '|']).trim_start());
    if lines.next().is_some_and(|before| is_part && !matches!(before, "" | "mutable" | "let" | "let mutable")) {
        return String::new();
    }
    let comments = lines.skip_while(|line| line.starts_with("[<")).map_while(|line| line.strip_prefix("///"));
    let mut comments: Vec<&str> = comments.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    comments.reverse();
    comments.join("\n")
}
