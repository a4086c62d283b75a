//! Takes a request through the microcontroller leg, and puts the outcome in the report.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{DefId, DefKey, Loc};

use super::{Failure, Firmware};
use crate::compiler::Job;
use crate::report::{Problem, located};
use crate::target::{Request, entry_point};
use crate::{Report, board};

pub(crate) struct FirmwareBoard {
    pub descriptor: DefId,
    /// The project names no board, so what only this one lacks is no error.
    pub is_stand_in: bool,
}

impl Firmware {
    pub fn run(&mut self, request: Request, chosen: FirmwareBoard, report: &mut Report) -> Result<(), Vec<Problem>> {
        let (Request { db, host, project, options, job }, FirmwareBoard { descriptor, is_stand_in }) =
            (request, chosen);
        let board = board::board(db, DefKey::new(db, descriptor)).clone().map_err(|found| vec![located(db, *found)])?;
        let Some(entry) = entry_point(db, project, job != Job::Check).map_err(|problem| vec![*problem])? else {
            return Ok(());
        };
        report.emulator.clone_from(&board.emulator);
        report.probe.clone_from(&board.probe);
        let outcome = self.build(db, host, project, &board, options, job);
        let at = |def, found: Diagnostic<()>| located(db, found.map_place(|()| Loc::head(def)));
        let linked = match outcome {
            Ok(linked) => linked,
            Err(Failure::Code(diagnostics)) => {
                let relevant = diagnostics.into_iter().filter(|found| !is_stand_in || found.code != Code::NotOnBoard);
                return Err(relevant.map(|found| located(db, found)).collect());
            }
            Err(Failure::DoesNotFit(_)) if is_stand_in => return Ok(()),
            Err(Failure::DoesNotFit(found)) => return Err(vec![at(entry, found)]),
            Err(Failure::Board(found)) => return Err(vec![at(descriptor, found)]),
            Err(Failure::Other(problem)) => return Err(vec![*problem]),
        };
        if !is_stand_in {
            report.diagnostics.extend(linked.warning.map(|warning| at(entry, warning).into()));
            report.size = Some(linked.size);
        }
        (report.usage, report.artifacts) = (linked.usage, linked.artifacts);
        Ok(())
    }
}
