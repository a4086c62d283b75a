//! The salsa database, with the built-in library and a log of the queries that ran.

use std::sync::{Arc, Mutex, PoisonError};

use clef_front::gateway::Gateway;
use clef_ir::optimise::Goal;
use clef_middle::{InstanceKey, Settings};
use clef_thumb::Core;
use clef_thumb::isa::Isa;
use include_dir::{Dir, include_dir};
use salsa::plumbing::FromId;

use crate::Executed;
use crate::runaway::Runaway;

static LIBRARY: Dir = include_dir!("$CARGO_MANIFEST_DIR/library");

/// The queries of a back end, which are reported with the function that they ran for.
const CODE_QUERIES: [&str; 3] = ["selected", "allocated", "machine_code"];

#[salsa::db]
#[derive(Clone)]
pub(crate) struct Database {
    storage: salsa::Storage<Self>,
    gateway: Arc<Gateway>,
    executed: Arc<Mutex<Vec<salsa::DatabaseKeyIndex>>>,
    pub runaway: Arc<Runaway>,
    pub stop: Option<crate::cancellation::Stop>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl clef_front::Db for Database {
    fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    fn spread(&self, count: usize, work: &(dyn Fn(&dyn clef_front::Db, usize) + Sync)) {
        crate::workers::spread(self, count, |db, index| work(db, index));
    }

    fn charge(&self, key: salsa::Id, cost: u64) -> u64 {
        self.runaway.charge(key, cost)
    }

    fn give_up(&self, error: clef_front::diagnostic::Diagnostic<clef_front::Loc>) -> ! {
        self.runaway.give_up(error)
    }

    fn checkpoint(&self) {
        salsa::Database::unwind_if_revision_cancelled(self);
        if self.stop.as_ref().is_some_and(|should_stop| should_stop()) {
            std::panic::resume_unwind(Box::new(crate::Cancelled));
        }
    }
}

impl Database {
    pub fn new() -> Self {
        let executed = Arc::new(Mutex::new(Vec::new()));
        let log = executed.clone();
        let on_event = move |event: salsa::Event| {
            if let salsa::EventKind::WillExecute { database_key } = event.kind {
                log.lock().unwrap_or_else(PoisonError::into_inner).push(database_key);
            }
        };
        let files = LIBRARY.files().chain(LIBRARY.dirs().flat_map(Dir::files));
        let library = files.filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)));
        let db = Self {
            storage: salsa::Storage::new(Some(Box::new(on_event))),
            gateway: Arc::new(Gateway::new(library)),
            executed,
            runaway: Arc::default(),
            stop: None,
        };
        Settings::new(&db, Goal::Size, None, true, false, None, Default::default());
        Core::new(&db, Isa::Thumb2, false);
        db
    }

    /// The queries that ran since the last call.
    pub fn take_executed(&self) -> Executed {
        let mut keys = std::mem::take(&mut *self.executed.lock().unwrap_or_else(PoisonError::into_inner));
        keys.sort_unstable_by_key(|key| key.ingredient_index());
        let mut executed = Executed::default();
        for runs in keys.chunk_by(|first, second| first.ingredient_index() == second.ingredient_index()) {
            let name = salsa::Database::ingredient_debug_name(self, runs[0].ingredient_index()).into_owned();
            if CODE_QUERIES.contains(&name.as_str()) {
                let instances = runs.iter().map(|key| InstanceKey::from_id(key.key_index()).instance(self));
                executed.instances.insert(name.clone(), instances.collect());
            } else if clef_fpga::MODULE_QUERIES.contains(&name.as_str()) {
                let instances = runs.iter().map(|key| clef_fpga::function_of(self, key.key_index()));
                executed.instances.insert(name.clone(), instances.collect());
            }
            executed.counts.insert(name, runs.len());
        }
        executed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_has_no_errors_or_warnings() {
        let diagnostics = crate::with_large_stack(|| clef_front::library_diagnostics(&Database::new()));
        let lines: Vec<String> =
            diagnostics.iter().map(|found| format!("{:?}: {}", found.place, found.message)).collect();
        assert!(lines.is_empty(), "{}", lines.join("\n"));
    }
}
