//! The ways of calling that .NET's methods have in F#: properties set in a constructor's call, `out` arguments, and
//! `ToString` with a format.

use super::applications::{Head, value_head};
use super::checker::Checker;
use crate::diagnostic::Code;
use crate::hir::{self, ExprKind as Source, Literal};
use crate::names::CORE;
use crate::typed::{Expr, ExprKind, Piece, Statement};
use crate::types::{Primitive, Ty, TyKind};
use crate::{DefId, Name, Site, format};

impl Checker<'_, '_> {
    /// None for an ordinary call.
    pub fn conventional_call(&mut self, (head, ty): &(Head, Ty), argument: &hir::Expr, site: Site) -> Option<Expr> {
        match head {
            Head::Overloads(constructors, None) if *ty != Ty::error() => {
                self.with_properties(constructors, *ty, argument, site)
            }
            Head::Value(method) => {
                let (def, receiver) = library_method(method)?;
                match (&argument.kind, receiver) {
                    (&Source::Literal(Literal::Text(text)), [value])
                        if def == DefId::library(CORE, "defaultToString") =>
                    {
                        Some(self.formatted(value.clone(), text, argument.site))
                    }
                    _ if def.name.as_str().starts_with("Try") => self.with_out_argument(method, argument, site),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// `Port("A", Baud = 9600)`
    fn with_properties(&mut self, constructors: &[DefId], class: Ty, argument: &hir::Expr, site: Site) -> Option<Expr> {
        let (mut given, mut properties) = (parts_of(argument), Vec::new());
        while let Some((name, value)) = given.last().and_then(|last| self.named_value(last)) {
            let setters = self.members_named(class, Name::new(&format!("{}{name}", DefId::SETTER)), None, site);
            if setters.is_empty() || constructors.iter().any(|&def| self.labels_of_member(def).0.contains(&name)) {
                break;
            }
            properties.push((setters, value));
            given = &given[..given.len() - 1];
        }
        if properties.is_empty() {
            return None;
        }
        let made = self.apply(
            (Head::Overloads(constructors.to_vec(), None), class),
            &[&joined(given, argument.site)],
            None,
            class,
            site,
        );
        let (mut patterns, mut reads) = self.hidden_parameters(&[class], site);
        let mut statements = vec![Statement::Let(patterns.remove(0), made)];
        for (setters, value) in properties.into_iter().rev() {
            statements.push(Statement::Do(self.call_member(&setters, reads[0].clone(), &[value], site)));
        }
        Some(Expr { site, ty: class, kind: ExprKind::Block(statements, Box::new(reads.remove(0))) })
    }

    /// `TryParse(text, &number)`
    fn with_out_argument(&mut self, method: &Expr, argument: &hir::Expr, site: Site) -> Option<Expr> {
        let (place, given) = parts_of(argument).split_last()?;
        if !matches!(&place.kind, Source::Block(_, last) if matches!(last.kind, Source::Address(_))) {
            return None;
        }
        let (value, flag) = (self.fresh(), Ty::of(Primitive::Bool));
        let pair = Ty::new(TyKind::Tuple(vec![flag, value]));
        let outcome = self.apply(value_head(method.clone()), &[&joined(given, argument.site)], None, pair, site);
        let store = self.bound_member(DefId::library(CORE, "storeOut"), outcome, site);
        Some(self.apply(value_head(store), &[place], None, flag, site))
    }

    /// `value.ToString("X2")`
    fn formatted(&mut self, value: Expr, text: Name, site: Site) -> Expr {
        let spec = format::of_hole("", text.as_str()).unwrap_or_else(|message| {
            self.report(Code::BadFormat, site, message, "use one of those, or `sprintf`");
            format::Spec::default()
        });
        let ty = self.hole_type(spec, site);
        self.expect(ty, value.ty, site);
        Expr { site, ty: Ty::of(Primitive::String), kind: ExprKind::Format(vec![Piece::Hole(value, spec)]) }
    }
}

/// A function of the library, and the arguments that it has already.
fn library_method(method: &Expr) -> Option<(DefId, &[Expr])> {
    let (function, receiver) = match &method.kind {
        ExprKind::Apply(function, receiver) => (&**function, &receiver[..]),
        _ => (method, &[][..]),
    };
    let ExprKind::Global(def, _) = function.kind else { return None };
    def.file.is_library().then_some((def, receiver))
}

fn parts_of(argument: &hir::Expr) -> &[hir::Expr] {
    if let Source::Tuple(parts) = &argument.kind { parts } else { std::slice::from_ref(argument) }
}

fn joined(parts: &[hir::Expr], site: Site) -> hir::Expr {
    if let [only] = parts { only.clone() } else { hir::Expr { site, kind: Source::Tuple(parts.to_vec()) } }
}
