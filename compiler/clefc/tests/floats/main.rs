//! Floating point under QEMU against the host: arithmetic and text exactly, the elementary functions within a bound.
//!
//! `CLEFC_FLOAT_CASES=100000` runs more cases, and `CLEFC_SEED` other ones. `--nocapture` shows the distances measured.

#![cfg(test)]

mod arithmetic;
mod elementary;
mod fpu;
mod operands;
mod target;
mod text;
