//! The fields of a class that have no annotation.
//!
//! The constructor and the members that use such a field are inferred together. Its type is then part of the
//! constructor's signature, as the class's own definition cannot wait for inference.

use super::checker::Checker;
use super::solver::Solver;
use crate::diagnostic::{Code, Diagnostic};
use crate::items::file_scope;
use crate::types::{Ty, TyKind};
use crate::{DefId, Loc, Name, Site};

pub(super) struct InferredField {
    pub class: DefId,
    /// The type arguments of the class in its constructor.
    pub arguments: Vec<Ty>,
    pub name: Name,
    pub ty: Ty,
    pub place: Loc,
}

impl Checker<'_, '_> {
    pub fn infer_field(&mut self, class: DefId, arguments: &[Ty], name: Name, ty: Ty, site: Site) {
        let field = InferredField { class, arguments: arguments.to_vec(), name, ty, place: self.loc(site) };
        self.solver.inferred_fields.push(field);
    }
}

impl Solver<'_> {
    /// The type of an inferred field, in a member of its class.
    pub fn inferred_field(&mut self, class: DefId, arguments: &[Ty], name: Name, place: Loc) -> Ty {
        let found = self.inferred_fields.iter().find(|field| (field.class, field.name) == (class, name));
        let Some(field) = found else { return Ty::error() };
        let [own, given] = [&field.arguments[..], arguments].map(|types| Ty::new(TyKind::Named(class, types.to_vec())));
        let ty = field.ty;
        self.expect(own, given, place);
        ty
    }

    /// A field is generic only in the parameters of its class.
    pub fn keep_fields_monomorphic(&mut self) {
        for field in &self.inferred_fields {
            let (mut parameters, mut variables) = (Vec::new(), Vec::new());
            field.arguments.iter().for_each(|&argument| self.table.unsolved_in(argument, &mut parameters));
            self.table.unsolved_in(field.ty, &mut variables);
            for variable in variables.into_iter().filter(|variable| !parameters.contains(variable)) {
                self.table.lower(variable, self.table.level);
            }
        }
    }

    /// Whether a type has a finite size is decided before inference, so no inferred field may lead back to its class.
    pub fn check_inferred_fields(&mut self, constructor: DefId) {
        let db = self.view.db;
        let mut fields = self.inferred_fields.iter().filter(|field| field.place.def == constructor).peekable();
        let Some(class) = fields.peek().map(|field| field.class) else { return };
        let Some(file) = db.gateway().source(db, constructor.file) else { return };
        let positions = &file_scope(db, file).positions;
        let is_its_peer = |def: DefId| positions.get(&def) >= positions.get(&class);
        if let Some(field) = fields.find(|field| mentions(self.table.resolve(field.ty), &is_its_peer)) {
            let message =
                format!("the field `{}` may lead back to its class, so it needs a type annotation", field.name);
            let hint = format!("write it as `{}: {}`", field.name, self.table.resolve(field.ty).render(false));
            self.report(Diagnostic::new(Code::NeedsAnnotation, field.place, message, hint));
        }
    }

    /// After [`Self::finish`]: the inferred fields of a constructor's class, over the parameters of the class.
    pub fn fields_of(&self, constructor: DefId) -> Vec<(Name, Ty)> {
        let over_parameters = |field: &InferredField| {
            let ty = self.table.resolve(field.ty).map_leaves(&mut |leaf| {
                let index = field.arguments.iter().position(|&argument| self.table.resolve(argument) == leaf);
                index.map_or_else(Ty::unit, |index| Ty::new(TyKind::Parameter(index as u32)))
            });
            (field.name, ty)
        };
        self.inferred_fields.iter().filter(|field| field.place.def == constructor).map(over_parameters).collect()
    }
}

fn mentions(ty: Ty, is_wanted: &dyn Fn(DefId) -> bool) -> bool {
    match ty.kind() {
        TyKind::Function(..) => false,
        TyKind::Named(def, _) if is_wanted(*def) => true,
        kind => kind.parts().any(|part| mentions(part, is_wanted)),
    }
}
