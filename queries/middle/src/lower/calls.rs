//! Applications of known and unknown functions.

use clef_front::DefId;
use clef_front::typed::{Expr, ExprKind, LambdaId};
use clef_front::types::Ty;
use clef_ir::{Args, Callee, Exit, ExitKind, Instance, Part, Scalar, Value};

use super::{Destination, Lowerer};

/// A function whose code is known at the call.
pub(super) struct Known {
    pub instance: Instance,
    pub captures: Args,
    pub arity: usize,
}

/// The last step of an application.
pub(super) enum Applied {
    Call(Callee, Args),
    Value(Args),
}

impl<'db> Lowerer<'db> {
    /// If an anonymous lambda is given all its arguments on the spot, binds them and gives its body.
    pub(super) fn enter_lambda(&mut self, function: &Expr, arguments: &[Expr]) -> Option<&'db Expr> {
        let ExprKind::Lambda(id, _) = function.kind else { return None };
        let lambda = Some(&self.body.lambdas[id.0 as usize])
            .filter(|lambda| lambda.name.is_none() && lambda.parameters.len() == arguments.len())?;
        let values: Vec<Args> = arguments.iter().map(|argument| self.value(argument)).collect();
        lambda.parameters.iter().zip(values).for_each(|(pattern, values)| self.destructure(pattern, &values));
        Some(&lambda.body)
    }

    pub(super) fn apply(&mut self, function: &Expr, arguments: &[Expr], whole: &Expr) -> Args {
        let applied = self.applied(function, arguments, whole);
        self.complete(applied, &self.scalars_of(whole))
    }

    pub(super) fn complete(&mut self, applied: Applied, results: &[Scalar]) -> Args {
        match applied {
            Applied::Call(callee, arguments) => {
                self.function.append_call(self.block, callee, &arguments, results, self.loc)
            }
            Applied::Value(values) => values,
        }
    }

    pub(super) fn tail_apply(&mut self, function: &Expr, arguments: &[Expr], whole: &Expr) {
        let applied = self.applied(function, arguments, whole);
        self.complete_in_tail(applied);
    }

    /// A call that cannot come back here needs no jump to keep the stack bounded, and is smaller as a plain call.
    pub(super) fn complete_in_tail(&mut self, applied: Applied) {
        match (applied, self.restart) {
            (Applied::Call(Callee::Direct(callee), arguments), Some(start)) if callee == self.instance => {
                self.jump(start, &arguments)
            }
            (Applied::Call(callee, arguments), _) if self.may_come_back(callee) => {
                self.end(Exit::new(ExitKind::TailCall(callee), &arguments, self.loc));
            }
            (applied, _) => {
                let values = self.complete(applied, &self.function.results.clone());
                self.send(&values, Destination::Return);
            }
        }
    }

    fn may_come_back(&self, callee: Callee) -> bool {
        let Callee::Direct(callee) = callee else { return true };
        let is_thunk = !matches!(self.instance.part, Part::Lambda(_));
        is_thunk
            || self.context.share_group(callee, self.instance)
            || self.context.view.traits(callee.def).applies_value
    }

    fn applied(&mut self, function: &Expr, arguments: &[Expr], whole: &Expr) -> Applied {
        if self.assert_comparison(function, arguments) {
            return Applied::Value(Args::new());
        }
        let function_type = self.resolve(function.ty);
        let Some(Known { instance, mut captures, arity }) = self.known(function) else {
            let closure = self.value(function)[0];
            let values: Vec<Args> = arguments.iter().map(|argument| self.value(argument)).collect();
            return self.apply_closure(closure, function_type, &values);
        };
        let values: Vec<Args> = arguments.iter().map(|argument| self.value(argument)).collect();
        let (taken, rest) = values.split_at(arity.min(values.len()));
        captures.extend(taken.iter().flatten().copied());
        if taken.len() < arity {
            let closure = self.partial(Some(instance), &captures, arity - taken.len(), self.resolve(whole.ty));
            return Applied::Value(Args::from_elem(closure, 1));
        }
        self.then_apply(Applied::Call(Callee::Direct(instance), captures), function_type.uncurry(arity).1, rest)
    }

    /// Applies the function of type `ty` that `first` gives to any further arguments.
    pub(super) fn then_apply(&mut self, first: Applied, ty: Ty, arguments: &[Args]) -> Applied {
        if arguments.is_empty() {
            return first;
        }
        let closure = self.complete(first, &[Scalar::Pointer])[0];
        self.apply_closure(closure, ty, arguments)
    }

    pub(super) fn known(&mut self, function: &Expr) -> Option<Known> {
        let (def, type_arguments) = match &function.kind {
            ExprKind::Global(def, arguments) => {
                (*def, arguments.iter().map(|&argument| self.resolve(argument)).collect())
            }
            ExprKind::Sibling(def) => (*def, self.instance.type_arguments.clone()),
            ExprKind::Lambda(id, generics) => return Some(self.local_function(*id, generics)),
            _ => return None,
        };
        let signature = self.context.view.signature(def).filter(|signature| !signature.is_stored())?;
        let own_arguments = type_arguments.into_iter().take(signature.type_parameters as usize).collect();
        Some(Known {
            instance: Instance::root(def, own_arguments),
            captures: Args::new(),
            arity: signature.arity as usize,
        })
    }

    fn local_function(&mut self, id: LambdaId, generics: &[(u32, Ty)]) -> Known {
        let mut type_arguments = self.instance.type_arguments.clone();
        for (index, ty) in
            generics.iter().filter_map(|&(variable, ty)| Some((self.body.parameter_index(variable)?, ty)))
        {
            type_arguments.resize(type_arguments.len().max(index + 1), Ty::unit());
            type_arguments[index] = self.resolve(ty);
        }
        let lambda = &self.body.lambdas[id.0 as usize];
        Known {
            instance: Instance::new(self.instance.def, type_arguments, Part::Lambda(id)),
            captures: self.captures(lambda),
            arity: lambda.parameters.len(),
        }
    }

    pub(super) fn call_library(
        &mut self,
        module: &str,
        name: &str,
        types: Vec<Ty>,
        arguments: &[Value],
        results: &[Scalar],
    ) -> Args {
        let callee = Callee::Direct(Instance::root(DefId::library(module, name), types));
        self.function.append_call(self.block, callee, arguments, results, self.loc)
    }
}
