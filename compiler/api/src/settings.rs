//! Tells the middle end what a build is for. Each fact is set only if it differs, so that its readers rest otherwise.

use clef_front::DefId;
use clef_ir::optimise;
use clef_middle::{Hooks, Settings};
use salsa::Setter;

use crate::Goal;
use crate::database::Database;

/// Sets those of the fields that differ, and gives whether any did.
macro_rules! publish {
    ($db:ident, $($field:ident, $setter:ident = $value:expr;)*) => {{
        let (settings, mut has_changed) = (Settings::get($db), false);
        $(if settings.$field($db).clone() != $value {
            settings.$setter($db).to($value);
            has_changed = true;
        })*
        has_changed
    }};
}

/// What a leg that makes machine code decides.
pub(crate) struct Wanted {
    pub goal: Goal,
    pub hooks: Hooks,
    pub may_allocate: bool,
    pub descriptor: DefId,
    pub has_objects: bool,
}

impl Wanted {
    /// Tells whether any code may have changed.
    pub fn publish(self, db: &mut Database) -> bool {
        publish! { db,
            goal, set_goal = optimiser_goal(self.goal);
            hooks, set_hooks = Some(self.hooks);
            may_allocate, set_may_allocate = self.may_allocate;
            has_objects, set_has_objects = self.has_objects;
            descriptor, set_descriptor = Some(self.descriptor);
        }
    }
}

/// A kernel has no board's code, no console and no allocator.
pub(crate) fn publish_for_kernel(db: &mut Database, goal: Goal) {
    publish! { db,
        goal, set_goal = optimiser_goal(goal);
        hooks, set_hooks = None;
        may_allocate, set_may_allocate = false;
        counts, set_counts = false;
        descriptor, set_descriptor = None;
    };
}

fn optimiser_goal(goal: Goal) -> optimise::Goal {
    if goal == Goal::Speed { optimise::Goal::Speed } else { optimise::Goal::Size }
}

/// What the driver decides before any leg runs.
pub(crate) struct Occasion {
    pub is_host: bool,
    pub has_fixed_objects: bool,
    pub simulated: Option<DefId>,
    pub tests: Option<Vec<DefId>>,
}

impl Occasion {
    /// Tells whether any code may have changed.
    pub fn publish(self, db: &mut Database) -> bool {
        // A process has no interrupt handlers.
        let shared = if self.is_host { Default::default() } else { Settings::get(db).shared(db).clone() };
        publish! { db,
            is_host, set_is_host = self.is_host;
            has_fixed_objects, set_has_fixed_objects = self.has_fixed_objects;
            simulated, set_simulated = self.simulated;
            tests, set_tests = self.tests.clone();
            shared, set_shared = shared.clone();
        }
    }
}
