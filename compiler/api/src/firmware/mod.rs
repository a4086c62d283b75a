//! The microcontroller leg: compiles what the vector table reaches, links it, and writes the artifacts.

mod artifacts;
mod foreign;
mod header;
mod helpers;
mod hints;
mod leg;
mod library;
mod limits;
mod llvm;
mod vectors;

use std::cell::Cell;
use std::sync::Arc;

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::Stale;
use clef_front::{Db, Loc, parallel};
use clef_image::formats::{self, RP2040_BOOT_CODE_SIZE};
use clef_image::{Fragment, Linker, MemoryMap};
use clef_ir::Symbol;
use clef_middle::{HandlerFacts, HandlerFault, Settings, analyse_handlers};
use clef_thumb::Core;
use salsa::Setter;

use self::artifacts::Sources;
use self::foreign::ForeignCode;
pub(crate) use self::leg::FirmwareBoard;
pub(crate) use self::vectors::FIRST_INTERRUPT;
use self::vectors::{Startup, Vectors};
use crate::board::Board;
use crate::compiler::Job;
use crate::database::Database;
use crate::project::Project;
use crate::report::{Problem, problem, with_way, with_ways};
use crate::settings::Wanted;
use crate::target::Request;
use crate::{Artifact, Backend, Emit, Goal, Size, Usage};

const FEWEST_PARALLEL_SYMBOLS: usize = 6;
/// The machine IR of this many functions is held at once. Salsa can drop it only between batches.
const LARGEST_BATCH: usize = 64;
const SMALLEST_BATCH: usize = 12;

pub(crate) struct Firmware {
    linker: Linker,
    foreign: ForeignCode,
    /// That of the last build, which is the first guess of the next.
    startup: Startup,
    /// Zeros for the next ELF. Fresh pages would take longer to map than to fill.
    spare: Cell<Vec<u8>>,
}

struct Linked {
    pub size: Size,
    pub artifacts: Vec<Artifact>,
    pub usage: Option<Usage>,
    pub warning: Option<Diagnostic<()>>,
}

enum Failure {
    Code(Vec<Diagnostic<Loc>>),
    DoesNotFit(Diagnostic<()>),
    Board(Diagnostic<()>),
    Other(Vec<Problem>),
}

impl Firmware {
    pub fn new(db: &Database) -> Self {
        Self {
            linker: Linker::new(db),
            foreign: ForeignCode::default(),
            startup: Startup::default(),
            spare: Cell::default(),
        }
    }

    pub fn invalidate(&mut self, stale: Stale) {
        self.linker.invalidate(stale);
    }

    pub fn invalidate_all(&mut self) {
        self.linker.invalidate_all();
    }

    pub fn symbol_counts(&self) -> (usize, usize) {
        self.linker.symbol_counts()
    }

    /// Tells all code of the board, the objects and the handlers, and gives what those must not do with a region.
    fn prepare(&mut self, request: &mut Request, board: &Board) -> Result<(Vectors, Vec<HandlerFault>), Failure> {
        let Request { db, project, options, objects, .. } = request;
        if self.foreign.update(*db, project, objects)? {
            self.linker.invalidate_all();
        }
        let may_allocate = options.tests.is_some() || project.may_allocate.unwrap_or(board.may_allocate);
        self.publish_board(db, board, options.goal, may_allocate);
        let vectors = Vectors::new(*db, board, &self.foreign).map_err(Failure::Code)?;
        let faults = self.publish_sharing(db, &vectors);
        Ok((vectors, faults))
    }

    fn build(
        &mut self,
        request: &mut Request,
        board: &Board,
        vectors: &Vectors,
        handler_faults: &[HandlerFault],
    ) -> Result<Linked, Failure> {
        let (db, host, project, options, job) =
            (&mut *request.db, request.host, request.project, request.options, request.job);
        let mut boot =
            board.second_stage.map(|stage| boot_block(clef_thumb::code(db, stage))).transpose()?.unwrap_or_default();
        let Project { stack_size, region_size, .. } = *project;
        let boot_size = boot.len() as u32;
        let memory =
            MemoryMap { flash: board.flash, ram: board.ram, boot_size, stack_size, has_region: false, region_size };
        let memory = self.settle(db, vectors, memory);

        let mut diagnostics = with_ways(self.linker.diagnostics(db), |symbol| self.linker.way_to(db, symbol));
        let forbidden = handler_faults.iter().filter(|_| memory.has_region);
        diagnostics.extend(forbidden.map(|fault| with_way(fault.diagnostic.clone(), &fault.way)));
        if memory.has_region {
            diagnostics.extend(clef_middle::find_cycle(&self.linker.captures(db)));
        }
        diagnostics.extend(limits::frame_beyond_ram(self.linker.largest_frame(db), memory));
        if !diagnostics.is_empty() {
            return Err(Failure::Code(diagnostics));
        }
        let faults = self.foreign.faults(&self.linker, project, board);
        if !faults.is_empty() {
            return Err(Failure::Other(faults));
        }
        let uses_llvm = options.backend == Backend::Llvm || options.emit.contains(&Emit::Mlir);
        if uses_llvm && self.linker.walked().any(|(symbol, fragment)| touches_c(symbol, fragment)) {
            let message = "firmware that calls C, or that C calls, cannot go through MLIR and LLVM";
            return Err(Failure::Other(vec![*problem(
                Code::NotImplemented,
                None,
                message,
                "build with `--backend native`",
            )]));
        }
        let mut assembly = None;
        if options.backend == Backend::Llvm && job != Job::Check {
            let compiled = self.compile_with_llvm(db, host, board, vectors, options.emit.contains(&Emit::Asm))?;
            if let Some(stage) = board.second_stage {
                boot = boot_block(&compiled.fragments[&Symbol::Function(stage)])?;
            }
            self.publish_llvm(db, &compiled, vectors, memory);
            assembly = compiled.assembly;
        }
        if job == Job::Build {
            self.linker.publish_debug(db);
        }
        let image = self.linker.link(db, &boot);
        let image = image.map_err(|overflow| Failure::DoesNotFit(limits::does_not_fit(&overflow, memory)))?;
        foreign::check_reach(&self.linker, project, image.flash_size())?;
        let size = Size {
            flash: image.flash_size(),
            ram: image.ram_size(),
            region: image.region_size(),
            stack: self.linker.stack_bound(db),
            stack_room: image.stack_room(),
        };
        if job != Job::Measure && options.tests.is_none() {
            limits::check_budgets(db, &image, project, size)?;
        }
        let sources = Sources { project, board, vector_table: vectors.table(self.startup), assembly };
        Ok(Linked {
            size,
            artifacts: if job == Job::Build { self.artifacts(db, &image, &sources, options) } else { Vec::new() },
            usage: (job == Job::Measure).then(|| image.usage(db)),
            warning: limits::may_overflow(db, &image, size),
        })
    }

    /// Compiles and publishes the program until what it needs is what it was compiled for: counts if it allocates, and
    /// the right start-up code. No need comes from the code that meets it, so the first guess leaves no trace.
    fn settle(&mut self, db: &mut Database, vectors: &Vectors, mut memory: MemoryMap) -> MemoryMap {
        let mut has_checked_overflow = false;
        loop {
            let table = vectors.table(self.startup);
            supply_reachable(&mut self.linker, db, table, |db, &symbol| self.foreign.fragment(db, symbol));
            if self.foreign.find_constructors(&self.linker) {
                self.linker.invalidate_all();
                continue;
            }
            memory.has_region = self.linker.has_reached(clef_thumb::allocator());
            if Settings::get(db).counts(db) != memory.has_region {
                Settings::get(db).set_counts(db).to(memory.has_region);
                self.linker.invalidate_all();
                continue;
            }
            let uses_fpu = self.linker.has_reached_fpu();
            if std::mem::replace(&mut self.startup.uses_fpu, uses_fpu) != uses_fpu {
                continue;
            }
            self.linker.publish(db, table, &vectors.roots(self.startup), memory);
            // Only recursion shows the need for certain while the larger handler of faults is in the image.
            let is_settled = match self.startup.may_overflow {
                true => has_checked_overflow || self.linker.stack_bound(db).is_none(),
                false => !self.linker.may_overflow(db),
            };
            if is_settled {
                return memory;
            }
            has_checked_overflow = !self.startup.may_overflow;
            self.startup.may_overflow = has_checked_overflow;
        }
    }

    /// Tells all code what the handlers touch, and gives what they must not do in a program with a region.
    fn publish_sharing(&mut self, db: &mut Database, vectors: &Vectors) -> Vec<HandlerFault> {
        let HandlerFacts { shared, faults } = analyse_handlers(db, &vectors.handlers(&self.foreign.exports));
        if *Settings::get(db).shared(db) != shared {
            Settings::get(db).set_shared(db).to(shared);
            self.linker.invalidate_all();
        }
        faults
    }

    fn publish_board(&mut self, db: &mut Database, board: &Board, goal: Goal, may_allocate: bool) {
        let core = Core::get(db);
        let has_changed = Wanted {
            goal,
            hooks: board.hooks,
            may_allocate,
            descriptor: board.descriptor,
            has_objects: self.foreign.has_objects(),
        }
        .publish(db);
        if has_changed || (core.isa(db), core.has_fpu(db)) != (board.isa(), board.has_fpu) {
            self.linker.invalidate_all();
        }
        if core.has_fpu(db) != board.has_fpu {
            core.set_has_fpu(db).to(board.has_fpu);
        }
        if core.isa(db) != board.isa() {
            core.set_isa(db).to(board.isa());
        }
    }
}

#[tracing::instrument(skip_all, name = "schedule")]
fn supply_reachable(
    linker: &mut Linker,
    db: &mut Database,
    root: Symbol,
    compile: impl Fn(&dyn Db, &Symbol) -> Arc<Fragment> + Sync + Copy,
) {
    linker.start_walk(root);
    loop {
        let stale = linker.next_stale();
        if stale.is_empty() {
            return;
        }
        // The few functions near the root bring in all that they may inline, so they go in several batches too.
        for batch in stale.chunks((stale.len() / 4).clamp(SMALLEST_BATCH, LARGEST_BATCH)) {
            for (&symbol, fragment) in batch.iter().zip(parallel::map(db, batch, FEWEST_PARALLEL_SYMBOLS, compile)) {
                linker.supply(symbol, fragment);
            }
            salsa::Database::trigger_lru_eviction(db);
        }
    }
}

fn touches_c(symbol: Symbol, fragment: &Fragment) -> bool {
    matches!(symbol, Symbol::Foreign(_)) || fragment.stack.calls_c()
}

fn boot_block(code: &Fragment) -> Result<Vec<u8>, Failure> {
    let fail = |message: String, hint| Err(Failure::Board(Diagnostic::new(Code::BadBoard, (), message, hint)));
    if let Some(relocation) = code.relocations.first() {
        return fail(
            format!("the second stage uses `{}`, and runs before flash can be read", relocation.target),
            "mark what it calls `inline`",
        );
    } else if code.bytes.len() > RP2040_BOOT_CODE_SIZE {
        return fail(
            format!("the second stage takes {} bytes of {RP2040_BOOT_CODE_SIZE}", code.bytes.len()),
            "move work to `Start`",
        );
    }
    Ok(formats::rp2040_boot_block(&code.bytes))
}
