//! Uses of members. They are resolved on the spot, so the type before the dot has to be known by then, as in F#.

use super::applications::{Head, value_head};
use super::checker::{Checker, Meaning};
use super::constraints::Requirement;
use crate::diagnostic::{Code, listed};
use crate::hir::{self, ExprKind as Source, PathId};
use crate::intrinsic::Intrinsic;
use crate::names::Resolver;
use crate::names::scope::Access;
use crate::typed::{Expr, ExprKind, LocalId};
use crate::types::{Class, Ty, TyKind, TypeDef};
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
        for &(def, access) in own.iter().filter(|member| member.0.name == name) {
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

    /// `subject.Label`
    pub fn member(&mut self, subject: Expr, label: PathId, site: Site) -> (Head, Ty) {
        let name = self.source.segments(label).first().copied().unwrap_or_else(|| Name::new(""));
        match self.members_named(subject.ty, name, Some(label), site)[..] {
            [] if name.as_str() == "ToString" => value_head(self.default_to_string(subject, site)),
            [] => value_head(self.field(subject, label, site)),
            [only] => value_head(self.bound_member(only, subject, site)),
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

    /// The constructors or static methods that a path names, if there are several. Functions are never defined twice.
    pub fn static_overloads(&self, path: PathId) -> Option<Vec<DefId>> {
        let resolution = self.source.resolution(path);
        let [first, _, ..] = resolution.targets[..] else { return None };
        let is_overload = |def: &DefId| !def.is_type && (def.module, def.name) == (first.def.module, first.def.name);
        let overloads: Vec<DefId> =
            resolution.targets.iter().rev().map(|target| target.def).filter(is_overload).collect();
        let is_member = first.def.is_constructor() || resolution.consumed > 1 && first.def.repeat > 0;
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
            fitting.retain(|&def| parameter(self, def).map(count) == Some(given));
            if fitting.len() != 1 {
                (fitting, piped, arguments) = (overloads.to_vec(), Some(self.infer(argument)), &[]);
            }
        }
        if let (Some(value), []) = (&piped, arguments) {
            fitting.retain(|&def| parameter(self, def).is_some_and(|ty| self.solver.table.may_unify(ty, value.ty)));
            fitting.sort_by_key(|&def| parameter(self, def).is_some_and(|ty| !ty.is_concrete()));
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
        self.apply(value_head(function), arguments, piped, expected, site)
    }

    /// `target <- value`, where `target` has been checked as a call of a getter that has a setter.
    pub fn through_setter(&mut self, target: &Expr, value: &hir::Expr) -> Option<ExprKind> {
        let ExprKind::Apply(getter, operands) = &target.kind else { return None };
        let (ExprKind::Global(getter, _) | ExprKind::Sibling(getter)) = getter.kind else { return None };
        let name = Name::new(&format!("{}{}", DefId::SETTER, getter.name));
        let &setter = self.members_named(operands.first()?.ty, name, None, target.site).first()?;
        let mut function = self.global(setter, &[], target.site);
        for operand in operands {
            let ty = self.fresh();
            function = self.apply(value_head(function), &[], Some(operand.clone()), ty, target.site);
        }
        Some(self.apply(value_head(function), &[value], None, Ty::unit(), target.site).kind)
    }

    /// The name of an operator of the library that a type may define for itself.
    pub fn overloadable(&self, operator: &hir::Expr, intrinsic: Intrinsic, operands: &[hir::Expr]) -> Option<Name> {
        use Intrinsic::*;
        let Source::Path(path, _) = operator.kind else { return None };
        let count = match intrinsic {
            Add | Subtract | Multiply | Divide | Remainder | And | Or | Xor => 2,
            Negate | Complement => 1,
            _ => return None,
        };
        self.source.segments(path).last().copied().filter(|_| operands.len() == count)
    }

    /// An operator that is a member of an operand's type, or else the library's.
    pub fn operation(
        &mut self,
        operator: &hir::Expr,
        name: Name,
        operands: &[hir::Expr],
        expected: Ty,
        site: Site,
    ) -> Expr {
        let mut values = vec![self.infer(&operands[0])];
        let mut overloads = self.members_named(values[0].ty, name, None, site);
        if let Some(right) = operands.get(1) {
            let may_be_named = matches!(
                right.kind,
                Source::Path(..) | Source::Apply(..) | Source::Member(..) | Source::Index(..) | Source::Record(..)
            );
            let ty = if may_be_named || !overloads.is_empty() { self.fresh() } else { values[0].ty };
            values.push(self.check(right, ty));
            overloads.extend(self.members_named(ty, name, None, site));
        }
        if !overloads.is_empty() {
            let ty = Ty::new(TyKind::Tuple(values.iter().map(|value| value.ty).collect()));
            let argument =
                if values.len() == 1 { values.remove(0) } else { Expr { site, ty, kind: ExprKind::Tuple(values) } };
            return self.apply_overloaded(&overloads, None, &[], Some(argument), expected, site);
        }
        let function = self.infer(operator);
        let (parameters, result) = self.shallow(function.ty).uncurry(values.len());
        parameters.into_iter().zip(&values).for_each(|(parameter, value)| self.expect(parameter, value.ty, value.site));
        let kind = self.call(function, values);
        self.typed(site, kind, result, expected)
    }

    /// A builder's `Run(body)` or `Delay(fun () -> body)`, or just the body if the builder has no such member.
    pub fn if_supported(&mut self, call: &hir::Expr, expected: Ty) -> Expr {
        if let Source::Apply(method, arguments) = &call.kind
            && let Source::Member(builder, label) = &method.kind
        {
            let (builder, name) = (self.infer(builder), self.source.segments(*label)[0]);
            if self.members_named(builder.ty, name, Some(*label), call.site).is_empty() {
                let body = if let Source::Lambda(_, body) = &arguments[0].kind { body } else { &arguments[0] };
                return self.check(body, expected);
            }
        }
        self.check(call, expected)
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
        let Some((_, type_def)) = self.type_def_of(class) else { return ExprKind::Error };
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
            let value = self.use_local(local, site);
            self.expect(field.ty.substitute(&arguments), value.ty, site);
            values.push((index, value));
        }
        self.facts.allocates |= type_def.is_reference() || type_def.is_recursive;
        ExprKind::Record(None, values)
    }
}
