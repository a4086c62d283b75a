//! The functions and tables that a kernel reaches, as text, and the call that computes one element.

use clef_front::diagnostic::Code;
use clef_front::{Db, DefKey, Loc};
use clef_ir::{Callee, Function, Instance, Op, Scalar, Symbol};
use clef_lowering::expand_checks;
use clef_middle::{Context, Finished};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::interface::{Interface, Number, kernel_interface};
use super::{Accelerator, Error, KernelKey, Outcome, addresses, found, purity, traps};
use crate::program::{Contents, lower};
use crate::syntax::Operations;
use crate::{Module, Program};

/// What a frame takes beside its arrays, which only the accelerator's own compiler knows: a return address, the saved
/// registers, and so much for each value that may be spilled.
const FRAME_BYTES: u32 = 128;
const SPILL_BYTES: u32 = 4;
const MOST_SPILL_BYTES: u32 = 1024;

#[derive(PartialEq, Eq)]
pub(super) struct KernelCode {
    pub module: Module,
    pub ir: String,
    /// The name of the function that computes an element.
    entry: String,
    /// If there are any, that function also gives the number of one, from 1, or else 0.
    pub traps: Vec<Loc>,
    pub stack_bytes: u32,
    pub table_bytes: u32,
}

/// Each function, after all that it calls. With it comes the user's call that leads to it.
pub(super) type CallOrder = IndexMap<Instance, Loc, FxBuildHasher>;

#[salsa::interned(revisions = usize::MAX)]
struct FunctionKey<'db> {
    #[returns(copy)]
    kernel: KernelKey<'db>,
    #[returns(copy)]
    instance: Instance,
}

/// A function with errors is left empty, so that nothing is said of what it would reach.
#[salsa::tracked]
fn kernel_function<'db>(db: &'db dyn Db, key: FunctionKey<'db>) -> Finished {
    let _span = tracing::info_span!("kernel_function").entered();
    let (kernel, instance) = (key.kernel(db), key.instance(db));
    let (def, machine) = (kernel.def(db), kernel.accelerator(db).machine());
    let context = Context::new(db, instance.def);
    let is_kernel = instance == Instance::root(def, Vec::new());
    let mut code = match is_kernel.then(|| kernel_interface(db, DefKey::new(db, def))) {
        Some(Ok(interface @ Interface { closure: Some(closure), output, .. })) => {
            context.kernel_closure(def, *closure, &interface.parameters(), output.scalar, machine.target)
        }
        _ => context.kernel_function(instance, is_kernel, machine.target),
    };
    if let Some(error) = purity::first_error(context, &code) {
        return Finished { function: Function::new(Vec::new(), error.place), diagnostics: vec![error], ..code };
    }
    code = machine.lowering.expand(context, code);
    expand_checks(&mut code.function);
    code
}

#[salsa::tracked]
pub(super) fn kernel_code<'db>(db: &'db dyn Db, key: KernelKey<'db>) -> Outcome<KernelCode> {
    let _span = tracing::info_span!("kernel_code").entered();
    let (def, accelerator) = (key.def(db), key.accelerator(db));
    if found(kernel_interface(db, DefKey::new(db, def)))?.is_indexed && accelerator == Accelerator::Npu {
        let hint = "mark a record with `Compute` and `Shape` as `[<KernelModule>]`, or build this for a GPU";
        return Err(vec![Error::new(Code::BadKernel, Loc::head(def), "an NPU cannot run an indexed kernel", hint)]);
    }
    let (root, machine) = (Instance::root(def, Vec::new()), accelerator.machine());
    let contents = |&symbol: &Symbol| match symbol {
        Symbol::Function(instance) => {
            Contents::Code(kernel_function(db, FunctionKey::new(db, key, instance)).clone().into())
        }
        _ => lower(db, symbol, machine),
    };
    let empty = Program { accelerator: Some(accelerator), ..Program::empty(machine) };
    let mut program = empty.gather([Symbol::Function(root)], |batch| batch.iter().map(contents).collect());
    addresses::make_calls_direct(&mut program);
    let order = call_order(&program, root)?;
    purity::check_reached(&program, &order)?;
    addresses::make_pool(&mut program, def);
    program.symbols.retain(|symbol, _| symbol.as_function().is_none_or(|instance| order.contains_key(&instance)));
    let traps = traps::make_results(&mut program, &order);
    let table_size = |contents: &Contents| if let Contents::Data(data) = contents { data.size } else { 0 };
    Ok(KernelCode {
        ir: program.functions().map(|(symbol, code)| format!("{symbol}:\n{}\n", code.function)).collect(),
        entry: program.name(Symbol::Function(root)).to_owned(),
        traps,
        stack_bytes: stack_bytes(&program, &order),
        table_bytes: program.symbols.values().map(|item| table_size(&item.contents)).fold(0, u32::saturating_add),
        module: Module::new(&program),
    })
}

/// The innermost place that a user wrote, among `loc` and the calls that it was inlined by.
pub(super) fn users_place(loc: Loc) -> Option<Loc> {
    let mut outwards = loc.outwards();
    outwards.find(|place| !place.def.file.is_library()).map(Loc::as_written)
}

fn direct_calls(function: &Function) -> impl Iterator<Item = (Instance, Loc)> {
    let plain = function.insts().filter_map(|inst| match function[inst].op {
        Op::Call(Callee::Direct(callee)) => Some((callee, function[inst].loc)),
        _ => None,
    });
    plain.chain(function.blocks.values().filter_map(|block| match block.exit.kind {
        clef_ir::ExitKind::TailCall(Callee::Direct(callee)) => Some((callee, block.exit.loc)),
        _ => None,
    }))
}

fn call_order(program: &Program, root: Instance) -> Outcome<CallOrder> {
    let visit = |instance: Instance, place: Loc| (instance, place, direct_calls(&program.code(instance).function));
    let (mut order, mut open) = (CallOrder::default(), vec![visit(root, Loc::head(root.def))]);
    while let Some((caller, place, calls)) = open.last_mut() {
        let Some((callee, call)) = calls.find(|(callee, _)| !order.contains_key(callee)) else {
            order.insert(*caller, *place);
            open.pop();
            continue;
        };
        let call = users_place(call).unwrap_or(*place);
        if open.iter().any(|frame| frame.0 == callee) {
            let hint = "an accelerator's stack is small and unguarded: use a loop, or a function whose last act is to call itself";
            let error = Error::new(Code::NotKernelCode, call, "a kernel cannot be recursive", hint);
            return Err(vec![error.labelled("this call can come back here")]);
        }
        open.push(visit(callee, call));
    }
    Ok(order)
}

/// An estimate for the deepest calls.
fn stack_bytes(program: &Program, order: &CallOrder) -> u32 {
    let mut depths: Vec<u32> = Vec::new();
    for &instance in order.keys() {
        let function = &program.code(instance).function;
        let array = |inst: clef_ir::Value| match function[inst].op {
            Op::FrameArray(shape, count) => program.machine.lowering.layout.size(shape, count).saturating_add(8),
            _ => 0,
        };
        let own = FRAME_BYTES + (SPILL_BYTES * function.insts().count() as u32).min(MOST_SPILL_BYTES);
        let deepest = direct_calls(function).filter_map(|(callee, _)| Some(depths[order.get_index_of(&callee)?])).max();
        depths.push(function.insts().map(array).chain(deepest).fold(own, u32::saturating_add));
    }
    depths.pop().unwrap_or(0)
}

impl KernelCode {
    /// Writes the call for one element. `arguments` have the types of [`Interface::parameters`], as in memory. Gives the
    /// result, and the number of the trap if there can be one.
    pub fn apply(&self, out: &mut Operations, interface: &Interface, arguments: &[String]) -> (String, Option<String>) {
        let (program, scalars, output) = (out.program, interface.parameters(), interface.output.scalar);
        let widened: Vec<String> =
            arguments.iter().zip(&scalars).map(|(name, &scalar)| out.widened(name, scalar)).collect();
        let results: Vec<Scalar> =
            [output].into_iter().chain((!self.traps.is_empty()).then_some(Scalar::I32)).collect();
        let ty = format!("({}) -> ({})", program.types_of(scalars), program.types_of(results.iter().copied()));
        let names = out.values(format!("func.call @{}({}) : {ty}", self.entry, widened.join(", ")), results.len());
        (out.narrowed(&names[0], output), names.get(1).cloned())
    }
}

impl Operations<'_> {
    /// In the code of a kernel, a floating-point number is its bits.
    pub(super) fn bits_of(&mut self, value: &str, number: Number) -> String {
        self.cast("bitcast", value, &number.to_string(), self.program.stored_type(number.scalar))
    }

    pub(super) fn with_bits(&mut self, bits: &str, number: Number) -> String {
        self.cast("bitcast", bits, self.program.stored_type(number.scalar), &number.to_string())
    }
}
