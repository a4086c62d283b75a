//! Firmware images: reachability, layout, relocation, debug information and the file formats.

mod debug;
mod elf;
pub mod formats;
mod fragment;
mod layout;
mod linker;

pub use elf::Architecture;
pub use fragment::{Fragment, Relocation, RelocationKind, long_branch};
pub use layout::{MemoryMap, Overflow, Region};
pub use linker::{Image, Linker, Walk};
