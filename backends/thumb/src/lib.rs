//! The Thumb back end, for ARMv6-M, ARMv7E-M and ARMv8-M Mainline.
//!
//! Three queries make the code of one function: [`selected`], [`allocated`] and [`machine_code`]. There is no assembly
//! text between them, and no outside program.

mod abi;
mod allocate;
mod data;
mod emit;
pub mod isa;
mod mir;
mod select;

use std::sync::Arc;

use clef_front::diagnostic::Diagnostic;
use clef_front::{Db, Loc};
use clef_image::{Fragment, LAYOUT};
use clef_ir::foreign::CSignatureData;
use clef_ir::optimise::{Goal, Target};
use clef_ir::{Instance, Symbol};
use clef_lowering::{Floats, Lowering};
use clef_middle::{Context, InstanceKey, Settings};

pub use crate::data::{data, table, vector_table};
use crate::isa::{Instruction, Isa};

/// The instruction set to generate. There is one for each database.
#[salsa::input(singleton)]
pub struct Core {
    #[returns(copy)]
    pub isa: Isa,
    /// Whether it has the single-precision floating-point unit.
    #[returns(copy)]
    pub has_fpu: bool,
}

#[derive(Clone, Copy)]
struct Options {
    isa: Isa,
    has_fpu: bool,
    goal: Goal,
}

impl Options {
    fn get(db: &dyn Db) -> Self {
        let core = Core::get(db);
        Self { isa: core.isa(db), has_fpu: core.has_fpu(db), goal: Settings::get(db).goal(db) }
    }
}

#[derive(PartialEq, Eq)]
struct Selected {
    function: mir::Function,
    written: Vec<(Symbol, bool)>,
    diagnostics: Vec<Diagnostic<Loc>>,
    captures: Vec<clef_ir::Capture>,
}

/// Machine IR is large, and read again only for a listing, so this and [`allocated`] keep just the latest.
#[salsa::tracked(lru = 16)]
fn selected<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Selected {
    let _span = tracing::info_span!("selected").entered();
    let instance = key.instance(db);
    let options = Options::get(db);
    let finished = lowering(options.has_fpu).function(Context::new(db, instance.def), instance, target(db));
    let function = select::select(finished.function, options);
    Selected { function, written: finished.written, diagnostics: finished.diagnostics, captures: finished.captures }
}

#[salsa::tracked(lru = 16)]
fn allocated<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> allocate::Allocated {
    let _span = tracing::info_span!("allocated").entered();
    allocate::allocate(&selected(db, key).function, Options::get(db).goal)
}

#[salsa::tracked]
fn machine_code<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Arc<Fragment> {
    let _span = tracing::info_span!("machine_code").entered();
    let Selected { function, written, diagnostics, captures } = selected(db, key);
    let code = emit::emit(function, allocated(db, key), Options::get(db), None);
    let uses_fpu = function.insts.iter().flat_map(|inst| &inst.body).any(|part| matches!(part, Instruction::Fpu(_)));
    Arc::new(Fragment {
        uses_fpu,
        written: written.clone(),
        diagnostics: diagnostics.clone(),
        captures: captures.clone(),
        ..clef_front::trimmed(&code)
    })
}

/// What the optimiser has to know of the core.
pub fn target(db: &dyn Db) -> Target {
    let has_thumb2 = Core::get(db).isa(db) == Isa::Thumb2;
    Target {
        stride: LAYOUT.stride_function(),
        largest_scale: 4,
        has_division: has_thumb2,
        has_negative_offsets: has_thumb2,
        saturates: has_thumb2,
        lanes: None,
    }
}

/// What becomes a call on a Cortex-M.
pub fn lowering(has_fpu: bool) -> Lowering {
    Lowering { layout: LAYOUT, floats: if has_fpu { Floats::Single } else { Floats::None }, runtime: "ClefRegion" }
}

/// The function that every allocation in the region calls.
pub fn allocator() -> Symbol {
    Symbol::Function(lowering(false).allocator())
}

/// The bytes of a function, with its relocations.
pub fn code(db: &dyn Db, instance: Instance) -> &Arc<Fragment> {
    machine_code(db, InstanceKey::new(db, instance))
}

/// The code through which C calls a Clef function.
pub fn callback(db: &dyn Db, function: Instance, signature: &CSignatureData) -> Fragment {
    let options = Options::get(db);
    let mut selected = select::select(clef_lowering::callback(function, signature), options);
    // C pops the arguments itself.
    selected.incoming_bytes = 0;
    emit::emit(&selected, &allocate::allocate(&selected, options.goal), options, None)
}

/// The code of a function as assembly text.
pub fn listing(db: &dyn Db, instance: Instance) -> String {
    let key = InstanceKey::new(db, instance);
    let mut text = String::new();
    emit::emit(&selected(db, key).function, allocated(db, key), Options::get(db), Some(&mut text));
    text
}
