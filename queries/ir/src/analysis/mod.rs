//! Facts about a function. Nothing here changes what it computes.

pub mod escape;
mod graph;
mod interval;
mod loops;
pub mod ranges;

pub use graph::{Graph, sort_blocks};
pub use interval::Interval;
pub use loops::{Loop, Loops, sort_blocks_for_layout};
