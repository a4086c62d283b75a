//! Identifiers that Verilog, MLIR, Tcl and a shell all take as they are.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::netlist::Header;

/// The keywords of IEEE 1800-2017, then what Icarus and Verilator reserve beside them.
static RESERVED: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| include_str!("reserved.txt").split_whitespace().collect());

#[derive(Default)]
pub(crate) struct Names {
    /// Each with the last number that was put after it.
    taken: FxHashMap<String, u32>,
}

impl Names {
    /// With the names of a module's ports taken.
    pub(super) fn inside(header: &Header) -> Self {
        let ports = header.inputs.iter().map(|input| &input.1).chain(&header.outputs).map(|port| &port.name);
        Self { taken: ports.chain(&header.clock).chain([&header.name]).map(|name| (name.clone(), 1)).collect() }
    }

    /// `sw[0]` becomes `sw_0`, and a second `count` becomes `count_2`.
    pub fn unique(&mut self, source: &str) -> String {
        let words = source.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut base = words.collect::<Vec<_>>().join("_");
        if !base.starts_with(|first: char| first.is_ascii_alphabetic()) {
            base.insert(0, 'n');
        } else if RESERVED.contains(base.as_str()) {
            base.push('_');
        }
        let mut name = base.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(base.clone()).and_modify(|number| *number += 1).or_default();
            name = format!("{}_{number}", base.trim_end_matches('_'));
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}
