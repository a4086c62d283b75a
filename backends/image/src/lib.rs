//! Firmware images: reachability, the stack bound, layout, relocation, debug information and the file formats.

mod costs;
mod debug;
mod elf;
pub mod foreign;
pub mod formats;
mod fragment;
mod image;
mod layout;
mod linker;
mod part;
mod relocate;
mod stack;
mod usage;
mod walk;

pub use costs::FunctionCost;
pub use debug::code::{CodeDebug, Held, SavedRegisters, Storage, VariablePlaces};
pub use elf::Architecture;
pub use fragment::{CallTarget, Field, Fragment, Relocation, RelocationKind, StackUse, long_branch};
pub use image::Image;
pub use layout::{LARGEST_REGION, LEAST_REGION, MemoryMap, Overflow, Region};
pub use linker::Linker;
pub use stack::Roots;
pub use usage::{StackStep, SymbolUsage, Usage};

/// `CPACR`. A change of access to the FPU holds only after both barriers.
pub const FPU_ACCESS_REGISTER: u32 = 0xE000_ED88;

/// That of every firmware image.
pub const LAYOUT: clef_lowering::Layout = clef_lowering::Layout::Bits32;
