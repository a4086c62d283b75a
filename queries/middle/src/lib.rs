//! From typed definitions to optimised IR, as salsa queries over monomorphic instances.
//!
//! The stages, each with the module that has it:
//!
//! 1. `lower`: an instance's IR, with aggregates spread over scalars.
//! 2. `constants`: module-level values, evaluated over that IR.
//! 3. `specialise`: the inlining that the meaning of a program depends on. It is the same for every goal.
//! 4. `placement`: where each object lives, or why it cannot.
//! 5. `optimise`: the inlining and optimisation that the goal asks for.
//!
//! This crate reads definitions only through the gateway, and knows no instruction set.

mod board;
mod c_layout;
mod compile_time;
mod constants;
mod context;
mod cycles;
mod interrupts;
mod kernel;
mod limits;
mod lower;
mod machine;
mod optimise;
mod placement;
mod reflect;
mod representation;
mod specialise;
mod stack_memory;
mod structure;

pub use c_layout::c_parameters;
pub use context::Context;
pub use cycles::find_cycle;
pub use interrupts::{HandlerFacts, HandlerFault, analyse_handlers};
pub use optimise::Finished;
pub use reflect::Reflected;
pub use specialise::keep_for_one_build;
pub use structure::{Case, Member, Structure, Structures};

use clef_front::DefId;
use clef_ir::Instance;
use clef_ir::optimise::Goal;
use clef_ir::sharing::Shared;

/// What the middle end knows of the build. There is one for each database.
#[salsa::input(singleton)]
pub struct Settings {
    #[returns(copy)]
    pub goal: Goal,
    #[returns(copy)]
    pub hooks: Option<Hooks>,
    /// Whether the memory model has a region. Without one, an object that outlives its frame is an error.
    #[returns(copy)]
    pub may_allocate: bool,
    /// Whether anything in the program does allocate, so that all of it has to count references.
    #[returns(copy)]
    pub counts: bool,
    /// The board's `Board.Descriptor`.
    #[returns(copy)]
    pub descriptor: Option<DefId>,
    /// What interrupt handlers read and write.
    pub shared: Shared,
    /// Whether the program runs under an operating system, with addresses of 64 bits.
    #[default]
    #[returns(copy)]
    pub is_host: bool,
    /// On the host, the descriptor of the board whose drivers run against simulated registers.
    #[default]
    #[returns(copy)]
    pub simulated: Option<DefId>,
    /// Whether C objects are linked, whose constructors start-up has to run.
    #[default]
    #[returns(copy)]
    pub has_objects: bool,
    /// The tests that take the place of the entry point.
    #[default]
    pub tests: Option<Vec<DefId>>,
    /// Whether nothing ever writes a module-level array or record, as in hardware. Then the evaluator may read them.
    #[default]
    #[returns(copy)]
    pub has_fixed_objects: bool,
}

/// The board's two consoles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hooks {
    pub write: Instance,
    pub write_error: Instance,
}

/// An instance as the argument of a query. It is never collected, because most edits ask for few instances.
#[salsa::interned(revisions = usize::MAX)]
pub struct InstanceKey<'db> {
    #[returns(copy)]
    pub instance: Instance,
}

/// A function of the library's `ClefStartup`.
pub fn startup(name: &str) -> Instance {
    Instance::root(DefId::library("ClefStartup", name), Vec::new())
}
