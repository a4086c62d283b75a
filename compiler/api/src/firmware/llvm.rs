//! The same firmware through stock LLVM. The native leg runs first, and settles what is wrong with the program and what
//! it needs. LLVM's code and data then take the place of its fragments, and the linker goes on as ever.

use std::sync::Arc;

use clef_front::Db;
use clef_front::diagnostic::Code;
use clef_image::{Architecture, Fragment, MemoryMap};
use clef_ir::Symbol;
use clef_middle::Settings;
use clef_mlir::llvm::{self, Processor, Step};
use clef_mlir::{Calls, Machine, Module, Program};
use rustc_hash::FxHashMap;

use super::vectors::{Startup, Vectors};
use super::{Failure, Firmware};
use crate::Host;
use crate::board::Board;
use crate::database::Database;
use crate::report::problem;

/// What LLVM has made of a program.
pub(super) struct Compiled {
    pub fragments: FxHashMap<Symbol, Arc<Fragment>>,
    pub assembly: Option<Vec<u8>>,
}

/// What `--emit mlir` writes.
pub(super) fn mlir(db: &dyn Db, board: &Board, vector_table: Symbol) -> String {
    Module::new(&Program::reached_from(db, [vector_table], machine(db, board))).text(db)
}

impl Firmware {
    /// It compiles both handlers of faults, as only LLVM's frames tell which one the program needs.
    pub(super) fn compile_with_llvm(
        &self,
        db: &dyn Db,
        host: &dyn Host,
        board: &Board,
        vectors: &Vectors,
        wants_assembly: bool,
    ) -> Result<Compiled, Failure> {
        let tables = [false, true].map(|may_overflow| vectors.table(Startup { may_overflow, ..self.startup }));
        let roots = tables.into_iter().chain(board.second_stage.map(Symbol::Function)).chain(llvm::helpers());
        let program = Program::reached_from(db, roots, machine(db, board));
        let module = Module::new(&program);
        let processor = processor(board);
        let steps = processor.optimisation(Settings::get(db).goal(db));
        let bitcode = steps.iter().try_fold(llvm::input(&module), |input, step| run(host, step, &input))?;
        let object = run(host, &processor.code_generation(false), &bitcode)?;
        let fragments = llvm::fragments(&program, &module, &object).map_err(|fault| {
            failure(format!("LLVM's object cannot be linked: {fault}"), "build with `--backend native`".to_owned())
        })?;
        let with_effects = |(symbol, mut fragment): (Symbol, Fragment)| {
            if let Some(native) = symbol.as_function().map(|instance| clef_thumb::code(db, instance)) {
                (fragment.written, fragment.stack.sets_priorities) =
                    (native.written.clone(), native.stack.sets_priorities);
            }
            (symbol, Arc::new(fragment))
        };
        Ok(Compiled {
            fragments: fragments.into_iter().map(with_effects).collect(),
            assembly: wants_assembly.then(|| run(host, &processor.code_generation(true), &bitcode)).transpose()?,
        })
    }

    pub(super) fn publish_llvm(
        &mut self,
        db: &mut Database,
        compiled: &Compiled,
        vectors: &Vectors,
        memory: MemoryMap,
    ) {
        let boundary = || Arc::new(Fragment::data(Vec::new(), 1));
        self.linker.invalidate_all();
        for may_overflow in [false, true] {
            let startup = Startup { may_overflow, ..self.startup };
            let table = vectors.table(startup);
            super::supply_reachable(&mut self.linker, db, table, |_, symbol| {
                compiled.fragments.get(symbol).cloned().unwrap_or_else(boundary)
            });
            self.linker.publish(db, table, &vectors.roots(startup), memory);
            if !self.linker.may_overflow(db) {
                break;
            }
        }
        // The next build starts from the native fragments again.
        self.linker.invalidate_all();
    }
}

fn machine(db: &dyn Db, board: &Board) -> Machine {
    Machine {
        lowering: clef_thumb::lowering(board.has_fpu),
        target: clef_thumb::target(db),
        calls: Calls::CortexM { has_tail_calls: board.architecture != Architecture::V6M },
    }
}

fn processor(board: &Board) -> Processor {
    let (triple, cpu) = match (board.architecture, board.core.as_str()) {
        (Architecture::V6M, "CortexM0") => ("thumbv6m-none-eabi", "cortex-m0"),
        (Architecture::V6M, _) => ("thumbv6m-none-eabi", "cortex-m0plus"),
        (Architecture::V7M, _) => ("thumbv7m-none-eabi", "cortex-m3"),
        (Architecture::V7EM, "CortexM7" | "CortexM7F") => ("thumbv7em-none-eabi", "cortex-m7"),
        (Architecture::V7EM, _) => ("thumbv7em-none-eabi", "cortex-m4"),
        (Architecture::V8MMainline, _) => ("thumbv8m.main-none-eabi", "cortex-m33"),
    };
    Processor { triple, cpu, has_fpu: board.has_fpu }
}

fn run(host: &dyn Host, step: &Step, input: &[u8]) -> Result<Vec<u8>, Failure> {
    crate::llvm_tools::run(host, step, input, "`--backend llvm`").map_err(|problem| Failure::Other(vec![*problem]))
}

fn failure(message: String, hint: String) -> Failure {
    Failure::Other(vec![*problem(Code::Tool, None, message, hint)])
}
