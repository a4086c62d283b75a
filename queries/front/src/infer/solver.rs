//! What the members of a group share: variables, waiting constraints and diagnostics.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::constraints::Pending;
use super::table::{Conflict, Table};
use crate::diagnostic::{Code, Diagnostic};
use crate::gateway::{Reader, View};
use crate::type_defs::too_large;
use crate::types::{Primitive, Signature, Ty, TyKind};
use crate::{Db, DefId, FileId, Loc};

pub(super) struct Solver<'db> {
    pub view: View<'db>,
    pub table: Table,
    pub pending: Vec<Pending>,
    pub diagnostics: Vec<Diagnostic<Loc>>,
    /// The types of the group that is being checked, not yet generalised.
    pub siblings: FxHashMap<DefId, Ty>,
    /// Signatures that were inferred in this solver, and stand in for the real ones.
    pub provisional: FxHashMap<DefId, Signature>,
    pub inferred_fields: Vec<super::fields::InferredField>,
    /// Only for an editor.
    pub trace: Option<Box<super::trace::Trace<'db>>>,
    parameter_count: u32,
}

impl<'db> Solver<'db> {
    pub fn new(db: &'db dyn Db, file: FileId) -> Self {
        Self {
            view: View::new(db, Reader::File(file)),
            table: Table::default(),
            pending: Vec::new(),
            diagnostics: Vec::new(),
            siblings: FxHashMap::default(),
            provisional: FxHashMap::default(),
            inferred_fields: Vec::new(),
            trace: None,
            parameter_count: 0,
        }
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|found| found.code.is_error())
    }

    /// After one error the types in a definition are suspect, so only errors that do not depend on them follow.
    pub fn report(&mut self, diagnostic: Diagnostic<Loc>) {
        let is_independent = matches!(diagnostic.code, Code::UnknownName | Code::Inaccessible | Code::NotMutable);
        let follows_error =
            self.diagnostics.iter().any(|found| found.code.is_error() && found.place.def == diagnostic.place.def);
        if is_independent || !follows_error {
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn take_diagnostics(&mut self, def: DefId) -> Vec<Diagnostic<Loc>> {
        self.diagnostics.extract_if(.., |found| found.place.def == def).collect()
    }

    /// Requires that the `found` type at `place` is the `expected` one.
    pub fn expect(&mut self, expected: Ty, found: Ty, place: Loc) {
        let Err(conflict) = self.table.unify(expected, found) else { return };
        let (mut wanted, mut actual) = (self.show(expected), self.show(found));
        if wanted == actual {
            [wanted, actual] = [expected, found].map(|ty| format!("`{}`", self.table.resolve(ty).render(true)));
        }
        self.report(match conflict {
            Conflict::TooLarge => too_large(place),
            Conflict::Infinite => {
                let hint = "check the order and number of the arguments in recursive calls";
                Diagnostic::new(Code::TypeMismatch, place, "this would need a type that contains itself", hint)
            }
            Conflict::Different => {
                let hint = mismatch_hint(self.table.shallow(expected), self.table.shallow(found));
                Diagnostic::new(Code::TypeMismatch, place, format!("expected {wanted}, found {actual}"), hint)
                    .labelled(format!("this is {actual}"))
            }
        });
        // Whatever is still unknown in either type can no longer be inferred with confidence.
        let _ = self.table.unify(expected, Ty::error()).and(self.table.unify(found, Ty::error()));
    }

    /// A definition that declares type parameters has to work for every choice of them.
    pub fn check_rigid(&mut self, names: &[crate::Name], variables: &[Ty], place: Loc) {
        let solutions: Vec<Ty> = variables.iter().map(|&variable| self.table.shallow(variable)).collect();
        for (index, (name, solution)) in names.iter().zip(&solutions).enumerate() {
            let fixed = match (solution.kind(), solutions[..index].iter().position(|earlier| earlier == solution)) {
                (TyKind::Error | TyKind::Measure(..), _) | (TyKind::Variable(_), None) => continue,
                (TyKind::Variable(_), Some(earlier)) => format!("the same as `'{}`", names[earlier]),
                _ => self.show(*solution),
            };
            let message = format!("`'{name}` is declared to be any type, but this code needs it to be {fixed}");
            let hint = "write that type in its place, or take what depends on it as a parameter";
            self.report(
                Diagnostic::new(Code::TypeMismatch, place, message, hint).labelled("less generic than declared"),
            );
        }
    }

    pub fn show(&self, ty: Ty) -> String {
        format!("`{}`", self.table.resolve(ty).render(false))
    }

    /// `ty` with each of `generics` replaced by the type parameter of its index.
    pub fn parameterise(&self, ty: Ty, generics: &[u32]) -> Ty {
        self.table.resolve(ty).map_leaves(&mut |leaf| {
            let index = generics.iter().position(|&variable| *leaf.kind() == TyKind::Variable(variable));
            index.map_or(leaf, |index| Ty::new(TyKind::Parameter(index as u32)))
        })
    }

    /// Gives every variable its final type. The group's type parameters come before those of local functions.
    pub fn finish(&mut self, generics: &[u32], local_generics: &[u32]) -> Arc<[Ty]> {
        self.apply_defaults();
        self.report_unsolved();
        for &variable in generics.iter().chain(local_generics) {
            if self.table.is_unsolved(variable) {
                self.table.solve(variable, Ty::new(TyKind::Parameter(self.parameter_count)));
            }
            self.parameter_count += 1;
        }
        let leftover = if self.has_errors() { Ty::error() } else { Ty::unit() };
        for variable in 0..self.table.len() {
            if self.table.is_unsolved(variable) {
                self.table.solve(variable, leftover);
            }
        }
        (0..self.table.len()).map(|variable| self.table.resolve(Ty::variable(variable))).collect()
    }

    /// Type arguments that leave every parameter as it is.
    pub fn identity(&self) -> Vec<Ty> {
        (0..self.parameter_count).map(|index| Ty::new(TyKind::Parameter(index))).collect()
    }
}

fn mismatch_hint(expected: Ty, found: Ty) -> String {
    let is_number = |primitive: Primitive| primitive.is_integer() || primitive.is_float();
    match (expected.kind(), found.kind()) {
        (TyKind::Primitive(wanted), TyKind::Primitive(actual)) if is_number(*wanted) && is_number(*actual) => {
            let point = if wanted.is_float() { ".0" } else { "" };
            format!(
                "numbers do not convert by themselves: write `{} value`, or a literal such as `1{point}{}`",
                wanted.name(),
                wanted.suffix()
            )
        }
        (_, TyKind::Primitive(Primitive::Bool)) if expected.element_of(crate::types::CoreType::Ref).is_some() => {
            "`!` reads a `ref` cell; to negate a condition, write `not`".to_owned()
        }
        (TyKind::Primitive(Primitive::Bool), TyKind::Primitive(actual)) if actual.is_integer() => {
            format!("a number is no condition: compare it, as in `value <> 0{}`", actual.suffix())
        }
        (TyKind::Measured(..), _) | (_, TyKind::Measured(..)) => {
            "give a literal its unit, as in `1.0<m>`, and convert by multiplying with a factor that has a unit"
                .to_owned()
        }
        _ if expected.element_of(crate::types::CoreType::Async).is_some()
            && !found.kind().has_head_of(expected.kind())
            && !matches!(found.kind(), TyKind::Function(..)) =>
        {
            "only an `Async` is awaited: for a plain value, leave out the `!`".to_owned()
        }
        (TyKind::Function(..), TyKind::Function(..)) => "check the function's parameters and result".to_owned(),
        (_, TyKind::Function(..)) => "this is a function: an argument may be missing".to_owned(),
        (&TyKind::Function(parameter, _), _) if parameter == Ty::unit() => {
            "a function is used as a value here: call it with `()`".to_owned()
        }
        (TyKind::Function(..), TyKind::Primitive(actual)) if actual.is_integer() => {
            "a function is needed here; `<<` and `>>` compose functions, and the shifts are `<<<` and `>>>`".to_owned()
        }
        (TyKind::Tuple(wanted), TyKind::Tuple(actual)) if !wanted.is_empty() && !actual.is_empty() => {
            "check the number and the order of the tuple's parts".to_owned()
        }
        (_, TyKind::Tuple(parts)) if !parts.is_empty() => {
            "commas make a tuple: separate arguments with spaces, and elements with `;`".to_owned()
        }
        _ if expected == Ty::unit() => {
            "an `if` without `else` and a loop give no value: add `else`, or `|> ignore`".to_owned()
        }
        _ if found == Ty::unit() => "this gives no value: an `else` branch or a last line may be missing".to_owned(),
        (TyKind::Primitive(Primitive::String), _) => "turn it into text with `string` or `$\"{value}\"`".to_owned(),
        _ => "change this expression, or the annotation or earlier use that fixes the type".to_owned(),
    }
}
