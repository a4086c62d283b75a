//! The host leg: compiles what `main` reaches, and makes a Linux executable of it.

mod libraries;
mod linker;
mod listings;

use std::sync::Arc;

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::Stale;
use clef_front::{DefId, Loc, parallel};
use clef_host::{Piece, Pieces, Processor, Program};
use clef_ir::{Instance, Symbol};
use clef_middle::{Hooks, Settings};
use rustc_hash::FxHashMap;
use salsa::Setter;

use crate::compiler::Job;
use crate::database::Database;
use crate::report::{Problem, located, problem, with_ways};
use crate::settings::Wanted;
use crate::target::{Request, entry_point};
use crate::{Artifact, Backend, Emit, Emulator, Report};

/// Each name with its processor, and a description.
pub(crate) const BOARDS: [(&str, Option<Processor>, &str); 3] = [
    ("host", THIS_COMPUTER, "This computer, under Linux"),
    ("linux-x86_64", Some(Processor::X86_64), "Linux on x86-64, from any computer"),
    ("linux-aarch64", Some(Processor::AArch64), "Linux on AArch64, from any computer"),
];

pub(crate) const THIS_COMPUTER: Option<Processor> = match cfg!(target_os = "linux") {
    true if cfg!(target_arch = "x86_64") => Some(Processor::X86_64),
    true if cfg!(target_arch = "aarch64") => Some(Processor::AArch64),
    _ => None,
};

const FEWEST_PARALLEL_SYMBOLS: usize = 2;

#[derive(Clone, Copy)]
pub(crate) struct HostBoard {
    pub processor: Option<Processor>,
    /// The board whose drivers a test runs against simulated registers.
    pub simulated: Option<DefId>,
}

#[derive(Default)]
pub(crate) struct Hosted {
    /// What has been compiled and is still good, so that a build asks salsa only about the rest.
    compiled: FxHashMap<Symbol, Arc<Piece>>,
    reached_count: usize,
}

/// The pieces of a program, each with the index of one that refers to it.
struct Reached {
    pieces: Pieces,
    parents: Vec<usize>,
}

impl Hosted {
    pub fn invalidate(&mut self, stale: &Stale) {
        self.compiled.retain(|symbol, _| symbol.owner().is_none_or(|owner| !stale.code.contains(&owner)));
    }

    pub fn invalidate_all(&mut self) {
        self.compiled.clear();
    }

    /// How many symbols the last build reached, and how many are kept.
    pub fn symbol_counts(&self) -> (usize, usize) {
        (self.reached_count, self.compiled.len())
    }

    pub fn run(&mut self, request: Request, board: HostBoard, report: &mut Report) -> Result<(), Vec<Problem>> {
        let processor = supported(&request, board).map_err(|problem| vec![*problem])?;
        let Request { db, host, project, options, job, .. } = request;
        let Some(entry) = entry_point(db, project, job != Job::Check).map_err(|problem| vec![*problem])? else {
            return Ok(());
        };
        if wanted(processor, options, project).publish(db) {
            self.invalidate_all();
        }
        let reached = self.settle(db, processor);
        let diagnostics = reached.diagnostics(db);
        if !diagnostics.is_empty() {
            return Err(diagnostics.into_iter().map(|found| located(db, found)).collect());
        } else if job == Job::Check {
            return Ok(());
        }
        let program = Program::new(db, &reached.pieces, processor).ok_or_else(|| {
            let hint = "create large arrays inside `main`";
            vec![located(
                db,
                Diagnostic::new(
                    Code::DoesNotFit,
                    Loc::head(entry),
                    "the module-level values take about 2 GB or more",
                    hint,
                ),
            )]
        })?;
        let listings = listings::requested(db, project, options, &program, &reached.pieces)?;
        let bytes = linker::link(db, host, project, &options.program_folder, program, &reached.pieces)?;
        report.artifacts = [Artifact { name: project.name.clone(), bytes }].into_iter().chain(listings).collect();
        report.emulator = Some(Emulator::Host);
        Ok(())
    }

    /// Compiles the program until it counts references exactly if it allocates.
    fn settle(&mut self, db: &mut Database, processor: Processor) -> Reached {
        loop {
            let reached = self.compile_reachable(db, processor);
            let allocates = reached.pieces.contains_key(&Symbol::Function(clef_host::LOWERING.allocator()));
            if Settings::get(db).counts(db) == allocates {
                self.reached_count = reached.pieces.len();
                return reached;
            }
            Settings::get(db).set_counts(db).to(allocates);
            self.invalidate_all();
        }
    }

    #[tracing::instrument(skip_all, name = "schedule")]
    fn compile_reachable(&mut self, db: &Database, processor: Processor) -> Reached {
        let mut reached = Reached { pieces: Pieces::default(), parents: vec![0] };
        let unset = Arc::new(Piece::default());
        reached.pieces.insert(clef_host::entry(), unset.clone());
        let mut wave = 0..1;
        while !wave.is_empty() {
            let symbols = reached.pieces[wave.clone()].keys().copied();
            let missing: Vec<Symbol> = symbols.filter(|symbol| !self.compiled.contains_key(symbol)).collect();
            let compiled = parallel::map(db, &missing, FEWEST_PARALLEL_SYMBOLS, |db, &symbol| {
                crate::fault::about(symbol, || clef_host::piece(db, symbol, processor))
            });
            self.compiled.extend(missing.into_iter().zip(compiled));
            for index in wave.clone() {
                let piece = &self.compiled[&reached.pieces.keys()[index]];
                piece.references().for_each(|symbol| _ = reached.pieces.entry(symbol).or_insert_with(|| unset.clone()));
                reached.parents.resize(reached.pieces.len(), index);
                reached.pieces[index] = piece.clone();
            }
            wave = wave.end..reached.pieces.len();
        }
        reached
    }
}

impl Reached {
    fn diagnostics(&self, db: &Database) -> Vec<Diagnostic<Loc>> {
        let found = self
            .pieces
            .values()
            .enumerate()
            .flat_map(|(index, piece)| piece.diagnostics.iter().map(move |found| (index, found)));
        let mut diagnostics = with_ways(found, |index| self.way_to(index));
        if Settings::get(db).counts(db) {
            let captures: Vec<_> = self.pieces.values().flat_map(|piece| &piece.captures).copied().collect();
            diagnostics.extend(clef_middle::find_cycle(&captures));
        }
        diagnostics
    }

    fn way_to(&self, index: usize) -> Vec<Instance> {
        let backwards = std::iter::successors(Some(index), |&index| (index > 0).then(|| self.parents[index]));
        let mut way: Vec<Instance> = backwards.filter_map(|index| self.pieces.keys()[index].as_function()).collect();
        way.reverse();
        way
    }
}

fn wanted(processor: Processor, options: &crate::Options, project: &crate::project::Project) -> Wanted {
    let runtime = |name| DefId::library("ClefHost", name);
    let [write, write_error] = ["writeOutput", "writeError"].map(|name| Instance::root(runtime(name), Vec::new()));
    Wanted {
        goal: options.goal,
        has_objects: false,
        hooks: Hooks { write, write_error },
        may_allocate: options.tests.is_some() || !project.is_static_on_host,
        descriptor: runtime(if processor == Processor::X86_64 { "x86_64" } else { "aarch64" }),
    }
}

fn supported(request: &Request, board: HostBoard) -> Result<Processor, Box<Problem>> {
    let refuse = |message: &str, hint: &str| problem(Code::UnknownBoard, None, message, hint);
    let is_for_firmware = |kind: &Emit| matches!(kind, Emit::Bin | Emit::Hex | Emit::Uf2 | Emit::Obj);
    if request.job == Job::Measure {
        return Err(refuse("a host program has no flash or stack bound", "name a microcontroller with `--board`"));
    } else if request.options.backend != Backend::Native {
        return Err(refuse("`--backend llvm` builds only firmware", "name a microcontroller with `--board`"));
    } else if request.options.emit.iter().any(is_for_firmware) {
        return Err(refuse(
            "a host program has no `bin`, `hex`, `uf2` or `obj`",
            "name a microcontroller with `--board`",
        ));
    }
    board.processor.ok_or_else(|| {
        refuse("host programs need Linux on x86-64 or AArch64", "name one of `clefc boards` with `--board`")
    })
}
