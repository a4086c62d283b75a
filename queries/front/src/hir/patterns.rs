//! Patterns and type annotations.

use clef_syntax::Node;
use clef_syntax::SyntaxKind::*;

use super::lower::{Feature, Lowering};
use super::measures::measure_of_number;
use super::{Labelled, Pattern, PatternKind, TypeRef, TypeRefKind};
use crate::diagnostic::Code;
use crate::items::pattern_variables;
use crate::names::scope::Namespace;

impl Lowering {
    pub fn pattern(&mut self, node: Node) -> Pattern {
        let site = self.site(node.range());
        let kind = match node.kind() {
            WildcardPat => PatternKind::Wildcard,
            LiteralPat => self.literal(node, node.has(Operator)).map_or(PatternKind::Error, PatternKind::Literal),
            NamePat => self.name_pattern(node),
            ParenPat | StructPat => match self.patterns(node).pop() {
                Some(inner) => return inner,
                None => PatternKind::Tuple(Vec::new()),
            },
            TuplePat => PatternKind::Tuple(self.patterns(node)),
            ArrayPat => PatternKind::Array(self.patterns(node)),
            ListPat | ConsPat => self.list_pattern(node, site),
            OrPat => PatternKind::Any(self.patterns(node)),
            RecordPat => PatternKind::Record(self.field_patterns(node)),
            AndPat | AsPat => match <[Pattern; 2]>::try_from(self.patterns(node)) {
                Ok([left, right]) => PatternKind::Both(Box::new(left), Box::new(right)),
                Err(_) => PatternKind::Error,
            },
            TypedPat => PatternKind::Annotated(Box::new(self.pattern_in(node)), self.type_of_parameter(node)),
            OptionalPat => {
                let name = crate::Name::new(node.token(Ident).map_or("", |token| token.name()));
                PatternKind::Optional(Box::new(self.named_pattern(name, site)))
            }
            _ => {
                self.refuse(node, Feature::Casts);
                PatternKind::Error
            }
        };
        Pattern { site, kind }
    }

    /// `?size: int` is an `int option`.
    pub fn type_of_parameter(&mut self, annotated: Node) -> TypeRef {
        let ty = self.type_in(annotated);
        if annotated.node(OptionalPat).is_none() {
            return ty;
        }
        let option = self.path(Namespace::Type, &[crate::names::CORE, "Option"].map(crate::Name::new));
        TypeRef { site: ty.site, kind: TypeRefKind::Named(option, vec![ty]) }
    }

    /// The patterns that are children of `parent`.
    pub fn patterns(&mut self, parent: Node) -> Vec<Pattern> {
        parent.nodes().filter(|node| node.kind().is_pattern()).map(|node| self.pattern(node)).collect()
    }

    /// The parameters of a function or a lambda. A capitalised name may be a case, which can repeat.
    pub fn parameters(&mut self, parent: Node) -> Vec<Pattern> {
        let mut seen = Vec::new();
        for parameter in parent.nodes().filter(|node| node.kind().is_pattern()) {
            let mut names = Vec::new();
            pattern_variables(parameter, &mut names);
            names.retain(|name| !name.as_str().starts_with(char::is_uppercase));
            if let Some(name) = names.iter().find(|name| seen.contains(*name)) {
                self.report(
                    Code::Duplicate,
                    parameter.range(),
                    format!("`{name}` names two parameters"),
                    "rename one of them",
                );
            }
            seen.extend(names);
        }
        self.patterns(parent)
    }

    pub fn pattern_in(&mut self, parent: Node) -> Pattern {
        match parent.nodes().find(|node| node.kind().is_pattern()) {
            Some(node) => self.pattern(node),
            None => Pattern { site: self.missing("a pattern", parent), kind: PatternKind::Error },
        }
    }

    fn name_pattern(&mut self, node: Node) -> PatternKind {
        let path = self.path_in(Namespace::Pattern, node);
        if node.node(FieldPat).is_some() {
            return PatternKind::NamedFields(path, self.field_patterns(node));
        }
        // The arguments of an active pattern are values, although they parse as patterns.
        for argument in node.nodes_of(NamePat) {
            self.path_in(Namespace::Value, argument);
        }
        PatternKind::Name(path, self.patterns(node))
    }

    fn field_patterns(&mut self, parent: Node) -> Vec<Labelled<Pattern>> {
        let field = |node: Node| Labelled {
            site: self.site(node.first().unwrap_or(node).range()),
            label: self.path_in(Namespace::Label, node),
            value: self.pattern_in(node),
        };
        parent.nodes_of(FieldPat).map(field).collect()
    }

    pub fn type_ref(&mut self, node: Node) -> TypeRef {
        let site = self.site(node.range());
        let kind = match node.kind() {
            NamedType if let Some(measure) = measure_of_number(node) => {
                TypeRefKind::Named(self.path_in(Namespace::Type, node), vec![self.measure(measure)])
            }
            MeasureType => return self.measure(node),
            NamedType => {
                let arguments = node.node(TypeArguments).map(|list| self.types(list)).unwrap_or_default();
                TypeRefKind::Named(self.path_in(Namespace::Type, node), arguments)
            }
            PostfixType => {
                let holder = node.first().filter(|first| first.kind() == ParenType).unwrap_or(node);
                TypeRefKind::Named(self.path_in(Namespace::Type, node), self.types(holder))
            }
            ArrayType if !node.has(Comma) => TypeRefKind::Array(Box::new(self.type_in(node))),
            ArrayType => {
                let hint = "use one array and compute the index, or an array of arrays";
                self.report(Code::NotImplemented, node.range(), "rectangular arrays are not available", hint);
                TypeRefKind::Error
            }
            TupleType => TypeRefKind::Tuple(self.types(node)),
            FunctionType => match <[TypeRef; 2]>::try_from(self.types(node)) {
                Ok([parameter, result]) => TypeRefKind::Function(Box::new(parameter), Box::new(result)),
                Err(_) => TypeRefKind::Error,
            },
            VariableType => TypeRefKind::Variable(type_variable(node)),
            WildcardType => TypeRefKind::Wildcard,
            // Every collection converts to a `seq` by itself, and no other type has subtypes.
            ParenType | StructType | LabelledType | FlexibleType => return self.type_in(node),
            _ => {
                self.check_distinct(node);
                let fields = self.fields(node).into_iter().filter_map(|field| Some((field.name, field.ty?)));
                TypeRefKind::Anonymous(fields.collect())
            }
        };
        TypeRef { site, kind }
    }

    pub fn types(&mut self, parent: Node) -> Vec<TypeRef> {
        parent.nodes().filter(|node| node.kind().is_type()).map(|node| self.type_ref(node)).collect()
    }

    pub fn type_in(&mut self, parent: Node) -> TypeRef {
        match parent.nodes().find(|node| node.kind().is_type()) {
            Some(node) => self.type_ref(node),
            None => TypeRef { site: self.missing("a type", parent), kind: TypeRefKind::Error },
        }
    }
}

/// `'T` and `^T` are the same variable.
pub(super) fn type_variable(node: Node) -> crate::Name {
    crate::Name::new(node.tokens().last().map_or("", |token| token.text().trim_start_matches('\'')))
}
