//! Anonymous records. Each set of labels is a generic record of the library, with a type parameter for each field.

use super::checker::Checker;
use crate::diagnostic::Code;
use crate::hir::{self, Labelled};
use crate::typed::{Expr, ExprKind, Statement};
use crate::types::{Ty, TyKind, TypeDefKind};
use crate::{Name, Site};

impl Checker<'_, '_> {
    pub fn anonymous_record(
        &mut self,
        source: Option<&hir::Expr>,
        given: &[Labelled<hir::Expr>],
        expected: Ty,
        site: Site,
    ) -> (ExprKind, Ty) {
        let names: Vec<Name> = given.iter().map(|field| self.label_name(field)).collect();
        let mut statements = Vec::new();
        let mut fields = source.map(|source| self.copied_fields(source, &mut statements)).unwrap_or_default();
        fields.retain(|(name, _)| !names.contains(name));
        for (field, name) in given.iter().zip(names) {
            let ty = self.field_of(expected, name).map_or_else(|| self.fresh(), |(_, ty)| ty);
            fields.push((name, self.check_widening(&field.value, ty)));
        }
        let ty = Ty::anonymous_record(fields.iter().map(|(name, value)| (*name, value.ty)).collect());
        let place = |(name, value)| Some((self.field_of(ty, name)?.0, value));
        let record = Expr { site, ty, kind: ExprKind::Record(None, fields.into_iter().filter_map(place).collect()) };
        (ExprKind::Block(statements, Box::new(record)), ty)
    }

    /// Adds a statement that evaluates a record of any kind, and gives its fields.
    fn copied_fields(&mut self, source: &hir::Expr, statements: &mut Vec<Statement>) -> Vec<(Name, Expr)> {
        let (site, record) = (source.site, self.infer(source));
        let ty = self.shallow(record.ty);
        let (mut patterns, reads) = self.hidden_parameters(&[ty], site);
        statements.push(Statement::Let(patterns.remove(0), record));
        if let TyKind::Named(def, arguments) = ty.kind()
            && let TypeDefKind::Record(fields) = &self.solver.view.type_def(*def).kind
            && self.solver.check_access(*def, self.loc(site))
        {
            let read = |field: &crate::types::Field| {
                let kind = ExprKind::Member(Box::new(reads[0].clone()), field.name);
                (field.name, Expr { site, ty: field.ty.substitute(arguments), kind })
            };
            return fields.iter().map(read).collect();
        }
        if ty != Ty::error() {
            self.report(Code::NeedsAnnotation, site, "this is not known to be a record", "annotate it with its type");
        }
        Vec::new()
    }
}
