//! The back end for Linux programs on x86-64 and AArch64.
//!
//! Cranelift compiles one function in each run of the query [`host_code`]. A [`Program`] joins the pieces, and is an
//! executable as it stands unless it calls a library: then it is an object for the system's linker.

mod abi;
mod link;
mod piece;
mod stubs;
mod translate;

use std::sync::Arc;

use clef_front::{Db, DefId};
use clef_ir::foreign::{CSignatureData, CValue, Foreign, LeafKind};
use clef_ir::optimise::Target;
use clef_ir::{Instance, Scalar, Symbol};
use clef_lowering::{Data, Floats, Layout, Lowering};
use clef_middle::{Context, Finished, InstanceKey};

pub use crate::link::{Pieces, Program, first_use};
pub use crate::piece::Piece;
pub use crate::stubs::is_built_in;

const LAYOUT: Layout = Layout::Bits64;
/// The 16-bit numbers in a vector register of the baseline processors.
const LANES: u8 = 8;
pub const LOWERING: Lowering = Lowering { layout: LAYOUT, floats: Floats::All, runtime: "ClefHeap" };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Processor {
    X86_64,
    AArch64,
}

/// The IR that this back end translates.
pub fn finished(db: &dyn Db, instance: Instance) -> Finished {
    LOWERING.function(Context::new(db, instance.def), instance, target())
}

/// What the optimiser has to know of the processors.
pub fn target() -> Target {
    Target::general(LAYOUT.stride_function(), Some(LANES))
}

#[salsa::tracked]
fn host_code<'db>(db: &'db dyn Db, key: InstanceKey<'db>, processor: Processor) -> Arc<Piece> {
    let _span = tracing::info_span!("host_code").entered();
    let Finished { function, diagnostics, captures, .. } = finished(db, key.instance(db));
    Arc::new(Piece { diagnostics, captures, ..translate::function(function, processor, None) })
}

/// The code of a function, in Cranelift's notation.
pub fn listing(db: &dyn Db, instance: Instance, processor: Processor) -> String {
    let mut text = String::new();
    translate::function(finished(db, instance).function, processor, Some(&mut text));
    text
}

/// The bytes of any symbol.
pub fn piece(db: &dyn Db, symbol: Symbol, processor: Processor) -> Arc<Piece> {
    Arc::new(match symbol {
        Symbol::Function(instance) => return host_code(db, InstanceKey::new(db, instance), processor).clone(),
        Symbol::Foreign(foreign) => match &*foreign {
            Foreign::Import(import) => stubs::import(import.symbol, processor),
            Foreign::Callback(function, signature) => translate::callback(*function, signature, processor),
            Foreign::Section { .. } => unreachable!("the system's linker takes the objects of a host program"),
        },
        _ => Piece::data(Data::of(db, symbol, LAYOUT)),
    })
}

/// C's `main`, from which everything else is reached.
pub fn entry() -> Symbol {
    let integer = |scalar| CValue::single(scalar, LeafKind::Integer);
    let signature =
        CSignatureData { parameters: [Scalar::I32, Scalar::I64].map(integer).into(), result: integer(Scalar::I32) };
    let main = Instance::root(DefId::library("ClefHost", "main"), Vec::new());
    Symbol::Foreign(Foreign::Callback(main, signature.into()).into())
}
