//! Assignments, and `byref`: a pair of functions that read and write a place.

use super::applications::value_head;
use super::checker::{Checker, Meaning};
use super::constraints::Requirement;
use crate::diagnostic::Code;
use crate::hir::{self, ExprKind as Source};
use crate::names::CORE;
use crate::typed::{Expr, ExprKind, LocalId, Statement};
use crate::types::{CoreType, Ty, TyKind};
use crate::{DefId, Name, Site};

impl Checker<'_, '_> {
    pub fn assignment(&mut self, target: &hir::Expr, value: &hir::Expr) -> ExprKind {
        let target = self.infer(target);
        if let Some(call) = self.through_setter(&target, value) {
            return call;
        } else if let Some(reference) = dereferenced(&target) {
            let write = self.bound_member(DefId::library(CORE, "writeByRef"), reference.clone(), target.site);
            return self.apply(value_head(write), &[value], None, Ty::unit(), target.site).kind;
        }
        self.require_mutable(&target);
        let value = self.check_widening(value, target.ty);
        ExprKind::Assign(Box::new(target), Box::new(value))
    }

    fn require_mutable(&mut self, target: &Expr) {
        let (place, is_assigned) = (self.loc(target.site), true);
        match &target.kind {
            ExprKind::Local(local) if self.locals[local.0 as usize].is_mutable => {}
            ExprKind::Local(local) => self.report_immutable(self.locals[local.0 as usize].name, target.site),
            ExprKind::Global(def, _) if self.signature(*def).is_none_or(|signature| signature.is_mutable) => {}
            ExprKind::Global(def, _) => self.report_immutable(def.name, target.site),
            &ExprKind::Member(ref subject, name) => {
                self.solver.require(subject.ty, Requirement::Member { name, result: target.ty, is_assigned }, place);
                // A struct's field is part of the place that holds the struct.
                if self.is_struct(subject.ty) {
                    self.require_mutable(subject);
                }
            }
            ExprKind::Index(collection, _) => {
                self.solver.require(collection.ty, Requirement::Element { element: target.ty, is_assigned }, place);
            }
            ExprKind::Error => {}
            _ => {
                let hint =
                    "assign to a `let mutable`, a mutable field, an element of an array or a property with `set`";
                self.report(Code::NotMutable, target.site, "this cannot be assigned to", hint);
            }
        }
    }

    fn report_immutable(&mut self, name: Name, site: Site) {
        let hint = format!("declare it with `let mutable {name}`; for a parameter, make such a copy first");
        self.report(Code::NotMutable, site, format!("`{name}` is not mutable"), hint);
    }

    /// The name of a `byref` or an `inref` means what it refers to.
    pub fn read_local(&mut self, local: LocalId, site: Site) -> Expr {
        let value = self.use_local(local, site);
        let reader = match self.shallow(value.ty) {
            ty if ty.element_of(CoreType::ByRef).is_some() => "readByRef",
            ty if ty.element_of(CoreType::InRef).is_some() => "readInRef",
            _ => return value,
        };
        self.bound_member(DefId::library(CORE, reader), value, site)
    }

    pub fn address(&mut self, [read, write]: &[hir::Expr; 2], expected: Ty, site: Site) -> Expr {
        let is_read_only = self.shallow(expected).element_of(CoreType::InRef).is_some();
        let kind = if is_read_only { CoreType::InRef } else { CoreType::ByRef };
        if let Source::Lambda(_, place) = &read.kind
            && let Source::Path(path, _) = place.kind
            && let &[name] = self.source.segments(path)
            && let Some(Meaning::Local(local)) = self.lookup(name)
            && self.shallow(self.locals[local.0 as usize].ty).element_of(kind).is_some()
        {
            self.trace_path(path, place.site);
            let reference = self.use_local(local, site);
            return self.typed(site, reference.kind, reference.ty, expected);
        }
        if let Source::Lambda(_, place) = &read.kind
            && let Some(reference) = self.field_address(place, is_read_only, expected)
        {
            return reference;
        }
        let (name, accessors) = if is_read_only { ("inRef", &[read][..]) } else { ("byRef", &[read, write][..]) };
        let function = self.global(DefId::library(CORE, name), &[], site);
        self.apply(value_head(function), accessors, None, expected, site)
    }

    /// `&record.Field` stays the field of the record that was there when it was taken.
    fn field_address(&mut self, place: &hir::Expr, is_read_only: bool, expected: Ty) -> Option<Expr> {
        let mut place = self.infer(place);
        let Expr { site, ty, .. } = place;
        let owner = self.owner_of(&mut place)?;
        let (mut patterns, mut reads) = self.hidden_parameters(&[owner.ty], site);
        let &ExprKind::Local(held) = &reads[0].kind else { return None };
        let binding = Statement::Let(patterns.remove(0), std::mem::replace(owner, reads.remove(0)));
        let mut accessors = vec![self.synthetic_lambda(&[Ty::unit()], site, |_| place.clone())];
        if !is_read_only {
            self.require_mutable(&place);
            let assign = |mut value: Vec<Expr>| ExprKind::Assign(Box::new(place), Box::new(value.remove(0)));
            accessors.push(self.synthetic_lambda(&[ty], site, |value| Expr {
                site,
                ty: Ty::unit(),
                kind: assign(value),
            }));
        }
        for accessor in &accessors {
            if let ExprKind::Lambda(id, _) = accessor.kind {
                self.inside(id, |checker| checker.use_local(held, site));
            }
        }
        let function = self.global(DefId::library(CORE, if is_read_only { "inRef" } else { "byRef" }), &[], site);
        let types: Vec<Ty> = accessors.iter().map(|accessor| accessor.ty).collect();
        let (parameters, result) = function.ty.uncurry(types.len());
        parameters.into_iter().zip(types).for_each(|(parameter, ty)| self.expect(parameter, ty, site));
        let reference = Expr { site, ty: result, kind: self.call(function, accessors) };
        Some(self.typed(site, ExprKind::Block(vec![binding], Box::new(reference)), result, expected))
    }

    /// The record whose field a place is, or is a part of.
    fn owner_of<'e>(&self, place: &'e mut Expr) -> Option<&'e mut Expr> {
        let ExprKind::Member(subject, _) = &mut place.kind else { return None };
        if self.is_struct(subject.ty) { self.owner_of(subject) } else { Some(subject) }
    }

    fn is_struct(&self, ty: Ty) -> bool {
        matches!(self.shallow(ty).kind(), TyKind::Named(def, _) if self.solver.view.type_def(*def).is_struct)
    }
}

/// The `byref` that an expression reads.
fn dereferenced(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Apply(function, operands) = &expr.kind else { return None };
    operands
        .first()
        .filter(|_| matches!(function.kind, ExprKind::Global(def, _) if def == DefId::library(CORE, "readByRef")))
}
