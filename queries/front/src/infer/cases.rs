//! The cases of unions and enums, as expressions.

use super::applications::{Head, value_head};
use super::checker::Checker;
use crate::diagnostic::{Code, listed};
use crate::hir::{self, ExprKind as Source};
use crate::typed::{Expr, ExprKind};
use crate::types::{Ty, TyKind, TypeDefKind};
use crate::{DefId, Name, Site};

impl Checker<'_, '_> {
    /// The types of the fields of case `index` of `union`.
    pub fn case_fields(&self, union: Ty, index: u32) -> Vec<Ty> {
        let TyKind::Named(def, arguments) = union.kind() else { return Vec::new() };
        let fields = self.solver.view.type_def(*def).cases().get(index as usize).map_or(&[][..], |case| &case.fields);
        fields.iter().map(|field| field.ty.substitute(arguments)).collect()
    }

    pub fn is_recursive(&self, ty: Ty) -> bool {
        matches!(ty.kind(), TyKind::Named(def, _) if self.solver.view.type_def(*def).is_recursive)
    }

    pub fn case(&mut self, def: DefId, index: u32, explicit: &[Ty], site: Site) -> (Head, Ty) {
        let ty = self.instantiate_type(def);
        if let (TyKind::Named(_, arguments), [_, ..]) = (ty.kind(), explicit) {
            let given = self.type_arguments(arguments.len(), explicit, site);
            self.expect(ty, Ty::new(TyKind::Named(def, given)), site);
        }
        self.facts.allocates |= self.is_recursive(ty) && !self.case_fields(ty, index).is_empty();
        let kind = match (&self.solver.view.type_def(def).kind, self.case_fields(ty, index).as_slice()) {
            (TypeDefKind::Enum(_, cases), _) => {
                cases.get(index as usize).map_or(ExprKind::Error, |case| ExprKind::Integer(case.1))
            }
            (TypeDefKind::Union(_), []) => ExprKind::Case(index, Vec::new()),
            (_, []) => ExprKind::Error,
            (_, &[only]) => return (Head::Case(index, ty), Ty::function(&[only], ty)),
            (_, fields) => {
                return (Head::Case(index, ty), Ty::function(&[Ty::new(TyKind::Tuple(fields.to_vec()))], ty));
            }
        };
        value_head(Expr { site, ty, kind })
    }

    /// `Some` on its own is `fun value -> Some value`.
    pub fn constructor_function(&mut self, index: u32, union: Ty, ty: Ty, site: Site) -> Expr {
        self.synthetic_lambda(&ty.uncurry(1).0, site, |arguments| Expr {
            site,
            ty: union,
            kind: ExprKind::Case(index, arguments),
        })
    }

    /// `Box(1, height = 2)`; none if the argument names no field. As in F#, the fields are evaluated in declared order.
    pub fn case_with_named_fields(&mut self, index: u32, union: Ty, argument: &hir::Expr) -> Option<ExprKind> {
        let TyKind::Named(def, _) = union.kind() else { return None };
        let fields = &self.solver.view.type_def(*def).cases().get(index as usize)?.fields;
        let labels: Vec<Name> = fields.iter().map(|field| field.name).collect();
        let values = self.arrange(&labels, 0, argument, &self.case_fields(union, index))?;
        Some(if values.len() == labels.len() { ExprKind::Case(index, values) } else { ExprKind::Error })
    }

    /// The arguments of a method, if some have names or the last `optional` may be left out.
    pub fn named_arguments(&mut self, labels: &[Name], optional: usize, argument: &hir::Expr, ty: Ty) -> Option<Expr> {
        let types = match labels {
            [] => return None,
            [_] => vec![ty],
            _ => self.shallow(ty).kind().parts().collect(),
        };
        let mut values = self.arrange(labels, optional, argument, &types)?;
        values.pop_if(|_| labels.len() == 1).or(Some(Expr { site: argument.site, ty, kind: ExprKind::Tuple(values) }))
    }

    /// Checks positional and named values in the order of `labels`; none if each simply stands in its place.
    fn arrange(&mut self, labels: &[Name], optional: usize, argument: &hir::Expr, types: &[Ty]) -> Option<Vec<Expr>> {
        let required = labels.len() - optional;
        let parts = match &argument.kind {
            Source::Tuple(parts) if optional == 0 || labels.len() > 1 || parts.is_empty() => parts,
            _ => std::slice::from_ref(argument),
        };
        let named = |part| {
            let (name, value) = self.named_value(part)?;
            let index = labels.iter().position(|label| label.as_str() == name.as_str().trim_start_matches('?'))?;
            Some((index, (value, index >= required && !name.as_str().starts_with('?'))))
        };
        let placed: Vec<_> = parts.iter().map(named).collect();
        let first_named = placed.iter().position(Option::is_some).or((optional > 0).then_some(parts.len()))?;
        // Each value comes with whether it has to be wrapped in `Some`.
        let mut given: Vec<Option<(&hir::Expr, bool)>> = vec![None; labels.len()];
        for (position, (part, placed)) in parts.iter().zip(placed).enumerate() {
            let placed = placed
                .or((position < first_named.min(labels.len())).then_some((position, (part, position >= required))));
            if placed.is_none_or(|(index, value)| given[index].replace(value).is_some()) {
                let hint = format!("give each of {} once, those without a name first", listed(labels));
                self.report(Code::BadField, part.site, "this value has no place, or one that is taken already", hint);
            }
        }
        let missing: Vec<&Name> = labels[..required]
            .iter()
            .zip(&given)
            .filter(|(_, value)| value.is_none())
            .map(|(label, _)| label)
            .collect();
        if !missing.is_empty() {
            self.report(
                Code::BadField,
                argument.site,
                format!("this lacks {}", listed(missing)),
                "give each of them a value",
            );
            return Some(Vec::new());
        }
        let check = |(value, &ty)| match value {
            Some((value, false)) => self.check_widening(value, ty),
            wrapped => self.optional_argument(wrapped.map(|(value, _)| value), ty, argument.site),
        };
        Some(given.into_iter().zip(types).map(check).collect())
    }

    fn optional_argument(&mut self, value: Option<&hir::Expr>, ty: Ty, site: Site) -> Expr {
        let inner = self.fresh();
        self.expect(ty, Ty::core(crate::types::CoreType::Option, inner), site);
        let fields: Vec<Expr> = value.map(|value| self.check_widening(value, inner)).into_iter().collect();
        Expr { site, ty, kind: ExprKind::Case(fields.len() as u32, fields) }
    }

    /// The two sides of `name = value`, which parses as a comparison.
    pub fn named_value<'e>(&self, expr: &'e hir::Expr) -> Option<(Name, &'e hir::Expr)> {
        let lone_name = |expr: &hir::Expr| match expr.kind {
            Source::Path(path, _) if let &[name] = self.source.segments(path) => Some(name),
            _ => None,
        };
        let Source::Apply(operator, operands) = &expr.kind else { return None };
        let [name, value] = operands.as_slice() else { return None };
        (lone_name(operator)?.as_str() == "=").then_some((lone_name(name)?, value))
    }
}
