//! Whether a kernel suits a tile's memory and its DMA.

use clef_front::Loc;
use clef_front::diagnostic::Code;

use super::{Array, DEPTH};
use crate::kernel::Error;
use crate::kernel::shape::{Shape, largest_grain};

/// A tile's memory holds its buffers, its stack and its tables.
const TILE_BYTES: u32 = 64 << 10;
/// Of the stack, and at most of a buffer.
const ALIGNMENT: u32 = 64;
/// MLIR-AIE's default.
const SMALLEST_STACK: u32 = 1024;
/// The frames of the core's loop and of the toolchain's start-up code.
const OUTER_FRAMES: u32 = 384;
/// The toolchain's own variables, and the FIFO for traps.
const RESERVED_BYTES: u32 = 512;
/// DMA counts in these.
const WORD: u32 = 4;

impl Array<'_> {
    pub(super) fn stack_size(&self) -> u32 {
        (self.code.stack_bytes.min(TILE_BYTES) + OUTER_FRAMES).next_multiple_of(ALIGNMENT).max(SMALLEST_STACK)
    }

    pub(super) fn check_fit(&self, kernel: Loc) -> Result<(), Box<Error>> {
        let (Shape { elements, grain, place }, sizes) = (self.shape, self.data().map(|stream| stream.element.bytes()));
        let refuse =
            |place, message: String, hint: String| Err(Box::new(Error::new(Code::BadShape, place, message, hint)));
        let (narrowest, widest) = (sizes.into_iter().fold(WORD, u32::min), sizes.into_iter().fold(1, u32::max));
        if widest > WORD {
            let message = "the NPU's DMA moves no elements of 64 bits";
            let hint = "use `float32` or a narrower integer; inside the function, any number will do";
            return Err(Box::new(Error::new(Code::BadKernel, kernel, message, hint)));
        } else if elements.checked_mul(widest).is_none() {
            let message = format!("{elements} elements take 4 GB or more");
            return refuse(kernel, message, "dispatch them in parts".to_owned());
        }
        let code_bytes = self.code.table_bytes.saturating_add(self.stack_size() + RESERVED_BYTES);
        let buffer_bytes = |grain: u32| {
            let one = |size: u32| (u64::from(grain) * u64::from(size)).next_multiple_of(ALIGNMENT.into());
            u64::from(DEPTH) * sizes.into_iter().map(one).sum::<u64>()
        };
        let fits = |grain: u32| buffer_bytes(grain) + u64::from(code_bytes) <= TILE_BYTES.into();
        let (step, limit) = (WORD / narrowest, (1..TILE_BYTES).take_while(|&grain| fits(grain)).last().unwrap_or(0));
        let hint = |wanted: u32| match largest_grain(elements, wanted.min(limit), step) {
            Some(grain) => format!("use a grain of {grain}"),
            None => format!("make the elements and the grain multiples of {step}"),
        };
        if limit < step {
            let message =
                format!("this kernel's tables and arrays leave no room for buffers in a tile's {TILE_BYTES} bytes");
            refuse(kernel, message, "make them smaller, or give them narrower elements".to_owned())
        } else if !fits(grain) {
            let message = format!(
                "a grain of {grain} overflows a tile's {TILE_BYTES} bytes: its buffers take {}, and the stack and tables {code_bytes}",
                buffer_bytes(grain)
            );
            refuse(place, message, format!("{}; at most {limit} fit", hint(grain)))
        } else if !grain.is_multiple_of(step) {
            let message =
                format!("a grain of {grain} is {} bytes, and DMA moves whole words of {WORD}", grain * narrowest);
            refuse(place, message, hint(grain.next_multiple_of(step)))
        } else {
            Ok(())
        }
    }
}
