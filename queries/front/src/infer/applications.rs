//! Names and what they are applied to.

use std::borrow::Cow;

use super::checker::{Checker, Meaning};
use super::constraints::Requirement;
use super::trace::Within;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::hir::{self, ExprKind as Source, PathId};
use crate::intrinsic::Intrinsic;
use crate::names::explain::used_in_own_definition;
use crate::typed::{Expr, ExprKind, Pattern, Statement};
use crate::types::{Signature, Ty, TyKind, TypeDefKind};
use crate::{DefId, Site};

/// What stands at the head of an application.
pub(super) enum Head {
    Value(Expr),
    /// A union case with fields, and the union's type.
    Case(u32, Ty),
    /// Members of one name, which the argument decides between, and the value that they belong to. Constructors go
    /// with the type that they make.
    Overloads(Vec<DefId>, Option<Expr>),
}

impl<'db> Checker<'_, 'db> {
    /// `function arguments`, with a last argument that `|>` has checked already.
    pub fn application(
        &mut self,
        function: &hir::Expr,
        arguments: &[hir::Expr],
        piped: Option<Expr>,
        expected: Ty,
        site: Site,
    ) -> Expr {
        let (head, arguments) = match (self.intrinsic_named(function), arguments) {
            (Some(Intrinsic::PipeRight), [value, target]) if piped.is_none() => {
                return self.pipe(value, target, expected, site);
            }
            (Some(Intrinsic::PipeLeft), [target, value]) if piped.is_none() => {
                let (function, earlier) = split_application(target);
                let arguments: Vec<&hir::Expr> = earlier.iter().chain([value]).collect();
                let (head, arguments) = self.head(function, &arguments, None);
                return self.apply(head, arguments, None, expected, site);
            }
            (Some(intrinsic), operands)
                if piped.is_none()
                    && let Some(name) = self.overloadable(function, intrinsic, operands) =>
            {
                return self.operation(function, name, operands, expected, site);
            }
            _ => (function, arguments.iter().collect::<smallvec::SmallVec<[_; 4]>>()),
        };
        let (head, arguments) = self.head(head, &arguments, piped.as_ref());
        self.apply(head, arguments, piped, expected, site)
    }

    /// `value |> f a` is the call `f a value`, with `value` evaluated first.
    fn pipe(&mut self, value: &hir::Expr, target: &hir::Expr, expected: Ty, site: Site) -> Expr {
        let value = self.infer(value);
        let (function, arguments) = split_application(target);
        if arguments.is_empty() && matches!(function.kind, Source::Path(..)) && !self.is_mutable_name(function) {
            return self.application(function, arguments, Some(value), expected, site);
        }
        let (mut patterns, mut reads) = self.hidden_parameters(&[value.ty], value.site);
        let call = self.application(function, arguments, reads.pop(), expected, target.site);
        let binding = patterns.pop().map(|pattern| Statement::Let(pattern, value));
        Expr { site, ty: call.ty, kind: ExprKind::Block(binding.into_iter().collect(), Box::new(call)) }
    }

    /// Whether evaluating `name` early could give another function than evaluating it late.
    fn is_mutable_name(&self, name: &hir::Expr) -> bool {
        self.intrinsic_named(name).is_none() && self.function_named(name).is_none_or(|signature| signature.arity == 0)
    }

    pub fn function_named(&self, name: &hir::Expr) -> Option<Cow<'db, Signature>> {
        let Source::Path(path, _) = name.kind else { return None };
        let (segments, resolution) = (self.source.segments(path), self.source.resolution(path));
        let def = resolution.targets.first()?.def;
        let is_whole = resolution.consumed == segments.len() && !def.is_type && self.lookup(segments[0]).is_none();
        (is_whole && !self.solver.siblings.contains_key(&def)).then(|| self.signature(def))?
    }

    fn intrinsic_named(&self, name: &hir::Expr) -> Option<Intrinsic> {
        let Source::Path(path, _) = name.kind else { return None };
        let is_library = self.source.resolution(path).targets.first()?.def.file.is_library();
        is_library.then(|| self.function_named(name)?.intrinsic)?
    }

    pub fn signature(&self, def: DefId) -> Option<Cow<'db, Signature>> {
        match self.solver.provisional.get(&def) {
            Some(provisional) => Some(Cow::Owned(provisional.clone())),
            None if self.solver.siblings.contains_key(&def) => None,
            None => self.solver.view.signature(def).map(Cow::Borrowed),
        }
    }

    /// The head of an application, and the arguments that it leaves: a format takes its own.
    fn head<'e>(
        &mut self,
        function: &hir::Expr,
        arguments: &'e [&'e hir::Expr],
        piped: Option<&Expr>,
    ) -> ((Head, Ty), &'e [&'e hir::Expr]) {
        if let Some(consumer) = self.intrinsic_named(function).and_then(Intrinsic::consumer_of_format) {
            if let Source::Path(path, _) = function.kind {
                self.trace_path(path, function.site);
            }
            let formatter = self.formatter(consumer, arguments, piped.is_some(), function.site);
            let ty = formatter.ty;
            return ((Head::Value(formatter), ty), arguments.get(1..).unwrap_or_default());
        }
        let head = match &function.kind {
            Source::Path(path, labels) => self.path(*path, labels, &[], function.site),
            &Source::Library(def) => value_head(self.global(def, &[], function.site)),
            Source::Member(subject, label) => {
                let subject = self.infer(subject);
                self.trace_member(subject.ty, *label, Within::Last, function.site);
                self.member(subject, *label, &[], function.site)
            }
            Source::Instantiate(inner, annotations) => {
                let explicit: Vec<Ty> = annotations.iter().map(|annotation| self.annotation(annotation)).collect();
                match &inner.kind {
                    Source::Path(path, labels) => self.path(*path, labels, &explicit, function.site),
                    Source::Member(subject, label) => {
                        let subject = self.infer(subject);
                        self.trace_member(subject.ty, *label, Within::Last, inner.site);
                        self.member(subject, *label, &explicit, function.site)
                    }
                    _ => {
                        self.type_arguments(0, &explicit, function.site);
                        value_head(self.infer(inner))
                    }
                }
            }
            _ => {
                // A lambda after `|>` learns its parameter's type from what is piped in.
                let result = self.fresh();
                let known: Vec<Ty> = piped.filter(|_| arguments.is_empty()).map(|value| value.ty).into_iter().collect();
                value_head(self.check(function, Ty::function(&known, result)))
            }
        };
        (head, arguments)
    }

    fn path(&mut self, path: PathId, labels: &[PathId], explicit: &[Ty], site: Site) -> (Head, Ty) {
        self.trace_path(path, site);
        let resolution = self.source.resolution(path);
        let local = self.source.segments(path).first().and_then(|&name| self.lookup(name));
        // Type arguments belong to the last name.
        let has_members = self.source.segments(path).len() > if local.is_some() { 1 } else { resolution.consumed };
        let (explicit, of_member) = if has_members { (&[][..], explicit) } else { (explicit, &[][..]) };
        let (value, consumed) = match (local, resolution.targets.first()) {
            (Some(Meaning::Local(local)), _) => (self.read_local(local, site), 1),
            (Some(Meaning::Function(id)), _) => (self.use_function(id, explicit, site), 1),
            (Some(Meaning::Field(receiver)), _) => (self.own_field(receiver, self.source.segments(path)[0], site), 1),
            (Some(Meaning::ClassFunction(receiver, def)), _) => {
                let receiver = self.use_local(receiver, site);
                (self.bound_member(def, receiver, site), 1)
            }
            (None, Some(target)) if target.def.is_type && target.index.is_none() => {
                return self.constructors(path, explicit, site);
            }
            (None, Some(_))
                if explicit.is_empty()
                    && let Some(overloads) = self.static_overloads(path) =>
            {
                return (Head::Overloads(overloads, None), Ty::error());
            }
            (None, Some(target)) => match target.index {
                None => (self.global_or_property(target.def, explicit, site), resolution.consumed),
                Some(index) => match self.case(target.def, index, explicit, site) {
                    (Head::Value(value), _) => (value, resolution.consumed),
                    constructor if resolution.consumed == self.source.segments(path).len() => return constructor,
                    constructor => (self.as_value(constructor, site), resolution.consumed),
                },
            },
            (None, None) => {
                self.report_unknown_value(path, site);
                return value_head(Expr { site, ty: Ty::error(), kind: ExprKind::Error });
            }
        };
        let mut head = value_head(value);
        for (index, &label) in labels.iter().enumerate().skip(consumed - 1) {
            let subject = self.as_value(head, site);
            self.trace_member(subject.ty, label, Within::From(index + 1), site);
            head = self.member(subject, label, if index + 1 == labels.len() { of_member } else { &[] }, site);
        }
        head
    }

    fn as_value(&mut self, head: (Head, Ty), site: Site) -> Expr {
        match head {
            (Head::Value(value), _) => value,
            other => {
                let ty = self.fresh();
                self.apply(other, &[], None, ty, site)
            }
        }
    }

    fn report_unknown_value(&mut self, path: PathId, site: Site) {
        let name = self.source.segments(path).first().copied();
        let mut unfinished = self.lambdas.iter().skip(1).filter(|state| state.lambda.body.kind == ExprKind::Error);
        match name.filter(|_| unfinished.any(|state| state.lambda.name == name)) {
            Some(name) => self.solver.report(used_in_own_definition(name.as_str(), self.loc(site))),
            None => self.report_unresolved(path, site),
        }
    }

    pub fn global(&mut self, def: DefId, explicit: &[Ty], site: Site) -> Expr {
        if let Some(&ty) = self.solver.siblings.get(&def) {
            self.references.push(def);
            return Expr { site, ty, kind: ExprKind::Sibling(def) };
        }
        let Some(signature) = self.signature(def) else { return Expr { site, ty: Ty::error(), kind: ExprKind::Error } };
        if signature.is_entry_point {
            self.report(
                Code::EntryPoint,
                site,
                "the entry point runs once, and cannot be called",
                "move its work into a function",
            );
        }
        match signature.intrinsic {
            None => self.references.push(def),
            Some(intrinsic) => self.facts.allocates |= intrinsic == Intrinsic::Allocate,
        }
        let arguments = self.type_arguments(signature.type_parameters as usize, explicit, site);
        for &(class, subject) in &signature.constraints {
            self.solver.require(subject.substitute(&arguments), Requirement::Class(class), self.loc(site));
        }
        Expr { site, ty: signature.ty.substitute(&arguments), kind: ExprKind::Global(def, arguments) }
    }

    /// `count` types: the explicit ones, then fresh variables.
    pub fn type_arguments(&mut self, count: usize, explicit: &[Ty], site: Site) -> Vec<Ty> {
        if explicit.len() > count {
            let message = format!("this takes {}, not {}", counted(count, "type argument"), explicit.len());
            self.report(Code::WrongCount, site, message, "leave them out to have them inferred");
        }
        (0..count).map(|index| explicit.get(index).copied().unwrap_or_else(|| self.fresh())).collect()
    }

    /// A record or union, at fresh type arguments.
    pub fn instantiate_type(&mut self, def: DefId) -> Ty {
        let type_def = self.solver.view.type_def(def);
        if type_def.kind == TypeDefKind::Broken {
            return Ty::error();
        }
        Ty::new(TyKind::Named(def, (0..type_def.parameters).map(|_| self.fresh()).collect()))
    }

    pub fn synthetic_lambda(&mut self, parameters: &[Ty], site: Site, body: impl FnOnce(Vec<Expr>) -> Expr) -> Expr {
        let id = self.new_lambda(None, site, Ty::error());
        self.mention(id);
        let (patterns, reads): (Vec<Pattern>, _) =
            self.inside(id, |checker| checker.hidden_parameters(parameters, site));
        let lambda = &mut self.lambdas[id.0 as usize].lambda;
        (lambda.parameters, lambda.body, lambda.is_inline) = (patterns, body(reads), true);
        Expr { site, ty: Ty::function(parameters, lambda.body.ty), kind: ExprKind::Lambda(id, Vec::new()) }
    }

    pub fn apply(
        &mut self,
        head: (Head, Ty),
        arguments: &[&hir::Expr],
        piped: Option<Expr>,
        expected: Ty,
        site: Site,
    ) -> Expr {
        if let ([argument], None) = (arguments, &piped)
            && let Some(call) = self.conventional_call(&head, argument, site)
        {
            return self.typed(site, call.kind, call.ty, expected);
        }
        let (head, ty) = head;
        if let Head::Overloads(overloads, receiver) = head {
            if ty != Ty::error() && (!arguments.is_empty() || piped.is_some()) {
                let made = self.apply_overloaded(&overloads, None, arguments, piped, ty, site);
                return self.typed(site, made.kind, ty, expected);
            }
            return self.apply_overloaded(&overloads, receiver, arguments, piped, expected, site);
        }
        if let (&Head::Case(index, union), [argument], None) = (&head, arguments, &piped)
            && let Some(kind) = self.case_with_named_fields(index, union, argument)
        {
            return self.typed(site, kind, union, expected);
        }
        let count = arguments.len() + usize::from(piped.is_some());
        let (parameters, result) = self.parameters_of(ty, count, arguments, site);
        // A partial application learns the types of its later parameters from where it is used.
        if matches!(self.shallow(result).kind(), TyKind::Function(..)) && self.solver.table.may_unify(result, expected)
        {
            let _ = self.solver.table.unify(result, expected);
        }
        let piped = piped.zip(parameters.last()).map(|(value, &parameter)| self.coerce(value, parameter));
        let (labels, optional) = if let (Head::Value(function), [_]) = (&head, arguments) {
            self.labels_of(function)
        } else {
            Default::default()
        };
        let check = |(argument, &parameter): (&&hir::Expr, &Ty)| {
            self.named_arguments(&labels, optional, argument, parameter)
                .unwrap_or_else(|| self.check_argument(argument, parameter))
        };
        let mut values: Vec<Expr> = arguments.iter().zip(&parameters).map(check).collect();
        values.extend(piped);
        let kind = match head {
            Head::Case(index, union) if values.is_empty() => self.constructor_function(index, union, ty, site).kind,
            Head::Case(index, _) => ExprKind::Case(index, values),
            Head::Value(function) => {
                self.listed_parallel(&function, &mut values).unwrap_or_else(|| self.call(function, values))
            }
            Head::Overloads(..) => ExprKind::Error,
        };
        let result = if matches!(kind, ExprKind::Intrinsic(Intrinsic::SquareRoot, _)) {
            self.square_root_of(result, site)
        } else {
            result
        };
        self.adapt_function(Expr { site, ty: result, kind }, expected)
    }

    pub fn call(&mut self, mut function: Expr, values: Vec<Expr>) -> ExprKind {
        // A method has its receiver already, and takes it in the same call as its arguments.
        if let ExprKind::Apply(method, earlier) = function.kind {
            return self.call(*method, earlier.into_iter().chain(values).collect());
        }

        if let (ExprKind::Global(def, _), [first, _]) = (&mut function.kind, &values[..])
            && self.shallow(first.ty).erased().primitive().is_some_and(crate::types::Primitive::is_float)
            && *def == DefId::library("ClefSequence", "range")
        {
            *def = DefId::library("ClefSequence", "floatRange");
        }
        let arity = match function.kind {
            ExprKind::Global(def, _) => {
                match self.signature(def).map(|signature| (signature.intrinsic, signature.arity as usize)) {
                    Some((Some(intrinsic), arity)) if arity == values.len() => {
                        if let (Intrinsic::Asset, [Expr { kind: ExprKind::Text(path), site, .. }]) =
                            (intrinsic, &values[..])
                        {
                            self.assets.push((*path, *site));
                        }
                        return ExprKind::Intrinsic(intrinsic, values);
                    }
                    found => found.map_or(0, |(_, arity)| arity),
                }
            }
            ExprKind::Lambda(..) | ExprKind::Sibling(_) => values.len(),
            _ => 0,
        };
        if values.is_empty() {
            return function.kind;
        }
        self.facts.applies_value |= values.len() > arity;
        ExprKind::Apply(Box::new(function), values)
    }

    /// The types of the first `count` parameters of `function`, and the type that remains.
    fn parameters_of(&mut self, function: Ty, count: usize, arguments: &[&hir::Expr], site: Site) -> (Vec<Ty>, Ty) {
        let mut parameters = Vec::with_capacity(count);
        let mut rest = function;
        while parameters.len() < count {
            match *self.shallow(rest).kind() {
                TyKind::Function(parameter, result) => {
                    parameters.push(parameter);
                    rest = result;
                }
                TyKind::Variable(_) => {
                    let shape = Ty::function(&[self.fresh()], self.fresh());
                    self.expect(rest, shape, site);
                }
                TyKind::Error => parameters.push(Ty::error()),
                _ => {
                    let extra = arguments.get(parameters.len()).map_or(site, |argument| argument.site);
                    self.too_many_arguments(function, parameters.len(), extra);
                    rest = Ty::error();
                }
            }
        }
        (parameters, rest)
    }

    fn too_many_arguments(&mut self, function: Ty, taken: usize, site: Site) {
        let shown = self.solver.show(function);
        if taken == 0 {
            let hint = "an operator may be missing before this, or the line may be indented too far";
            self.report(
                Code::TypeMismatch,
                site,
                format!("a value of type {shown} is not a function, and takes no argument"),
                hint,
            );
        } else {
            let message =
                format!("a function of type {shown} takes {}, and this is one more", counted(taken, "argument"));
            let hint = "put parentheses around an argument that is itself a call, or unindent a line that stands alone";
            self.solver
                .report(Diagnostic::new(Code::WrongCount, self.loc(site), message, hint).labelled("one too many"));
        }
    }
}

pub(super) fn value_head(value: Expr) -> (Head, Ty) {
    let ty = value.ty;
    (Head::Value(value), ty)
}

fn split_application(expr: &hir::Expr) -> (&hir::Expr, &[hir::Expr]) {
    match &expr.kind {
        Source::Apply(function, arguments) => (function, arguments),
        _ => (expr, &[]),
    }
}
