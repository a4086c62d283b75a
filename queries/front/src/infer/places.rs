//! Assignments, and `byref`: a pair of functions that read and write a place.

use super::applications::value_head;
use super::checker::{Checker, Meaning};
use super::constraints::Requirement;
use crate::diagnostic::Code;
use crate::hir::{self, ExprKind as Source};
use crate::names::CORE;
use crate::typed::{Expr, ExprKind, LocalId};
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
                if matches!(self.shallow(subject.ty).kind(), TyKind::Named(def, _) if self.solver.view.type_def(*def).is_struct)
                {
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
            let reference = self.use_local(local, site);
            return self.typed(site, reference.kind, reference.ty, expected);
        }
        let (name, accessors) = if is_read_only { ("inRef", &[read][..]) } else { ("byRef", &[read, write][..]) };
        let function = self.global(DefId::library(CORE, name), &[], site);
        self.apply(value_head(function), accessors, None, expected, site)
    }
}

/// The `byref` that an expression reads.
fn dereferenced(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Apply(function, operands) = &expr.kind else { return None };
    operands
        .first()
        .filter(|_| matches!(function.kind, ExprKind::Global(def, _) if def == DefId::library(CORE, "readByRef")))
}
