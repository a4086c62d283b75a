//! The files of a design.

mod circt;
mod flow;
mod names;
mod verilog;

use clef_front::Db;
use indexmap::IndexSet;

pub(crate) use self::names::Names;
use crate::netlist::{GateOp, netlist};
use crate::{DesignKey, UnitKey};

pub struct File {
    pub extension: &'static str,
    pub text: String,
}

/// The SystemVerilog comes first. `stem` is what the scripts call the other files.
pub fn files<'db>(db: &'db dyn Db, design: DesignKey<'db>, stem: &str) -> Vec<File> {
    let mut units = IndexSet::new();
    collect_units(db, UnitKey::new(db, design, None), &mut units);
    let verilog: Vec<&str> = units.iter().map(|&unit| verilog::verilog(db, unit).as_str()).collect();
    let circt: String = units.iter().map(|&unit| circt::circt(db, unit).as_str()).collect();
    let mut files = vec![
        File { extension: "sv", text: format!("{}{}{}", verilog::OPENING, verilog.join("\n"), verilog::CLOSING) },
        File { extension: "mlir", text: format!("module {{\n{circt}}}\n") },
    ];
    files.extend(flow::files(db, design, stem));
    files
}

/// Each module comes after those that it uses.
fn collect_units<'db>(db: &'db dyn Db, unit: UnitKey<'db>, units: &mut IndexSet<UnitKey<'db>>) {
    if units.contains(&unit) {
        return;
    }
    for gate in netlist(db, unit).gates.values() {
        if let GateOp::Instance(module) = gate.op {
            collect_units(db, UnitKey::new(db, unit.design(db), Some(module)), units);
        }
    }
    units.insert(unit);
}
