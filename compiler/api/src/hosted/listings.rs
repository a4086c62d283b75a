//! What `--emit` writes of a host program.

use clef_front::Db;
use clef_front::diagnostic::{Code, Diagnostic};
use clef_host::{Pieces, Program};
use clef_ir::Instance;
use clef_mlir::{Calls, Machine, Module};

use crate::project::Project;
use crate::report::{Problem, located};
use crate::{Artifact, Emit, Options};

pub(super) fn requested(
    db: &dyn Db,
    project: &Project,
    options: &Options,
    program: &Program,
    pieces: &Pieces,
) -> Result<Vec<Artifact>, Vec<Problem>> {
    let mut artifacts = Vec::new();
    for kind in &options.emit {
        let (extension, text) = match kind {
            Emit::Map => ("map", program.map()),
            Emit::Asm => ("asm", each_function(pieces, |code| clef_host::listing(db, code, program.processor))),
            Emit::Ir => ("ir", each_function(pieces, |code| clef_host::finished(db, code).function.to_string())),
            Emit::Mlir => ("mlir", mlir(db)?),
            _ => continue,
        };
        artifacts.push(Artifact { name: format!("{}.{extension}", project.name), bytes: text.into() });
    }
    Ok(artifacts)
}

fn each_function(pieces: &Pieces, text: impl Fn(Instance) -> String) -> String {
    let functions = pieces.keys().filter_map(|symbol| symbol.as_function());
    functions.map(|instance| format!("{instance}:\n{}\n", text(instance))).collect()
}

fn mlir(db: &dyn Db) -> Result<String, Vec<Problem>> {
    let machine = Machine { lowering: clef_host::LOWERING, target: clef_host::target(), calls: Calls::Plain };
    let program = clef_mlir::Program::reached_from(db, [clef_host::entry()], machine);
    if let Some(place) = program.struct_by_value() {
        let message = "`--emit mlir` cannot pass a struct to or from C by value";
        return Err(vec![located(db, Diagnostic::new(Code::BadForeign, place, message, "pass a pointer to it"))]);
    }
    Ok(Module::new(&program).text(db))
}
