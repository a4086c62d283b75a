//! Arithmetic: the operators that types define for themselves, and what becomes of units of measure.

use super::checker::Checker;
use crate::hir::{self, ExprKind as Source};
use crate::intrinsic::Intrinsic;
use crate::typed::{Expr, ExprKind};
use crate::types::{Ty, TyKind};
use crate::{Name, Site};

impl Checker<'_, '_> {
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
        let mut values = Vec::with_capacity(operands.len());
        values.push(self.infer(&operands[0]));
        let mut overloads = self.members_named(values[0].ty, name, None, site);
        if let Some(right) = operands.get(1) {
            let may_be_named = matches!(
                right.kind,
                Source::Path(..) | Source::Apply(..) | Source::Member(..) | Source::Index(..) | Source::Record(..)
            );
            let ty = if may_be_named || !overloads.is_empty() || matches!(name.as_str(), "*" | "/") {
                self.fresh()
            } else {
                values[0].ty
            };
            values.push(self.check(right, ty));
            // The right operand may have told the type of the left.
            overloads =
                [values[0].ty, ty].into_iter().flat_map(|owner| self.members_named(owner, name, None, site)).collect();
        }
        if !overloads.is_empty() {
            let ty = Ty::new(TyKind::Tuple(values.iter().map(|value| value.ty).collect()));
            let argument =
                if values.len() == 1 { values.remove(0) } else { Expr { site, ty, kind: ExprKind::Tuple(values) } };
            return self.apply_overloaded(&overloads, None, &[], Some(argument), expected, site);
        }
        let (function, measure) = (self.infer(operator), self.take_measures(name, &mut values));
        let (parameters, result) = self.shallow(function.ty).uncurry(values.len());
        parameters.into_iter().zip(&values).for_each(|(parameter, value)| self.expect(parameter, value.ty, value.site));
        let kind = self.call(function, values);
        self.typed(site, kind, measure.map_or(result, |measure| Ty::new(TyKind::Measured(result, measure))), expected)
    }

    /// Takes the units off the operands of `*` or `/`, and gives the unit of the result; none if neither has one.
    fn take_measures(&mut self, name: Name, operands: &mut [Expr]) -> Option<Ty> {
        let power = match name.as_str() {
            "*" => 1,
            "/" => -1,
            _ => return None,
        };
        operands.iter().find(|operand| matches!(self.shallow(operand.ty).kind(), TyKind::Measured(..)))?;
        let take = |operand: &mut Expr| {
            let measure;
            (operand.ty, measure) = self.solver.table.split_measure(operand.ty);
            measure
        };
        Some(Ty::new(TyKind::Measure(operands.iter_mut().map(take).collect(), vec![1, power])))
    }

    pub fn square_root_of(&mut self, ty: Ty, site: Site) -> Ty {
        let TyKind::Measured(number, _) = *self.shallow(ty).kind() else { return ty };
        let root = self.fresh();
        let [root, square] =
            [1, 2].map(|power| Ty::new(TyKind::Measured(number, Ty::new(TyKind::Measure(vec![root], vec![power])))));
        self.expect(square, ty, site);
        root
    }
}
