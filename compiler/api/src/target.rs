//! What a project is built for. Each kind of target has a leg, in a module of its own.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::{Reader, View};
use clef_front::{DefId, Loc};
use clef_host::Processor;
use clef_middle::Settings;
use clef_mlir::kernel::Accelerator;

use crate::compiler::Job;
use crate::database::Database;
use crate::firmware::FirmwareBoard;
use crate::hosted::{HostBoard, THIS_COMPUTER};
use crate::project::{BoardSource, Project};
use crate::report::{Problem, located, problem, start_of};
use crate::settings::Occasion;
use crate::{Host, Options, Tests, board};

/// A check of a program without a board goes as far as code generation, with this one.
const STAND_IN_BOARD: &str = "qemu-m33";

type Outcome<T> = Result<T, Box<Problem>>;

pub(crate) enum Target {
    Firmware(FirmwareBoard),
    Host(HostBoard),
    /// With the board's `PlatformDescriptor`.
    Hardware(DefId),
    Kernel(Accelerator),
}

/// What a leg is asked to do, once the front end has found no error.
pub(crate) struct Request<'a> {
    pub db: &'a mut Database,
    pub host: &'a dyn Host,
    pub project: &'a Project,
    /// The contents of the project's objects.
    pub objects: &'a [std::sync::Arc<[u8]>],
    pub options: &'a Options,
    pub job: Job,
}

impl Target {
    /// None if nothing is left to do.
    pub fn choose(db: &Database, project: &Project, options: &Options, job: Job) -> Outcome<Option<Self>> {
        let host = |processor, simulated| Ok(Some(Self::Host(HostBoard { processor, simulated })));
        let descriptor = match &project.board {
            Some(Ok(BoardSource::Host(processor))) => return host(*processor, None),
            Some(Ok(BoardSource::Accelerator(_))) if options.tests.is_some() => return host(THIS_COMPUTER, None),
            Some(Ok(BoardSource::Accelerator(accelerator))) => return Ok(Some(Self::Kernel(*accelerator))),
            Some(Ok(BoardSource::BuiltIn(def))) => *def,
            Some(Ok(BoardSource::File(file))) => board::descriptor_in(db, *file).ok_or_else(|| {
                let message = "this file has no value of type `Board.Descriptor` or `PlatformDescriptor`";
                problem(Code::BadBoard, start_of(db, *file), message, "`docs/boards.md` shows one")
            })?,
            _ if job == Job::Check && View::new(db, Reader::Driver).program().has_externs => {
                return host(Some(Processor::X86_64), None);
            }
            _ if job == Job::Check => {
                let stand_in = |descriptor| Self::Firmware(FirmwareBoard { descriptor, is_stand_in: true });
                return Ok(board::built_in(STAND_IN_BOARD).map(stand_in));
            }
            Some(Err(problem)) if options.tests.is_none() => return Err(problem.clone()),
            _ => return host(THIS_COMPUTER, None),
        };
        if board::is_fpga(db, descriptor) {
            return if options.tests.is_some() {
                host(THIS_COMPUTER, None)
            } else {
                Ok(Some(Self::Hardware(descriptor)))
            };
        }
        if options.tests.is_some() && options.board.is_none() && !board::is_in_qemu(db, descriptor) {
            return host(THIS_COMPUTER, Some(descriptor));
        }
        Ok(Some(Self::Firmware(FirmwareBoard { descriptor, is_stand_in: false })))
    }

    pub fn occasion(&self, tests: Option<Vec<DefId>>) -> Occasion {
        match self {
            Self::Host(board) => {
                Occasion { is_host: true, has_fixed_objects: false, simulated: board.simulated, tests }
            }
            _ => Occasion {
                is_host: false,
                has_fixed_objects: matches!(self, Self::Hardware(_) | Self::Kernel(_)),
                simulated: None,
                tests: tests.map(|tests| tests.into_iter().take(1).collect()),
            },
        }
    }
}

pub(crate) fn chosen_tests(db: &Database, choice: &Tests) -> Vec<DefId> {
    let is_chosen = |name: String| match choice {
        Tests::Matching(parts) => parts.is_empty() || parts.iter().any(|part| name.contains(part)),
        Tests::Named(wanted) => name == *wanted,
    };
    View::new(db, Reader::Driver).program().tests.iter().copied().filter(|test| is_chosen(test.to_string())).collect()
}

/// The first test if there are any to build, or the `[<EntryPoint>]`, or else the last top-level statement.
pub(crate) fn entry_point(db: &Database, project: &Project, is_required: bool) -> Outcome<Option<DefId>> {
    if let Some(tests) = Settings::get(db).tests(db) {
        return Ok(tests.first().copied());
    }
    let program = View::new(db, Reader::Driver).program();
    if let [first, second, ..] = program.entry_points[..] {
        let hint = "keep `[<EntryPoint>]` on one function";
        let found = Diagnostic::new(Code::EntryPoint, Loc::head(second), "this is a second entry point", hint);
        return Err(Box::new(located(db, found.related(Loc::head(first), "the first"))));
    }
    let entry = program.entry_points.first().or_else(|| program.values.iter().rfind(|def| def.is_statement())).copied();
    if entry.is_none() && is_required {
        let place = project.sources.last().and_then(|source| start_of(db, source.id));
        let hint = match program.designs[..] {
            [] if !program.kernels.is_empty() => "for its kernel, name a GPU or an NPU, as with `--board gpu-nvidia`",
            [] => "add `[<EntryPoint>]` and `let main _ = 0`; to check a library, use `clefc check`",
            _ => "for its `[<HardwareModule>]`, name an FPGA board, as with `--board icebreaker`",
        };
        return Err(problem(Code::EntryPoint, place, "this program has no entry point", hint));
    }
    Ok(entry)
}
