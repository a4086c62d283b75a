//! `--emit obj`: the exported functions and the handlers as an object for a C project, with their header.

use clef_front::DefId;
use clef_middle::{Context, HandlerFault, Settings};
use salsa::Setter;

use super::foreign::unlinked;
use super::vectors::Vectors;
use super::{Failure, Firmware, header};
use crate::Artifact;
use crate::board::Board;
use crate::database::Database;
use crate::project::Project;
use crate::report::with_ways;

/// Unless the manifest says, the region has this part of the board's RAM.
const REGION_SHARE: u32 = 4;

impl Firmware {
    pub(super) fn library(
        &mut self,
        db: &mut Database,
        project: &Project,
        board: &Board,
        vectors: &Vectors,
        handler_faults: &[HandlerFault],
    ) -> Result<[Artifact; 2], Failure> {
        let initialiser = header::initialiser(&project.name);
        let start = DefId::library("ClefStartup", "initialise");
        let mut globals = vec![(
            initialiser.clone(),
            Context::new(db, start).callback(start).map_err(|found| Failure::Code(vec![*found]))?,
        )];
        globals.extend(self.foreign.exports.iter().map(|export| (export.name.to_string(), export.symbol)));
        globals.extend(vectors.named_as_in_c());
        let root = clef_thumb::table(globals.iter().map(|global| global.1));
        loop {
            self.linker.invalidate_all();
            super::supply_reachable(&mut self.linker, db, root, |db, &symbol| unlinked(db, symbol));
            let allocates = self.linker.has_reached(clef_thumb::allocator());
            if Settings::get(db).counts(db) == allocates {
                break;
            }
            Settings::get(db).set_counts(db).to(allocates);
        }
        // An image starts from linked fragments again.
        self.linker.invalidate_all();
        let fragments = || self.linker.walked().filter(|(symbol, _)| *symbol != root);
        let found = fragments().flat_map(|(_, fragment)| fragment.diagnostics.iter().map(|found| ((), found)));
        let mut diagnostics = with_ways(found, |()| Vec::new());
        if Settings::get(db).counts(db) {
            diagnostics.extend(handler_faults.iter().map(|fault| fault.diagnostic.clone()));
            diagnostics.extend(clef_middle::find_cycle(
                &fragments().flat_map(|(_, fragment)| fragment.captures.clone()).collect::<Vec<_>>(),
            ));
        }
        if !diagnostics.is_empty() {
            diagnostics.sort_by_cached_key(|found| (found.place.def.to_string(), found.place.site.0));
            return Err(Failure::Code(diagnostics));
        }
        let region_size = project
            .region_size
            .unwrap_or(board.ram.size / REGION_SHARE)
            .clamp(clef_image::LEAST_REGION, clef_image::LARGEST_REGION)
            & !7;
        let object = clef_image::foreign::relocatable(fragments(), &globals, region_size, board.architecture);
        let files = [("o", object), ("h", header::text(db, &initialiser, &self.foreign.exports).into())];
        Ok(files.map(|(extension, bytes)| Artifact { name: format!("{}.{extension}", project.name), bytes }))
    }
}
