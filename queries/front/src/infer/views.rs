//! Uses of active patterns: a call of the pattern's function, and a pattern for its result.

use super::applications::value_head;
use super::checker::{Checker, Meaning};
use super::patterns::Variables;
use crate::diagnostic::{Code, counted};
use crate::hir::{self, PathId};
use crate::items::active_cases;
use crate::names::scope::Namespace;
use crate::typed::{LambdaId, Pattern, PatternKind, View, ViewKey};
use crate::types::{CoreType, Primitive, Ty};
use crate::{DefId, Name, Site};

/// One case of an active pattern.
pub(super) struct ActiveCase {
    function: Function,
    name: Name,
    index: u32,
}

enum Function {
    Global(DefId),
    Local(LambdaId),
}

impl Checker<'_, '_> {
    pub(super) fn active_pattern(&self, path: PathId, ty: Ty) -> Option<ActiveCase> {
        if let [case] = self.source.segments(path)
            && case.as_str().starts_with(char::is_uppercase)
        {
            let position =
                |name: Name| Some((name, active_cases(name).position(|known| known == case.as_str())? as u32));
            if let Some((name, index)) = self.bound.iter().rev().copied().find_map(position)
                && let Some(Meaning::Function(id)) = self.lookup(name)
            {
                return Some(ActiveCase { function: Function::Local(id), name, index });
            }
        }
        let target = self.pattern_target(path, ty).filter(|target| !target.def.is_type)?;
        Some(ActiveCase { function: Function::Global(target.def), name: target.def.name, index: target.index? })
    }

    pub(super) fn view(
        &mut self,
        case: ActiveCase,
        given: &[hir::Pattern],
        ty: Ty,
        site: Site,
        variables: &mut Variables,
    ) -> PatternKind {
        let function = match case.function {
            Function::Global(def) => self.global(def, &[], site),
            Function::Local(id) => self.use_function(id, &[], site),
        };
        let wanted = self.solver.table.resolve(function.ty).uncurry(usize::MAX).0.len().saturating_sub(1);
        let arguments =
            given.iter().take(wanted).map(|argument| self.as_expression(argument)).collect::<Option<Vec<_>>>();
        let Some(arguments) = arguments.filter(|_| (wanted..=wanted + 1).contains(&given.len())) else {
            let message = format!("this active pattern takes {}, and then one pattern", counted(wanted, "argument"));
            if function.ty != Ty::error() {
                self.report(Code::BadPattern, site, message, "an argument is a literal, a name, or a tuple of those");
            }
            return self.give_up(given, variables);
        };
        let input = self.new_local(Name::new("_"), ty, false);
        let (subject, outcome) = (self.use_local(input, site), self.fresh());
        let call =
            self.apply(value_head(function), &arguments.iter().collect::<Vec<_>>(), Some(subject), outcome, site);
        let result = self.outcome_pattern(&case, given.get(wanted), self.shallow(outcome), site, variables);
        let key = match case.function {
            Function::Global(def) if wanted == 0 => ViewKey::Global(def),
            Function::Local(id) if wanted == 0 => ViewKey::Site(self.lambdas[id.0 as usize].lambda.site),
            _ => ViewKey::Site(site),
        };
        PatternKind::View(Box::new(View { input, call, result, key }))
    }

    /// What the function's result has to look like for the case to match.
    fn outcome_pattern(
        &mut self,
        case: &ActiveCase,
        given: Option<&hir::Pattern>,
        ty: Ty,
        site: Site,
        variables: &mut Variables,
    ) -> Pattern {
        let count = active_cases(case.name).count();
        let is_partial = case.name.as_str().ends_with("|_|");
        if is_partial && ty.primitive() == Some(Primitive::Bool) && given.is_none() {
            return Pattern { site, ty, kind: PatternKind::Integer(1) };
        }
        let (wrapper, index) = match ty.element_of(CoreType::ValueOption) {
            Some(_) if is_partial => (ty, 1),
            _ if is_partial => (Ty::core(CoreType::Option, self.fresh()), 1),
            _ if count > 1 => {
                let choice = crate::ids::DefPath { repeat: count as u32 - 2, ..*DefId::core_type("Choice") };
                (self.instantiate_type(DefId::new(choice)), case.index)
            }
            _ => return self.payload_pattern(given, ty, site, variables),
        };
        self.expect(wrapper, ty, site);
        let payload = self.case_fields(wrapper, index).first().copied().unwrap_or_else(Ty::error);
        Pattern {
            site,
            ty,
            kind: PatternKind::Case(index, vec![self.payload_pattern(given, payload, site, variables)]),
        }
    }

    fn payload_pattern(
        &mut self,
        given: Option<&hir::Pattern>,
        ty: Ty,
        site: Site,
        variables: &mut Variables,
    ) -> Pattern {
        let Some(given) = given else {
            self.expect(ty, Ty::unit(), site);
            return Pattern { site, ty, kind: PatternKind::Wildcard };
        };
        self.pattern(given, ty, variables)
    }

    fn as_expression(&self, pattern: &hir::Pattern) -> Option<hir::Expr> {
        let kind = match &pattern.kind {
            hir::PatternKind::Literal(literal) => hir::ExprKind::Literal(*literal),
            hir::PatternKind::Tuple(parts) => {
                hir::ExprKind::Tuple(parts.iter().map(|part| self.as_expression(part)).collect::<Option<_>>()?)
            }
            hir::PatternKind::Name(path, arguments) if arguments.is_empty() => {
                let is_value = |other: &hir::Path| {
                    other.namespace == Namespace::Value && other.segments[..] == *self.source.segments(*path)
                };
                let path = PathId(self.source.definition.paths.iter().position(is_value)? as u32);
                let is_local = self.lookup(self.source.segments(path)[0]).is_some();
                let consumed = if is_local { 1 } else { self.source.resolution(path).consumed };
                (consumed >= self.source.segments(path).len()).then(|| hir::ExprKind::Path(path, Vec::new()))?
            }
            _ => return None,
        };
        Some(hir::Expr { site: pattern.site, kind })
    }
}
