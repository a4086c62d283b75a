//! The portable leg: functions and data as an MLIR module, and Cortex-M code from that through stock LLVM.
//!
//! A [`Program`] is what some symbols reach, and a [`Module`] is its text, in the dialects `func`, `arith`, `cf` and
//! `memref`. The `llvm` dialect appears only for what those cannot say: memory or code at a computed address, data that
//! holds addresses, volatile accesses, traps, a square root, tail calls that must be jumps, and the processor's own
//! instructions.
//!
//! A pointer is an integer, and an object is a `memref` of bytes in the layout that every leg shares.
//!
//! [`kernel`] puts such functions inside a module for a GPU or an NPU.

mod data;
mod foreign;
mod function;
pub mod kernel;
pub mod llvm;
mod module;
mod program;
mod signature;
mod syntax;

pub use module::Module;
pub use program::{Calls, Machine, Program};
