//! For editors: inference of a group once more, which notes what each name turns out to mean.

use rustc_hash::FxHashMap;

use super::Group;
use super::checker::{Checker, Meaning};
use super::solver::Solver;
use crate::hir::{self, PathId};
use crate::items::active_cases;
use crate::names::scope::Target;
use crate::type_defs::Annotations;
use crate::typed::{LambdaId, LocalId};
use crate::types::{Ty, TyKind};
use crate::{Db, DefId, DefKey, Name, Site};

/// What stands in the text for the word that is being completed.
pub(crate) const CURSOR: &str = "clefcCursor";

pub(super) struct Trace<'db> {
    /// They take the place of the database's definitions.
    sources: FxHashMap<DefId, Annotations<'db>>,
    notes: Vec<Note>,
}

pub(crate) struct Note {
    pub def: DefId,
    pub site: Site,
    pub name: Name,
    pub within: Within,
    pub seen: Seen,
    /// That of a variable, or of what has the member or the label.
    pub ty: Ty,
}

/// Which of the site's words of that name is meant.
#[derive(Clone, Copy)]
pub(crate) enum Within {
    /// The first after this many words.
    From(usize),
    Last,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Variable {
    Value { id: LocalId, is_mutable: bool },
    Function(LambdaId),
}

pub(crate) enum Seen {
    Binding(Variable),
    Use(Variable),
    /// In a constructor, the variable that becomes a field of this class.
    Field(Variable, DefId),
    /// With the names before it in its path.
    Global(Target, Vec<Name>),
    /// With the extensions of its name that are in scope.
    Member(Vec<DefId>),
    Label(Vec<Name>),
    /// It is in scope at the [`CURSOR`].
    Visible,
}

/// `sources` are the members of one group. The types in the notes are solved.
pub(crate) fn trace<'db>(db: &'db dyn Db, first: DefId, sources: FxHashMap<DefId, Annotations<'db>>) -> Vec<Note> {
    let mut solver = Solver::new(db, first.file);
    solver.trace = Some(Box::new(Trace { sources, notes: Vec::new() }));
    let group = Group::check(&mut solver, first);
    solver.finish(&group.generics, &group.local_generics);
    let mut notes = solver.trace.take().map_or_else(Vec::new, |trace| trace.notes);
    notes.iter_mut().for_each(|note| note.ty = solver.table.resolve(note.ty));
    notes
}

impl<'db> Solver<'db> {
    pub fn source(&self, def: DefId) -> Annotations<'db> {
        let substitute = self.trace.as_ref().and_then(|trace| trace.sources.get(&def).copied());
        substitute.unwrap_or_else(|| Annotations::of(self.view.db, DefKey::of(self.view.db, def)))
    }
}

impl Checker<'_, '_> {
    fn is_traced(&self) -> bool {
        self.solver.trace.is_some()
    }

    fn note(&mut self, site: Site, name: Name, within: Within, seen: Seen, ty: Ty) {
        let def = self.source.def;
        self.solver
            .trace
            .iter_mut()
            .zip([seen])
            .for_each(|(trace, seen)| trace.notes.push(Note { def, site, name, within, seen, ty }));
    }

    /// The variable and its type. A field or a function of a class is none, and has the type of its class.
    fn variable_of(&self, meaning: Meaning) -> (Option<Variable>, Ty) {
        match meaning {
            Meaning::Local(id) => {
                let local = &self.locals[id.0 as usize];
                (Some(Variable::Value { id, is_mutable: local.is_mutable }), local.ty)
            }
            Meaning::Function(id) => (Some(Variable::Function(id)), self.lambdas[id.0 as usize].ty),
            Meaning::Field(receiver) | Meaning::ClassFunction(receiver, _) => {
                (None, self.locals[receiver.0 as usize].ty)
            }
        }
    }

    pub fn trace_binding(&mut self, name: Name, meaning: Meaning, site: Site) {
        if self.is_traced()
            && let (Some(variable), ty) = self.variable_of(meaning)
        {
            self.note(site, name, Within::From(0), Seen::Binding(variable), ty);
        }
    }

    pub fn trace_field(&mut self, class: DefId, name: Name, local: LocalId) {
        if self.is_traced()
            && let (Some(variable), ty) = self.variable_of(Meaning::Local(local))
        {
            self.note(Site::HEAD, name, Within::Last, Seen::Field(variable, class), ty);
        }
    }

    pub fn trace_path(&mut self, path: PathId, site: Site) {
        let Some(&first) = self.source.segments(path).first().filter(|_| self.is_traced()) else { return };
        let resolution = self.source.resolution(path);
        match (self.lookup(first), resolution.targets.first()) {
            (Some(Meaning::ClassFunction(_, def)), _) => self.trace_target(path, 1, Target::whole(def), site),
            (Some(meaning), _) => {
                let (variable, ty) = self.variable_of(meaning);
                self.note(site, first, Within::From(0), variable.map_or(Seen::Member(Vec::new()), Seen::Use), ty);
            }
            (None, Some(&target)) => self.trace_target(path, resolution.consumed, target, site),
            (None, None) if first.as_str() == CURSOR => self.trace_scope(site),
            (None, None) => {}
        }
    }

    fn trace_target(&mut self, path: PathId, consumed: usize, target: Target, site: Site) {
        if let Some((&name, qualifier)) = self.source.segments(path)[..consumed].split_last() {
            self.note(site, name, Within::From(qualifier.len()), Seen::Global(target, qualifier.to_vec()), Ty::error());
        }
    }

    fn trace_scope(&mut self, site: Site) {
        for name in self.bound.clone().into_iter().rev() {
            let ty = match self.lookup(name).map(|meaning| self.variable_of(meaning)) {
                Some((Some(_), ty)) => ty,
                Some((None, class)) => self.field_of(class, name).map_or_else(Ty::error, |field| field.1),
                None => continue,
            };
            self.note(site, name, Within::Last, Seen::Visible, ty);
        }
    }

    pub fn trace_member(&mut self, subject: Ty, label: PathId, within: Within, site: Site) {
        if self.is_traced()
            && let Some(&name) = self.source.segments(label).first()
        {
            let targets = self.source.resolution(label).targets.iter().map(|target| target.def);
            self.note(site, name, within, Seen::Member(targets.filter(|def| !def.is_type).collect()), subject);
        }
    }

    /// Of a label that is a path through fields, `remaining` names are still to come.
    pub fn trace_label(&mut self, record: Ty, label: PathId, remaining: Option<usize>, site: Site) {
        let segments = self.source.segments(label);
        let Some(index) = segments.len().checked_sub(remaining.unwrap_or(1)).filter(|_| self.is_traced()) else {
            return;
        };
        let qualifier = if remaining.is_none() { segments[..index].to_vec() } else { Vec::new() };
        self.note(site, segments[index], Within::From(index), Seen::Label(qualifier), record);
    }

    pub fn trace_pattern(&mut self, pattern: &hir::Pattern, ty: Ty) {
        let (hir::PatternKind::Name(path, _) | hir::PatternKind::NamedFields(path, _)) = pattern.kind else { return };
        let segments = self.source.segments(path);
        let Some(&last) = segments.last().filter(|_| self.is_traced()) else { return };
        let has_case = |name: &Name| active_cases(*name).any(|case| case == last.as_str());
        if last.as_str() == CURSOR && matches!(self.shallow(ty).kind(), TyKind::Named(..)) {
            self.note(pattern.site, last, Within::Last, Seen::Label(Vec::new()), ty);
        } else if !self.bound.iter().any(has_case)
            && let Some(target) = self.pattern_target(path, ty)
        {
            self.trace_target(path, segments.len(), target, pattern.site);
        }
    }
}
