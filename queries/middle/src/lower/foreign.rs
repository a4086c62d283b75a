//! Calls to C, and from it.

use std::sync::LazyLock;

use clef_front::diagnostic::Code;
use clef_front::intrinsic::Intrinsic;
use clef_front::typed::{Expr, ExprKind};
use clef_front::types::{CoreType, Primitive, Ty, TyKind};
use clef_front::{DefId, Name};
use clef_ir::foreign::{CSignatureData, CValue, Foreign, Import, LeafKind};
use clef_ir::{Args, Block, Callee, Instance, Op, Scalar, Shape, ShapeClass, Symbol, Value};
use smallvec::smallvec;

use super::{Destination, Lowerer};
use crate::c_layout::{c_parameters, no_counterpart};

/// Its instance at a function type takes an address, then all the arguments of that type.
pub(super) static CALL_THROUGH_POINTER: LazyLock<DefId> = LazyLock::new(|| DefId::library("FnPtr", "call"));

#[derive(Default)]
struct Outgoing {
    parameters: Vec<CValue>,
    values: Args,
    /// The copies that C may change, to be written back after the call.
    copies: Vec<Copied>,
}

struct Copied {
    ty: Ty,
    layout: CValue,
    address: Value,
    /// The function that sets the original.
    setter: Value,
}

impl Lowerer<'_> {
    pub(super) fn foreign(&mut self, intrinsic: Intrinsic, operands: &[Expr], whole: &Expr) -> Args {
        let result = self.resolve(whole.ty);
        match intrinsic {
            Intrinsic::Extern => {
                let names = self.context.view.traits(self.instance.def).foreign;
                let (library, symbol) = names.expect("only an extern has this body");
                let address = self.import(symbol, Some(library));
                let arguments: Vec<_> =
                    operands.iter().map(|given| (self.resolve(given.ty), self.value(given))).collect();
                self.call_c(address, &arguments, result)
            }
            Intrinsic::Invoke => {
                let (address, count) = (self.values(operands), result.uncurry(usize::MAX).0.len());
                smallvec![self.partial(
                    Some(Instance::root(*CALL_THROUGH_POINTER, vec![result])),
                    &address,
                    count,
                    result
                )]
            }
            Intrinsic::Import if let ExprKind::Text(symbol) = operands[0].kind => smallvec![self.import(symbol, None)],
            Intrinsic::Import => {
                self.reject(
                    Code::NotConstant,
                    "a symbol's name has to be a literal",
                    "to find one at run time, call `dlsym`",
                );
                self.zeros(&[self.types.address()])
            }
            _ => {
                smallvec![self.callback(&operands[0]).unwrap_or_else(|| self.function.integer(0, self.types.address()))]
            }
        }
    }

    pub(super) fn call_through_pointer(&mut self) {
        let ty = self.instance.type_arguments.first().copied().unwrap_or(Ty::unit());
        let (parameters, result) = ty.uncurry(usize::MAX);
        self.function.results = self.types.flatten([result]);
        let address = self.function.add_param(Block::ENTRY, self.types.address());
        let receive = |ty| (ty, self.add_params(Block::ENTRY, &self.types.flatten([ty])));
        let arguments: Vec<(Ty, Args)> = parameters.into_iter().map(receive).collect();
        let values = self.call_c(address, &arguments, result);
        self.send(&values, Destination::Return);
    }

    fn import(&mut self, symbol: Name, library: Option<Name>) -> Value {
        self.address_of(Foreign::Import(Import { symbol, library, declared_at: self.loc }))
    }

    fn address_of(&mut self, code: Foreign) -> Value {
        let symbol = self.function.address(Symbol::Foreign(code.into()));
        self.emit(Op::AddressToInteger, self.types.address(), &[symbol])
    }

    fn callback(&mut self, function: &Expr) -> Option<Value> {
        let (types, result) = self.resolve(function.ty).uncurry(usize::MAX);
        let Some(known) = self.known(function).filter(|known| known.captures.is_empty() && known.arity == types.len())
        else {
            let message = "C can call only a function that captures nothing and names all its parameters";
            self.reject(
                Code::BadForeign,
                message,
                "name a module-level function, and keep its state in variables there",
            );
            return None;
        };
        match self.types.c_signature(&types, result) {
            Ok(signature) if self.accept_result_storage(&signature) => {
                Some(self.address_of(Foreign::Callback(known.instance, signature.into())))
            }
            Ok(_) => None,
            Err(part) => {
                self.reject_type(part);
                None
            }
        }
    }

    fn accept_result_storage(&mut self, signature: &CSignatureData) -> bool {
        let is_storage = |value: &CValue| value.leaves.iter().any(|leaf| leaf.kind == LeafKind::ResultStorage);
        let is_right = match signature.parameters.iter().rposition(is_storage) {
            Some(index) => index == 0 && signature.result.leaves.is_empty(),
            None => true,
        };
        if !is_right {
            let message = "`ResultStorage` has to be the first parameter of a function that gives `unit`";
            self.reject(Code::BadForeign, message, "the result is what the function constructs there");
        }
        is_right
    }

    fn call_c(&mut self, address: Value, arguments: &[(Ty, Args)], result: Ty) -> Args {
        let results = self.types.flatten([result]);
        let mut outgoing = Outgoing { values: smallvec![address], ..Outgoing::default() };
        let passed = arguments.iter().try_for_each(|(ty, values)| {
            let parts = self.types.components(c_parameters(*ty));
            parts.into_iter().try_for_each(|part| self.pass(part.ty, &values[part.scalars], &mut outgoing))
        });
        let result = match passed.and_then(|()| self.types.c_value(result)) {
            Ok(result) => result,
            Err(part) => {
                self.reject_type(part);
                return self.zeros(&results);
            }
        };
        let signature = CSignatureData { parameters: outgoing.parameters, result };
        if !self.accept_result_storage(&signature) {
            return self.zeros(&results);
        }
        let callee = Callee::Foreign(signature.into());
        let values = self.function.append_call(self.block, callee, &outgoing.values, &results, self.loc);
        for copy in outgoing.copies {
            let changed = self.read_c(&copy.layout, copy.address);
            let call = self.apply_closure(copy.setter, Ty::function(&[copy.ty], Ty::unit()), &[changed]);
            self.complete(call, &[]);
        }
        values
    }

    fn pass(&mut self, ty: Ty, values: &[Value], outgoing: &mut Outgoing) -> Result<(), Ty> {
        let in_place = |lowerer: &Self, shape, members: &[Ty]| match lowerer.types.lies_as_in_c(shape, members) {
            true => Ok(values[0]),
            false => Err(ty),
        };
        let pointer = match ty.kind() {
            TyKind::Primitive(Primitive::String) => {
                self.call_library("NativeStr", "terminated", Vec::new(), values, &[Scalar::Pointer, Scalar::Length])[0]
            }
            TyKind::Array(element) => in_place(self, self.types.element(ty).1, &[*element])?,
            _ if let Some(inner) = ty.element_of(CoreType::ByRef).or(ty.element_of(CoreType::InRef)) => {
                self.copy_in(inner, values, outgoing)?
            }
            _ if self.types.is_reference(ty) => {
                in_place(self, self.types.record_shape(ty), &self.types.members(ty).ok_or(ty)?)?
            }
            _ => {
                outgoing.parameters.push(self.types.c_value(ty)?);
                outgoing.values.extend_from_slice(values);
                return Ok(());
            }
        };
        outgoing.parameters.push(CValue::single(Scalar::Pointer, LeafKind::Integer));
        outgoing.values.push(pointer);
        Ok(())
    }

    /// A `byref` is a getter and a setter, so C gets a copy in the frame.
    fn copy_in(&mut self, ty: Ty, accessors: &[Value], outgoing: &mut Outgoing) -> Result<Value, Ty> {
        let layout = self.types.c_value(ty)?;
        let call = self.apply_closure(accessors[0], Ty::function(&[Ty::unit()], ty), &[Args::new()]);
        let values = self.complete(call, &self.types.flatten([ty]));
        let words = vec![Scalar::I64; layout.size.div_ceil(8) as usize];
        let zeros = self.zeros(&words);
        let copy = self.emit(Op::New(Shape::uniform(ShapeClass::Record, &words)), Scalar::Pointer, &zeros);
        let address = self.emit(Op::AddressToInteger, self.types.address(), &[copy]);
        self.write_c(&layout, address, &values);
        outgoing.copies.extend(accessors.get(1).map(|&setter| Copied { ty, layout, address, setter }));
        Ok(copy)
    }

    pub(super) fn reject_type(&mut self, ty: Ty) {
        let (message, hint) = no_counterpart(ty);
        self.reject(Code::BadForeign, &message, hint);
    }
}
