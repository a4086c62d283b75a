//! Asks the middle end's queries on behalf of one definition.

use clef_front::gateway::{Reader, View};
use clef_front::types::{Ty, TyKind};
use clef_front::{Db, DefId, DefKey};
use clef_ir::analysis::escape::Summary;
use clef_ir::{Function, Hook, Instance, Object, Part};

use crate::constants::{self, Initial};
use crate::optimise::{self, Finished, Optimised};
use crate::placement::{self, Placement};
use crate::{InstanceKey, Settings, lower, specialise, startup};

/// Every question about another definition's code goes through here, so that the gateway learns who depends on whom.
#[derive(Clone, Copy)]
pub struct Context<'db> {
    pub view: View<'db>,
}

impl<'db> Context<'db> {
    pub fn new(db: &'db dyn Db, reader: DefId) -> Self {
        Self { view: View::new(db, Reader::Code(reader)) }
    }

    /// The IR that a back end translates.
    pub fn finished(self, instance: Instance, target: clef_ir::optimise::Target) -> Finished {
        optimise::finish(self, self.optimised(instance), target)
    }

    /// The IR that becomes logic: unoptimised, and with the source's names.
    pub fn named(self, instance: Instance) -> &'db Function {
        lower::named(self.db(), self.key(instance))
    }

    /// The contents of `Symbol::Static(def, index)` when the program starts.
    pub fn object(self, def: DefId, index: u32) -> Option<&'db Object> {
        self.initial(def).objects.get(index as usize)
    }

    pub fn hook(self, hook: Hook) -> Option<Instance> {
        let hooks = Settings::get(self.db()).hooks(self.db())?;
        Some(match hook {
            Hook::Write => hooks.write,
            Hook::WriteError => hooks.write_error,
            Hook::Exit => startup("finish"),
        })
    }

    /// Whether a function may hold on to a pointer that it is given.
    pub fn keeps_arguments(self, instance: Instance) -> bool {
        self.summary(instance).stored.iter().any(|(pointee, _)| *pointee != clef_ir::analysis::escape::Port::Outside)
    }

    pub(crate) fn is_host(self) -> bool {
        Settings::get(self.db()).is_host(self.db())
    }

    pub(crate) fn tests(self) -> Option<&'db [DefId]> {
        Settings::get(self.db()).tests(self.db()).as_deref()
    }

    pub(crate) fn db(self) -> &'db dyn Db {
        self.view.db
    }

    pub(crate) fn initial(self, def: DefId) -> &'db Initial {
        self.view.depend_on_code(def);
        constants::initial(self.db(), DefKey::of(self.db(), def))
    }

    pub(crate) fn lowered(self, instance: Instance) -> &'db Function {
        lower::unoptimised(self.db(), self.key(instance))
    }

    pub(crate) fn specialised(self, instance: Instance) -> &'db Function {
        specialise::specialised(self.db(), self.key(instance))
    }

    pub(crate) fn machine(self, instance: Instance) -> &'db crate::machine::Machine {
        crate::machine::machine(self.db(), self.key(instance))
    }

    pub(crate) fn summary(self, instance: Instance) -> &'db Summary {
        placement::summary(self.db(), self.key(instance))
    }

    pub(crate) fn placement(self, instance: Instance) -> &'db Placement {
        placement::placement(self.db(), self.key(instance))
    }

    pub(crate) fn optimised(self, instance: Instance) -> &'db Optimised {
        optimise::optimised(self.db(), self.key(instance))
    }

    /// The instances of its recursive group that `instance` leads to.
    pub(crate) fn reach(self, instance: Instance) -> &'db [Instance] {
        specialise::reach(self.db(), self.key(instance))
    }

    /// Whether `callee` can lead back to `caller`. Asking for such a callee's code would be a cycle of queries.
    pub(crate) fn leads_back(self, callee: Instance, caller: Instance) -> bool {
        self.share_group(callee, caller) && self.reach(callee).contains(&caller)
    }

    /// Only definitions of one group can be recursive with each other.
    pub(crate) fn share_group(self, first: Instance, second: Instance) -> bool {
        self.share_source_group(first.def, second.def)
            || self.may_dispatch(first) && self.may_dispatch(second)
            || self.may_be_driver(first) && self.may_be_driver(second)
    }

    /// A board's function may call the library, which calls the board back. All those are one group too.
    pub(crate) fn may_be_driver(self, instance: Instance) -> bool {
        self.view.traits(instance.def).uses_board && crate::board::may_be_part_of(self.db(), instance.def)
    }

    /// A member may call generic code at its own type, which calls a member back. All those are one group.
    fn may_dispatch(self, instance: Instance) -> bool {
        fn has_members(view: View, ty: Ty) -> bool {
            let is_own = matches!(ty.kind(), TyKind::Named(def, _) if !def.file.is_library() && view.type_def(*def).has_members());
            is_own || ty.kind().parts().any(|part| has_members(view, part))
        }
        match &instance.part {
            Part::Entry(thunk) | Part::Step(thunk) => thunk.target.is_some_and(|target| self.may_dispatch(target)),
            Part::Lambda(_) => {
                self.view.traits(instance.def).is_dispatched
                    || instance.type_arguments.iter().any(|&ty| has_members(self.view, ty))
            }
        }
    }

    pub(crate) fn share_source_group(self, first: DefId, second: DefId) -> bool {
        // Lowering adds calls between these that their source does not show.
        let is_structural =
            first.file.is_library() && first.module.name().is_some_and(|name| name.as_str() == lower::STRUCTURAL);
        let group = |def| self.view.traits(def).group;
        first == second
            || first.file == second.file && (is_structural || group(first).is_some() && group(first) == group(second))
    }

    pub(crate) fn lambda(self, instance: Instance) -> Option<&'db clef_front::typed::Lambda> {
        let Part::Lambda(id) = instance.part else { return None };
        self.view.body(instance.def)?.lambdas.get(id.0 as usize)
    }

    /// Whether it is the state machine of an `async { }`.
    pub(crate) fn is_task(self, instance: Instance) -> bool {
        !instance.is_root() && self.lambda(instance).is_some_and(|lambda| lambda.is_async)
    }

    pub(crate) fn key(self, instance: Instance) -> InstanceKey<'db> {
        self.view.depend_on_code(instance.def);
        InstanceKey::new(self.db(), instance)
    }
}
