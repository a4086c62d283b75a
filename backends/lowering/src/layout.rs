//! The layout of objects.

use clef_ir::{Scalar, Shape};

/// Named by the bits of a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Bits32,
    Bits64,
}

impl Layout {
    pub fn pointer_size(self) -> u32 {
        match self {
            Self::Bits32 => 4,
            Self::Bits64 => 8,
        }
    }

    pub fn size_of(self, scalar: Scalar) -> u32 {
        if scalar == Scalar::Pointer { self.pointer_size() } else { scalar.bits() / 8 }
    }

    /// A 32-bit core accesses a 64-bit field as two words, so nothing needs more than a pointer does.
    pub fn alignment_of(self, scalar: Scalar) -> u32 {
        self.size_of(scalar).min(self.pointer_size())
    }

    pub fn alignment(self, shape: Shape) -> u32 {
        shape.fields().map(|scalar| self.alignment_of(scalar)).max().unwrap_or(1)
    }

    /// The offset of each field. They keep their order, so a closure's code pointers are where every caller expects them.
    pub fn offsets(self, shape: Shape) -> impl Iterator<Item = u32> {
        shape.fields().scan(0u32, move |end, scalar| {
            let offset = end.next_multiple_of(self.alignment_of(scalar));
            *end = offset + self.size_of(scalar);
            Some(offset)
        })
    }

    pub fn offset(self, shape: Shape, field: u32) -> u32 {
        self.offsets(shape).nth(field as usize).unwrap_or(0)
    }

    /// The size of one element of an array.
    pub fn stride(self, shape: Shape) -> u32 {
        let last = self.offsets(shape).zip(shape.fields()).last();
        last.map_or(0, |(offset, scalar)| offset + self.size_of(scalar)).next_multiple_of(self.alignment(shape))
    }

    /// The size of `count` elements. One that is too large stays too large.
    pub fn size(self, shape: Shape, count: u32) -> u32 {
        self.stride(shape).saturating_mul(count)
    }

    /// [`Self::stride`], as the optimiser's `Target` takes it.
    pub fn stride_function(self) -> fn(Shape) -> u32 {
        match self {
            Self::Bits32 => |shape| Self::Bits32.stride(shape),
            Self::Bits64 => |shape| Self::Bits64.stride(shape),
        }
    }
}

#[cfg(test)]
mod tests {
    use clef_ir::ShapeClass;

    use super::*;

    #[test]
    fn fields_are_aligned_to_at_most_a_pointer() {
        let shape = Shape::uniform(ShapeClass::Record, &[Scalar::U8, Scalar::I64, Scalar::Pointer, Scalar::U16]);
        let measured = |layout: Layout| (layout.offsets(shape).collect::<Vec<_>>(), layout.stride(shape));
        assert_eq!(measured(Layout::Bits32), (vec![0, 4, 12, 16], 20));
        assert_eq!(measured(Layout::Bits64), (vec![0, 8, 16, 24], 32));
    }
}
