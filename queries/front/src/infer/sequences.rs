//! Lists, generators, and the collections that stand in for a `seq`.

use super::checker::Checker;
use super::constraints::Requirement;
use crate::diagnostic::Code;
use crate::hir::{self, ExprKind as Source, Keyword};
use crate::typed::{Expr, ExprKind};
use crate::types::{CoreType, Primitive, Ty, TyKind};
use crate::{DefId, Name, Site};

impl Checker<'_, '_> {
    pub fn list(&mut self, elements: &[hir::Expr], expected: Ty) -> (ExprKind, Ty) {
        let element = self.shallow(expected).element_of(CoreType::List).unwrap_or_else(|| self.fresh());
        self.facts.allocates |= !elements.is_empty();
        let values = elements.iter().map(|value| self.check_widening(value, element)).collect();
        (ExprKind::List(values), Ty::core(CoreType::List, element))
    }

    pub fn generator(&mut self, body: &hir::Expr, expected: Ty, site: Site) -> (ExprKind, Ty) {
        let item = self.fresh();
        let ty = Ty::function(&[Ty::of(Primitive::Bool)], Ty::core(CoreType::ValueOption, item));
        self.expect(expected, ty, site);
        let id = self.new_lambda(None, site, ty);
        self.mention(id);
        self.lambdas[id.0 as usize].item = Some(item);
        let body = self.inside(id, |checker| checker.discarded(body));
        let end = Expr { site, ty: Ty::core(CoreType::ValueOption, item), kind: ExprKind::Case(0, Vec::new()) };
        let lambda = &mut self.lambdas[id.0 as usize].lambda;
        lambda.is_generator = true;
        lambda.body =
            Expr { site, ty: end.ty, kind: ExprKind::Block(vec![crate::typed::Statement::Do(body)], Box::new(end)) };
        self.facts.allocates = true;
        (ExprKind::Generator(id), ty)
    }

    pub fn keyword(&mut self, keyword: Keyword, value: &hir::Expr, site: Site) -> ExprKind {
        let (item, value) = match (keyword, self.lambdas[self.current.0 as usize].item) {
            (Keyword::Yield, Some(item)) => (item, self.check_widening(value, item)),
            (Keyword::ImplicitYield, Some(item)) => match self.infer(value) {
                effect if self.shallow(effect.ty) == Ty::unit() || never_returns(&effect) => {
                    return self.typed(site, effect.kind, effect.ty, Ty::unit()).kind;
                }
                value => (item, self.coerce(value, item)),
            },
            (Keyword::HandOver, Some(item)) => {
                let rest = self.check(value, Ty::core(CoreType::Seq, item));
                return ExprKind::Intrinsic(crate::intrinsic::Intrinsic::Ignore, vec![rest]);
            }
            _ => {
                let hint =
                    "a sequence takes `yield` and `yield!`; in other builders, put each step on a line of its own";
                self.report(Code::Syntax, site, "this step is not possible here", hint);
                return ExprKind::Error;
            }
        };
        let some = Expr { site, ty: Ty::core(CoreType::ValueOption, item), kind: ExprKind::Case(1, vec![value]) };
        ExprKind::Yield(Box::new(some))
    }

    pub fn is_sequence(&self, ty: Ty) -> bool {
        self.shallow(ty).element_of(CoreType::Seq).is_some()
    }

    pub fn check_sequence(&mut self, expr: &hir::Expr, expected: Ty) -> Expr {
        let element = self.shallow(expected).kind().parts().next().unwrap_or_else(Ty::error);
        let value = match expr.kind {
            // Each branch may be another kind of collection.
            Source::If(..) | Source::Match(..) | Source::Block(..) => return self.check(expr, expected),
            Source::List(_) => self.check(expr, Ty::core(CoreType::List, element)),
            Source::Array(_) => self.check(expr, Ty::array(element)),
            _ => self.infer(expr),
        };
        self.coerce(value, expected)
    }

    /// `value` as the `expected` type. If that is a `seq`, every collection will do.
    pub fn coerce(&mut self, mut value: Expr, expected: Ty) -> Expr {
        let (site, ty) = (value.site, self.shallow(value.ty));
        if self.is_sequence(expected)
            && !self.is_sequence(ty)
            && let Some(conversion) = self.solver.conversion_to_sequence(ty)
        {
            value = self.bound_member(conversion, value, site);
        }
        self.typed(site, value.kind, value.ty, expected)
    }

    /// `value` as the `expected` type. A function that takes a `seq` will do for one that takes a collection.
    pub fn adapt_function(&mut self, mut value: Expr, expected: Ty) -> Expr {
        let site = value.site;
        if let (&TyKind::Function(taken, _), &TyKind::Function(given, _)) =
            (self.shallow(value.ty).kind(), self.shallow(expected).kind())
            && self.is_sequence(taken)
            && !self.is_sequence(given)
            && self.solver.conversion_to_sequence(given).is_some()
        {
            let accepting = self.global(DefId::library("ClefSequence", "accepting"), &[], site);
            self.expect(accepting.ty, Ty::function(&[value.ty], expected), site);
            value = Expr { site, ty: expected, kind: self.call(accepting, vec![value]) };
        }
        self.typed(site, value.kind, value.ty, expected)
    }

    /// What a `for` loop can run over directly. A value whose type is not known yet may be any collection.
    pub fn iterable(&mut self, collection: Expr, element: Ty) -> Expr {
        let ty = self.shallow(collection.ty);
        let found = match ty.kind() {
            TyKind::Array(found) => Some(*found),
            TyKind::Primitive(Primitive::String) => Some(Ty::of(Primitive::Char)),
            _ => ty.element_of(CoreType::List),
        };
        if let Some(found) = found {
            self.expect(element, found, collection.site);
            return collection;
        }
        let (site, sequence) = (collection.site, Ty::core(CoreType::Seq, element));
        let items = if let TyKind::Variable(_) = ty.kind() {
            let (name, conversion) = (Name::new("ToSeq"), Ty::function(&[ty], sequence));
            self.solver.require(ty, Requirement::Trait(name, conversion), self.loc(site));
            Expr { site, ty: sequence, kind: ExprKind::TraitCall(ty, name, conversion, vec![collection]) }
        } else {
            self.coerce(collection, sequence)
        };
        self.facts.applies_value = true;
        self.bound_member(DefId::library("ClefSequence", "start"), items, site)
    }
}

fn never_returns(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Intrinsic(crate::intrinsic::Intrinsic::Trap, _))
}
