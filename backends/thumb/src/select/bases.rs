//! The base from which a hardware register at a constant address is reached.
//!
//! A base costs six bytes to load. A 16-bit access reaches 32 registers from it, and Thumb-2's 32-bit access 4 KB.

use clef_ir::{Function, Op};
use rustc_hash::FxHashMap;

use super::memory::width_of;
use crate::isa::{Isa, Width};

const PAGE: u32 = 4096;

/// This many accesses save as much by being narrow as a base of their own costs.
const WORTH_A_BASE: u32 = 3;

/// How many accesses each narrow base would serve.
pub(super) struct RegisterBases(FxHashMap<u32, u32>);

impl RegisterBases {
    pub fn new(function: &Function, isa: Isa) -> Self {
        let mut counts = FxHashMap::default();
        for inst in function.insts().filter(|_| isa == Isa::Thumb2).map(|inst| &function[inst]) {
            let scalar = match inst.op {
                Op::VolatileStore(scalar) => scalar,
                Op::VolatileLoad => inst.ty,
                _ => continue,
            };
            if let Some(address) = function.as_integer(inst.args[0]) {
                *counts.entry(narrow_base(address as u32, width_of(scalar))).or_default() += 1;
            }
        }
        Self(counts)
    }

    pub fn base_of(&self, address: u32, width: Width) -> u32 {
        let (narrow, page) = (narrow_base(address, width), address - address % PAGE);
        let is_sparse = |base: u32| self.0.get(&base).is_some_and(|&count| count < WORTH_A_BASE);
        let mut others = (page..=page + (PAGE - 1)).step_by(32).filter(|&base| base != narrow);
        let shares_page = is_sparse(narrow) && (self.0.contains_key(&page) || others.any(is_sparse));
        if shares_page { page } else { narrow }
    }
}

fn narrow_base(address: u32, width: Width) -> u32 {
    address - address % (32 * width.bytes())
}
