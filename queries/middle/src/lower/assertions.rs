//! In a test, `assert (a = b)` shows both values.

use clef_front::DefId;
use clef_front::intrinsic::Intrinsic;
use clef_front::typed::{Expr, ExprKind};
use clef_ir::{Condition, ExitKind};

use super::Lowerer;

impl Lowerer<'_> {
    /// Lowers the application if it is such an assertion, and tells whether it was.
    pub(super) fn assert_comparison(&mut self, function: &Expr, arguments: &[Expr]) -> bool {
        let (ExprKind::Global(def, _), [Expr { kind: ExprKind::Intrinsic(intrinsic, operands), .. }]) =
            (&function.kind, arguments)
        else {
            return false;
        };
        let Some(condition) = comparison(*intrinsic).filter(|_| !self.instance.def.file.is_library()) else {
            return false;
        };
        if *def != DefId::library("ClefCore", "assertTrue") || self.context.tests().is_none() {
            return false;
        }
        let (ty, values) = (self.resolve(operands[0].ty), self.values(operands));
        let (left, right) = values.split_at(values.len() / 2);
        let (holds, zero) = (self.test(condition, ty, left, right), self.function.word(0));
        self.joined(&[], |lowerer, passed| {
            lowerer.continue_if(Condition::Equal, holds, zero, passed);
            lowerer.call_library("Assert", "showOperands", vec![ty], &values, &[]);
            lowerer.stop(ExitKind::Trap);
        });
        true
    }
}

pub(super) fn comparison(intrinsic: Intrinsic) -> Option<Condition> {
    Some(match intrinsic {
        Intrinsic::Equal => Condition::Equal,
        Intrinsic::NotEqual => Condition::NotEqual,
        Intrinsic::Less => Condition::Less,
        Intrinsic::LessOrEqual => Condition::LessOrEqual,
        Intrinsic::Greater => Condition::Greater,
        Intrinsic::GreaterOrEqual => Condition::GreaterOrEqual,
        _ => return None,
    })
}
