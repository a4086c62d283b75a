//! Uses of members. They are resolved on the spot, so the type before the dot has to be known by then, as in F#.

use super::applications::{Head, value_head};
use super::checker::{Checker, Meaning};
use super::constraints::Requirement;
use crate::diagnostic::{Code, listed};
use crate::hir::{self, ExprKind as Source, PathId};
use crate::names::Resolver;
use crate::names::scope::Access;
use crate::type_defs::Annotations;
use crate::typed::{Expr, ExprKind, LocalId};
use crate::types::{Class, Ty, TyKind, TypeDef, TypeDefKind};
use crate::{DefId, Name, Site};

impl<'db> Checker<'_, 'db> {
    fn type_def_of(&self, ty: Ty) -> Option<(DefId, &'db TypeDef)> {
        let TyKind::Named(def, _) = self.shallow(ty).kind() else { return None };
        Some((*def, self.solver.view.type_def(*def)))
    }

    /// With type parameters, or with the variables of the group that is being checked.
    fn declared_type(&self, def: DefId) -> Ty {
        let sibling = self.solver.siblings.get(&def).copied();
        sibling.or_else(|| Some(self.signature(def)?.ty)).unwrap_or_else(Ty::error)
    }

    /// The members of `ty` with this name: its own, or else those of the extensions that `label` finds.
    pub fn members_named(&mut self, ty: Ty, name: Name, label: Option<PathId>, site: Site) -> Vec<DefId> {
        let own = self.type_def_of(ty).map_or(&[][..], |(_, type_def)| &type_def.members);
        let mut found = Vec::new();
        for &(def, access) in own.iter().filter(|member| member.0.answers_to(name)) {
            let resolver = || Resolver::at(self.solver.view.db, self.source.def);
            if access != Access::Public && resolver().is_some_and(|here| !here.may_access(def.file, access)) {
                let message = format!("the member `{name}` is not accessible from here");
                self.report(Code::Inaccessible, site, message, "use the type's public members");
            }
            found.push(def);
        }
        let is_field = self.type_def_of(ty).is_some_and(|(_, own)| own.fields().iter().any(|field| field.name == name));
        if found.is_empty() && !is_field && !matches!(self.shallow(ty).kind(), TyKind::Variable(_) | TyKind::Error) {
            let extensions = label.into_iter().flat_map(|label| &self.source.resolution(label).targets);
            let takes_it = |def: &DefId| {
                let (receiver, _) = self.declared_type(*def).uncurry(1);
                receiver.first().is_some_and(|&receiver| self.solver.table.may_unify(receiver, ty))
            };
            found.extend(
                extensions.map(|target| target.def).filter(|def| def.name == name && !def.is_type).filter(takes_it),
            );
        }
        found
    }

    /// The names of a method's parameters, and how many of them are optional.
    pub fn labels_of(&self, function: &Expr) -> (Vec<Name>, usize) {
        match &function.kind {
            ExprKind::Apply(method, _) => self.labels_of(method),
            &(ExprKind::Sibling(def) | ExprKind::Global(def, _)) => self.labels_of_member(def),
            _ => Default::default(),
        }
    }

    pub fn labels_of_member(&self, def: DefId) -> (Vec<Name>, usize) {
        let db = self.solver.view.db;
        if self.solver.siblings.contains_key(&def) {
            return labels(Annotations::of(db, crate::DefKey::of(db, def)));
        }
        self.signature(def).map(|signature| (signature.labels.clone(), signature.optional)).unwrap_or_default()
    }

    /// `subject.Label`
    pub fn member(&mut self, subject: Expr, label: PathId, explicit: &[Ty], site: Site) -> (Head, Ty) {
        let name = self.source.segments(label).first().copied().unwrap_or_else(|| Name::new(""));
        match self.members_named(subject.ty, name, Some(label), site)[..] {
            [] if name.as_str() == "ToString" => value_head(self.default_to_string(subject, site)),
            [] if name.as_str() == "HasFlag" => {
                value_head(self.bound_member(DefId::library(crate::names::CORE, "hasFlag"), subject, site))
            }
            [] => value_head(self.field(subject, label, site)),
            [only] if explicit.is_empty() => value_head(self.bound_member(only, subject, site)),
            [only] => {
                let (method, ty) = (self.global(only, explicit, site), self.fresh());
                value_head(self.apply(value_head(method), &[], Some(subject), ty, site))
            }
            ref overloads => (Head::Overloads(overloads.to_vec(), Some(subject)), Ty::error()),
        }
    }

    fn default_to_string(&mut self, subject: Expr, site: Site) -> Expr {
        self.solver.require(subject.ty, Requirement::Class(Class::Printable), self.loc(site));
        self.bound_member(DefId::library(crate::names::CORE, "defaultToString"), subject, site)
    }

    /// A property's value, or a method that lacks only its arguments.
    pub fn bound_member(&mut self, def: DefId, receiver: Expr, site: Site) -> Expr {
        let (function, ty) = (self.global(def, &[], site), self.fresh());
        self.apply(value_head(function), &[], Some(receiver), ty, site)
    }

    pub fn call_member(&mut self, overloads: &[DefId], receiver: Expr, arguments: &[&hir::Expr], site: Site) -> Expr {
        let ty = self.fresh();
        self.apply_overloaded(overloads, Some(receiver), arguments, None, ty, site)
    }

    pub fn global_or_property(&mut self, def: DefId, explicit: &[Ty], site: Site) -> Expr {
        if !def.name.as_str().starts_with(DefId::STATIC_GETTER) {
            return self.global(def, explicit, site);
        }
        let (getter, ty) = (self.global(def, explicit, site), self.fresh());
        let unit = Expr { site, ty: Ty::unit(), kind: ExprKind::Tuple(Vec::new()) };
        self.apply(value_head(getter), &[], Some(unit), ty, site)
    }

    /// A type's name as a function.
    pub fn constructors(&mut self, path: PathId, explicit: &[Ty], site: Site) -> (Head, Ty) {
        for target in &self.source.resolution(path).targets {
            let declared = self.solver.view.type_def(target.def);
            let arguments = self.type_arguments(declared.parameters as usize, explicit, site);
            let ty = match declared.kind {
                TypeDefKind::Broken => return value_head(Expr { site, ty: Ty::error(), kind: ExprKind::Error }),
                TypeDefKind::Abbreviation(expansion) => expansion.substitute(&arguments),
                _ => Ty::new(TyKind::Named(target.def, arguments)),
            };
            let name = self.type_def_of(ty).map(|(def, _)| Name::new(&format!("{}{}", DefId::CONSTRUCTOR, def.name)));
            let found = match name {
                Some(name) => self.members_named(ty, name, None, site),
                None => self.solver.view.members(ty, DefId::CONSTRUCTOR),
            };
            if !found.is_empty() {
                return (Head::Overloads(found, None), ty);
            }
            // A case of the type's own name would have been found before the type, had it been accessible.
            if declared.cases().iter().any(|case| case.name == target.def.name) {
                let message = format!("the case `{}` is private to `{}`", target.def.name, target.def.module);
                self.report(Code::Inaccessible, site, message, "get the value from a function of that module");
                return value_head(Expr { site, ty: Ty::error(), kind: ExprKind::Error });
            }
        }
        let message = format!(
            "`{}` is a type without a constructor",
            self.source.segments(path).last().map_or("", |name| name.as_str())
        );
        self.report(Code::UnknownName, site, message, "write one of its cases, or a record in braces");
        value_head(Expr { site, ty: Ty::error(), kind: ExprKind::Error })
    }

    /// The static methods that a path names, if there are several. Functions are never defined twice.
    pub fn static_overloads(&self, path: PathId) -> Option<Vec<DefId>> {
        let resolution = self.source.resolution(path);
        let [first, _, ..] = resolution.targets[..] else { return None };
        let is_overload = |def: &DefId| !def.is_type && (def.module, def.name) == (first.def.module, first.def.name);
        let overloads: Vec<DefId> =
            resolution.targets.iter().rev().map(|target| target.def).filter(is_overload).collect();
        let is_member = resolution.consumed > 1 && first.def.repeat > 0;
        (is_member && overloads.len() > 1 && resolution.consumed == self.source.segments(path).len())
            .then_some(overloads)
    }

    /// Chooses by the number of arguments and, if that leaves several, by their types.
    pub fn apply_overloaded(
        &mut self,
        overloads: &[DefId],
        receiver: Option<Expr>,
        arguments: &[&hir::Expr],
        mut piped: Option<Expr>,
        expected: Ty,
        site: Site,
    ) -> Expr {
        let skipped = usize::from(receiver.is_some());
        let parameter = |checker: &Self, def| checker.declared_type(def).uncurry(skipped + 1).0.get(skipped).copied();
        let mut fitting = overloads.to_vec();
        let mut arguments = arguments;
        if let ([argument], None, [_, _, ..]) = (arguments, &piped, overloads) {
            let given = if let Source::Tuple(parts) = &argument.kind { parts.len() } else { 1 };
            let count = |ty: Ty| if let TyKind::Tuple(parts) = self.shallow(ty).kind() { parts.len() } else { 1 };
            let takes = |def, most: usize| (most.saturating_sub(self.labels_of_member(def).1)..=most).contains(&given);
            fitting.retain(|&def| parameter(self, def).is_some_and(|ty| takes(def, count(ty))));
            if fitting.len() != 1 {
                (fitting, piped, arguments) = (overloads.to_vec(), Some(self.infer(argument)), &[]);
            }
        }
        if let (Some(value), []) = (&piped, arguments) {
            let is_collection = self.solver.conversion_to_sequence(value.ty).is_some();
            let fits = |ty| self.solver.table.may_unify(ty, value.ty) || is_collection && self.is_sequence(ty);
            fitting.retain(|&def| parameter(self, def).is_some_and(fits));
            fitting.sort_by_key(|&def| {
                // Types that differ only in their units may unify, so one that fits exactly comes first.
                let is_loose =
                    |ty: Ty| (!ty.is_concrete() || self.is_sequence(ty), ty != self.solver.table.resolve(value.ty));
                parameter(self, def).map(is_loose)
            });
        }
        let Some(&def) = fitting.first() else {
            let known = overloads.iter().filter_map(|&def| parameter(self, def));
            let hint =
                format!("its overloads take {}", listed(known.map(|ty| self.solver.table.resolve(ty).render(false))));
            if overloads.iter().all(|&def| parameter(self, def).is_some()) {
                self.report(Code::TypeMismatch, site, "no overload takes these arguments", hint);
            }
            return self.typed(site, ExprKind::Error, Ty::error(), expected);
        };
        let function = match receiver {
            Some(receiver) => self.bound_member(def, receiver, site),
            None => self.global(def, &[], site),
        };
        if def.is_constructor() && (!arguments.is_empty() || piped.is_some()) {
            self.expect(expected, self.shallow(function.ty).uncurry(1).1, site);
        }
        self.apply(value_head(function), arguments, piped, expected, site)
    }

    /// `target <- value`, where `target` has been checked as a call of a getter that has a setter.
    pub fn through_setter(&mut self, target: &Expr, value: &hir::Expr) -> Option<ExprKind> {
        let ExprKind::Apply(getter, operands) = &target.kind else { return None };
        let (ExprKind::Global(getter, _) | ExprKind::Sibling(getter)) = getter.kind else { return None };
        let static_property = getter.name.as_str().strip_prefix(DefId::STATIC_GETTER);
        let name = Name::new(&format!("{}{}", DefId::SETTER, static_property.unwrap_or(getter.name.as_str())));
        let setter = match static_property {
            Some(_) => Some(DefId::new(crate::ids::DefPath { name, ..*getter }))
                .filter(|&def| self.declared_type(def) != Ty::error())?,
            None => *self.members_named(operands.first()?.ty, name, None, target.site).first()?,
        };
        let mut function = self.global(setter, &[], target.site);
        for operand in operands.iter().filter(|_| static_property.is_none()) {
            let ty = self.fresh();
            function = self.apply(value_head(function), &[], Some(operand.clone()), ty, target.site);
        }
        Some(self.apply(value_head(function), &[value], None, Ty::unit(), target.site).kind)
    }

    /// A builder's `Run(body)` or `Delay(fun () -> body)`, or just the body if the builder has no such member.
    pub fn if_supported(&mut self, call: &hir::Expr, expected: Ty) -> Expr {
        match &call.kind {
            Source::Apply(_, arguments) if !self.is_supported_by(call) => {
                let body = if let Source::Lambda(_, body) = &arguments[0].kind { body } else { &arguments[0] };
                self.check(body, expected)
            }
            _ => self.check(call, expected),
        }
    }

    /// Whether the builder has the member that `call` is a call of.
    pub fn is_supported_by(&mut self, call: &hir::Expr) -> bool {
        let Source::Apply(method, _) = &call.kind else { return true };
        let Source::Member(builder, label) = &method.kind else { return true };
        let (builder, name) = (self.infer(builder), self.source.segments(*label)[0]);
        !self.members_named(builder.ty, name, Some(*label), call.site).is_empty()
    }

    /// A local for a member's receiver. If that is a class, its fields and functions come into scope.
    pub fn enter_class(&mut self, ty: Ty) -> LocalId {
        let receiver = self.new_local(Name::new("this"), ty, false);
        self.has_broken_owner = self.shallow(ty) == Ty::error();
        let here = self.source.def;
        let is_own = |(def, class): &(DefId, &TypeDef)| {
            class.is_class && (def.file, def.module.child(def.name)) == (here.file, here.module)
        };
        let Some((_, class)) = self.type_def_of(ty).filter(is_own) else { return receiver };
        class.fields().iter().for_each(|field| self.bind(field.name, Meaning::Field(receiver)));
        for &(def, _) in &class.members {
            if let Some(name) = def.name.as_str().strip_prefix(DefId::CLASS_FUNCTION) {
                self.bind(Name::new(name), Meaning::ClassFunction(receiver, def));
            }
        }
        receiver
    }

    pub fn own_field(&mut self, receiver: LocalId, name: Name, site: Site) -> Expr {
        let (receiver, result) = (self.use_local(receiver, site), self.fresh());
        let requirement = Requirement::Member { name, result, is_assigned: false };
        self.solver.require(receiver.ty, requirement, self.loc(site));
        Expr { site, ty: result, kind: ExprKind::Member(Box::new(receiver), name) }
    }

    /// What a constructor gives.
    pub fn instance(&mut self, class: Ty, site: Site) -> ExprKind {
        // Every local of a constructor is a field, even if the class has an error.
        self.unused.clear();
        let Some((def, type_def)) = self.type_def_of(class) else { return ExprKind::Error };
        let arguments: Vec<Ty> = self.shallow(class).kind().parts().collect();
        let mut values = Vec::new();
        for (index, field) in (0..).zip(type_def.fields()) {
            let Some(Meaning::Local(local)) = self.lookup(field.name) else {
                let message = format!("the field `{}` needs a type annotation", field.name);
                self.report(Code::NeedsAnnotation, site, message, "write it as `let name: type = value`");
                continue;
            };
            if field.is_mutable && self.locals[local.0 as usize].is_captured {
                let message = format!("a closure in this constructor captures the mutable field `{}`", field.name);
                self.report(Code::NotImplemented, site, message, "give the function its parameters before the `=`");
            }
            self.trace_field(def, field.name, local);
            let value = self.use_local(local, site);
            if field.is_inferred {
                self.infer_field(def, &arguments, field.name, value.ty, site);
            } else {
                self.expect(field.ty.substitute(&arguments), value.ty, site);
            }
            values.push((index, value));
        }
        self.facts.allocates |= type_def.is_reference() || type_def.is_recursive;
        ExprKind::Record(None, values)
    }
}

/// The names of a member's parameters, if all are plain variables, and how many of the last are optional.
pub(super) fn labels(member: Annotations) -> (Vec<Name>, usize) {
    fn is_optional(pattern: &hir::Pattern) -> bool {
        match &pattern.kind {
            hir::PatternKind::Annotated(inner, _) => is_optional(inner),
            kind => matches!(kind, hir::PatternKind::Optional(_)),
        }
    }
    fn name(pattern: &hir::Pattern, member: Annotations) -> Option<Name> {
        match &pattern.kind {
            hir::PatternKind::Annotated(inner, _) | hir::PatternKind::Optional(inner) => name(inner, member),
            hir::PatternKind::Name(path, _) => member.segments(*path).first().copied(),
            _ => None,
        }
    }
    let hir::DefinitionKind::Value(binding, hir::Marks { is_member: true, .. }) = &member.definition.kind else {
        return Default::default();
    };
    let parameters = match binding.parameters.last() {
        Some(hir::Pattern { kind: hir::PatternKind::Tuple(parts), .. }) => parts,
        last => last.map_or(&[][..], std::slice::from_ref),
    };
    let optional = parameters.iter().rev().take_while(|parameter| is_optional(parameter)).count();
    let names = parameters.iter().map(|parameter| name(parameter, member)).collect::<Option<_>>();
    names.map(|names| (names, optional)).unwrap_or_default()
}
