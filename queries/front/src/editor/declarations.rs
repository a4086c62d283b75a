//! Where an entity is declared, and what kind of thing it is.

use clef_syntax::SyntaxKind::*;
use clef_syntax::{Node, TextRange, Token};

use super::{Entity, Kind};
use crate::diagnostic::Span;
use crate::gateway::{Reader, View};
use crate::items::members::{MemberKind, member_nodes};
use crate::items::{Item, Role, has_attribute, items};
use crate::{Db, DefId, FileId, ModulePath, Name as Identifier};

/// The name in the declaration. A local is declared in `here`.
pub fn declaration(db: &dyn Db, entity: Entity, here: FileId) -> Option<Span> {
    let (def, range) = match entity {
        Entity::Def(def) => (def, name_range(def, item(db, def)?)?),
        Entity::Case(def, name) | Entity::Field(def, name) => (def, part_range(item(db, def)?, name)?),
        Entity::Module(path) => return module_declaration(db, path),
        Entity::Local(start) => {
            let root = crate::items::parse(db, db.gateway().source(db, here)?).root();
            let token = root.path_to(start).pop()?.tokens().find(|token| token.range().start() == start)?;
            return Some(Span { file: here, range: token.range() });
        }
        Entity::Other => return None,
    };
    Some(Span { file: def.file, range })
}

pub(super) fn item(db: &dyn Db, def: DefId) -> Option<&Item> {
    items(db, db.gateway().source(db, def.file)?).defs.get(&def)
}

/// The functions, methods and constructors of a file, each with the bytes of its declaration.
pub fn functions_in(db: &dyn Db, file: FileId) -> Vec<(DefId, std::ops::Range<usize>)> {
    let defs = db.gateway().source(db, file).into_iter().flat_map(|source| &items(db, source).defs);
    let is_function =
        |def: DefId, item| matches!(kind_of(def, item), Kind::Function | Kind::Method | Kind::Constructor);
    defs.filter(|(def, item)| is_function(**def, item))
        .map(|(&def, item)| (def, super::draft::range_of(item).into()))
        .collect()
}

/// Whether the files that a definition sees have no errors, so that the middle end may be asked about it.
pub fn is_sound(db: &dyn Db, def: DefId) -> bool {
    let index = View::new(db, Reader::Driver).module_index();
    let files = index.files().filter(|&file| index.sees(def.file, file));
    files.flat_map(|file| crate::file_diagnostics(db, file)).all(|found| !found.code.is_error())
}

fn module_declaration(db: &dyn Db, path: ModulePath) -> Option<Span> {
    let own = View::new(db, Reader::Driver)
        .module_index()
        .get(path)
        .and_then(|entry| entry.declarations.first().map(|first| first.0).or(entry.mentions.first().copied()));
    let file = own.or(path.outermost_name().map(FileId::Library))?;
    let outline = items(db, db.gateway().source(db, file)?);
    let index = outline.scope.modules.iter().position(|module| path.encloses(module.path))?;
    Some(Span { file, range: outline.module_ranges[index] })
}

/// None for a definition that has no name in the source.
pub(super) fn name_range(def: DefId, item: &Item) -> Option<TextRange> {
    let (node, name) = (item.source.tree.root(), def.written_name());
    let head = node.nodes().find(|child| matches!(child.kind(), Name | Path) || child.kind().is_pattern());
    let range = match head {
        _ if node.has(NewKw) => node.token(NewKw)?.range(),
        Some(head) if head.has(LParen) && head.kind() == Name => {
            head.token(Operator).map_or(head.range(), Token::range)
        }
        _ => head.into_iter().chain([node]).find_map(|node| word_in(node, name))?.range(),
    };
    Some(range + item.start)
}

fn part_range(item: &Item, name: Identifier) -> Option<TextRange> {
    let node = item.source.tree.root();
    let is_named = |token: &Token| token.name() == name.as_str();
    let parts = node.nodes().filter(|child| matches!(child.kind(), RecordRepr | UnionRepr)).flat_map(Node::nodes);
    let declared = parts.filter_map(|part| part.token(Ident)).find(is_named);
    let bindings = member_nodes(node).into_iter().flat_map(|item| item.nodes_of(Binding)).filter_map(Node::first);
    let heads = node.nodes().filter(|child| matches!(child.kind(), Constructor | Abbreviation | Name));
    let token = declared.or_else(|| heads.chain(bindings).find_map(|head| word_in(head, name.as_str())))?;
    Some(token.range() + item.start)
}

fn word_in<'a>(node: Node<'a>, name: &str) -> Option<Token<'a>> {
    node.all_tokens().find(|token| token.kind() == Ident && token.name() == name)
}

/// From its syntax alone.
pub(super) fn kind_of(def: DefId, item: &Item) -> Kind {
    let node = item.source.tree.root();
    let has_parameters = node.node(Name).is_some() && node.nodes().any(|child| child.kind().is_pattern());
    let is_lambda = |body: Node| body.nodes().all(|only| matches!(only.kind(), LambdaExpr | FunctionExpr));
    match node.kind() {
        _ if def.is_constructor() => Kind::Constructor,
        TypeDecl if node.node(RecordRepr).is_some() => Kind::Record,
        TypeDecl if let Some(cases) = node.node(UnionRepr) => {
            if cases.nodes().any(|case| case.has(Equals)) {
                Kind::Enum
            } else {
                Kind::Union
            }
        }
        TypeDecl if node.node(Members).is_some() && node.node(Abbreviation).is_none() => Kind::Class,
        TypeDecl => Kind::Type,
        Member if has_parameters => Kind::Method,
        Member => Kind::Property,
        _ if has_parameters || node.node(Block).is_some_and(is_lambda) => Kind::Function,
        _ if has_attribute(node, "Literal") => Kind::Constant,
        _ => Kind::Variable,
    }
}

pub(super) fn kind_of_def(db: &dyn Db, def: DefId) -> Kind {
    item(db, def).map_or(if def.is_type { Kind::Type } else { Kind::Variable }, |item| kind_of(def, item))
}

/// Whether a member's function takes the value before the dot first.
pub(super) fn takes_receiver(def: DefId, item: &Item) -> bool {
    let is_member = match &item.source.role {
        Role::Member(role) => role.kind != MemberKind::Constructor,
        other => *other == Role::Broken && item.source.tree.root().kind() == Member,
    };
    is_member && !def.is_constructor() && !item.source.tree.root().has(StaticKw)
}

impl Entity {
    /// Overloads and the two halves of a property count as one, and a constructor as its type.
    pub(super) fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Def(one), Self::Def(other)) if !one.is_type && !other.is_type => {
                (one.file, one.module, one.written_name()) == (other.file, other.module, other.written_name())
            }
            (Self::Other, _) => false,
            _ => self == other,
        }
    }
}
