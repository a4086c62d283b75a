//! Bindings and type definitions.

use clef_syntax::SyntaxKind::*;
use clef_syntax::{Node, TextRange};

use super::lower::{Feature, Lowering};
use super::patterns::type_variable;
use super::{DefinitionKind, Expr, ExprKind, Literal, Marks, Representation, Statement, TypeRef};
use crate::diagnostic::Code;
use crate::intrinsic::Intrinsic;
use crate::items::{DefSource, Role, attributes, binding_name, has_attribute, text_argument};
use crate::names::scope::Access;
use crate::types::Class;
use crate::{Site, hir};

impl Lowering {
    pub fn definition(&mut self, node: Node, source: &DefSource) -> DefinitionKind {
        let head = node.nodes().find(|child| matches!(child.kind(), Name | Path) || child.kind().is_pattern());
        self.ranges[0] = head.unwrap_or(node).range();
        self.recursive_group = source.recursive_group.clone();
        let kind = match &source.role {
            Role::Broken => return DefinitionKind::Broken,
            Role::Type(members) => return self.type_declaration(node, source.access, members),
            Role::Member(role) => {
                return DefinitionKind::Value(
                    Box::new(self.member(node, role)),
                    Marks { is_member: true, ..Marks::default() },
                );
            }
            Role::Binding => return self.module_binding(node),
            Role::Statement => {
                let statement = self.expression_or_error(node.nodes().last(), node);
                ExprKind::Block(vec![Statement::Do(statement)], Box::new(self.unit(node)))
            }
            Role::Destructuring(names) => {
                let variables = names.iter().map(|&name| self.variable(name, Site::HEAD)).collect();
                let result = Expr { site: Site::HEAD, kind: ExprKind::Tuple(variables) };
                ExprKind::Block(vec![self.destructure(node)], Box::new(result))
            }
            &Role::Component(whole, index) => ExprKind::Component(whole, index),
        };
        let mut binding = hir::Binding::of_value(Site::HEAD, self.def.name, Expr { site: Site::HEAD, kind });
        binding.is_mutable = node.has(MutableKw) && matches!(source.role, Role::Component(..));
        DefinitionKind::Value(Box::new(binding), Marks::default())
    }

    fn module_binding(&mut self, node: Node) -> DefinitionKind {
        let mut marks = Marks::default();
        for (name, attribute) in attributes(node) {
            match name {
                "Literal" => marks.is_literal = true,
                "Export" => marks.export = self.exported_name(attribute),
                "Test" => marks.is_test = true,
                "FidelityExtern" => marks.foreign = self.foreign_names(attribute),
                "EntryPoint" => marks.is_entry_point = true,
                "Intrinsic" if self.def.file.is_library() => {
                    marks.intrinsic = text_argument(attribute).and_then(|name| Intrinsic::named(name.as_str()));
                }
                "FromBoard" if self.def.file.is_library() => marks.board_path = text_argument(attribute),
                "CompileTime" if self.def.file.is_library() => marks.is_compile_time = true,
                "MethodImpl" => marks.is_never_inlined = attribute.text().contains("NoInlining"),
                "Interrupt" => {
                    let earlier = std::mem::replace(&mut marks.interrupt, text_argument(attribute));
                    if marks.interrupt.is_none() || earlier.is_some() {
                        let message = "a handler names one interrupt, in quotes";
                        self.report(Code::BadHandler, attribute.range(), message, "write `[<Interrupt(\"SysTick\")>]`");
                    }
                }
                "HardwareModule" => marks.design_latency = Some(self.latency(node)),
                "KernelModule" => marks.is_kernel = true,
                _ => {}
            }
        }
        let mut binding = self.binding(node, Site::HEAD);
        binding.is_mutable |= node.nodes_of(Accessor).any(crate::items::members::is_setter);
        if !self.recursive_group.is_empty() {
            self.require_function(&binding, node);
        }
        DefinitionKind::Value(Box::new(binding), marks)
    }

    fn exported_name(&mut self, attribute: Node) -> Option<crate::Name> {
        let name = text_argument(attribute).unwrap_or(self.def.name);
        let is_part = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        if name.as_str().starts_with(|first: char| !first.is_ascii_digit()) && name.as_str().chars().all(is_part) {
            return Some(name);
        }
        self.report(
            Code::BadForeign,
            attribute.range(),
            format!("`{name}` is no name in C"),
            "write `[<Export(\"filter_step\")>]`",
        );
        None
    }

    fn foreign_names(&mut self, attribute: Node) -> Option<(crate::Name, crate::Name)> {
        let text = attribute.text();
        let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_control);
        if let [_, library, _, symbol, _] = text.split('"').collect::<Vec<_>>()[..]
            && is_name(library)
            && is_name(symbol)
        {
            return Some((crate::Name::new(library), crate::Name::new(symbol)));
        }
        let message = "an extern names its library and its symbol, in quotes";
        self.report(Code::BadForeign, attribute.range(), message, "write `[<FidelityExtern(\"m\", \"cos\")>]`");
        None
    }

    /// The statements that one `let ... and ...` stands for.
    pub fn let_group(&mut self, group: Node, statements: &mut Vec<Statement>) {
        let Some(first) = group.first() else { return };
        if first.has(LetBang) || first.has(UseBang) || first.has(UseKw) {
            return self.marked_binding(group, first, statements);
        }
        let mut bindings = Vec::new();
        for node in group.nodes_of(Binding) {
            let Some(name) = node.node(Name) else {
                statements.push(self.destructure(node));
                continue;
            };
            let site = self.site(name.range());
            let binding = self.binding(node, site);
            if first.has(RecKw) {
                self.require_function(&binding, node);
            }
            bindings.push(binding);
        }
        if first.has(RecKw) {
            statements.push(Statement::LetRec(bindings));
        } else {
            statements.extend(bindings.into_iter().map(|binding| Statement::Let(Box::new(binding))));
        }
    }

    fn require_function(&mut self, binding: &hir::Binding, node: Node) {
        if binding.parameters.is_empty() {
            let range = node.node(Name).unwrap_or(node).range();
            self.report(
                Code::BadDefinition,
                range,
                "only functions can be recursive",
                "remove `rec`, or give it a parameter",
            );
        }
    }

    fn destructure(&mut self, node: Node) -> Statement {
        let pattern = self.pattern_in(node);
        let mut value = self.function_body(node);
        if let Some(annotation) = node.node(ReturnType) {
            value = Expr { site: value.site, kind: ExprKind::Annotated(Box::new(value), self.type_in(annotation)) };
        }
        Statement::Destructure { pattern, value, is_mutable: node.has(MutableKw) }
    }

    pub fn binding(&mut self, node: Node, site: Site) -> hir::Binding {
        let name = binding_name(node).unwrap_or(self.def.name);
        let parameters = self.parameters(node);
        let result = node.node(ReturnType).map(|annotation| self.type_in(annotation));
        let outer = self.active_pattern;
        self.active_pattern = Some(name).filter(|&name| crate::items::active_cases(name).next().is_some()).or(outer);
        let body = self.function_body(node);
        self.active_pattern = outer;
        let mut binding = hir::Binding {
            is_mutable: node.has(MutableKw),
            is_inline: node.has(InlineKw),
            type_parameters: type_parameters(node),

            parameters,
            result,
            ..hir::Binding::of_value(site, name, body)
        };
        self.constraints(node, &mut binding);
        if binding.is_mutable && !binding.parameters.is_empty() {
            let hint = "write `let mutable f = fun x -> ...`";
            self.report(Code::BadDefinition, self.ranges[site.0 as usize], "a function cannot be mutable", hint);
        }
        binding.absorb_lambdas();
        binding
    }

    /// The `when` clauses of a binding's type parameters, parameters and result.
    fn constraints(&mut self, node: Node, binding: &mut hir::Binding) {
        for child in node.nodes().filter(|child| child.kind() != Block) {
            if child.kind() != Constraint {
                self.constraints(child, binding);
                continue;
            }
            let name = child.nodes().nth(1).and_then(|class| class.node(Path)).map(Node::text).unwrap_or_default();
            match Class::named(&name) {
                Some(class) => binding.constraints.push((class, self.type_in(child))),
                None if child.node(Member).is_some() => binding.member_constraints.push(self.member_constraint(child)),
                None if child.has(StructKw) || name == "unmanaged" => {}
                None => self.refuse(child, Feature::Objects),
            }
        }
    }

    pub fn member_constraint(&mut self, constraint: Node) -> hir::MemberConstraint {
        let member = constraint.node(Member).unwrap_or(constraint);
        hir::MemberConstraint {
            subject: self.type_in(constraint),
            name: member.node(Name).and_then(crate::items::name_text).unwrap_or(self.def.name),
            is_static: member.has(StaticKw),
            ty: self.type_in(member.node(ReturnType).unwrap_or(member)),
        }
    }

    fn type_declaration(&mut self, node: Node, access: Access, members: &[(crate::DefId, Access)]) -> DefinitionKind {
        self.check_members(node);
        let declared = |access, representation| {
            DefinitionKind::Type(hir::TypeDecl {
                parameters: type_parameters(node),
                access,
                is_flags: has_attribute(node, "Flags"),
                is_class: node.node(Constructor).is_some(),
                is_struct: has_attribute(node, "Struct"),
                is_vouched_for: has_attribute(node, "NoCycles"),
                members: members.to_vec(),
                representation,
            })
        };
        if has_attribute(node, "Measure") {
            let measure = node.node(Abbreviation).and_then(Node::first).map(|derived| self.measure(derived));
            return declared(
                access,
                Representation::Abbreviation(
                    measure.unwrap_or(TypeRef { site: Site::HEAD, kind: hir::TypeRefKind::BaseMeasure }),
                ),
            );
        } else if node.node(Constructor).is_some() {
            return declared(
                Access::Private(self.def.module.child(self.def.name)),
                Representation::Record(self.class_fields(node)),
            );
        }
        let Some(body) = node.nodes().find(|child| matches!(child.kind(), RecordRepr | UnionRepr | Abbreviation))
        else {
            if node.node(Members).is_some() {
                return declared(access, Representation::Record(Vec::new()));
            }
            self.report(
                Code::BadDefinition,
                self.ranges[0],
                "this type has no definition",
                "add `=` and its fields or cases",
            );
            return DefinitionKind::Broken;
        };
        self.check_distinct(body);
        let representation = match body.kind() {
            RecordRepr => Representation::Record(self.fields(body)),
            UnionRepr if body.nodes().any(|case| case.has(Equals)) => self.enum_cases(body),
            UnionRepr => Representation::Union(body.nodes().map(|case| (part_name(case), self.fields(case))).collect()),
            _ if body.text() == self.def.name.as_str() => Representation::Union(vec![(self.def.name, Vec::new())]),
            _ => Representation::Abbreviation(self.type_in(body)),
        };
        let access = if body.has(PrivateKw) {
            Access::Private(self.def.module)
        } else if body.has(InternalKw) || access == Access::Internal {
            Access::Internal
        } else {
            Access::Public
        };
        declared(access, representation)
    }

    pub fn check_distinct(&mut self, body: Node) {
        let mut seen = rustc_hash::FxHashSet::default();
        for token in body.nodes().filter_map(|part| part.token(Ident)) {
            if !seen.insert(token.name()) {
                self.report(
                    Code::Duplicate,
                    token.range(),
                    format!("`{}` is declared twice", token.name()),
                    "rename one of them",
                );
            }
        }
    }

    pub fn fields(&mut self, parent: Node) -> Vec<hir::FieldDecl> {
        let nodes = parent.nodes().filter(|node| matches!(node.kind(), FieldDecl | CaseField));
        nodes
            .map(|node| hir::FieldDecl {
                name: part_name(node),
                is_mutable: node.has(MutableKw),
                ty: Some(self.type_in(node)),
                pins: self.pins(node),
            })
            .collect()
    }

    fn enum_cases(&mut self, body: Node) -> Representation {
        let mut underlying = None;
        let mut cases = Vec::new();
        for case in body.nodes() {
            let value = case.nodes().last().filter(|_| case.has(Equals)).map(|value| self.expression(value).kind);
            match value {
                Some(ExprKind::Literal(Literal::Integer(ty, value)))
                    if ty.bits() > 1 && !ty.is_float() && *underlying.get_or_insert(ty) == ty =>
                {
                    cases.push((part_name(case), value));
                }
                Some(ExprKind::Error) => {}
                _ => self.bad_enum_case(case.range()),
            }
        }
        Representation::Enum(underlying.unwrap_or(crate::types::Primitive::I32), cases)
    }

    fn bad_enum_case(&mut self, range: TextRange) {
        let message = "every case of an enum needs an integer literal of the same type";
        self.report(Code::BadDefinition, range, message, "write it as `| Name = 1`");
    }
}

impl hir::Binding {
    pub(super) fn of_value(site: Site, name: crate::Name, body: Expr) -> Self {
        Self {
            site,
            name,
            is_mutable: false,
            is_inline: false,
            type_parameters: Vec::new(),
            constraints: Vec::new(),
            member_constraints: Vec::new(),
            parameters: Vec::new(),
            result: None,
            body,
        }
    }

    /// `let f a = fun b -> ...` takes both arguments at once, as nothing happens between them.
    fn absorb_lambdas(&mut self) {
        while let (ExprKind::Lambda(..), false) = (&self.body.kind, self.is_mutable) {
            if self.result.as_ref().is_some_and(|result| !matches!(result.kind, hir::TypeRefKind::Function(..))) {
                return;
            }
            let ExprKind::Lambda(mut parameters, body) = std::mem::replace(&mut self.body.kind, ExprKind::Error) else {
                return;
            };
            let mut first = parameters.remove(0);
            if let Some(TypeRef { kind: hir::TypeRefKind::Function(parameter, result), .. }) = self.result.take() {
                first =
                    hir::Pattern { site: first.site, kind: hir::PatternKind::Annotated(Box::new(first), *parameter) };
                self.result = Some(*result);
            }
            self.parameters.push(first);
            if parameters.is_empty() {
                self.body = *body;
            } else {
                self.body.kind = ExprKind::Lambda(parameters, body);
            }
        }
    }
}

pub(crate) fn type_parameters(node: Node) -> Vec<crate::Name> {
    node.node(TypeParameters).into_iter().flat_map(|list| list.nodes_of(VariableType)).map(type_variable).collect()
}

/// The name of a field or case. A case's field may have none.
fn part_name(node: Node) -> crate::Name {
    crate::Name::new(node.token(Ident).map_or("", |token| token.name()))
}
