//! The declarations of a file, as a tree.

use std::ops::Range;

use clef_syntax::SyntaxKind::*;
use clef_syntax::{Node, TextRange, TextSize};
use rustc_hash::FxHashMap;

use super::declarations::{kind_of, name_range};
use super::description::describe_entity;
use super::{Description, Draft, Entity, Kind};
use crate::items::members::member_nodes;
use crate::names::scope::Access;
use crate::{DefId, Name as Identifier};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub kind: Kind,
    /// The bytes of the whole declaration, and those of its name.
    pub range: Range<usize>,
    pub name_range: Range<usize>,
    /// Whether other packages can use it.
    pub is_public: bool,
    /// Only if it was asked for.
    pub description: Option<Description>,
    pub children: Vec<Symbol>,
}

/// The file's own module or its namespaces, with all that is in them.
pub fn outline(draft: &Draft, describes: bool) -> Vec<Symbol> {
    let mut starts: FxHashMap<TextSize, Vec<DefId>> = FxHashMap::default();
    draft.items().defs.iter().for_each(|(&def, item)| starts.entry(item.start).or_default().push(def));
    let builder = Builder { draft, describes, starts };
    let mut modules: Vec<Symbol> = Vec::new();
    for node in draft.root().nodes() {
        if matches!(node.kind(), ModuleHeader | NamespaceHeader) {
            modules.extend(builder.module(node));
            continue;
        }
        if modules.is_empty()
            && let Some(module) = draft.items().scope.modules.first()
        {
            modules.push(builder.symbol(
                module.path.to_string(),
                Entity::Module(module.path),
                Kind::Module,
                TextRange::default(),
                TextRange::default(),
            ));
        }
        if let Some(module) = modules.last_mut() {
            module.range.end = node.range().end().into();
            module.children.extend(builder.declared_by(node));
        }
    }
    modules
}

struct Builder<'a, 'db> {
    draft: &'a Draft<'db>,
    describes: bool,
    starts: FxHashMap<TextSize, Vec<DefId>>,
}

impl Builder<'_, '_> {
    fn symbol(&self, name: String, entity: Entity, kind: Kind, range: TextRange, name_range: TextRange) -> Symbol {
        let description =
            self.describes.then(|| describe_entity(self.draft.db, entity, None, self.draft.file)).flatten();
        Symbol {
            name,
            kind,
            range: range.into(),
            name_range: name_range.into(),
            is_public: true,
            description,
            children: Vec::new(),
        }
    }

    fn module(&self, node: Node) -> Option<Symbol> {
        let (path, name) = (self.draft.module_of(node)?, node.node(Path).filter(|name| name.has(Ident))?);
        let symbol = self.symbol(name.text(), Entity::Module(path), Kind::Module, node.range(), name.range());
        let children = node.nodes().flat_map(|child| self.declared_by(child)).collect();
        Some(Symbol { is_public: !is_restricted(node), children, ..symbol })
    }

    fn declared_by(&self, node: Node) -> Vec<Symbol> {
        match node.kind() {
            ModuleDecl => self.module(node).into_iter().collect(),
            LetGroup | TypeGroup => node.nodes().flat_map(|child| self.declared_by(child)).collect(),
            Binding | Member => {
                let mut symbols: Vec<Symbol> =
                    self.defs_at(node).filter_map(|def| self.definition(def, node)).collect();
                symbols.dedup_by(|later, earlier| later.name == earlier.name);
                symbols
            }
            TypeDecl => self.type_declaration(node).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn defs_at(&self, node: Node) -> impl Iterator<Item = DefId> {
        self.starts.get(&node.range().start()).into_iter().flatten().copied()
    }

    fn definition(&self, def: DefId, node: Node) -> Option<Symbol> {
        let item = &self.draft.items().defs[&def];
        let name =
            if def.is_constructor() { "new" } else { Some(def.written_name()).filter(|name| !name.is_empty())? };
        let symbol =
            self.symbol(name.to_owned(), Entity::Def(def), kind_of(def, item), node.range(), name_range(def, item)?);
        let is_public = item.source.access == Access::Public && !def.name.as_str().starts_with(DefId::CLASS_FUNCTION);
        Some(Symbol { is_public, ..symbol })
    }

    fn type_declaration(&self, node: Node) -> Option<Symbol> {
        let own = self.defs_at(node).find(|def| def.is_type);
        let mut symbol = match own {
            Some(def) => self.definition(def, node)?,
            None => {
                let name = node.node(Path).filter(|name| name.has(Ident))?;
                let extension = self.symbol(name.text(), Entity::Other, Kind::Type, node.range(), name.range());
                let signature = format!("type {} with", name.text());
                Symbol {
                    description: self.describes.then(|| Description { signature, ..Description::default() }),
                    ..extension
                }
            }
        };
        for body in node.nodes().filter(|child| matches!(child.kind(), RecordRepr | UnionRepr)) {
            for (part, token, def) in body.nodes().filter_map(|part| Some((part, part.token(Ident)?, own?))) {
                let name = Identifier::new(token.name());
                let (entity, kind) = if part.kind() == CaseDecl {
                    (Entity::Case(def, name), Kind::Case)
                } else {
                    (Entity::Field(def, name), Kind::Field)
                };
                let child = self.symbol(name.to_string(), entity, kind, part.range(), token.range());
                symbol.children.push(Symbol { is_public: !is_restricted(body), ..child });
            }
        }
        symbol
            .children
            .extend(self.defs_at(node).filter(|def| def.is_constructor()).filter_map(|def| self.definition(def, node)));
        symbol.children.extend(member_nodes(node).into_iter().flat_map(|member| self.declared_by(member)));
        Some(symbol)
    }
}

fn is_restricted(node: Node) -> bool {
    node.has(PrivateKw) || node.has(InternalKw)
}
