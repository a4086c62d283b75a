//! The members of types, as part of a file's outline.
//!
//! Each member is a function in a module that has its type's name. An instance member takes the value first.

use std::sync::Arc;

use clef_syntax::Node;
use clef_syntax::SyntaxKind::*;
use rustc_hash::FxHashSet;

use super::{Collector, Context, Role, name_text, segments};
use crate::names::scope::{Namespace, Target};
use crate::{DefId, Name};

/// Members that syntax calls without naming them.
const IMPLICIT: [&str; 5] = ["Item", "GetSlice", "ToSeq", "ToString", "Dispose"];
/// The static members that a sum calls.
const SUMMING: [&str; 2] = ["Zero", "+"];

impl DefId {
    // No identifier has these forms.
    pub(crate) const CONSTRUCTOR: &str = "new:";
    pub(crate) const STATIC_GETTER: &str = "get:";
    pub(crate) const SETTER: &str = "set:";
    pub(crate) const CLASS_FUNCTION: &str = "let:";

    pub(crate) fn is_constructor(self) -> bool {
        self.name.as_str().starts_with(Self::CONSTRUCTOR)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MemberRole {
    pub owner: Vec<Name>,
    pub owner_parameters: Vec<Name>,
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

impl Collector {
    /// The members of the declarations of one `type ... and ...`. Each has its new type, unless it is an extension.
    pub(super) fn members(&mut self, declarations: &[(Node, Option<DefId>)], context: Context, is_broken: bool) {
        let mut defined = Vec::new();
        for &(declaration, type_def) in declarations {
            let owner = declaration.node(Path).map(segments).unwrap_or_default();
            let Some(&type_name) = owner.last() else { continue };
            let context = Context { access: context.restrict(declaration), ..context };
            for found in members_of(declaration) {
                let owner_parameters = crate::hir::type_parameters(declaration);
                let role = Role::Member(MemberRole { owner: owner.clone(), owner_parameters, kind: found.kind });
                let def =
                    self.member(&found, if is_broken { Role::Broken } else { role }, type_name, type_def, context);
                defined.push((def, found));
            }
        }
        self.group_members(&defined);
    }

    fn member(&mut self, found: &Found, role: Role, type_name: Name, type_def: Option<DefId>, outer: Context) -> DefId {
        let inside = Context { module: outer.module.child(type_name), ..outer };
        let modifiers = found.node.node(Constructor).unwrap_or(found.node);
        let inside = Context { access: inside.restrict(modifiers), ..inside };
        let outside = Context { access: inside.access, ..outer };
        let def = self.define(found.node, Name::new(&format!("{}{}", found.prefix, found.name)), role, inside);
        let (target, position) = (Target::whole(def), self.position);
        let is_operator = !found.name.as_str().starts_with(|first: char| first.is_alphabetic() || first == '_');
        if found.node.has(StaticKw) && !is_operator {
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
    fn group_members(&mut self, defined: &[(DefId, Found)]) {
        let mut start = 0;
        let mut end = None;
        for (index, (_, member)) in defined.iter().enumerate() {
            let mentions = Mentions::of(member.node);
            let may_call = |&later: &usize| mentions.may_include(&defined[later].1);
            end = end.max((index..defined.len()).rev().find(may_call));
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

/// What stands in the member list of a type. The members of `interface IDisposable` count as the type's own.
pub(crate) fn member_nodes(declaration: Node<'_>) -> Vec<Node<'_>> {
    let nodes = declaration.nodes_of(Members).flat_map(Node::nodes);
    nodes.flat_map(|node| if node.kind() == InterfaceImpl { member_nodes(node) } else { vec![node] }).collect()
}

/// Whether a class's `let` binds a function, which is a member, rather than a field.
pub(crate) fn is_class_function(binding: Node) -> bool {
    binding.node(Name).is_some() && binding.nodes().any(|node| node.kind().is_pattern())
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
        let is_setter = |accessor: Node| accessor.node(Name).is_some_and(|name| name.text().trim() == "set");
        match node.kind() {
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
    words: FxHashSet<&'a str>,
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
        while let Some(node) = pending.pop() {
            mentions.words.extend(node.tokens().map(|token| token.name()));
            mentions.has_builder |= node.kind() == BracedExpr;
            pending.extend(node.nodes());
        }
        mentions
    }

    /// Errs towards yes: a call that it missed would be a cycle of queries.
    fn may_include(&self, other: &Found) -> bool {
        let name = other.name.as_str();
        let is_implicit = IMPLICIT.contains(&name) || SUMMING.contains(&name) && other.node.has(StaticKw);
        is_implicit || self.has_builder || self.words.contains(name.trim_start_matches('~'))
    }
}
