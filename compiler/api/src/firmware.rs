//! The microcontroller leg: compiles what the vector table reaches, links it, and writes the artifacts.

use std::collections::BTreeSet;
use std::sync::Arc;

use clef_front::Loc;
use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::Stale;
use clef_image::formats::{self, RP2040_BOOT_CODE_SIZE};
use clef_image::{Fragment, Image, Linker, MemoryMap, Overflow, Walk};
use clef_ir::{Instance, Symbol, optimise};
use clef_middle::{Context, HandlerFacts, HandlerFault, Settings, analyse_handlers, startup};
use clef_thumb::Core;
use salsa::Setter;

use crate::board::{Board, ImageKind};
use crate::database::Database;
use crate::project::Project;
use crate::report::{Problem, problem};
use crate::vectors::Vectors;
use crate::{Artifact, Emit, Goal, Options, Size, workers};

pub(crate) struct Firmware {
    linker: Linker,
}

pub(crate) enum Failure {
    Code(Vec<Diagnostic<Loc>>),
    DoesNotFit(Diagnostic<()>),
    Board(Diagnostic<()>),
    Other(Box<Problem>),
}

impl Firmware {
    pub fn new(db: &Database) -> Self {
        Self { linker: Linker::new(db) }
    }

    pub fn invalidate(&mut self, stale: Stale) {
        self.linker.invalidate(stale);
    }

    pub fn build(
        &mut self,
        db: &mut Database,
        project: &Project,
        board: &Board,
        options: &Options,
        wants_artifacts: bool,
    ) -> Result<(Size, Vec<Artifact>), Failure> {
        self.publish_board(db, board, options.goal, project.may_allocate.unwrap_or(board.may_allocate));
        let boot = board.second_stage.map(|stage| boot_block(db, stage)).transpose()?.unwrap_or_default();
        let vectors = Vectors::new(db, board).map_err(Failure::Code)?;
        let handlers = self.publish_sharing(db, &vectors);
        let table_for = |reset| vectors.table(startup(reset), startup("fault"));
        let mut vector_table = table_for("reset");
        // Whether the program allocates does not depend on whether it counts, so one more walk settles both.
        let mut walk = self.compile_reachable(db, vector_table);
        let has_region = self.linker.has_reached(&walk, clef_thumb::allocator());
        if Settings::get(db).counts(db) != has_region {
            Settings::get(db).set_counts(db).to(has_region);
            self.linker.invalidate_all();
            walk = self.compile_reachable(db, vector_table);
        }
        if board.has_fpu && self.linker.has_reached_fpu(&walk) {
            vector_table = table_for("resetWithFpu");
            self.compile_reachable(db, vector_table);
        }
        let Project { stack_size, region_size, .. } = *project;
        let memory = MemoryMap {
            flash: board.flash,
            ram: board.ram,
            boot_size: boot.len() as u32,
            stack_size,
            has_region,
            region_size,
        };
        self.linker.publish(db, vector_table, memory);

        let mut diagnostics = self.diagnostics(db);
        let forbidden = handlers.iter().filter(|_| has_region);
        diagnostics.extend(forbidden.map(|fault| with_way(fault.diagnostic.clone(), &fault.way)));
        if has_region {
            diagnostics.extend(clef_middle::find_cycle(&self.linker.captures(db)));
        }
        if !diagnostics.is_empty() {
            return Err(Failure::Code(diagnostics));
        }
        if wants_artifacts {
            self.linker.publish_debug(db);
        }
        let image =
            self.linker.link(db, &boot).map_err(|overflow| Failure::DoesNotFit(does_not_fit(&overflow, memory)))?;
        let size = Size { flash: image.flash.len() as u32, ram: image.ram_size() };
        check_budgets(project, size)?;
        let artifacts = if wants_artifacts { self.artifacts(db, &image, project, board, options) } else { Vec::new() };
        Ok((size, artifacts))
    }

    /// One for each place, with the calls that lead there.
    fn diagnostics(&self, db: &Database) -> Vec<Diagnostic<Loc>> {
        let mut diagnostics: Vec<Diagnostic<Loc>> = Vec::new();
        for (symbol, found) in self.linker.diagnostics(db) {
            if diagnostics.iter().any(|earlier| earlier.place == found.place) {
                continue;
            }
            diagnostics.push(with_way(found.clone(), &self.linker.way_to(db, symbol)));
        }
        diagnostics
    }

    /// Tells all code what the handlers touch, and gives what they must not do in a program with a region.
    fn publish_sharing(&mut self, db: &mut Database, vectors: &Vectors) -> Vec<HandlerFault> {
        let HandlerFacts { shared, faults } = analyse_handlers(db, &vectors.handlers());
        if *Settings::get(db).shared(db) != shared {
            Settings::get(db).set_shared(db).to(shared);
            self.linker.invalidate_all();
        }
        faults
    }

    /// Each fact is an input of its own, so that a change reruns only the queries that read it.
    fn publish_board(&mut self, db: &mut Database, board: &Board, goal: Goal, may_allocate: bool) {
        let (settings, core) = (Settings::get(db), Core::get(db));
        let goal = if goal == Goal::Speed { optimise::Goal::Speed } else { optimise::Goal::Size };
        if (settings.goal(db), settings.hooks(db), core.isa(db)) != (goal, Some(board.hooks), board.isa()) {
            self.linker.invalidate_all();
        }
        if settings.may_allocate(db) != may_allocate {
            settings.set_may_allocate(db).to(may_allocate);
            self.linker.invalidate_all();
        }
        if settings.descriptor(db) != Some(board.descriptor) {
            settings.set_descriptor(db).to(Some(board.descriptor));
            self.linker.invalidate_all();
        }
        if settings.goal(db) != goal {
            settings.set_goal(db).to(goal);
        }
        if settings.hooks(db) != Some(board.hooks) {
            settings.set_hooks(db).to(Some(board.hooks));
        }
        if core.has_fpu(db) != board.has_fpu {
            core.set_has_fpu(db).to(board.has_fpu);
            self.linker.invalidate_all();
        }
        if core.isa(db) != board.isa() {
            core.set_isa(db).to(board.isa());
        }
    }

    #[tracing::instrument(skip_all, name = "schedule")]
    fn compile_reachable(&mut self, db: &Database, vector_table: Symbol) -> Walk {
        let compile = |db: &Database, &symbol: &Symbol| -> Arc<Fragment> {
            match symbol {
                Symbol::Function(instance) => clef_thumb::code(db, instance).clone(),
                _ => Arc::new(clef_thumb::data(db, symbol)),
            }
        };
        let mut walk = self.linker.start_walk(vector_table);
        loop {
            let stale = self.linker.next_stale(&mut walk);
            if stale.is_empty() {
                return walk;
            }
            for (&symbol, fragment) in stale.iter().zip(workers::map(db, &stale, compile)) {
                self.linker.supply(&mut walk, symbol, fragment);
            }
        }
    }

    fn artifacts(
        &self,
        db: &Database,
        image: &Image,
        project: &Project,
        board: &Board,
        options: &Options,
    ) -> Vec<Artifact> {
        let usual = board.images.iter().map(|kind| match kind {
            ImageKind::Bin => Emit::Bin,
            ImageKind::Hex => Emit::Hex,
            ImageKind::Uf2(_) => Emit::Uf2,
        });
        let kinds: BTreeSet<Emit> = usual.chain(options.emit.iter().copied()).chain([Emit::Elf]).collect();
        let family =
            board.images.iter().find_map(|kind| if let ImageKind::Uf2(family) = kind { Some(*family) } else { None });
        let listing = |text: &dyn Fn(Instance) -> String| {
            self.linker
                .functions(db)
                .map(|instance| format!("{instance}:\n{}\n", text(instance)))
                .collect::<String>()
                .into_bytes()
        };
        let artifact = |kind| {
            let (extension, bytes) = match kind {
                Emit::Elf => ("elf", image.elf(board.architecture)),
                Emit::Bin => ("bin", image.flash.clone()),
                Emit::Hex => ("hex", formats::hex(image.origin, &image.flash)),
                Emit::Uf2 => ("uf2", formats::uf2(image.origin, &image.flash, family)),
                Emit::Map => ("map", image.map().into_bytes()),
                Emit::Asm => ("asm", listing(&|instance| clef_thumb::listing(db, instance))),
                Emit::Ir => (
                    "ir",
                    listing(&|instance| {
                        Context::new(db, instance.def).finished(instance, clef_thumb::stride).function.to_string()
                    }),
                ),
            };
            Artifact { name: format!("{}.{extension}", project.name), bytes }
        };
        kinds.into_iter().map(artifact).collect()
    }
}

/// Adds the user's functions among the calls that lead to the place.
fn with_way(mut found: Diagnostic<Loc>, way: &[Instance]) -> Diagnostic<Loc> {
    let callers = way.iter().map(|instance| instance.def).chain([found.place.def]);
    let mut names: Vec<String> = callers.filter(|def| !def.file.is_library()).map(|def| def.to_string()).collect();
    names.dedup();
    if names.len() > 1 {
        found.hint += &format!("\nthe program comes here through {}", names.join(" -> "));
    }
    found
}

fn boot_block(db: &Database, second_stage: Instance) -> Result<Vec<u8>, Failure> {
    let code = clef_thumb::code(db, second_stage);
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

fn does_not_fit(overflow: &Overflow, memory: MemoryMap) -> Diagnostic<()> {
    let Overflow { region, capacity, needed, largest } = overflow;
    let users = if memory.has_region { "the stack and the region" } else { "the stack" };
    let stack = if *region == "RAM" { format!(", {} of them for {users},", memory.reserved()) } else { String::new() };
    let message = format!(
        "the program is {} bytes too large for {region}: it needs {needed}{stack} and the board has {capacity}",
        needed - u64::from(*capacity)
    );
    let sizes: Vec<String> = largest.iter().map(|(name, size)| format!("{name} ({size} bytes)")).collect();
    Diagnostic::new(Code::DoesNotFit, (), message, format!("the largest are {}", sizes.join(", ")))
        .labelled("the program starts here")
}

fn check_budgets(project: &Project, size: Size) -> Result<(), Failure> {
    for (region, used, budget) in [("flash", size.flash, &project.flash_budget), ("RAM", size.ram, &project.ram_budget)]
    {
        if let Some((limit, place)) = budget.as_ref().filter(|budget| used > budget.0) {
            let message = format!("the program is {} bytes over its {region} budget: it takes {used}", used - limit);
            return Err(Failure::Other(problem(
                Code::DoesNotFit,
                Some(place.clone()),
                message,
                "raise the budget for one build, and see what takes the room with `--emit map`",
            )));
        }
    }
    Ok(())
}
