//! Members as functions, and classes as records.

use clef_syntax::Node;
use clef_syntax::SyntaxKind::*;

use super::lower::{Feature, Lowering};
use super::{Expr, ExprKind, Literal, Pattern, PatternKind, Statement, TypeRef, TypeRefKind};
use crate::diagnostic::Code;
use crate::items::members::{
    MemberKind, MemberRole, destructured_names, has_evident_type, is_class_function, is_static, member_nodes,
    parameter_variables,
};
use crate::items::{name_text, segments};
use crate::names::scope::Namespace;
use crate::types::Primitive;
use crate::{Name, Site, hir};

impl Lowering {
    pub fn member(&mut self, node: Node, role: &MemberRole) -> hir::Binding {
        let mut binding = match role.kind {
            MemberKind::Constructor => self.constructor(node),
            MemberKind::Whole => self.binding(node, Site::HEAD),
            MemberKind::Accessor(index) => self.accessor(node.nodes_of(Accessor).nth(index).unwrap_or(node)),
            MemberKind::StoredGetter | MemberKind::StoredSetter => self.stored_accessor(node, role.kind),
        };
        binding.is_inline |= node.has(InlineKw);
        if self.def.is_constructor() {
            binding.result = Some(self.owner_type(role));
        } else if !node.has(StaticKw) {
            binding.parameters.insert(0, self.receiver_pattern(node, role));
        } else if binding.parameters.is_empty() {
            binding.parameters.push(Pattern { site: Site::HEAD, kind: PatternKind::Tuple(Vec::new()) });
        }
        if self.def.is_constructor() || binding.type_parameters.is_empty() {
            binding.type_parameters = role.owner_parameters.to_vec();
        }
        binding
    }

    fn owner_type(&mut self, role: &MemberRole) -> TypeRef {
        let variable = |&name: &Name| TypeRef { site: Site::HEAD, kind: TypeRefKind::Variable(name) };
        let arguments = role.owner_parameters.iter().map(variable).collect();
        TypeRef { site: Site::HEAD, kind: TypeRefKind::Named(self.path(Namespace::Type, &role.owner), arguments) }
    }

    fn receiver_pattern(&mut self, node: Node, role: &MemberRole) -> Pattern {
        let name = match node.token(Ident) {
            Some(token) => self.named_pattern(Name::new(token.name()), Site::HEAD),
            None => Pattern { site: Site::HEAD, kind: PatternKind::Wildcard },
        };
        let receiver = Pattern { site: Site::HEAD, kind: PatternKind::Receiver(Box::new(name)) };
        Pattern { site: Site::HEAD, kind: PatternKind::Annotated(Box::new(receiver), self.owner_type(role)) }
    }

    pub fn named_pattern(&mut self, name: Name, site: Site) -> Pattern {
        Pattern { site, kind: PatternKind::Name(self.path(Namespace::Pattern, &[name]), Vec::new()) }
    }

    /// The `()` of `get ()` is no parameter.
    fn accessor(&mut self, node: Node) -> hir::Binding {
        let mut binding = self.binding(node, Site::HEAD);
        if binding.parameters.first().is_some_and(|first| first.kind == PatternKind::Tuple(Vec::new())) {
            binding.parameters.remove(0);
        }
        binding
    }

    fn stored_accessor(&mut self, node: Node, kind: MemberKind) -> hir::Binding {
        let field = self.variable(field_name(node), Site::HEAD);
        if kind == MemberKind::StoredGetter {
            return hir::Binding::of_value(Site::HEAD, self.def.name, field);
        }
        let name = Name::new("value");
        let kind = ExprKind::Assign(Box::new(field), Box::new(self.variable(name, Site::HEAD)));
        let parameters = vec![self.named_pattern(name, Site::HEAD)];
        hir::Binding {
            parameters,
            ..hir::Binding::of_value(Site::HEAD, self.def.name, Expr { site: Site::HEAD, kind })
        }
    }

    fn constructor(&mut self, declaration: Node) -> hir::Binding {
        let parameters = declaration.node(Constructor).map(|list| self.parameters(list)).unwrap_or_default();
        let mut statements = Vec::new();
        for node in member_nodes(declaration) {
            match node.kind() {
                _ if is_static(node) => {}
                LetGroup if node.nodes().any(is_class_function) => {}
                LetGroup => self.let_group(node, &mut statements),
                DoDecl => statements.push(Statement::Do(self.expression_or_error(node.nodes().last(), node))),
                Member if node.has(ValKw) => {
                    let site = self.site(node.range());
                    let binding = hir::Binding { name: field_name(node), ..self.binding(node, site) };
                    statements.push(Statement::Let(Box::new(binding)));
                }
                _ => {}
            }
        }
        let instance = Box::new(Expr { site: Site::HEAD, kind: ExprKind::Instance });
        let body = Expr { site: Site::HEAD, kind: ExprKind::Block(statements, instance) };
        hir::Binding { parameters, ..hir::Binding::of_value(Site::HEAD, self.def.name, body) }
    }

    /// `new Stack<int>(8)`
    pub fn construction(&mut self, node: Node, site: Site) -> ExprKind {
        let Some((class, path)) = node.node(NamedType).and_then(|class| Some((class, class.node(Path)?))) else {
            self.report(Code::Syntax, node.range(), "`new` takes the name of a class", "write `new Name(arguments)`");
            return ExprKind::Error;
        };
        let arguments = class.node(TypeArguments).map(|list| self.types(list)).unwrap_or_default();
        let name = Box::new(Expr { site, kind: self.value_path(&segments(path)) });
        ExprKind::Apply(
            Box::new(Expr { site, kind: ExprKind::Instantiate(name, arguments) }),
            vec![*self.child(node, 1)],
        )
    }

    pub fn check_members(&mut self, declaration: Node) {
        let is_class = declaration.node(Constructor).is_some();
        if let Some(constructor) = declaration.node(Constructor).filter(|constructor| constructor.has(AsKw)) {
            self.refuse(constructor, Feature::ExplicitFields);
        }
        for node in declaration.nodes_of(Members).flat_map(Node::nodes) {
            let is_disposable = node.first().is_some_and(|name| name.text().trim_end().ends_with("IDisposable"));
            let is_state = node.kind() != Member || node.has(ValKw);

            match node.kind() {
                InterfaceImpl if is_disposable => {}
                Inherit | InterfaceImpl => self.refuse(node, Feature::Objects),
                Member if node.has(AbstractKw) => self.refuse(node, Feature::Objects),
                Member if node.has(ValKw) && !node.has(MemberKw) => self.refuse(node, Feature::ExplicitFields),
                _ if is_state && is_static(node) => {
                    let is_generic = declaration.node(TypeParameters).is_some();
                    if node.kind() == DoDecl || is_generic || mentions(node, self.def.name) {
                        self.refuse(node, Feature::StaticState);
                    }
                }
                _ if is_state && !is_class => self.refuse(node, Feature::ExplicitFields),
                _ => {}
            }
        }
    }

    /// The constructor's parameters, then what its `let` and `member val` bind. A later name replaces an earlier one.
    pub fn class_fields(&mut self, declaration: Node) -> Vec<hir::FieldDecl> {
        let parameters = declaration.node(Constructor).map(parameter_variables).unwrap_or_default();
        let mut fields: Vec<(Name, bool, Node)> =
            parameters.into_iter().map(|(name, node)| (name, false, node)).collect();
        let items = member_nodes(declaration);
        let bindings = items
            .iter()
            .filter(|&&node| !is_static(node))
            .flat_map(|&node| node.nodes_of(Binding).chain(node.has(ValKw).then_some(node)));
        for binding in bindings.filter(|&binding| !is_class_function(binding)) {
            let names =
                if binding.node(Name).is_some() { vec![field_name(binding)] } else { destructured_names(binding) };
            fields.retain(|field| !names.contains(&field.0));
            fields.extend(names.into_iter().map(|name| (name, binding.has(MutableKw) || binding.has(WithKw), binding)));
        }
        let field =
            |(name, is_mutable, node)| hir::FieldDecl { name, is_mutable, ty: self.field_type(node), pins: None };
        fields.into_iter().map(field).collect()
    }

    /// None for a type that is not evident from the text, and is left to inference.
    fn field_type(&mut self, node: Node) -> Option<TypeRef> {
        if !has_evident_type(node) {
            return None;
        } else if let Some(annotated) = node.node(ReturnType).or(Some(node).filter(|node| node.kind() == TypedPat)) {
            return Some(self.type_of_parameter(annotated));
        }
        let (site, value) = (self.site(node.range()), self.expression(node.node(Block)?));
        Some(TypeRef { site, kind: self.evident_type(value.kind, site).unwrap_or(TypeRefKind::Error) })
    }

    /// The type of a literal, of `Class<arguments>(...)` and of `Array.zeroCreate<element> count`.
    fn evident_type(&mut self, value: ExprKind, site: Site) -> Option<TypeRefKind> {
        let (name, mut arguments) = match value {
            ExprKind::Literal(Literal::Integer(primitive, _)) => (vec![Name::new(primitive.name())], Vec::new()),
            ExprKind::Literal(Literal::Text(_)) => (vec![Name::new(Primitive::String.name())], Vec::new()),
            ExprKind::Apply(function, _) => {
                let ExprKind::Instantiate(name, arguments) = function.kind else { return None };
                let ExprKind::Path(path, _) = name.kind else { return None };
                (self.segments(path).to_vec(), arguments)
            }
            _ => return None,
        };
        if name == ["Array", "zeroCreate"].map(Name::new) {
            return Some(TypeRefKind::Array(Box::new(
                arguments.pop().unwrap_or(TypeRef { site, kind: TypeRefKind::Wildcard }),
            )));
        }
        Some(TypeRefKind::Named(self.path(Namespace::Type, &name), arguments))
    }
}

fn mentions(node: Node, name: Name) -> bool {
    let is_own = node.tokens().any(|token| token.kind() == Ident && token.name() == name.as_str());
    is_own || node.nodes().any(|child| mentions(child, name))
}

/// The field behind `member val Count` has a name of its own, so that `Count` may mean something else in the class.
fn field_name(binding: Node) -> Name {
    let name = binding.node(Name).and_then(name_text).map_or("", Name::as_str);
    Name::new(&format!("{}{name}", if binding.has(ValKw) { "val:" } else { "" }))
}
