//! Takes a request through the microcontroller leg, and puts the outcome in the report.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{DefId, DefKey, Loc};

use super::{Failure, Firmware};
use crate::board::{self, Board};
use crate::compiler::Job;
use crate::report::{Problem, located};
use crate::target::{Request, entry_point};
use crate::{Emit, Report};

pub(crate) struct FirmwareBoard {
    pub descriptor: DefId,
    /// The project names no board, so what only this one lacks is no error.
    pub is_stand_in: bool,
}

impl Firmware {
    pub fn run(
        &mut self,
        mut request: Request,
        chosen: FirmwareBoard,
        report: &mut Report,
    ) -> Result<(), Vec<Problem>> {
        let (FirmwareBoard { descriptor, is_stand_in }, db) = (chosen, &*request.db);
        let board = board::board(db, DefKey::of(db, descriptor)).clone().map_err(|found| vec![located(db, *found)])?;
        let wants_object = request.options.emit.contains(&Emit::Obj) && request.job == Job::Build;
        let needs_entry = request.job != Job::Check && !wants_object;
        let entry = entry_point(db, request.project, needs_entry).map_err(|problem| vec![*problem])?;
        if entry.is_none() && !wants_object {
            return Ok(());
        }
        let outcome = self.fill_report(&mut request, &board, entry, wants_object, report);
        let db = &*request.db;
        let at = |def, found: Diagnostic<()>| located(db, found.map_place(|()| Loc::head(def)));
        report.size = report.size.filter(|_| !is_stand_in);
        match outcome {
            Ok(_) | Err(Failure::DoesNotFit(_)) if is_stand_in => Ok(()),
            Ok(warning) => {
                report.diagnostics.extend(warning.zip(entry).map(|(warning, entry)| at(entry, warning).into()));
                Ok(())
            }
            Err(Failure::Code(diagnostics)) => {
                let relevant = diagnostics.into_iter().filter(|found| !is_stand_in || found.code != Code::NotOnBoard);
                Err(relevant.map(|found| located(db, found)).collect())
            }
            Err(Failure::DoesNotFit(found)) => Err(vec![at(entry.unwrap_or(descriptor), found)]),
            Err(Failure::Board(found)) => Err(vec![at(descriptor, found)]),
            Err(Failure::Other(problems)) => Err(problems),
        }
    }

    /// Gives a warning about the image, if there is one.
    fn fill_report(
        &mut self,
        request: &mut Request,
        board: &Board,
        entry: Option<DefId>,
        wants_object: bool,
        report: &mut Report,
    ) -> Result<Option<Diagnostic<()>>, Failure> {
        let (vectors, handler_faults) = self.prepare(request, board)?;
        let library = wants_object
            .then(|| self.library(request.db, request.project, board, &vectors, &handler_faults))
            .transpose()?;
        let mut warning = None;
        if entry.is_some() {
            (report.emulator, report.probe) = (board.emulator.clone(), board.probe.clone());
            let linked = self.build(request, board, &vectors, &handler_faults)?;
            (report.size, report.usage, report.artifacts, warning) =
                (Some(linked.size), linked.usage, linked.artifacts, linked.warning);
        }
        report.artifacts.extend(library.into_iter().flatten());
        Ok(warning)
    }
}
