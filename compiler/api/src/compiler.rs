//! The driver: brings the inputs up to date, settles the front end, and runs the target's leg if that found no error.

mod editing;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clef_front::gateway::Publisher;
use rustc_hash::FxHashMap;

pub use self::editing::Inspection;
use crate::assets::Assets;
use crate::database::Database;
use crate::firmware::Firmware;
use crate::host::normalised;
use crate::hosted::Hosted;
use crate::kernels::Kernels;
use crate::overlays::Overlays;
use crate::project::{self, Project};
use crate::report::{Problem, located, place_of};
use crate::snapshot::{Files, Snapshot};
use crate::target::{Request, Target, chosen_tests};
use crate::{Host, Options, Report, Simulation, hardware, with_large_stack};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Job {
    Check,
    Measure,
    Build,
}

/// Leftovers below this count take too little memory to be worth a cold build.
const FEWEST_LEFTOVERS: usize = 1000;

pub struct Compiler {
    host: Overlays,
    entry: PathBuf,
    options: Options,
    db: Database,
    publisher: Publisher,
    firmware: Firmware,
    hosted: Hosted,
    kernels: Kernels,
    inputs: Inputs,
    assets: Assets,
    /// The most definitions and symbols that one build has had.
    largest_program: usize,
    /// The last one, unless it is cancelled.
    snapshot: Option<Snapshot>,
}

/// What has been read from the host, and what has to be read again.
#[derive(Default)]
struct Inputs {
    /// None until it is loaded, and after a manifest has changed.
    project: Option<Result<Project, Box<Problem>>>,
    folder: PathBuf,
    manifests: Vec<PathBuf>,
    files: Arc<Files>,
    /// Indexes into the project's sources, by normalised path.
    by_path: FxHashMap<PathBuf, usize>,
    unread: Vec<usize>,
    unreadable: BTreeMap<usize, Box<Problem>>,
    last_offer: Option<editing::Offer>,
}

impl Compiler {
    /// `entry` is a manifest, a folder that has one, or a single source file. Nothing is read before the first build.
    pub fn new(host: impl Host + 'static, entry: impl Into<PathBuf>, options: Options) -> Self {
        let db = Database::new();
        let firmware = Firmware::new(&db);
        Self {
            host: Overlays::over(host),
            entry: entry.into(),
            options,
            db,
            publisher: Publisher::default(),
            firmware,
            hosted: Hosted::default(),
            kernels: Kernels::default(),
            inputs: Inputs::default(),
            assets: Assets::default(),
            largest_program: 0,
            snapshot: None,
        }
    }

    pub fn set_options(&mut self, options: Options) {
        if options.board != self.options.board {
            self.everything_changed();
        }
        self.options = options;
    }

    /// Tells the compiler that one of [`Self::inputs`] has changed, appeared or gone.
    pub fn file_changed(&mut self, path: &Path) {
        self.cancel_snapshots();
        let is_asset = self.assets.forget(path);
        let source = normalised(path);
        self.inputs.last_offer.take_if(|offer| offer.path != source);
        match self.inputs.by_path.get(&source) {
            Some(&index) => self.inputs.unread.push(index),
            None if is_asset && !self.inputs.manifests.iter().any(|manifest| manifest == path) => {}
            None => self.everything_changed(),
        }
    }

    /// Reads every input again at the next build. Only what differs is compiled again.
    pub fn everything_changed(&mut self) {
        self.cancel_snapshots();
        (self.inputs.project, self.inputs.last_offer) = (None, None);
        self.assets.forget_all();
    }

    /// Reads the manifests, if they have changed. A build does this itself.
    pub fn load(&mut self) {
        if self.inputs.project.is_none() {
            let (project, folder, manifests) = project::load(&self.host, &self.entry, self.options.board.as_deref());
            let sources = project.iter().flat_map(|project| &project.sources);
            let count = sources.clone().count();
            let by_path: FxHashMap<PathBuf, usize> = sources.map(|source| normalised(&source.path)).zip(0..).collect();
            project.iter().for_each(|project| self.publisher.set_packages(project.packages.clone()));
            self.inputs = Inputs {
                files: Arc::new(Files::new(&folder, project.as_ref().ok())),
                project: Some(project),
                folder,
                manifests,
                unread: (0..count).collect(),
                by_path,
                ..Inputs::default()
            };
        }
    }

    /// The files and folders that the project consists of, or that loading it looked for. Assets join them in a build.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        let sources = self.inputs.project.iter().flatten().flat_map(|project| &project.sources);
        self.inputs
            .manifests
            .iter()
            .chain(sources.map(|source| &source.path))
            .map(PathBuf::as_path)
            .chain(self.assets())
    }

    /// The files that the last build embedded, or looked for.
    pub fn assets(&self) -> impl Iterator<Item = &Path> {
        self.assets.paths()
    }

    /// Reads those again, and tells whether any has changed. A watcher needs this for one that it has only just learnt of.
    pub fn refresh_assets(&mut self) -> bool {
        self.assets.refresh(&self.host)
    }

    /// The folder that the paths in diagnostics count from. It is known once the project is loaded.
    pub fn folder(&self) -> &Path {
        &self.inputs.folder
    }

    /// The stem of the artifacts' names, once the project is loaded.
    pub fn name(&self) -> Option<&str> {
        Some(&self.inputs.project.as_ref()?.as_ref().ok()?.name)
    }

    /// Saves the memory of some results that only a rebuild reads. Rebuilds still work, and take longer.
    pub fn expect_one_build(&mut self) {
        self.cancel_snapshots();
        clef_middle::keep_for_one_build(&mut self.db);
    }

    pub fn build(&mut self) -> Report {
        self.run(Job::Build)
    }

    /// The diagnostics of a build, without artifacts. A package without an entry point checks as a library.
    pub fn check(&mut self) -> Report {
        self.run(Job::Check)
    }

    /// Tells what takes the flash, the RAM and the stack. It gives no artifacts, and ignores budgets.
    pub fn measure(&mut self) -> Report {
        self.run(Job::Measure)
    }

    /// Checks a hardware design, and steps it in the evaluator. It also gives how many cycles it has written.
    pub fn simulate(&mut self, simulation: Simulation) -> std::io::Result<(Report, u64)> {
        let (mut report, mut problems, mut cycles) = (self.check(), Vec::new(), 0);
        if let Some(Ok(project)) = self.inputs.project.as_ref().filter(|_| !report.has_errors())
            && let Ok(Some(Target::Hardware(board))) = Target::choose(&self.db, project, &self.options, Job::Check)
            && let Ok(Some(design)) = hardware::design_key(&self.db, project, board, false)
        {
            cycles = with_large_stack(|| hardware::simulate(&self.db, &self.host, design, simulation, &mut problems))?;
        }
        report.diagnostics.extend(problems.into_iter().map(Into::into));
        Ok((report, cycles))
    }

    /// Takes back the artifacts of a build, which makes the next one sooner. Call it while there is nothing else to do.
    pub fn recycle(&mut self, artifacts: Vec<crate::Artifact>) {
        artifacts.into_iter().take(1).for_each(|image| self.firmware.recycle(image.bytes));
    }

    fn run(&mut self, job: Job) -> Report {
        let mut report = Report::default();
        with_large_stack(|| {
            self.cancel_snapshots();
            self.drop_leftovers();
            let problems = self.compile_within_limits(job, &mut report).err().unwrap_or_default();
            report.diagnostics.extend(problems.into_iter().map(Into::into));
        });
        report.executed = self.db.take_executed();
        report
    }

    /// Salsa keeps the results for a definition or an instance that is gone. Once those are a good part of all, this
    /// starts over, which costs a cold build and makes the memory of a long session level off.
    fn drop_leftovers(&mut self) {
        let definitions = self.publisher.definition_counts(&self.db);
        let symbols =
            std::cmp::max_by_key(self.firmware.symbol_counts(), self.hosted.symbol_counts(), |counts| counts.1);
        self.largest_program = self.largest_program.max(definitions.0 + symbols.0);
        let leftovers = (definitions.1 + symbols.1).saturating_sub(self.largest_program);
        if leftovers > FEWEST_LEFTOVERS.max(self.largest_program / 4) {
            self.start_over();
        }
    }

    fn start_over(&mut self) {
        self.db = Database::new();
        (self.publisher, self.firmware) = (Publisher::default(), Firmware::new(&self.db));
        (self.hosted, self.assets, self.largest_program) = (Hosted::default(), Assets::default(), 0);
        self.everything_changed();
    }

    /// Only a cold build may find a program too large, as a warm one also counts what has been deleted.
    fn compile_within_limits(&mut self, job: Job, report: &mut Report) -> Result<(), Vec<Problem>> {
        let runaway = self.db.runaway.clone();
        let is_warm = runaway.is_charged();
        runaway.catch(|| self.compile(job, report)).unwrap_or_else(|error| {
            let (problem, stop) = (located(&self.db, *error), self.db.stop.take());
            self.start_over();
            self.load();
            (self.db.stop, *report) = (stop, Report::default());
            if is_warm { self.compile_within_limits(job, report) } else { Err(vec![problem]) }
        })
    }

    fn compile(&mut self, job: Job, report: &mut Report) -> Result<(), Vec<Problem>> {
        self.read_inputs()?;
        self.publisher.settle(&mut self.db);
        let Some(Ok(project)) = &self.inputs.project else { return Ok(()) };
        let missing = self.assets.publish(&mut self.db, &mut self.publisher, &self.host, project);
        let stale = self.publisher.take_stale();
        self.hosted.invalidate(&stale);
        self.firmware.invalidate(stale);
        report.diagnostics.extend(
            self.publisher.diagnostics().map(|found| found.clone().map_place(|span| place_of(&self.db, span)).into()),
        );
        report.diagnostics.extend(missing.into_iter().map(|found| located(&self.db, found).into()));
        self.options.promote_warnings(&mut report.diagnostics);
        if report.has_errors() {
            return Ok(());
        }
        let tests = self.options.tests.as_ref().map(|choice| chosen_tests(&self.db, choice));
        report.tests = tests.iter().flatten().map(ToString::to_string).collect();
        let target = Target::choose(&self.db, project, &self.options, job).map_err(|problem| vec![*problem])?;
        if target.as_ref().is_some_and(|target| target.occasion(tests).publish(&mut self.db)) {
            self.firmware.invalidate_all();
            self.hosted.invalidate_all();
        }
        let objects = self.assets.objects(project)?;
        let request =
            Request { objects: &objects, db: &mut self.db, host: &self.host, project, options: &self.options, job };
        match target {
            Some(Target::Firmware(board)) => self.firmware.run(request, board, report)?,
            Some(Target::Host(board)) => self.hosted.run(request, board, report)?,
            Some(Target::Hardware(board)) => hardware::run(request, board, report).map_err(|problem| vec![*problem])?,
            Some(Target::Kernel(accelerator)) => self.kernels.run(request, accelerator, report)?,
            None => {}
        }
        self.options.promote_warnings(&mut report.diagnostics);
        if report.has_errors() {
            (report.size, report.usage, report.artifacts) = (None, None, Vec::new());
        }
        Ok(())
    }

    #[tracing::instrument(skip_all)]
    fn read_inputs(&mut self) -> Result<(), Vec<Problem>> {
        self.load();
        let project = match &self.inputs.project {
            Some(Ok(project)) => project,
            other => {
                return Err(other
                    .iter()
                    .filter_map(|failed| failed.as_ref().err())
                    .map(|problem| (**problem).clone())
                    .collect());
            }
        };
        for index in self.inputs.unread.drain(..) {
            let source = &project.sources[index];
            self.inputs.unreadable.remove(&index);
            match project::read_text(&self.host, &source.path, source.id.path().as_ref(), source.listed_at.as_ref()) {
                Ok(text) => self.publisher.set_text(&mut self.db, source.id, &text),
                Err(problem) => drop(self.inputs.unreadable.insert(index, problem)),
            }
        }
        if self.inputs.unreadable.is_empty() {
            Ok(())
        } else {
            Err(self.inputs.unreadable.values().map(|problem| (**problem).clone()).collect())
        }
    }
}
