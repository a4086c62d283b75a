//! The layout of objects on a 32-bit target.

use clef_ir::{Scalar, Shape};

pub fn size_of(scalar: Scalar) -> u32 {
    if scalar == Scalar::Pointer { 4 } else { scalar.bits() / 8 }
}

/// A 64-bit field is always accessed as two words, so nothing needs more than four.
fn alignment_of(scalar: Scalar) -> u32 {
    size_of(scalar).min(4)
}

pub fn alignment(shape: Shape) -> u32 {
    shape.fields().map(alignment_of).max().unwrap_or(1)
}

/// The offset of each field. They keep their order, so a closure's code pointers are where every caller expects them.
pub fn offsets(shape: Shape) -> impl Iterator<Item = u32> {
    shape.fields().scan(0u32, |end, scalar| {
        let offset = end.next_multiple_of(alignment_of(scalar));
        *end = offset + size_of(scalar);
        Some(offset)
    })
}

/// The size of one element of an array.
pub fn stride(shape: Shape) -> u32 {
    let end = offsets(shape).zip(shape.fields()).last().map_or(0, |(offset, scalar)| offset + size_of(scalar));
    end.next_multiple_of(alignment(shape))
}
