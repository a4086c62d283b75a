//! The portable SSA IR, with its verifier, analyses, optimiser and evaluator.
//!
//! Tuples, immutable records and unions never appear here: lowering has spread them over scalars, so functions take and
//! return several values. Pointers are opaque, and a [`Shape`] lists an object's fields without offsets, which each
//! back end computes for itself. Nothing here knows salsa or an instruction set.

pub mod analysis;
pub mod coroutine;
pub mod counts;
mod dump;
pub mod evaluate;
mod float;
pub mod foreign;
mod function;
mod integer;
mod op;
pub mod optimise;
pub mod sharing;
mod symbol;
mod types;
pub mod verify;

pub use float::FloatOp;
pub use function::{Args, Block, BlockData, Edge, Exit, ExitKind, Function, Homes, Inst, Value, Variable};
pub use integer::{BinaryOp, Condition};
pub use op::{Callee, Dispatch, Hook, MachineOp, Op};
pub use symbol::{
    Boundary, Capture, Constant, Instance, Object, Part, SourceVariable, SourceVariableData, Symbol, Thunk,
};
pub use types::{Scalar, Shape, ShapeClass};

/// A list that a pass needs for a moment. For most functions it fits the stack, which is in the processor's cache.
type Scratch<T> = smallvec::SmallVec<[T; 256]>;
