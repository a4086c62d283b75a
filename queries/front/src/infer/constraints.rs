//! Requirements that wait until their type is known.

use super::solver::Solver;
use crate::diagnostic::{Code, Diagnostic, listed, nearest};
use crate::names::Resolver;
use crate::names::scope::Access;
use crate::types::{Class, Primitive, Ty, TyKind, TypeDefKind};
use crate::{DefId, Loc, Name};

pub(super) struct Pending {
    subject: Ty,
    requirement: Requirement,
    place: Loc,
}

#[derive(Clone, Copy)]
pub(super) enum Requirement {
    Class(Class),
    /// A member constraint.
    Trait(Name, Ty),
    Member {
        name: Name,
        result: Ty,
        is_assigned: bool,
    },
    /// Indexing an array or a string.
    Element {
        element: Ty,
        is_assigned: bool,
    },
}

impl Solver<'_> {
    pub fn require(&mut self, subject: Ty, requirement: Requirement, place: Loc) {
        let subject = self.table.shallow(subject);
        match (subject.kind(), requirement) {
            (&TyKind::Function(owner, ty), Requirement::Class(Class::Member(name))) => {
                self.require(owner, Requirement::Trait(name, ty), place)
            }
            (TyKind::Variable(_), _) => self.pending.push(Pending { subject, requirement, place }),
            (TyKind::Error, Requirement::Class(_) | Requirement::Trait(..)) => {}
            (_, Requirement::Trait(name, ty)) => self.check_member(subject, name, ty, place),
            (TyKind::Error, Requirement::Member { result, .. } | Requirement::Element { element: result, .. }) => {
                self.expect(result, subject, place);
            }
            (_, Requirement::Class(class)) => self.check_class(class, subject, place, &mut Vec::new()),
            (_, Requirement::Member { name, result, is_assigned }) => {
                let found = self.member_type(subject, name, is_assigned, place);
                self.expect(result, found, place);
            }
            (_, Requirement::Element { element, is_assigned }) => {
                let found = self.element_type(subject, is_assigned, place);
                self.expect(element, found, place);
            }
        }
    }

    pub fn pending_count(&self) -> usize {
        self.pending.len()
    }

    pub fn keep_pending(&mut self, is_wanted: impl Fn(Loc) -> bool) {
        self.pending.retain(|waiting| is_wanted(waiting.place));
    }

    /// Solving may make new variables. They belong to the `let`, or it could not be generic in what they meet.
    pub fn leave_let(&mut self, first: usize) {
        self.solve_pending(first);
        self.table.level -= 1;
        self.solve_pending(first);
    }

    /// Tries the constraints from `first` on again. The types in those that still wait stay monomorphic, but for classes.
    pub fn solve_pending(&mut self, first: usize) {
        let is_ready = |solver: &Self, waiting: &Pending| {
            !matches!(solver.table.shallow(waiting.subject).kind(), TyKind::Variable(_))
        };
        while self.pending.iter().skip(first).any(|waiting| is_ready(self, waiting)) {
            for waiting in self.pending.split_off(first) {
                self.require(waiting.subject, waiting.requirement, waiting.place);
            }
        }
        let mut pinned = Vec::new();
        for waiting in self.pending.iter().skip(first) {
            if let Requirement::Member { result, .. } | Requirement::Element { element: result, .. } =
                waiting.requirement
            {
                [waiting.subject, result].into_iter().for_each(|ty| self.table.unsolved_in(ty, &mut pinned));
            }
        }
        let level = self.table.level;
        pinned.into_iter().for_each(|variable| self.table.lower(variable, level));
    }

    /// The variables of `types` that a `let` is generic in, and those that only their member constraints mention.
    pub fn generalisable(&self, mut types: Vec<Ty>, first: usize) -> Vec<u32> {
        loop {
            let generics = self.table.generalisable(types.iter().copied());
            let is_generic =
                |ty| matches!(self.table.shallow(ty).kind(), TyKind::Variable(variable) if generics.contains(variable));
            let members = self.pending.iter().skip(first).filter_map(|waiting| match waiting.requirement {
                Requirement::Trait(_, ty) if is_generic(waiting.subject) && !types.contains(&ty) => Some(ty),
                _ => None,
            });
            let members: Vec<Ty> = members.collect();
            if members.is_empty() {
                return generics;
            }
            types.extend(members);
        }
    }

    /// Moves the class constraints on `generics` out, to be required again at each use.
    pub fn take_constraints_on(&mut self, generics: &[u32], first: usize) -> Vec<(Class, Ty)> {
        let mut taken = Vec::new();
        for waiting in self.pending.split_off(first.min(self.pending.len())) {
            let subject = self.table.shallow(waiting.subject);
            match (waiting.requirement, subject.kind()) {
                (Requirement::Class(class), TyKind::Variable(variable)) if generics.contains(variable) => {
                    if !taken.contains(&(class, subject)) {
                        taken.push((class, subject));
                    }
                }
                (Requirement::Trait(name, ty), TyKind::Variable(variable)) if generics.contains(variable) => {
                    taken.push((Class::Member(name), Ty::function(&[subject], ty)))
                }
                _ => self.pending.push(waiting),
            }
        }
        taken
    }

    /// A number that nothing decides is an `int`, or a `float` if it has to be one. A collection is a `seq`.
    pub fn apply_defaults(&mut self) {
        self.solve_pending(0);
        for waiting in &self.pending {
            if let Requirement::Trait(name, conversion) = waiting.requirement
                && name.as_str() == "ToSeq"
            {
                let _ = self.table.unify(waiting.subject, conversion.uncurry(1).1);
            }
        }
        self.solve_pending(0);
        for index in 0..self.pending.len() {
            let Pending { subject, requirement: Requirement::Class(class), .. } = self.pending[index] else { continue };
            if class == Class::Floating {
                let _ = self.table.unify(subject, Ty::of(Primitive::F64));
            }
        }
        for index in 0..self.pending.len() {
            let Pending { subject, requirement: Requirement::Class(class), .. } = self.pending[index] else { continue };
            if !matches!(class, Class::Equality | Class::Comparison | Class::Enum) {
                let _ = self.table.unify(subject, Ty::of(Primitive::I32));
            }
        }
        self.solve_pending(0);
    }

    pub fn report_unsolved(&mut self) {
        for Pending { requirement, place, .. } in std::mem::take(&mut self.pending) {
            let message = match requirement {
                Requirement::Class(Class::Enum) => "the enum type is not known here".to_owned(),
                Requirement::Class(_) => continue,
                Requirement::Member { name, .. } | Requirement::Trait(name, _) => {
                    format!("the type that has `{name}` is not known here")
                }
                Requirement::Element { .. } => "the type of this collection is not known here".to_owned(),
            };
            self.report(Diagnostic::new(
                Code::NeedsAnnotation,
                place,
                message,
                "add a type annotation, as in `(items: int[])`",
            ));
        }
    }

    fn member_type(&mut self, subject: Ty, name: Name, is_assigned: bool, place: Loc) -> Ty {
        let (mut fields, mut members, mut known) = (&[][..], &[][..], Vec::new());
        let mut found = None;
        match subject.kind() {
            TyKind::Array(_) | TyKind::Primitive(Primitive::String) if name.as_str() == "Length" => {
                found = Some((Ty::of(Primitive::I32), false));
            }
            TyKind::Array(_) | TyKind::Primitive(Primitive::String) => known.push("Length"),
            TyKind::Named(def, arguments) => {
                let type_def = self.view.type_def(*def);
                let has_field = type_def.fields().iter().any(|field| field.name == name);
                if !has_field && type_def.members.iter().any(|member| member.0.name == name) {
                    let message = format!("the type that has `{name}` is only known after this");
                    self.report(Diagnostic::new(
                        Code::NeedsAnnotation,
                        place,
                        message,
                        format!("annotate the value as {}", self.show(subject)),
                    ));
                    return Ty::error();
                }

                let is_case_test = type_def.members.is_empty() || name.as_str().starts_with("Is");
                if type_def.kind == TypeDefKind::Broken
                    || (has_field || !type_def.is_class && is_case_test) && !self.check_access(*def, place)
                {
                    return Ty::error();
                }
                fields = if has_field || self.may_access(*def, place) { type_def.fields() } else { &[] };
                members = &type_def.members;
                let field = fields.iter().find(|field| field.name == name);
                found = field.map(|field| match field.is_inferred {
                    true => (self.inferred_field(*def, arguments, name, place), field.is_mutable),
                    false => (field.ty.substitute(arguments), field.is_mutable),
                });
                let tested = name.as_str().strip_prefix("Is").unwrap_or_default();
                if type_def.cases().iter().any(|case| case.name.as_str() == tested) {
                    found = Some((Ty::of(Primitive::Bool), false));
                } else if name.as_str() == "Value" && def.file.is_library() && def.name.as_str().ends_with("Option") {
                    found = arguments.first().map(|&value| (value, false));
                }
            }
            _ => {}
        }
        let Some((ty, is_mutable)) = found else {
            known.extend(members.iter().flat_map(|member| member.0.name.as_str().split(DefId::ALIAS)));
            known.extend(fields.iter().map(|field| field.name.as_str()));
            known.retain(|name| !name.contains(':'));
            self.report(no_such_field(&self.show(subject), name, &known, place));
            return Ty::error();
        };
        if is_assigned && !is_mutable {
            let hint = format!("declare it `mutable {name}`, or make a copy with `{{ record with {name} = value }}`");
            self.report(Diagnostic::new(Code::NotMutable, place, format!("the field `{name}` is not mutable"), hint));
        }
        ty
    }

    /// Whether the fields of `def` may be used at `place`.
    pub fn check_access(&mut self, def: DefId, place: Loc) -> bool {
        let may_access = self.may_access(def, place);
        if !may_access {
            let message = format!("the fields of `{}` are not accessible from here", def.name);
            self.report(Diagnostic::new(Code::Inaccessible, place, message, "use the functions of its module"));
        }
        may_access
    }

    pub fn may_access(&self, def: DefId, place: Loc) -> bool {
        let access = self.view.type_def(def).access;
        let is_inside = |module: crate::ModulePath| def.file == place.def.file && module.encloses(place.def.module);
        access == Access::Public
            || matches!(access, Access::Private(module) if is_inside(module))
            || Resolver::at(self.view.db, place.def).is_none_or(|resolver| resolver.may_access(def.file, access))
    }

    fn element_type(&mut self, subject: Ty, is_assigned: bool, place: Loc) -> Ty {
        let diagnostic = match subject.kind() {
            TyKind::Array(element) => return *element,
            TyKind::Primitive(Primitive::String) if !is_assigned => return Ty::of(Primitive::Char),
            TyKind::Primitive(Primitive::String) => {
                Diagnostic::new(Code::NotMutable, place, "a string cannot be changed", "work on an array of bytes")
            }
            _ => {
                let message = format!("{} has no elements", self.show(subject));
                Diagnostic::new(
                    Code::UnsupportedOperation,
                    place,
                    message,
                    "index an array, a string, or a value with an `Item` member whose type is known here",
                )
            }
        };
        self.report(diagnostic);
        Ty::error()
    }
}

pub(super) fn no_such_field(owner: &str, name: Name, known: &[&str], place: Loc) -> Diagnostic<Loc> {
    let hint = match nearest(name.as_str(), known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),

        None if matches!(name.as_str(), "Equals" | "CompareTo") => "write `=` or `compare`".to_owned(),
        None if known.is_empty() => "call a function of the type's module".to_owned(),
        None => format!("it has {}", listed(known)),
    };
    Diagnostic::new(Code::BadField, place, format!("{owner} has no field or member `{name}`"), hint)
        .labelled("not found")
}
