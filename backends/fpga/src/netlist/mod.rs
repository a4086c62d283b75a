//! A module as gates of exact widths. Both emitters and the timing estimate read this one form.
//!
//! The operands of a gate have its own width, but for those of a comparison, which have each other's, a multiplexer's
//! flag and a table's index. No gate divides, and none can give an unknown bit.

mod area;
mod arithmetic;
mod chains;
mod narrow;
mod pipeline;
mod registers;
mod tabulate;
mod trim;
mod wiring;

use clef_front::{Db, Loc, Name};
use clef_ir::{BinaryOp, Condition};
use cranelift_entity::{PrimaryMap, entity_impl};
use internment::Intern;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::wiring::Number;
use crate::design::{Port, top};
use crate::elaborate::module_logic;
use crate::emit::Names;
use crate::form::Module;
use crate::ranges::{flat, module_ranges, ranges};
use crate::{DesignKey, UnitKey, board, checked};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Wire(u32);
entity_impl!(Wire, "w");

/// Operands come before their users.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Netlist {
    pub gates: PrimaryMap<Wire, Gate>,
    /// None for an input that nothing reads.
    pub inputs: Vec<Option<Wire>>,
    pub outputs: Vec<Number>,
    pub flip_flops: Vec<FlipFlop>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Gate {
    pub op: GateOp,
    pub width: u32,
    pub args: SmallVec<[Wire; 3]>,
    pub loc: Loc,
    pub name: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum GateOp {
    Input(u32),
    /// An index into the flip-flops.
    Register(u32),
    Constant(u128),
    /// From this bit on.
    Slice(u32),
    /// The most significant part comes first.
    Concat,
    SignExtend,
    Not,
    Binary(BinaryOp),
    /// It gives the bits of the unsigned product, and tells synthesis that its operands are sign-extended.
    SignedMultiply,
    Compare(Condition),
    Mux,
    /// An entry for every value of the index.
    Table(Intern<Vec<u64>>),
    Instance(Module),
    Output(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FlipFlop {
    pub wire: Wire,
    pub next: Wire,
    pub initial: u128,
    /// While this is low, it takes its initial value.
    pub started: Option<Wire>,
}

/// What the users of a module see of it.
#[derive(PartialEq, Eq)]
pub(crate) struct Header {
    pub name: String,
    pub clock: Option<String>,
    /// Each with its index among the inputs of the logic.
    pub inputs: Vec<(usize, HeaderPort)>,
    pub outputs: Vec<HeaderPort>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct HeaderPort {
    pub name: String,
    pub width: u32,
    pub is_signed: bool,
}

#[salsa::tracked]
pub(crate) fn netlist<'db>(db: &'db dyn Db, unit: UnitKey<'db>) -> Netlist {
    let _span = tracing::info_span!("netlist").entered();
    let design = unit.design(db);
    let headers = |module| header(db, UnitKey::new(db, design, Some(module)));
    if let Some(callee) = unit.module(db).and_then(|module| module_logic(db, module)) {
        return trim::trim(&narrow::narrow(&callee.logic, module_ranges(db, unit), &[], &headers), false);
    }
    let (top, latency) = (checked(top(db, design)), design.latency(db));
    // Stages cut across functions.
    let (logic, values) = match latency {
        0 => (&top.logic, module_ranges(db, unit)),
        _ => (&checked(flat(db, design)).logic, &ranges(db, design).flat),
    };
    let registers = logic.inputs[top.input_ports.len()..].iter();
    let widths = top.output_ports.iter().map(|port| port.width).chain(registers.map(|&node| values[node].width()));
    let open = trim::trim(&narrow::narrow(logic, values, &widths.collect::<Vec<_>>(), &headers), true);
    registers::close(&open, top, latency, board::family(db, design))
}

#[salsa::tracked]
pub(crate) fn header<'db>(db: &'db dyn Db, unit: UnitKey<'db>) -> Header {
    let _span = tracing::info_span!("header").entered();
    let name = module_names(db, unit.design(db)).get(&unit.module(db)).cloned().unwrap_or_default();
    let Some(callee) = unit.module(db).and_then(|module| module_logic(db, module)) else {
        let top = checked(top(db, unit.design(db)));
        let port = |port: &Port| HeaderPort { name: port.name.clone(), width: port.width, is_signed: false };
        let inputs = top.input_ports.iter().map(port).enumerate().collect();
        return Header {
            name,
            clock: Some(top.clock_port.clone()),
            inputs,
            outputs: top.output_ports.iter().map(port).collect(),
        };
    };
    let (Netlist { gates, inputs, outputs, .. }, mut names) = (netlist(db, unit), Names::default());
    let mut port = |name: Option<Name>, wire: Wire, is_signed| HeaderPort {
        name: names.unique(name.map_or("argument", Name::as_str)),
        width: gates[wire].width,
        is_signed,
    };
    let used = inputs.iter().enumerate().filter_map(|(index, wire)| Some((index, (*wire)?)));
    let inputs = used.map(|(index, wire)| (index, port(gates[wire].name, wire, false))).collect();
    let outputs =
        outputs.iter().zip(&callee.output_names).map(|(output, &name)| port(Some(name), output.wire, output.is_signed));
    Header { name, clock: None, inputs, outputs: outputs.collect() }
}

/// The function `f` of the module `A.B` is `B_f`. Those that would share a name are numbered.
#[salsa::tracked]
fn module_names<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> FxHashMap<Option<Module>, String> {
    let _span = tracing::info_span!("module_names").entered();
    let mut names = Names::default();
    let mut name = |module: Option<Module>| {
        let def = module.map_or(design.def(db), |module| module.0.def);
        (module, names.unique(&format!("{}_{}", def.module.name().map_or("", Name::as_str), def.name)))
    };
    let functions = ranges(db, design).modules.keys().copied().filter(Option::is_some);
    [None].into_iter().chain(functions).map(&mut name).collect()
}
