//! The FPGA back end: from a `[<HardwareModule>]` to SystemVerilog, CIRCT MLIR and constraints, as salsa queries.
//!
//! | Stage | Module | Gives |
//! |---|---|---|
//! | 1 | `design` | The registers and ports that the types ask for |
//! | 2 | `elaborate` | Each function as `logic`: a graph of word operations, without loops or memory |
//! | 3 | `ranges` | The values of every node, from a fixpoint over the state |
//! | 4 | `netlist` | Each module as gates of exact widths; on request, one flat module in stages |
//! | 5 | `timing`, `emit` | The slowest paths, and the text of each module |
//!
//! `simulate` bypasses stages 2 to 5, and runs the IR in the evaluator.

mod board;
mod design;
mod elaborate;
mod emit;
mod form;
mod logic;
mod netlist;
mod ranges;
mod simulate;
mod timing;

use clef_front::diagnostic::Diagnostic;
use clef_front::{Db, DefId, Loc};
use clef_ir::Instance;
use salsa::plumbing::FromId;

pub use self::board::{Board, Family, board, is_descriptor};
pub use self::design::{Port, Signal};
pub use self::emit::{File, files};
pub use self::ranges::RegisterRange;
pub use self::simulate::{Cycle, Simulator};
pub use self::timing::{Path, Timing};

/// The queries that run for one module of a design. [`function_of`] tells for which.
pub const MODULE_QUERIES: [&str; 3] = ["netlist", "verilog", "circt"];

pub type Outcome<T> = Result<T, Box<Diagnostic<Loc>>>;

/// A design on a board.
#[salsa::interned(revisions = usize::MAX)]
pub struct DesignKey<'db> {
    #[returns(copy)]
    pub def: DefId,
    #[returns(copy)]
    pub board: DefId,
    /// How many cycles late the outputs are.
    #[returns(copy)]
    pub latency: u32,
}

#[salsa::interned(revisions = usize::MAX)]
struct ModuleKey<'db> {
    #[returns(copy)]
    module: form::Module,
}

/// A module as one design uses it, or with none the design's top module.
#[salsa::interned(revisions = usize::MAX)]
struct UnitKey<'db> {
    #[returns(copy)]
    design: DesignKey<'db>,
    #[returns(copy)]
    module: Option<form::Module>,
}

/// What the compiler has found out about a design.
pub struct Analysis<'db> {
    pub top_module: &'db str,
    pub clock_port: &'db str,
    pub hertz: u64,
    pub inputs: &'db [Signal],
    pub outputs: &'db [Signal],
    pub input_ports: &'db [Port],
    pub output_ports: &'db [Port],
    pub registers: &'db [RegisterRange],
    pub timing: &'db Timing,
}

/// Once this succeeds, so do [`files`] and [`Simulator::new`].
pub fn analyse<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Outcome<Analysis<'db>> {
    let interface = found(design::interface(db, design))?;
    let top = found(design::top(db, design))?;
    found(board::claims(db, design))?;
    found(ranges::flat(db, design))?;
    Ok(Analysis {
        top_module: &netlist::header(db, UnitKey::new(db, design, None)).name,
        clock_port: &top.clock_port,
        hertz: found(design::clock(db, design))?.hertz,
        inputs: &interface.inputs,
        outputs: &top.outputs,
        input_ports: &top.input_ports,
        output_ports: &top.output_ports,
        registers: &ranges::ranges(db, design).registers,
        timing: timing::timing(db, design),
    })
}

/// The function whose module one of the [`MODULE_QUERIES`] ran for.
pub fn function_of(db: &dyn salsa::Database, key: salsa::Id) -> Instance {
    let unit = UnitKey::from_id(key);
    unit.module(db).map_or_else(|| Instance::root(unit.design(db).def(db), Vec::new()), |module| module.0)
}

fn found<T>(outcome: &Outcome<T>) -> Outcome<&T> {
    outcome.as_ref().map_err(Clone::clone)
}

/// The result of a query that [`analyse`] has seen succeed.
fn checked<T>(outcome: &Outcome<T>) -> &T {
    outcome.as_ref().expect("the design has been analysed")
}
