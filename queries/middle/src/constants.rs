//! Module-level values. An initialiser runs at compile time if it can, and else before `main`.

use clef_front::types::Ty;
use clef_front::{Db, DefId, DefKey};
use clef_ir::evaluate::{Evaluated, Program, Stop, evaluate};
use clef_ir::{Constant, Function, Instance, Object};

use crate::representation::Representations;
use crate::{Context, Settings};

#[derive(PartialEq, Eq)]
pub(crate) struct Initial {
    /// The variable, then the objects that it leads to. If the value is not known, just the zeroed variable.
    pub objects: Vec<Object>,
    /// Why the initialiser has to run on the target.
    pub stop: Option<Stop>,
}

#[salsa::tracked]
pub(crate) fn initial<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Initial {
    let _span = tracing::info_span!("initial").entered();
    let def = key.def(db);
    let context = Context::new(db, def);
    let ty = context.view.signature(def).map_or_else(Ty::unit, |signature| signature.ty);
    let shape = Representations::new(context.view).variable_shape(ty);
    let sees_board = context.sees_board(def);
    let variable = |cells| Object { shape, count: 1, cells };
    match context.evaluate(Instance::root(def, Vec::new()), &[], sees_board) {
        Ok(value) => {
            Initial { objects: std::iter::once(variable(value.results)).chain(value.objects).collect(), stop: None }
        }
        Err(stop) => Initial { objects: vec![variable(Vec::new())], stop: Some(stop) },
    }
}

impl<'db> Context<'db> {
    /// The scalars of a module-level value, or why only the running program can know them.
    pub fn constants(self, def: DefId) -> Result<Vec<Constant>, Stop> {
        let initial = self.initial(def);
        initial.stop.map_or_else(|| Ok(crate::reflect::element(&initial.objects[0], 0)), Err)
    }

    /// Asking for the traits of a library's value would infer all that it mentions.
    fn sees_board(self, def: DefId) -> bool {
        !def.file.is_library() && self.view.traits(def).uses_board && !crate::board::may_be_part_of(self.db(), def)
    }

    /// The code and the objects of the program, for a caller that runs the evaluator many times.
    pub fn program(self) -> impl Program<'db> {
        Evaluation { context: self, sees_board: false, functions: Default::default() }
    }

    pub(crate) fn evaluate(self, code: Instance, arguments: &[Constant], sees_board: bool) -> Result<Evaluated, Stop> {
        evaluate(&Evaluation { context: self, sees_board, functions: Default::default() }, code, arguments)
    }
}

struct Evaluation<'db> {
    context: Context<'db>,
    sees_board: bool,
    /// Spares a hot call the way through salsa.
    functions: std::cell::RefCell<rustc_hash::FxHashMap<Instance, Option<&'db Function>>>,
}

impl<'db> Program<'db> for Evaluation<'db> {
    fn function(&self, instance: Instance) -> Option<&'db Function> {
        let may_run = || self.sees_board || !self.context.view.is_from_board(instance.def);
        *self
            .functions
            .borrow_mut()
            .entry(instance)
            .or_insert_with(|| may_run().then(|| self.context.lowered(instance)))
    }

    fn object(&self, def: DefId, index: u32) -> Option<&'db Object> {
        self.context.object(def, index)
    }

    fn has_fixed_objects(&self) -> bool {
        Settings::get(self.context.db()).has_fixed_objects(self.context.db())
    }
}
