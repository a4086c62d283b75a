//! One project, built once or many times: the compiler, where its artifacts go, and how builds are reported.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clef_compiler::{Artifact, Compiler, Design, DiskHost, Emulator, Host, Options, Report, Size, Tests, is_manifest};

use crate::arguments::{BuildArguments, MessageFormat};
use crate::messages::{self, Reporter};
use crate::output::Output;
use crate::timings::Timings;
use crate::{Failure, dep_info, progress, size};

pub const TARGETS: &str = "targets";
const TESTS: &str = "tests";

pub struct Session {
    pub compiler: Compiler,
    arguments: BuildArguments,
    timings: Option<Timings>,
    output: Output,
    /// Whether the process ends after one job.
    is_last_job: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    Build,
    /// A build of tests, which goes to a folder of its own and is no news.
    Test,
    Check,
    Size {
        html: bool,
    },
}

pub struct Built {
    pub elf: PathBuf,
    pub uf2: Option<PathBuf>,
    /// The project's.
    pub folder: PathBuf,
    pub size: Option<Size>,
    /// Then `elf` is its SystemVerilog.
    pub design: Option<Design>,
    pub is_kernel: bool,
    pub emulator: Option<Emulator>,
    pub probe: Option<String>,
    pub tests: Vec<String>,
}

impl Built {
    /// Refuses what cannot be run or flashed.
    pub fn require_program(&self) -> Result<(), Failure> {
        if self.is_kernel {
            let hint = "launch it from a host program, with the module `Gpu` or `Npu`; `docs/kernels.md` shows how";
            return Err(messages::refuse("a kernel is no program to run or flash", hint));
        }
        if self.design.is_some() { Err(crate::hardware::refuse_to_run()) } else { Ok(()) }
    }
}

impl Session {
    pub fn open(arguments: BuildArguments) -> Self {
        let entry = arguments.path.clone().unwrap_or_else(nearest_project);
        let timings = arguments.timings.then(Timings::start);
        Self {
            compiler: Compiler::new(DiskHost, entry, arguments.options()),
            arguments,
            timings,
            output: Output::default(),
            is_last_job: false,
        }
    }

    pub fn format(&self) -> MessageFormat {
        self.arguments.message_format
    }

    pub fn choose_tests(&mut self, tests: Tests) {
        let options = self.arguments.options();
        let program_folder = options.program_folder.join(TESTS);
        self.compiler.set_options(Options { tests: Some(tests), program_folder, ..options });
    }

    /// Runs the only job of the process, which then ends without the cost of freeing what the compiler holds.
    pub fn finish(mut self, job: Job) -> Result<Built, Failure> {
        self.is_last_job = true;
        self.compiler.expect_one_build();
        without_huge_pages(|| std::mem::ManuallyDrop::new(self).run(job))
    }

    pub fn run(&mut self, job: Job) -> Result<Built, Failure> {
        let started = Instant::now();
        let mut report = match job {
            Job::Build | Job::Test => progress::during("Building", || self.compiler.build()),
            Job::Check => progress::during("Checking", || self.compiler.check()),
            Job::Size { html } => self.measure(html),
        };
        let mut folder = self.out_folder();
        folder.extend((job == Job::Test).then_some(TESTS));
        if self.arguments.wants_dep_info() && !report.artifacts.is_empty() {
            report.artifacts.push(dep_info::rule(&folder, &report.artifacts, &self.compiler));
        }
        self.reporter().diagnostics(&report.diagnostics);
        // A file that stays as it is gives Make no reason to run synthesis again.
        let is_new = |file: &&Artifact| !std::fs::read(folder.join(&file.name)).is_ok_and(|old| old == file.bytes);
        let changed: Option<Vec<_>> =
            report.design.as_ref().map(|_| report.artifacts.iter().filter(is_new).cloned().collect());
        let files = changed.as_ref().unwrap_or(&report.artifacts);
        let written = self.output.write(&folder, files, report.emulator == Some(Emulator::Host)).map_err(|error| {
            let hint = "check the folder and the free space, or choose another with `--out`";
            messages::refuse(&format!("cannot write to {}: {error}", folder.display()), hint)
        });
        let outcome = written.as_ref().map_err(|failure| *failure).and_then(|_| verdict(&report));
        if job != Job::Test || outcome.is_err() || self.format() == MessageFormat::Json {
            self.reporter().finished(&report, &folder, outcome.is_ok(), started.elapsed());
        }
        self.timings.iter().for_each(Timings::print);
        let elf = folder.join(report.artifacts.first().map_or("", |artifact| &artifact.name));
        let uf2 = report.artifacts.iter().find(|file| file.name.ends_with(".uf2")).map(|file| folder.join(&file.name));
        if !self.is_last_job {
            self.output.prepare_next(&folder, &report.artifacts);
            self.compiler.recycle(report.artifacts);
        }
        outcome.map(|()| Built {
            elf,
            uf2,
            probe: report.probe,
            tests: report.tests,
            folder: self.compiler.folder().to_owned(),
            size: report.size,
            design: report.design,
            is_kernel: report.is_kernel,
            emulator: report.emulator,
        })
    }

    /// Whether the last build could not be written for a full disk.
    pub fn lacks_room(&self) -> bool {
        self.output.lacks_room()
    }

    pub fn is_disk_still_full(&self) -> bool {
        self.output.is_still_full(&self.out_folder())
    }

    /// Where the artifacts go, once the project is loaded.
    pub fn out_folder(&self) -> PathBuf {
        self.arguments.out.clone().unwrap_or_else(|| self.compiler.folder().join(TARGETS))
    }

    pub fn reporter(&self) -> Reporter<'_> {
        Reporter { format: self.arguments.message_format, folder: self.compiler.folder() }
    }

    fn measure(&mut self, wants_html: bool) -> Report {
        let mut report = progress::during("Measuring", || self.compiler.measure());
        report.design.iter().for_each(|design| crate::hardware::print_size(design, self.arguments.message_format));
        if let (Some(size), Some(usage), Some(name)) = (report.size, &report.usage, self.compiler.name()) {
            size::print(size, usage, self.arguments.message_format);
            let page = || Artifact { name: format!("{name}.html"), bytes: size::treemap(name, size, usage).into() };
            report.artifacts.extend(wants_html.then(page));
        }
        report
    }
}

/// A watcher gains from huge pages. One job loses more by having them cleared, above all in a virtual machine.
fn without_huge_pages<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "linux")]
    if rustix::thread::transparent_huge_pages_are_disabled() == Ok(false) {
        _ = rustix::thread::disable_transparent_huge_pages(true);
        let result = work();
        // The programs that clefc starts would inherit the setting.
        _ = rustix::thread::disable_transparent_huge_pages(false);
        return result;
    }
    work()
}

/// The image that a project's last build wrote. Any other path is taken for an image itself.
pub fn built_elf(path: Option<PathBuf>) -> PathBuf {
    let path = path.unwrap_or_else(nearest_project);
    let mut compiler = Compiler::new(DiskHost, &path, Default::default());
    compiler.load();
    compiler.name().map_or(path, |name| compiler.folder().join(TARGETS).join(format!("{name}.elf")))
}

/// An error that is in no file is in the command.
pub fn verdict(report: &Report) -> Result<(), Failure> {
    match report.has_errors() {
        true if report.diagnostics.iter().any(|found| found.location.is_none()) => Err(Failure::Usage),
        true => Err(Failure::Program),
        false => Ok(()),
    }
}

/// The current folder, or the nearest above it that has a manifest.
pub fn nearest_project() -> PathBuf {
    let depth = std::env::current_dir().map_or(1, |folder| folder.components().count());
    let above = std::iter::successors(Some(PathBuf::new()), |folder| Some(folder.join("..")));
    above.take(depth).find(|folder| has_manifest(folder)).unwrap_or_default()
}

pub fn has_manifest(folder: &Path) -> bool {
    DiskHost.list(folder).is_ok_and(|paths| paths.iter().any(|path| is_manifest(path)))
}
