//! The FPGA leg: finds the design, asks the back end about it, and joins the answers with source lines.

mod design;
mod stimulus;
mod waves;
mod wording;

use clef_fpga::DesignKey;
use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::{Reader, View};
use clef_front::{Db, DefId, DefKey, Loc};

pub use self::design::{Design, PathStep, Port, Register, TimingPath};
pub use self::waves::Simulation;
pub(crate) use self::waves::simulate;
use crate::compiler::Job;
use crate::project::Project;
use crate::report::{Problem, located, problem, start_of};
use crate::target::Request;
use crate::{Artifact, Report};

pub(crate) fn run(request: Request, board: DefId, report: &mut Report) -> Result<(), Box<Problem>> {
    let Request { db, project, job, .. } = request;
    let locate = |found: Box<Diagnostic<Loc>>| Box::new(located(db, *found));
    let family = clef_fpga::board(db, DefKey::of(db, board)).map_err(locate)?.family;
    let Some(key) = design_key(db, project, board, job != Job::Check)? else { return Ok(()) };
    let analysis = clef_fpga::analyse(db, key).map_err(locate)?;
    let design = Design::new(db, key, &analysis, family, project.checked_hertz);
    report.diagnostics.extend(design.remarks());
    if job == Job::Build {
        let files = clef_fpga::files(db, key, &project.name).into_iter().map(|file| (file.extension, file.text));
        let artifact = |(extension, text): (&str, String)| Artifact {
            name: format!("{}.{extension}", project.name),
            bytes: text.into(),
        };
        report.artifacts = files.chain([("report.txt", design.to_string())]).map(artifact).collect();
    }
    report.design = Some(design);
    Ok(())
}

/// The one `[<HardwareModule>]`.
pub(crate) fn design_key<'db>(
    db: &'db dyn Db,
    project: &Project,
    board: DefId,
    is_required: bool,
) -> Result<Option<DesignKey<'db>>, Box<Problem>> {
    match View::new(db, Reader::Driver).program().designs[..] {
        [(def, latency)] => Ok(Some(DesignKey::new(db, def, board, project.latency.unwrap_or(latency)))),
        [(first, _), (second, _), ..] => {
            let hint = "keep `[<HardwareModule>]` on one value, and call the other's step from its own";
            let found = Diagnostic::new(Code::BadDesign, Loc::head(second), "this is a second design", hint);
            Err(Box::new(located(db, found.related(Loc::head(first), "the first"))))
        }
        [] if is_required => {
            let place = project.sources.last().and_then(|source| start_of(db, source.id));
            let hint = "mark a record with `InitialState`, `Step` and `Clock` as `[<HardwareModule>]`";
            Err(problem(Code::BadDesign, place, "an FPGA board needs a design, and this project has none", hint))
        }
        [] => Ok(None),
    }
}
