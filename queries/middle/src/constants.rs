//! Module-level values. An initialiser runs at compile time if it can, and else before `main`.

use clef_front::types::Ty;
use clef_front::{Db, DefId, DefKey};
use clef_ir::evaluate::{Program, Stop, evaluate};
use clef_ir::{Function, Instance, Object};

use crate::Context;
use crate::representation::Representations;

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
    let variable = |cells| Object { shape, count: 1, cells };
    match evaluate(&Evaluation { context, functions: Default::default() }, Instance::root(def, Vec::new())) {
        Ok(value) => {
            Initial { objects: std::iter::once(variable(value.results)).chain(value.objects).collect(), stop: None }
        }
        Err(stop) => Initial { objects: vec![variable(Vec::new())], stop: Some(stop) },
    }
}

struct Evaluation<'db> {
    context: Context<'db>,
    /// Spares a hot call the way through salsa.
    functions: std::cell::RefCell<rustc_hash::FxHashMap<Instance, &'db Function>>,
}

impl<'db> Program<'db> for Evaluation<'db> {
    fn function(&self, instance: Instance) -> &'db Function {
        self.functions.borrow_mut().entry(instance).or_insert_with(|| self.context.lowered(instance))
    }

    fn object(&self, def: DefId, index: u32) -> Option<&'db Object> {
        self.context.object(def, index)
    }
}
