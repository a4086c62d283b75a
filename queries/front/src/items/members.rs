//! The members of types, as part of a file's outline.
//!
//! Each member is a function in a module that has its type's name. An instance member takes the value first.

use std::sync::Arc;

use clef_syntax::Node;
use clef_syntax::SyntaxKind::*;
use rustc_hash::FxHashMap;

use super::collector::{Collector, Context, contains_error};
use super::{Role, attributes, name_text, segments, text_argument};
use crate::names::scope::{Namespace, Target};
use crate::{DefId, Name};

/// Members that syntax calls without naming them.
const IMPLICIT: [&str; 6] = ["Item", "GetSlice", "SetSlice", "ToSeq", "ToString", "Dispose"];
/// The static members that a sum calls.
const SUMMING: [&str; 2] = ["Zero", "+"];

impl DefId {
    // No identifier has these forms.
    pub(crate) const CONSTRUCTOR: &str = "new:";
    pub(crate) const STATIC_GETTER: &str = "get:";
    pub(crate) const SETTER: &str = "set:";
    pub(crate) const CLASS_FUNCTION: &str = "let:";
    /// Between a member's name and the one that it has as a custom operation.
    pub(crate) const ALIAS: &str = " as ";

    /// Whether a member has this name, as its own or as a custom operation.
    pub(crate) fn answers_to(self, name: Name) -> bool {
        self.name == name || self.operation_names().is_some_and(|names| names.contains(&name.as_str()))
    }

    /// A custom operation's own name, and its alias.
    fn operation_names(self) -> Option<[&'static str; 2]> {
        let name = self.name.as_str();
        // Setting a search for a string up takes longer than this.
        name.bytes().any(|byte| byte == b' ').then(|| name.split_once(Self::ALIAS))?.map(Into::into)
    }

    /// The name as its source has it.
    pub fn written_name(self) -> &'static str {
        let name = self.operation_names().map_or(self.name.as_str(), |[own, _]| own);
        let prefixes = [Self::CONSTRUCTOR, Self::STATIC_GETTER, Self::SETTER, Self::CLASS_FUNCTION];
        prefixes.into_iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
    }

    pub(crate) fn is_constructor(self) -> bool {
        self.name.as_str().starts_with(Self::CONSTRUCTOR)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MemberRole {
    pub owner: Arc<[Name]>,
    pub owner_parameters: Arc<[Name]>,
    pub kind: MemberKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemberKind {
    /// The primary one. Its syntax is the whole type.
    Constructor,
    /// A method, a further constructor, a property without `with`, or a function that a class binds with `let`.
    Whole,
    /// One `get` or `set` after `with`, by its index.
    Accessor(usize),
    /// These belong to a `member val`.
    StoredGetter,
    StoredSetter,
}

struct Found<'a> {
    node: Node<'a>,
    name: Name,
    prefix: &'static str,
    kind: MemberKind,
}

impl Found<'_> {
    fn is_implicit(&self) -> bool {
        IMPLICIT.contains(&self.name.as_str()) || SUMMING.contains(&self.name.as_str()) && self.node.has(StaticKw)
    }
}

impl Collector {
    /// The members of the declarations of one `type ... and ...`. Each has its new type, unless it is an extension.
    pub(super) fn members(
        &mut self,
        declarations: &[(Node, Option<DefId>)],
        context: Context,
        is_broken: impl Fn(Node) -> bool,
    ) {
        let mut defined = Vec::new();
        let mut classes = Vec::new();
        for &(declaration, type_def) in declarations {
            let owner = declaration.node(Path).map(segments).unwrap_or_default();
            let Some(&type_name) = owner.last() else { continue };
            let context = Context { access: context.restrict(declaration), ..context };
            let inferred = inferred_fields(declaration);
            if !inferred.is_empty() {
                classes.push((defined.len(), inferred));
            }
            let (owner, owner_parameters) = (Arc::from(owner), Arc::from(crate::hir::type_parameters(declaration)));
            for found in members_of(declaration) {
                let (owner, owner_parameters) = (Arc::clone(&owner), Arc::clone(&owner_parameters));
                let role = Role::Member(MemberRole { owner, owner_parameters, kind: found.kind });
                let def = self.member(
                    &found,
                    if is_broken(found.node) { Role::Broken } else { role },
                    type_name,
                    type_def,
                    context,
                );
                defined.push((def, found));
            }
        }
        self.group_members(&defined, &classes);
    }

    /// `static let` and `static member val` are module-level values that stand before their type.
    pub(super) fn static_values(&mut self, declaration: Node, outer: Context, is_broken: bool) {
        let Some(type_name) = declaration.node(Path).and_then(|path| segments(path).pop()) else { return };
        let inside = Context { module: outer.module.child(type_name), access: outer.restrict(declaration) };
        for node in member_nodes(declaration).into_iter().filter(|&node| is_static(node)) {
            if node.kind() == LetGroup {
                self.let_group(node, Namespace::Static, inside, is_broken);
            } else if let Some(name) = node.node(Name).and_then(name_text).filter(|_| node.has(ValKw)) {
                let inside = Context { access: inside.restrict(node), ..inside };
                let def = self.define(node, name, if is_broken { Role::Broken } else { Role::Binding }, inside);
                self.declare(Namespace::Value, name, Target::whole(def), self.position + 1, inside);
            }
            self.position += 1;
        }
    }

    fn member(&mut self, found: &Found, role: Role, type_name: Name, type_def: Option<DefId>, outer: Context) -> DefId {
        let inside = Context { module: outer.module.child(type_name), ..outer };
        let modifiers = found.node.node(Constructor).unwrap_or(found.node);
        let inside = Context { access: inside.restrict(modifiers), ..inside };
        let outside = Context { access: inside.access, ..outer };
        let operation = attributes(found.node)
            .find(|(name, _)| *name == "CustomOperation")
            .and_then(|found| text_argument(found.1));
        let name = match (found.prefix, operation) {
            ("", None) => found.name,
            (prefix, None) => Name::new(&format!("{prefix}{}", found.name)),
            (prefix, Some(alias)) => Name::new(&format!("{prefix}{}{}{alias}", found.name, DefId::ALIAS)),
        };
        let def = self.define(found.node, name, role, inside);
        let (target, position) = (Target::whole(def), self.position);
        let is_operator = !found.name.as_str().starts_with(|first: char| first.is_alphabetic() || first == '_');
        if found.node.has(StaticKw) && !is_operator && found.prefix != DefId::SETTER {
            self.declare(Namespace::Value, found.name, target, position, inside);
        } else if type_def.is_none() {
            self.declare(Namespace::Label, found.name, target, position, outside);
        }
        if let Some(Role::Type(members)) = type_def.map(|owner| &mut self.defs[&owner].source.role) {
            members.push((def, inside.access));
        }
        def
    }

    /// Members may call each other in any order. Only those between a member and the last one that it may call are
    /// inferred together, so that the others stay generic at each use.
    ///
    /// `classes` has the index of each constructor that infers fields, and their names. It goes with those that use one.
    fn group_members(&mut self, defined: &[(DefId, Found)], classes: &[(usize, Vec<Name>)]) {
        let mentions: Vec<Mentions> = defined.iter().map(|(_, member)| Mentions::of(member.node)).collect();
        let last_named: FxHashMap<&str, usize> = defined
            .iter()
            .enumerate()
            .map(|(index, (_, member))| (member.name.as_str().trim_start_matches('~'), index))
            .collect();
        let last_implicit = defined.iter().rposition(|(_, member)| member.is_implicit());
        let mut start = 0;
        let mut end = None;
        for (index, own) in mentions.iter().enumerate() {
            // This errs towards yes: a call that it missed would be a cycle of queries.
            let called = own.words.iter().filter_map(|word| last_named.get(word).copied());
            let called = called.chain(last_implicit).chain(own.has_builder.then_some(defined.len() - 1));
            let users = classes.iter().filter(|class| class.0 == index).filter_map(|(_, fields)| {
                mentions.iter().rposition(|user| fields.iter().any(|field| user.words.contains(&field.as_str())))
            });
            end = end.max(called.chain(users).filter(|&other| other >= index).max());
            if end.is_some_and(|end| end > index) {
                continue;
            }
            if end.take().is_some() {
                let group: Arc<[DefId]> = defined[start..=index].iter().map(|entry| entry.0).collect();
                group.iter().for_each(|def| self.defs[def].source.recursive_group = group.clone());
            }
            start = index + 1;
        }
    }
}

/// Whether the syntax errors of a `type ... and ...` are all in methods and properties. Then the types themselves stand.
pub(super) fn are_all_that_is_broken(group: Node) -> bool {
    let parts = || group.nodes().flat_map(Node::nodes);
    let items = || parts().filter(|part| part.kind() == Members).flat_map(Node::nodes);
    items().any(is_broken)
        && parts().all(|part| part.kind() == Members || !contains_error(part))
        && items().all(|item| item.kind() == Error || is_broken(item) || !contains_error(item))
}

pub(super) fn is_broken(member: Node) -> bool {
    member.kind() == Member && !member.has(ValKw) && contains_error(member)
}

/// What stands in the member list of a type. The members of `interface IDisposable` count as the type's own.
pub(crate) fn member_nodes(declaration: Node<'_>) -> Vec<Node<'_>> {
    let nodes = declaration.nodes_of(Members).flat_map(Node::nodes);
    nodes.flat_map(|node| if node.kind() == InterfaceImpl { member_nodes(node) } else { vec![node] }).collect()
}

/// Whether a class's `let` binds a function, which is a member, rather than a field.
pub(crate) fn is_class_function(binding: Node) -> bool {
    binding.node(Name).is_some() && binding.nodes().any(|node| node.kind().is_pattern())
}

pub(crate) fn is_static(item: Node) -> bool {
    item.has(StaticKw) || item.kind() == LetGroup && item.first().is_some_and(|binding| binding.has(StaticKw))
}

pub(crate) fn is_setter(accessor: Node) -> bool {
    accessor.node(Name).is_some_and(|name| name.text().trim() == "set")
}

/// The variables of a constructor's parameters, each with the pattern that has its annotation, if any.
pub(crate) fn parameter_variables(pattern: Node<'_>) -> Vec<(Name, Node<'_>)> {
    let variable = pattern.first().filter(|_| pattern.kind() == TypedPat).unwrap_or(pattern);
    let name = match variable.kind() {
        NamePat => variable.first().and_then(|path| segments(path).pop()),
        OptionalPat => variable.token(Ident).map(|token| Name::new(token.name())),
        _ => None,
    };
    name.map_or_else(|| pattern.nodes().flat_map(parameter_variables).collect(), |name| vec![(name, pattern)])
}

/// Whether a field has an annotation, or is a plain literal, `Class<arguments>(...)` or `Array.zeroCreate<element> count`.
pub(crate) fn has_evident_type(field: Node) -> bool {
    let is_evident = |value: Node| match value.kind() {
        LiteralExpr => value.node(TypeArguments).is_none() && !value.text().trim().ends_with("\"B"),
        ApplyExpr => value
            .node(TypeApplyExpr)
            .filter(|head| head.range().start() == value.range().start())
            .and_then(Node::first)
            .is_some_and(|name| {
                let name = name.text();
                name == "Array.zeroCreate"
                    || name.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_uppercase))
            }),
        _ => false,
    };
    let value = field.node(Block).filter(|value| value.nodes().count() == 1).and_then(Node::first);
    field.kind() == TypedPat
        || field.node(Name).is_some() && (field.node(ReturnType).is_some() || value.is_some_and(is_evident))
}

/// The variables of `let first, second = ...`.
pub(crate) fn destructured_names(binding: Node) -> Vec<Name> {
    let mut names = Vec::new();
    binding
        .nodes()
        .filter(|node| node.kind().is_pattern())
        .for_each(|pattern| super::pattern_variables(pattern, &mut names));
    // A capitalised one is a case.
    names.retain(|name| !name.as_str().starts_with(char::is_uppercase));
    names
}

/// The names by which members use the fields whose type is left to inference.
fn inferred_fields(declaration: Node) -> Vec<Name> {
    let Some(mut fields) = declaration.node(Constructor).map(parameter_variables) else { return Vec::new() };
    for item in member_nodes(declaration).into_iter().filter(|&item| !is_static(item)) {
        let bindings = item.nodes_of(Binding).chain(item.has(ValKw).then_some(item));
        let values = bindings.filter(|&binding| !is_class_function(binding));
        for binding in values {
            let names =
                binding.node(Name).and_then(name_text).map_or_else(|| destructured_names(binding), |name| vec![name]);
            fields.extend(names.into_iter().map(|name| (name, binding)));
        }
    }
    fields.into_iter().filter(|&(_, node)| !has_evident_type(node)).map(|(name, _)| name).collect()
}

fn members_of(declaration: Node<'_>) -> Vec<Found<'_>> {
    let mut found = Vec::new();
    let mut add = |node, name: Option<Name>, prefix, kind| {
        found.push(Found { node, name: name.unwrap_or_else(|| Name::new("")), prefix, kind });
    };
    let type_name = declaration.node(Path).and_then(|path| segments(path).pop());
    if declaration.node(Constructor).is_some() {
        add(declaration, type_name, DefId::CONSTRUCTOR, MemberKind::Constructor);
    }
    for node in member_nodes(declaration) {
        let name = node.node(Name).and_then(name_text);
        let getter = if node.has(StaticKw) { DefId::STATIC_GETTER } else { "" };
        match node.kind() {
            _ if is_static(node) && (node.kind() == LetGroup || node.has(ValKw)) => {}
            LetGroup => {
                for binding in node.nodes_of(Binding).filter(|&binding| is_class_function(binding)) {
                    add(binding, binding.node(Name).and_then(name_text), DefId::CLASS_FUNCTION, MemberKind::Whole);
                }
            }
            Member if node.has(AbstractKw) => {}
            Member if node.has(NewKw) => add(node, type_name, DefId::CONSTRUCTOR, MemberKind::Whole),
            Member if node.has(ValKw) => {
                add(node, name, "", MemberKind::StoredGetter);
                if node.nodes_of(Accessor).any(is_setter) {
                    add(node, name, DefId::SETTER, MemberKind::StoredSetter);
                }
            }
            Member if node.has(WithKw) => {
                for (index, accessor) in node.nodes_of(Accessor).enumerate() {
                    add(
                        node,
                        name,
                        if is_setter(accessor) { DefId::SETTER } else { getter },
                        MemberKind::Accessor(index),
                    );
                }
            }
            Member if node.nodes().any(|child| child.kind().is_pattern()) => add(node, name, "", MemberKind::Whole),
            Member => add(node, name, getter, MemberKind::Whole),
            _ => {}
        }
    }
    found
}

/// The words in a member's code.
#[derive(Default)]
struct Mentions<'a> {
    words: Vec<&'a str>,
    has_builder: bool,
}

impl<'a> Mentions<'a> {
    fn of(member: Node<'a>) -> Self {
        let mut pending: Vec<Node> = match member.kind() {
            TypeDecl => {
                member_nodes(member).into_iter().filter(|item| item.kind() != Member || item.has(ValKw)).collect()
            }
            _ => member.nodes().filter(|child| child.kind() != Name).collect(),
        };
        let mut mentions = Self::default();
        // The accessors of a `member val` use its field.
        pending.extend(member.node(Name).filter(|_| member.has(ValKw) && member.node(ReturnType).is_none()));
        while let Some(node) = pending.pop() {
            mentions.words.extend(node.tokens().map(|token| token.name()));
            mentions.has_builder |= node.kind() == BracedExpr;
            pending.extend(node.nodes());
        }
        mentions
    }
}
