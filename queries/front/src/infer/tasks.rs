//! `async { }`, its steps, and `Async.Parallel` of a list that is written out.

use super::checker::Checker;
use crate::diagnostic::Code;
use crate::hir::{self, Keyword};
use crate::typed::{Expr, ExprKind};
use crate::types::{CoreType, Primitive, Ty};
use crate::{DefId, Site};

impl Checker<'_, '_> {
    /// Two lambdas: one that starts a run, around one that is the state machine.
    pub fn asynchronous(&mut self, body: &hir::Expr, expected: Ty, site: Site) -> (ExprKind, Ty) {
        let result = self.fresh();
        let (ty, run) = (Ty::core(CoreType::Async, result), Ty::core(CoreType::Run, result));
        self.expect(expected, ty, site);
        let start = self.new_lambda(None, site, Ty::function(&[Ty::unit()], run));
        self.mention(start);
        self.inside(start, |checker| {
            let machine = checker.new_lambda(None, site, result);
            checker.mention(machine);
            checker.lambdas[machine.0 as usize].lambda.is_async = true;
            checker.lambda_body(machine, &[], &[], body, result);
            let (parameters, _) = checker.hidden_parameters(&[Ty::unit()], site);
            let lambda = &mut checker.lambdas[start.0 as usize].lambda;
            (lambda.parameters, lambda.body) = (parameters, Expr { site, ty: run, kind: ExprKind::NewRun(machine) });
        });
        self.facts.allocates = true;
        self.facts.applies_value = true;
        (ExprKind::Async(start), ty)
    }

    /// A last `return` is gone by now. As in F#, an earlier one does not end the block.
    pub fn async_step(&mut self, keyword: Keyword, value: &hir::Expr, expected: Ty, site: Site) -> (ExprKind, Ty) {
        if matches!(keyword, Keyword::Await | Keyword::ReturnFrom) {
            let awaited = Box::new(self.check(value, Ty::core(CoreType::Async, expected)));
            return (ExprKind::Await { awaited, is_return: keyword == Keyword::ReturnFrom }, expected);
        }
        let value = self.infer(value);
        if keyword != Keyword::Return {
            self.report(Code::Syntax, site, "an `async` block cannot yield", "give its result with `return`");
        } else if self.solver.table.unify(value.ty, Ty::unit()).is_err() {
            let hint = "put the steps after it in an `else`, or in another arm";
            self.report(Code::TypeMismatch, site, "`return` gives the result only as the last step of a block", hint);
        }
        (value.kind, value.ty)
    }

    /// `Async.Parallel [ first; second ]` without the list, so that the computations stay known and need no region.
    pub fn listed_parallel(&mut self, function: &Expr, arguments: &mut [Expr]) -> Option<ExprKind> {
        let (ExprKind::Global(def, _), [Expr { kind: ExprKind::Apply(conversion, converted), .. }]) =
            (&function.kind, arguments)
        else {
            return None;
        };
        let [Expr { kind: ExprKind::List(listed) | ExprKind::Array(listed), .. }] = &mut converted[..] else {
            return None;
        };
        let sequences = DefId::library("ClefSequence", "ofList").file;
        let is_conversion = matches!(conversion.kind, ExprKind::Global(def, _) if def.file == sequences);
        if *def != DefId::library("Async", "Parallel") || !is_conversion || !(1..=MOST_LISTED).contains(&listed.len()) {
            return None;
        }
        let (site, count) = (function.site, listed.len());
        let number = |number: usize| Expr { site, ty: Ty::of(Primitive::I32), kind: ExprKind::Integer(number as i64) };
        let members = std::mem::take(listed).into_iter().enumerate();
        let teams =
            members.map(|(index, computation)| self.combined("alone", vec![number(index), computation])).collect();
        let team = self.team_of(teams);
        Some(self.combined("gather", vec![number(count), team]).kind)
    }

    fn team_of(&mut self, mut teams: Vec<Expr>) -> Expr {
        if teams.len() == 1 {
            return teams.remove(0);
        }
        let later = teams.split_off(teams.len() / 2);
        let halves = vec![self.team_of(teams), self.team_of(later)];
        self.combined("together", halves)
    }

    fn combined(&mut self, name: &str, values: Vec<Expr>) -> Expr {
        let site = values[1].site;
        let function = self.global(DefId::library("ClefAsync", name), &[], site);
        let (parameters, ty) = function.ty.uncurry(values.len());
        parameters.into_iter().zip(&values).for_each(|(parameter, value)| self.expect(parameter, value.ty, value.site));
        Expr { site, ty, kind: self.call(function, values) }
    }
}

/// A longer list is smaller as a loop.
const MOST_LISTED: usize = 16;
