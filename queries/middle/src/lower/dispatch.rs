//! The members that generic code calls, chosen once the instance's types are known.

use clef_front::DefId;
use clef_front::intrinsic::Intrinsic;
use clef_front::typed::Expr;
use clef_front::types::{Operator, Ty, TyKind};
use clef_ir::{Args, Callee, Instance, Value};

use super::Lowerer;

const OPERATORS: [(Operator, Intrinsic); 8] = [
    (Operator::Add, Intrinsic::Add),
    (Operator::Subtract, Intrinsic::Subtract),
    (Operator::Multiply, Intrinsic::Multiply),
    (Operator::Divide, Intrinsic::Divide),
    (Operator::Remainder, Intrinsic::Remainder),
    (Operator::Negate, Intrinsic::Negate),
    (Operator::Zero, Intrinsic::Zero),
    (Operator::One, Intrinsic::One),
];

impl Lowerer<'_> {
    /// Calls the member of `owner` that has this name and type, with all its arguments.
    pub(super) fn call_member(&mut self, owner: Ty, name: &str, ty: Ty, values: &[Value]) -> Option<Args> {
        self.call_fitting(self.context.view.members(owner, name), ty, values)
    }

    /// A map or a set as the list of its contents.
    pub(super) fn sorted_list(&mut self, ty: Ty, values: &[Value]) -> Option<(Ty, Args)> {
        let (module, list) = ty.as_sorted_list()?;
        Some((list, self.call_fitting(vec![DefId::library(module, "toList")], Ty::function(&[ty], list), values)?))
    }

    fn call_fitting(&mut self, candidates: Vec<DefId>, ty: Ty, values: &[Value]) -> Option<Args> {
        let (instance, arity) = candidates.into_iter().find_map(|member| {
            let signature = self.context.view.signature(member)?;
            let mut arguments = vec![Ty::unit(); signature.type_parameters as usize];
            fits(signature.ty.erased(), ty, &mut arguments)
                .then(|| (Instance::root(member, arguments), signature.arity))
        })?;
        let results = self.types.flatten([ty.uncurry(arity as usize).1]);
        Some(self.function.append_call(self.block, Callee::Direct(instance), values, &results, self.loc))
    }

    pub(super) fn own_operator(&mut self, intrinsic: Intrinsic, owner: Ty, values: &[Value]) -> Option<Args> {
        self.types.type_def(owner)?;
        let (operator, _) = OPERATORS.iter().find(|entry| entry.1 == intrinsic)?;
        self.call_member(owner, operator.member(), operator.ty(owner), values)
    }

    /// A constraint on an operator holds for numbers too.
    pub(super) fn trait_call(&mut self, owner: Ty, name: &str, ty: Ty, arguments: &[Expr], whole: &Expr) -> Args {
        if let Some((_, intrinsic)) = OPERATORS.iter().find(|entry| entry.0.member() == name)
            && owner.primitive().is_some()
        {
            return self.intrinsic(*intrinsic, arguments, whole);
        }
        let values = self.values(arguments);
        self.call_member(owner, name, ty, &values).unwrap_or_else(|| self.never(clef_ir::ExitKind::Trap, whole))
    }
}

/// Whether `actual` is an instance of `declared`, whose type arguments it fills in.
fn fits(declared: Ty, actual: Ty, arguments: &mut [Ty]) -> bool {
    match (declared.kind(), actual.kind()) {
        (&TyKind::Parameter(index), _) => {
            arguments[index as usize] = actual;
            true
        }
        (first, second) if first.has_head_of(second) => {
            first.parts().zip(second.parts()).all(|(declared, actual)| fits(declared, actual, arguments))
        }
        _ => declared == actual,
    }
}
