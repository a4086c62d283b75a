//! Checks an expression against the type that its context expects.

use super::checker::Checker;
use super::constraints::Requirement;
use crate::Site;

use crate::hir::{self, ExprKind as Source, Literal, PathId};
use crate::intrinsic::Intrinsic;
use crate::typed::{Arm, Expr, ExprKind, Iterable};
use crate::types::{Class, Primitive, Ty, TyKind};

impl Checker<'_, '_> {
    pub fn infer(&mut self, expr: &hir::Expr) -> Expr {
        let ty = self.fresh();
        self.check(expr, ty)
    }

    pub fn check(&mut self, expr: &hir::Expr, expected: Ty) -> Expr {
        self.facts.expressions += 1;
        let site = expr.site;
        let (kind, ty) = match &expr.kind {
            Source::Literal(literal) => literal_expression(*literal),
            Source::WithMeasure(literal, measure) => {
                let (kind, number) = literal_expression(*literal);
                (kind, Ty::new(TyKind::Measured(number, self.annotation(measure))))
            }
            Source::Address(accessors) => return self.address(accessors, expected, site),
            Source::TraitCall(constraint, arguments) => self.trait_call(constraint, arguments),
            Source::Interpolation(pieces) => (self.interpolation(pieces), Ty::of(Primitive::String)),
            Source::Path(..) | Source::Library(_) | Source::Member(..) | Source::Instantiate(..) => {
                return self.application(expr, &[], None, expected, site);
            }
            Source::Apply(function, arguments) => return self.application(function, arguments, None, expected, site),
            Source::Lambda(parameters, body) => return self.lambda(parameters, body, expected, site),
            Source::Tuple(parts) => self.tuple(parts, expected),
            &Source::Component(whole, index) => self.component(whole, index, site),
            Source::Record(source, fields) => self.record(source.as_deref(), fields, expected, site),
            Source::AnonymousRecord(source, fields) => self.anonymous_record(source.as_deref(), fields, expected, site),
            Source::Array(elements) => self.array(elements, expected),
            Source::List(elements) => self.list(elements, expected),
            Source::Instance => (self.instance(expected, site), expected),
            Source::Generator(body) => self.generator(body, expected, site),
            Source::Async(body) => self.asynchronous(body, expected, site),
            Source::Keyword(keyword, value) if self.lambdas[self.current.0 as usize].lambda.is_async => {
                self.async_step(*keyword, value, expected, site)
            }
            Source::Keyword(keyword, value) => (self.keyword(*keyword, value, site), Ty::unit()),
            Source::IfSupported(call) => return self.if_supported(call, expected),
            Source::Preferably(calls) => {
                let call = if self.is_supported_by(&calls[0]) { &calls[0] } else { &calls[1] };
                return self.check(call, expected);
            }
            Source::Operations(parts) => {
                let [first, custom, plain] = &**parts;
                let body = if self.is_supported_by(first) { custom } else { plain };
                return self.check(body, expected);
            }
            Source::Finally(body, cleanup) => {
                let body = self.check_widening(body, expected);
                (ExprKind::Finally(Box::new(body), Box::new(self.discarded(cleanup))), expected)
            }
            Source::Index(collection, index) => self.index(collection, index, site),
            Source::Assign(target, value) => (self.assignment(target, value), Ty::unit()),
            Source::Annotated(inner, annotation) => {
                let ty = self.annotation(annotation);
                (self.check_widening(inner, ty).kind, ty)
            }
            Source::Block(statements, result) => self.scoped(|checker| {
                let statements = statements.iter().filter_map(|statement| checker.statement(statement)).collect();
                (ExprKind::Block(statements, Box::new(checker.check_widening(result, expected))), expected)
            }),
            Source::If(condition, then, otherwise) => {
                self.conditional(condition, then, otherwise.as_deref(), expected, site)
            }
            Source::Logical(is_and, left, right) => (self.logical(*is_and, left, right, site), Ty::of(Primitive::Bool)),
            Source::Match(subject, arms) => (self.match_arms(subject, arms, expected), expected),
            Source::While(condition, body) => {
                let condition = self.check(condition, Ty::of(Primitive::Bool));
                (ExprKind::While(Box::new(condition), Box::new(self.discarded(body))), Ty::unit())
            }
            Source::For(pattern, iterable, body) => (self.for_loop(pattern, iterable, body), Ty::unit()),
            Source::Error => (ExprKind::Error, Ty::error()),
        };
        self.typed(site, kind, ty, expected)
    }

    /// As in F#, an `int` widens by itself where a declaration asks for an `int64`, a `nativeint` or a `float`, and a
    /// collection becomes a `seq`.
    pub fn check_widening(&mut self, expr: &hir::Expr, expected: Ty) -> Expr {
        if self.is_sequence(expected) {
            return self.check_sequence(expr, expected);
        }
        let is_wide =
            matches!(self.shallow(expected).primitive(), Some(Primitive::I64 | Primitive::ISize | Primitive::F64));
        if !is_wide || !matches!(expr.kind, Source::Literal(_) | Source::Path(..) | Source::Apply(..)) {
            return self.check(expr, expected);
        }
        let found = self.infer(expr);
        if self.shallow(found.ty) == Ty::of(Primitive::I32) {
            return Expr { site: expr.site, ty: expected, kind: ExprKind::Intrinsic(Intrinsic::Convert, vec![found]) };
        }
        self.typed(expr.site, found.kind, found.ty, expected)
    }

    /// Only a declared `int64` widens its argument, not a type that an earlier argument fixed.
    pub fn check_argument(&mut self, expr: &hir::Expr, parameter: Ty) -> Expr {
        if parameter.is_concrete() || self.is_sequence(parameter) {
            self.check_widening(expr, parameter)
        } else {
            self.check(expr, parameter)
        }
    }

    fn lambda(&mut self, patterns: &[hir::Pattern], body: &hir::Expr, expected: Ty, site: Site) -> Expr {
        let parameters: Vec<Ty> = patterns.iter().map(|_| self.fresh()).collect();
        let result = self.fresh();
        let ty = Ty::function(&parameters, result);
        self.expect(expected, ty, site);
        let id = self.new_lambda(None, site, ty);
        self.mention(id);
        self.lambda_body(id, patterns, &parameters, body, result);
        Expr { site, ty, kind: ExprKind::Lambda(id, Vec::new()) }
    }

    fn tuple(&mut self, parts: &[hir::Expr], expected: Ty) -> (ExprKind, Ty) {
        let types = match self.shallow(expected).kind() {
            TyKind::Tuple(types) if types.len() == parts.len() => types.clone(),
            _ => parts.iter().map(|_| self.fresh()).collect(),
        };
        let parts = parts.iter().zip(&types).map(|(part, &ty)| self.check_argument(part, ty)).collect();
        (ExprKind::Tuple(parts), Ty::new(TyKind::Tuple(types)))
    }

    fn component(&mut self, whole: crate::DefId, index: u32, site: Site) -> (ExprKind, Ty) {
        let whole = self.global(whole, &[], site);
        let ty = self.shallow(whole.ty).kind().parts().nth(index as usize).unwrap_or_else(Ty::error);
        (ExprKind::Component(Box::new(whole), index), ty)
    }

    fn array(&mut self, elements: &[hir::Expr], expected: Ty) -> (ExprKind, Ty) {
        let element = match self.shallow(expected).kind() {
            TyKind::Array(element) => *element,
            _ => self.fresh(),
        };
        self.facts.allocates |= !elements.is_empty();
        (
            ExprKind::Array(elements.iter().map(|value| self.check_widening(value, element)).collect()),
            Ty::array(element),
        )
    }

    /// `subject.Label`. On a type that is not known yet, the latest record with such a field is meant.
    pub fn field(&mut self, subject: Expr, label: PathId, site: Site) -> Expr {
        let Some(&name) = self.source.segments(label).first() else {
            return Expr { site, ty: Ty::error(), kind: ExprKind::Error };
        };
        if let (TyKind::Variable(_), Some(target)) = (
            self.shallow(subject.ty).kind(),
            self.source.resolution(label).targets.iter().find(|target| target.def.is_type),
        ) {
            let record = self.instantiate_type(target.def);
            self.expect(subject.ty, record, site);
        }
        if let Some(call) = self.constrained_member(&subject, name, site) {
            return call;
        }
        let result = self.fresh();
        self.solver.require(subject.ty, Requirement::Member { name, result, is_assigned: false }, self.loc(site));
        Expr { site, ty: result, kind: ExprKind::Member(Box::new(subject), name) }
    }

    fn index(&mut self, collection: &hir::Expr, index: &hir::Expr, site: Site) -> (ExprKind, Ty) {
        let collection = self.infer(collection);
        let getters = self.members_named(collection.ty, crate::Name::new("Item"), None, site);
        if !getters.is_empty() {
            let call = self.call_member(&getters, collection, &[index], site);
            return (call.kind, call.ty);
        }
        let element = self.fresh();
        self.solver.require(collection.ty, Requirement::Element { element, is_assigned: false }, self.loc(site));
        (ExprKind::Index(Box::new(collection), Box::new(self.check(index, Ty::of(Primitive::I32)))), element)
    }

    fn conditional(
        &mut self,
        condition: &hir::Expr,
        then: &hir::Expr,
        otherwise: Option<&hir::Expr>,
        expected: Ty,
        site: Site,
    ) -> (ExprKind, Ty) {
        let condition = self.check(condition, Ty::of(Primitive::Bool));
        let ty = if otherwise.is_some() { expected } else { Ty::unit() };
        let then = self.check_widening(then, ty);
        let otherwise = match otherwise {
            Some(otherwise) => self.check_widening(otherwise, ty),
            None => Expr { site, ty, kind: ExprKind::Tuple(Vec::new()) },
        };
        (ExprKind::If(Box::new([condition, then, otherwise])), ty)
    }

    fn logical(&mut self, is_and: bool, left: &hir::Expr, right: &hir::Expr, site: Site) -> ExprKind {
        let ty = Ty::of(Primitive::Bool);
        let (left, right) = (self.check(left, ty), self.check(right, ty));
        let decided = Expr { site, ty, kind: ExprKind::Integer(i64::from(!is_and)) };
        ExprKind::If(Box::new(if is_and { [left, right, decided] } else { [left, decided, right] }))
    }

    fn match_arms(&mut self, subject: &hir::Expr, arms: &[hir::Arm], expected: Ty) -> ExprKind {
        let subject = self.infer(subject);
        let check_arm = |arm: &hir::Arm| {
            self.scoped(|checker| Arm {
                pattern: checker.bind_pattern(&arm.pattern, subject.ty, false),
                guard: arm.guard.as_ref().map(|guard| checker.check(guard, Ty::of(Primitive::Bool))),
                body: checker.check_widening(&arm.body, expected),
            })
        };
        let arms = arms.iter().map(check_arm).collect();
        ExprKind::Match(Box::new(subject), arms)
    }

    fn for_loop(&mut self, pattern: &hir::Pattern, iterable: &hir::Iterable, body: &hir::Expr) -> ExprKind {
        let element = self.fresh();
        let iterable = match iterable {
            hir::Iterable::Range { first, step, last } => {
                let first = self.check(first, element);
                let step = step.as_ref().map(|step| self.check(step, element));
                let last = self.check(last, element);
                self.solver.require(element, Requirement::Class(Class::Countable), self.loc(first.site));
                Iterable::Range { first, step, last }
            }
            hir::Iterable::Collection(collection) => {
                let collection = self.infer(collection);
                Iterable::Collection(self.iterable(collection, element))
            }
        };
        self.scoped(|checker| {
            let pattern = checker.bind_pattern(pattern, element, false);
            ExprKind::For(Box::new(pattern), Box::new(iterable), Box::new(checker.discarded(body)))
        })
    }
}

fn literal_expression(literal: Literal) -> (ExprKind, Ty) {
    match literal {
        Literal::Integer(primitive, value) => (ExprKind::Integer(value), Ty::of(primitive)),
        Literal::Text(text) => (ExprKind::Text(text), Ty::of(Primitive::String)),
    }
}
