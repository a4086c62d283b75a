//! The passes that work on loops.

mod chunks;
mod count_down;
mod counted;
mod hoist;
mod linear;
mod merge;
mod peel;
mod preheaders;
mod rotate;
mod unroll;

pub(super) use self::chunks::run_in_chunks;
pub(super) use self::count_down::count_down;
pub(super) use self::hoist::hoist_invariants;
pub(super) use self::merge::merge_nested_headers;
pub(super) use self::peel::peel_loops;
pub(super) use self::preheaders::add_preheaders;
pub(super) use self::rotate::rotate_loops;
pub(super) use self::unroll::unroll_loops;
use crate::{Block, Function, Op};

/// About the instructions of some blocks. None if they are not worth copying.
fn size(function: &Function, blocks: &[Block]) -> Option<usize> {
    let mut size = blocks.len();
    for inst in blocks.iter().flat_map(|&block| function.code_in(block)) {
        match function[inst].op {
            op if op.is_barrier() || op.is_allocation() => return None,
            Op::Assume(_) | Op::Element(_) => {}
            _ => size += 1,
        }
    }
    Some(size)
}
