//! Record expressions, and the choice of a record type by its labels.

use super::checker::Checker;
use super::constraints::no_such_field;
use super::solver::Solver;
use crate::diagnostic::{Code, listed};
use crate::hir::{self, Labelled};
use crate::typed::{Expr, ExprKind, Statement};
use crate::types::{Field, Ty, TyKind, TypeDefKind};
use crate::{Name, Site};

/// A record type, with its type arguments put into its fields.
pub(super) struct RecordType {
    pub ty: Ty,
    pub fields: Vec<Field>,
    /// The index of the field that each label names, unless that is an error.
    pub indexes: Vec<Option<u32>>,
}

impl Checker<'_, '_> {
    pub fn record(
        &mut self,
        source: Option<&hir::Expr>,
        given: &[Labelled<hir::Expr>],
        expected: Ty,
        site: Site,
    ) -> (ExprKind, Ty) {
        let source = match source.map(|source| self.infer(source)) {
            Some(source) if given.iter().any(|field| self.is_nested(source.ty, field)) => {
                return self.nested_copy(source, given, site);
            }
            source => source,
        };
        let record =
            self.record_type(given, source.as_ref().map_or(expected, |source| source.ty), source.is_none(), site);
        if let Some(source) = &source {
            self.expect(record.ty, source.ty, source.site);
        }
        self.facts.allocates |= record.fields.iter().any(|field| field.is_mutable) || self.is_recursive(record.ty);
        if let Some(swallowed) = given.iter().find_map(|field| self.field_after_comma(&field.value, &record)) {
            let hint = "separate fields with `;` or a new line";
            self.report(Code::BadField, swallowed, "a comma makes this part of the field before it", hint);
            return (ExprKind::Error, record.ty);
        }
        let mut values = Vec::new();
        for (field, index) in given.iter().zip(&record.indexes) {
            let ty = index.map_or_else(Ty::error, |index| record.fields[index as usize].ty);
            let value = self.check_widening(&field.value, ty);
            values.extend(index.map(|index| (index, value)));
        }
        let missing = (0..).zip(&record.fields).filter(|(index, _)| !record.indexes.contains(&Some(*index)));
        let missing: Vec<_> = missing.map(|(_, field)| field.name).collect();
        if source.is_none() && !missing.is_empty() {
            let message = format!("this {} lacks {}", self.solver.show(record.ty), listed(missing));
            self.report(
                Code::BadField,
                site,
                message,
                "give every field a value, or copy the rest with `{ other with ... }`",
            );
        }
        (ExprKind::Record(source.map(Box::new), values), record.ty)
    }

    /// Whether a label is a path through the fields of `record`, as in `{ line with Start.X = 1 }`.
    fn is_nested(&self, record: Ty, field: &Labelled<hir::Expr>) -> bool {
        matches!(self.source.segments(field.label), [first, _, ..] if self.field_of(record, *first).is_some())
    }

    pub fn field_of(&self, record: Ty, name: Name) -> Option<(u32, Ty)> {
        let TyKind::Named(def, arguments) = self.shallow(record).kind() else { return None };
        let (index, field) =
            (0..).zip(self.solver.view.type_def(*def).fields()).find(|(_, field)| field.name == name)?;
        Some((index, field.ty.substitute(arguments)))
    }

    fn nested_copy(&mut self, source: Expr, given: &[Labelled<hir::Expr>], site: Site) -> (ExprKind, Ty) {
        let (ty, (mut patterns, mut reads)) = (source.ty, self.hidden_parameters(&[source.ty], site));
        let updates: Vec<_> = given.iter().map(|field| (self.source.segments(field.label), field)).collect();
        let copy = self.updated(reads.remove(0), &updates);
        (ExprKind::Block(vec![Statement::Let(patterns.remove(0), source)], Box::new(copy)), ty)
    }

    /// A copy of `record`. Each update has what remains of its path.
    fn updated(&mut self, record: Expr, updates: &[(&[Name], &Labelled<hir::Expr>)]) -> Expr {
        let Expr { site, ty, .. } = record;
        let mut values: Vec<(u32, Expr)> = Vec::new();
        for (position, &(path, update)) in updates.iter().enumerate() {
            self.trace_label(ty, update.label, Some(path.len()), update.site);
            let Some((index, field)) = self.field_of(ty, path[0]) else {
                self.solver.report(no_such_field(&self.solver.show(ty), path[0], &[], self.loc(update.site)));
                continue;
            };
            let mut earlier = updates[..position].iter().filter(|other| other.0[0] == path[0]);
            if let Some(other) = earlier.next() {
                if path.len() == 1 || other.0.len() == 1 {
                    self.report(
                        Code::BadField,
                        update.site,
                        format!("`{}` is given twice", path[0]),
                        "remove one of them",
                    );
                }
            } else if path.len() == 1 {
                values.push((index, self.check_widening(&update.value, field)));
            } else {
                let inside = updates.iter().filter(|other| other.0[0] == path[0] && other.0.len() > 1);
                let inside: Vec<_> = inside.map(|&(path, update)| (&path[1..], update)).collect();
                let part = Expr { site, ty: field, kind: ExprKind::Member(Box::new(record.clone()), path[0]) };
                values.push((index, self.updated(part, &inside)));
            }
        }
        if let TyKind::Named(def, _) = self.shallow(ty).kind() {
            self.solver.check_access(*def, self.loc(site));
        }
        self.facts.allocates = true;
        Expr { site, ty, kind: ExprKind::Record(Some(Box::new(record)), values) }
    }

    /// The `Y = 2` of `{ X = 1, Y = 2 }`.
    fn field_after_comma(&self, value: &hir::Expr, record: &RecordType) -> Option<Site> {
        let hir::ExprKind::Tuple(parts) = &value.kind else { return None };
        let (name, _) = self.named_value(parts.get(1)?)?;
        (self.lookup(name).is_none() && record.fields.iter().any(|field| field.name == name)).then(|| parts[1].site)
    }

    /// The `expected` type if that is a record; else the latest one that has all the labels.
    pub fn record_type<T>(&mut self, given: &[Labelled<T>], expected: Ty, is_complete: bool, site: Site) -> RecordType {
        let ty = self.choose_record(given, expected, is_complete);
        given.iter().for_each(|field| self.trace_label(ty, field.label, None, field.site));
        let TyKind::Named(def, arguments) = ty.kind() else {
            return RecordType { ty, fields: Vec::new(), indexes: vec![None; given.len()] };
        };
        self.solver.check_access(*def, self.loc(site));
        let declared = self.solver.view.type_def(*def).fields();
        let fields: Vec<Field> =
            declared.iter().map(|field| Field { ty: field.ty.substitute(arguments), ..field.clone() }).collect();
        let indexes = self.field_indexes(given, &fields, |solver| solver.show(ty));
        RecordType { ty, fields, indexes }
    }

    /// `owner` words what has the fields, for a message.
    pub fn field_indexes<T>(
        &mut self,
        given: &[Labelled<T>],
        fields: &[Field],
        owner: impl Fn(&Solver) -> String,
    ) -> Vec<Option<u32>> {
        let mut indexes = Vec::new();
        for field in given {
            let name = self.label_name(field);
            let index = fields.iter().position(|declared| declared.name == name).map(|index| index as u32);
            if index.is_none() {
                let known: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
                self.solver.report(no_such_field(&owner(self.solver), name, &known, self.loc(field.site)));
            } else if indexes.contains(&index) {
                self.report(Code::BadField, field.site, format!("`{name}` is given twice"), "remove one of them");
            } else if self.source.segments(field.label).len() > 1
                && self.source.resolution(field.label).targets.is_empty()
            {
                self.report_unresolved(field.label, field.site);
            }
            indexes.push(index);
        }
        indexes
    }

    fn choose_record<T>(&mut self, given: &[Labelled<T>], expected: Ty, is_complete: bool) -> Ty {
        let view = self.solver.view;
        let expected = self.shallow(expected);
        match expected.kind() {
            TyKind::Named(def, _) if matches!(view.type_def(*def).kind, TypeDefKind::Record(_)) => return expected,
            TyKind::Error => return expected,
            _ => {}
        }
        let is_qualified = |field: &&Labelled<T>| self.source.segments(field.label).len() > 1;
        let ordered = given.iter().filter(is_qualified).chain(given);
        let Some(candidates) = ordered
            .map(|field| &self.source.resolution(field.label).targets)
            .find(|targets| targets.iter().any(|target| target.def.is_type))
        else {
            given.iter().take(1).for_each(|field| self.report_unresolved(field.label, field.site));
            return Ty::error();
        };
        let fitness = |def| {
            let fields = view.type_def(def).fields();
            let known =
                given.iter().filter(|field| fields.iter().any(|declared| declared.name == self.label_name(field)));
            (known.count(), is_complete && fields.len() == given.len())
        };
        // Of equal candidates `max_by_key` takes the last, and the nearest comes first.
        let best =
            candidates.iter().rev().map(|target| target.def).filter(|def| def.is_type).max_by_key(|&def| fitness(def));
        best.map_or_else(Ty::error, |def| self.instantiate_type(def))
    }

    pub fn label_name<T>(&self, field: &Labelled<T>) -> Name {
        self.source.segments(field.label).last().copied().unwrap_or_else(|| Name::new(""))
    }
}
