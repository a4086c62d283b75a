//! Patterns.

use super::checker::{Checker, Meaning};
use crate::diagnostic::{Code, counted, listed, nearest};
use crate::hir::{self, Labelled, Literal, PathId, PatternKind as Source};
use crate::names::scope::Target;
use crate::typed::{LocalId, Pattern, PatternKind};
use crate::types::{Field, Primitive, Ty, TyKind, TypeDefKind};
use crate::{Name, Site};

/// The variables of the pattern that is being checked.
pub(super) struct Variables {
    is_mutable: bool,
    bound: Vec<(Name, LocalId)>,
    /// What an earlier alternative bound. The alternatives share these locals.
    shared: Vec<(Name, LocalId)>,
}

impl Checker<'_, '_> {
    /// Checks a pattern, and brings its variables into scope.
    pub fn bind_pattern(&mut self, pattern: &hir::Pattern, expected: Ty, is_mutable: bool) -> Pattern {
        let mut variables = Variables { is_mutable, bound: Vec::new(), shared: Vec::new() };
        let checked = self.pattern(pattern, expected, &mut variables);
        for (name, local) in variables.bound {
            self.bind(name, Meaning::Local(local));
        }
        checked
    }

    pub(super) fn pattern(&mut self, pattern: &hir::Pattern, ty: Ty, variables: &mut Variables) -> Pattern {
        let site = pattern.site;
        self.trace_pattern(pattern, ty);
        let kind = match &pattern.kind {
            Source::Wildcard | Source::Error => PatternKind::Wildcard,
            &Source::Literal(Literal::Integer(primitive, value)) => {
                self.expect(ty, Ty::of(primitive), site);
                PatternKind::Integer(value)
            }
            &Source::Literal(Literal::Text(text)) => {
                self.expect(ty, Ty::of(Primitive::String), site);
                PatternKind::Text(text)
            }
            Source::Name(path, arguments) if let Some(active) = self.active_pattern(*path, ty) => {
                self.view(active, arguments, ty, site, variables)
            }
            Source::Name(_, arguments) if arguments.len() > 1 => {
                let hint = "put the fields of a case in parentheses, as in `Point(x, y)`";
                self.report(Code::BadPattern, site, "a case takes one pattern", hint);
                self.give_up(arguments, variables)
            }
            Source::Name(path, argument) => self.name_pattern(*path, argument.first(), ty, site, variables),
            Source::Receiver(inner) => {
                let receiver = Pattern { site, ty, kind: PatternKind::Bind(self.enter_class(ty)) };
                PatternKind::Both(Box::new([receiver, self.pattern(inner, ty, variables)]))
            }
            Source::NamedFields(path, fields) => self.named_fields(*path, fields, ty, site, variables),
            Source::Tuple(parts) => {
                let types: Vec<Ty> = parts.iter().map(|_| self.fresh()).collect();
                self.expect(ty, Ty::new(TyKind::Tuple(types.clone())), site);
                PatternKind::Parts(self.patterns(parts, types, variables))
            }
            Source::Record(given) => {
                let record = self.record_type(given, ty, false, site);
                self.expect(ty, record.ty, site);
                PatternKind::Parts(self.field_patterns(given, &record.indexes, &record.fields, site, variables))
            }
            Source::Array(elements) => {
                let element = self.fresh();
                self.expect(ty, Ty::array(element), site);
                PatternKind::Array(self.patterns(elements, std::iter::repeat(element), variables))
            }
            Source::Annotated(inner, annotation) => {
                let annotated = self.annotation(annotation);
                self.expect(ty, annotated, site);
                return self.pattern(inner, annotated, variables);
            }
            Source::Optional(inner) => {
                if !matches!(self.source.definition.kind, hir::DefinitionKind::Value(_, marks) if marks.is_member) {
                    self.report(Code::BadPattern, site, "only a member has optional parameters", "take an option");
                }
                let option = Ty::core(crate::types::CoreType::Option, self.fresh());
                self.expect(ty, option, site);
                return self.pattern(inner, ty, variables);
            }
            Source::Any(alternatives) => self.alternatives(alternatives, ty, variables),
            Source::Both(left, right) => {
                PatternKind::Both(Box::new([self.pattern(left, ty, variables), self.pattern(right, ty, variables)]))
            }
        };
        Pattern { site, ty, kind }
    }

    fn patterns(
        &mut self,
        patterns: &[hir::Pattern],
        types: impl IntoIterator<Item = Ty>,
        variables: &mut Variables,
    ) -> Vec<Pattern> {
        patterns.iter().zip(types).map(|(pattern, ty)| self.pattern(pattern, ty, variables)).collect()
    }

    fn name_pattern(
        &mut self,
        path: PathId,
        argument: Option<&hir::Pattern>,
        ty: Ty,
        site: Site,
        variables: &mut Variables,
    ) -> PatternKind {
        match (self.pattern_target(path, ty), self.source.segments(path), argument) {
            (Some(Target { def, index: Some(index) }), ..) => {
                return self.case_pattern(def, index, argument, ty, site, variables);
            }
            (Some(Target { def, index: None }), _, None) => {
                let constant = self.global(def, &[], site);
                self.expect(ty, constant.ty, site);
                return PatternKind::Constant(def);
            }
            (Some(_), ..) => {
                self.report(Code::BadPattern, site, "a literal takes no argument", "remove the pattern after it")
            }
            (None, &[name], None) => {
                self.warn_of_misspelt_case(name, ty, site);
                return self.variable(name, ty, site, variables);
            }
            (None, ..) => self.report_unresolved(path, site),
        }
        self.give_up(argument, variables)
    }

    /// A capitalised variable that stands for a union or an enum was most likely meant as one of its cases.
    fn warn_of_misspelt_case(&mut self, name: Name, ty: Ty, site: Site) {
        let TyKind::Named(def, _) = self.shallow(ty).kind() else { return };
        if !name.as_str().starts_with(char::is_uppercase) {
            return;
        }
        let cases: Vec<&str> = match &self.solver.view.type_def(*def).kind {
            TypeDefKind::Union(cases) => cases.iter().map(|case| case.name.as_str()).collect(),
            TypeDefKind::Enum(_, cases) => cases.iter().map(|case| case.0.as_str()).collect(),
            _ => return,
        };
        let hint = match nearest(name.as_str(), cases.iter().copied()) {
            _ if cases.contains(&name.as_str()) => format!("write `{}.{name}`", def.name),
            Some(near) => format!("did you mean `{near}`?"),
            None => "start a variable's name with a small letter".to_owned(),
        };
        self.report(Code::MisspeltCase, site, format!("`{name}` is a new variable here, not a case"), hint);
    }

    /// Of the cases that have this name, the one of the matched type, else the nearest.
    pub(super) fn pattern_target(&self, path: PathId, ty: Ty) -> Option<Target> {
        let targets = &self.source.resolution(path).targets;
        let is_of_type =
            |target: &&Target| matches!(self.shallow(ty).kind(), TyKind::Named(def, _) if *def == target.def);
        targets.iter().find(is_of_type).or(targets.first()).copied()
    }

    /// Still binds the variables of a wrong pattern, so that their uses are no further errors.
    pub(super) fn give_up<'p>(
        &mut self,
        inner: impl IntoIterator<Item = &'p hir::Pattern>,
        variables: &mut Variables,
    ) -> PatternKind {
        for pattern in inner {
            self.pattern(pattern, Ty::error(), variables);
        }
        PatternKind::Wildcard
    }

    fn variable(&mut self, name: Name, ty: Ty, site: Site, variables: &mut Variables) -> PatternKind {
        if variables.bound.iter().any(|entry| entry.0 == name) {
            self.report(
                Code::BadPattern,
                site,
                format!("`{name}` is bound twice in this pattern"),
                "rename one, and compare them with `when`",
            );
        }
        let local = match variables.shared.iter().find(|entry| entry.0 == name) {
            Some(&(_, local)) => {
                self.expect(self.locals[local.0 as usize].ty, ty, site);
                local
            }
            None => self.new_local(name, ty, variables.is_mutable),
        };
        variables.bound.push((name, local));
        self.trace_binding(name, Meaning::Local(local), site);
        PatternKind::Bind(local)
    }

    fn case_pattern(
        &mut self,
        def: crate::DefId,
        index: u32,
        argument: Option<&hir::Pattern>,
        ty: Ty,
        site: Site,
        variables: &mut Variables,
    ) -> PatternKind {
        let union = self.instantiate_type(def);
        self.expect(ty, union, site);
        let fields = self.case_fields(union, index);
        let wildcard = |&ty: &Ty| Pattern { site, ty, kind: PatternKind::Wildcard };
        let parts = match (&self.solver.view.type_def(def).kind, argument.map(|argument| (argument, &argument.kind))) {
            (TypeDefKind::Broken, _) => return self.give_up(argument, variables),
            (TypeDefKind::Enum(_, cases), None) => {
                return PatternKind::Integer(cases.get(index as usize).map_or(0, |case| case.1));
            }
            (_, None) if fields.is_empty() => Vec::new(),
            (_, Some((_, Source::Wildcard))) => fields.iter().map(wildcard).collect(),
            (_, Some((argument, _))) if fields.len() == 1 => vec![self.pattern(argument, fields[0], variables)],
            (_, Some((_, Source::Tuple(parts)))) if parts.len() == fields.len() && !parts.is_empty() => {
                self.patterns(parts, fields, variables)
            }
            (_, given) => {
                let count = given.map_or(0, |(_, kind)| if let Source::Tuple(parts) = kind { parts.len() } else { 1 });
                let message = format!("this case has {}, and the pattern has {count}", counted(fields.len(), "field"));
                self.report(
                    Code::WrongCount,
                    site,
                    message,
                    "write one pattern for each field, or `_` for all of them",
                );
                return self.give_up(argument, variables);
            }
        };
        PatternKind::Case(index, parts)
    }

    fn named_fields(
        &mut self,
        path: PathId,
        given: &[Labelled<hir::Pattern>],
        ty: Ty,
        site: Site,
        variables: &mut Variables,
    ) -> PatternKind {
        let inner = given.iter().map(|field| &field.value);
        let Some(Target { def, index: Some(index) }) = self.pattern_target(path, ty) else {
            self.report(Code::BadPattern, site, "this is not a union case", "only a case has named fields");
            return self.give_up(inner, variables);
        };
        let union = self.instantiate_type(def);
        self.expect(ty, union, site);
        let Some(case) = self.solver.view.type_def(def).cases().get(index as usize) else {
            return self.give_up(inner, variables);
        };
        let fields: Vec<Field> = case
            .fields
            .iter()
            .zip(self.case_fields(union, index))
            .map(|(field, ty)| Field { ty, ..field.clone() })
            .collect();
        let indexes = self.field_indexes(given, &fields, |_| format!("`{}`", case.name));
        PatternKind::Case(index, self.field_patterns(given, &indexes, &fields, site, variables))
    }

    /// A pattern for every field, with wildcards for those not given.
    fn field_patterns(
        &mut self,
        given: &[Labelled<hir::Pattern>],
        indexes: &[Option<u32>],
        fields: &[Field],
        site: Site,
        variables: &mut Variables,
    ) -> Vec<Pattern> {
        let mut parts: Vec<Pattern> =
            fields.iter().map(|field| Pattern { site, ty: field.ty, kind: PatternKind::Wildcard }).collect();
        for (field, index) in given.iter().zip(indexes) {
            match index.map(|index| index as usize) {
                Some(index) => parts[index] = self.pattern(&field.value, fields[index].ty, variables),
                None => drop(self.give_up([&field.value], variables)),
            }
        }
        parts
    }

    fn alternatives(&mut self, alternatives: &[hir::Pattern], ty: Ty, variables: &mut Variables) -> PatternKind {
        let (outer, outer_shared) = (variables.bound.len(), variables.shared.len());
        let mut checked = Vec::new();
        let mut all: Vec<(Name, LocalId)> = Vec::new();
        for alternative in alternatives {
            checked.push(self.pattern(alternative, ty, variables));
            let own = variables.bound.split_off(outer);
            let added: Vec<_> = own.iter().filter(|entry| !all.contains(entry)).copied().collect();
            let lacking = all.iter().filter(|entry| !own.contains(entry));
            let differing: Vec<Name> = lacking.chain(&added).map(|entry| entry.0).collect();
            if checked.len() > 1 && !differing.is_empty() {
                let message = format!("not every alternative binds {}", listed(differing));
                self.report(
                    Code::BadPattern,
                    alternative.site,
                    message,
                    "bind the same variables in each, or use separate arms",
                );
            }
            variables.shared.extend(&added);
            all.extend(added);
        }
        variables.shared.truncate(outer_shared);
        variables.bound.extend(all);
        PatternKind::Any(checked)
    }
}
