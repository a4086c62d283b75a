//! Member constraints, and the operators of generic code. Lowering finds the member again for each instance.

use super::checker::Checker;
use super::constraints::Requirement;
use super::solver::Solver;
use crate::diagnostic::{Code, Diagnostic};
use crate::hir::{self, MemberConstraint};
use crate::items::file_scope;
use crate::typed::{Expr, ExprKind};
use crate::types::{Class, Operator, Ty, TyKind};
use crate::{DefId, Loc, Name, Site};

impl Checker<'_, '_> {
    /// Gives the constrained type, and the type of its member as a function.
    pub fn member_constraint(&mut self, constraint: &MemberConstraint) -> (Ty, Ty) {
        let (owner, declared) = (self.annotation(&constraint.subject), self.annotation(&constraint.ty));
        let ty = match declared.kind() {
            _ if !constraint.is_static => Ty::function(&[owner], declared),
            TyKind::Function(..) => declared,
            _ => Ty::function(&[Ty::unit()], declared),
        };
        self.solver.require(owner, Requirement::Trait(constraint.name, ty), self.loc(constraint.subject.site));
        (owner, ty)
    }

    /// The value and a method's arguments stand in one tuple.
    pub fn trait_call(&mut self, constraint: &MemberConstraint, argument: &hir::Expr) -> (ExprKind, Ty) {
        let (owner, ty) = self.member_constraint(constraint);
        let (parameters, result) = ty.uncurry(if constraint.is_static { 1 } else { 2 });
        let flat = match parameters[..] {
            [receiver, arguments] => match arguments.kind() {
                TyKind::Tuple(parts) if parts.is_empty() => receiver,
                TyKind::Tuple(parts) => Ty::new(TyKind::Tuple([&[receiver], &parts[..]].concat())),
                _ => Ty::new(TyKind::Tuple(parameters.clone())),
            },
            _ => parameters[0],
        };
        // Tuples are flat in lowering, so one value can stand for both parameters.
        let value = self.check(argument, flat);
        (ExprKind::TraitCall(owner, constraint.name, ty, vec![value]), result)
    }

    /// `value.Name`, where a constraint in scope promises the member.
    pub fn constrained_member(&mut self, subject: &Expr, name: Name, site: Site) -> Option<Expr> {
        let is_promised =
            |entry: &&(Ty, Name, Ty)| entry.1 == name && self.shallow(entry.0) == self.shallow(subject.ty);
        let &(owner, _, ty) = self.known_members.iter().find(is_promised)?;
        let (parameters, result) = ty.uncurry(2);
        let call = |values| Expr { site, ty: result, kind: ExprKind::TraitCall(owner, name, ty, values) };
        if parameters.len() == 1 {
            return Some(call(vec![subject.clone()]));
        }
        let method = self.synthetic_lambda(&parameters, site, call);
        Some(Expr { site, ty: ty.uncurry(1).1, kind: ExprKind::Apply(Box::new(method), vec![subject.clone()]) })
    }
}

impl Solver<'_> {
    pub fn check_operator(&mut self, operator: Operator, ty: Ty, place: Loc) {
        let class = match operator {
            _ if !self.view.members(ty, operator.member()).is_empty() => {
                return self.check_member(ty, Name::new(operator.member()), operator.ty(ty), place);
            }
            Operator::Add => Class::Addable,
            Operator::Negate => Class::Signed,
            _ => Class::Number,
        };
        self.check_class(class, ty, place, &mut Vec::new());
    }

    pub fn conversion_to_sequence(&self, collection: Ty) -> Option<DefId> {
        self.view.members(self.table.shallow(collection), "ToSeq").pop()
    }

    pub fn check_member(&mut self, owner: Ty, name: Name, wanted: Ty, place: Loc) {
        let candidates = self.view.members(owner, name.as_str());
        if let Some(operator) = Operator::named(name.as_str()).filter(|_| candidates.is_empty()) {
            self.expect(wanted, operator.ty(owner), place);
            return self.check_operator(operator, owner, place);
        }
        for def in candidates {
            if let Some(ty) = self.instantiate(def, place).filter(|&ty| self.table.may_unify(ty, wanted)) {
                return self.expect(wanted, ty, place);
            }
        }
        let message = format!("{} has no member `{name}` of type {}", self.show(owner), self.show(wanted));
        let hint = "add it to the type's own declaration, before the members that need it";
        self.report(Diagnostic::new(Code::UnsupportedOperation, place, message, hint));
    }

    /// None for a member that may itself be waiting for the definition at `place`.
    fn instantiate(&mut self, def: DefId, place: Loc) -> Option<Ty> {
        if let Some(&ty) = self.siblings.get(&def) {
            return Some(ty);
        }
        let signature = match self.provisional.get(&def) {
            Some(provisional) => provisional.clone(),
            None if self.comes_after(def, place.def) => return None,
            None => match self.view.signature(def) {
                Some(signature) => signature.clone(),
                None => return Some(Ty::error()),
            },
        };
        let arguments: Vec<Ty> = (0..signature.type_parameters).map(|_| self.table.fresh()).collect();
        for &(class, subject) in &signature.constraints {
            self.require(subject.substitute(&arguments), Requirement::Class(class), place);
        }
        Some(signature.ty.substitute(&arguments))
    }

    fn comes_after(&self, member: DefId, user: DefId) -> bool {
        let db = self.view.db;
        let file = db.gateway().source(db, user.file).filter(|_| member.file == user.file);
        file.is_some_and(|file| {
            let order = &file_scope(db, file).positions;
            order.get_index_of(&member) >= order.get_index_of(&user)
        })
    }
}
