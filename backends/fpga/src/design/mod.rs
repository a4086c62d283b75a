//! A design's registers and signals, which follow from its types and its initial state, and what it does in one cycle.

mod bundle;
mod cycle;
pub(crate) mod leaves;
mod top_module;

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::types::{CoreType, Ty};
use clef_front::{Db, DefId, Loc};
use clef_ir::evaluate::Stop;
use clef_ir::{Constant, Instance, Scalar};
use clef_middle::{Context, Member, Structures};

use self::bundle::Bundle;
pub use self::bundle::Signal;
pub(crate) use self::cycle::{Fabric, Transmitter};
pub use self::top_module::Port;
pub(crate) use self::top_module::{Top, top};
use crate::board::Clock;
use crate::form::{Form, Part};
use crate::{DesignKey, Outcome, board, found};

/// The library's module with the code around a design.
pub(crate) const LIBRARY: &str = "ClefHardware";
/// The field of the outputs that is sent over the board's UART.
const REPORT: &str = "UartReport";

#[derive(PartialEq, Eq)]
pub(crate) struct Interface {
    /// From the state and the inputs to the next state and the outputs.
    step: Routine,
    /// Those of the state, then those of the transmitter.
    pub registers: Vec<Register>,
    pub inputs: Vec<Signal>,
    /// Their wires count in the results of the step, or if it has no outputs in the state.
    outputs: Vec<Signal>,
    shows_state: bool,
    transmitter: Option<Transmitter>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Routine {
    pub code: Instance,
    pub arguments: Form,
    pub results: Form,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Register {
    pub signal: Signal,
    pub initial: i64,
}

#[salsa::tracked]
pub(crate) fn interface<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Outcome<Interface> {
    let _span = tracing::info_span!("interface").entered();
    let (def, loc) = (design.def(db), Loc::head(design.def(db)));
    let context = Context::new(db, def);
    let (state, step) = (field(context, def, "InitialState")?, field(context, def, "Step")?);
    let shape = StepShape::of(state.ty, step.ty).ok_or_else(|| {
        let message = format!("`Step` is a `{}`, and the state a `{}`", step.ty.render(false), state.ty.render(false));
        Diagnostic::new(Code::BadDesign, loc, message, "make it a `'State -> 'Inputs -> 'State * 'Outputs`")
    })?;
    let cells = context.constants(def).map_err(|stop| not_constant(def, stop))?;
    let initial: Vec<Constant> = state.scalars.iter().map(|&scalar| cells[scalar]).collect();
    let bundle = |whole, ty: Option<Ty>| Bundle::new(context, loc, whole, ty.unwrap_or_else(Ty::unit), None);
    let state = Bundle::new(context, loc, "state", state.ty, Some(&initial))?;
    let (inputs, outputs) = (bundle("input", shape.inputs)?, bundle("output", shape.outputs)?);

    let mut arguments =
        Form { roots: vec![Part::Constant(cells[step.scalars[0]], Scalar::Pointer)], ..Form::default() };
    arguments.append(&state.form);
    arguments.append(&inputs.form);
    let mut results = state.form.clone();
    results.append(&outputs.form);

    let is_report =
        |signal: &Signal| has_report(context, shape.outputs) && signal.name.split('.').next() == Some(REPORT);
    let (report, plain): (Vec<Signal>, Vec<Signal>) = outputs.signals.into_iter().partition(is_report);
    let hertz = found(clock(db, design))?.hertz;
    let transmitter = (!report.is_empty())
        .then(|| Transmitter::new(context, report, hertz, board::serial(db, design)))
        .transpose()?;
    let own = state.distinct().into_iter().zip(&state.initial).map(|(signal, &initial)| Register { signal, initial });
    Ok(Interface {
        step: Routine { code: shape.code, arguments, results },
        registers: own.chain(transmitter.iter().flat_map(Transmitter::registers)).collect(),
        inputs: inputs.distinct(),
        outputs: if shape.outputs.is_some() { plain } else { state.signals },
        shows_state: shape.outputs.is_none(),
        transmitter,
    })
}

/// The design's own, or else the board's first.
#[salsa::tracked]
pub(crate) fn clock<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Outcome<Clock> {
    let _span = tracing::info_span!("clock").entered();
    let def = design.def(db);
    let context = Context::new(db, def);
    let ty = context.view.signature(def).map_or_else(Ty::unit, |signature| signature.ty);
    let value = context.reflect(def, ty).map_err(|stop| not_constant(def, stop))?;
    let clock = match value.field("Clock") {
        Some(clock) => Clock::read(clock),
        None => found(board::of_design(db, design))?.clocks.first().cloned().ok_or("the board has no clock".to_owned()),
    };
    let hint = "give `Clock` a `ClockEndpoint` of the board, such as `Icebreaker.clock`";
    Ok(clock.map_err(|message| Diagnostic::new(Code::BadDesign, Loc::head(def), message, hint))?)
}

fn field(context: Context, design: DefId, name: &str) -> Outcome<Member> {
    let signature = context.view.signature(design).filter(|found| found.is_stored() && !found.is_mutable);
    let member = signature.and_then(|signature| member(context, signature.ty.erased(), name));
    member.ok_or_else(|| {
        let message = format!("a design is an immutable record with the field `{name}`");
        let hint = "write `{ InitialState = ...; Step = ...; Clock = ... }`, as a `Hardware.Design`";
        Box::new(Diagnostic::new(Code::BadDesign, Loc::head(design), message, hint))
    })
}

fn member(context: Context, record: Ty, name: &str) -> Option<Member> {
    Structures::new(context.view).field(record, name)
}

fn has_report(context: Context, outputs: Option<Ty>) -> bool {
    let report = outputs.and_then(|outputs| member(context, outputs, REPORT));
    report.is_some_and(|found| {
        found.ty.element_of(CoreType::ValueOption).or(found.ty.element_of(CoreType::Option)).is_some()
    })
}

pub(crate) fn not_constant(def: DefId, stop: Stop) -> Box<Diagnostic<Loc>> {
    let hint = "hardware runs nothing at start-up: build it from constants, or move it into a function";
    Box::new(clef_lowering::not_constant(def, stop, hint))
}

struct StepShape {
    inputs: Option<Ty>,
    outputs: Option<Ty>,
    /// Takes the `Step` first.
    code: Instance,
}

impl StepShape {
    /// A step may lack inputs, outputs or both.
    fn of(state: Ty, step: Ty) -> Option<Self> {
        let (parameters, result) = step.uncurry(2);
        let outputs = match result.kind() {
            _ if result == state => None,
            clef_front::types::TyKind::Tuple(parts) if parts.len() == 2 && parts[0] == state => Some(parts[1]),
            _ => return None,
        };
        let inputs = parameters.get(1).copied();
        let caller = DefId::library(LIBRARY, if inputs.is_some() { "withInputs" } else { "withoutInputs" });
        let types = parameters.iter().copied().chain([result]).collect();
        (parameters.first() == Some(&state)).then(|| Self { inputs, outputs, code: Instance::root(caller, types) })
    }
}
