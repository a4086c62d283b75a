//! Interpolated strings and the `printf` family.

use super::checker::Checker;
use super::constraints::Requirement;
use crate::diagnostic::Code;
use crate::format::{self, Fragment, Spec, Style};
use crate::hir::{self, Literal};
use crate::intrinsic::Intrinsic;
use crate::typed::{Expr, ExprKind, Piece};
use crate::types::{Class, Primitive, Ty};
use crate::{Name, Site};

impl Checker<'_, '_> {
    pub fn interpolation(&mut self, pieces: &[hir::Piece]) -> ExprKind {
        let check = |piece: &hir::Piece| match piece {
            hir::Piece::Text(text) => Piece::Text(*text),
            hir::Piece::Hole(value, spec) => {
                let ty = self.hole_type(*spec, value.site);
                Piece::Hole(self.check(value, ty), *spec)
            }
        };
        ExprKind::Format(pieces.iter().map(check).collect())
    }

    /// `printf format`: a function of one argument for each specifier, which hands the text to `consumer`.
    pub fn formatter(&mut self, consumer: Intrinsic, arguments: &[&hir::Expr], is_piped: bool, site: Site) -> Expr {
        let format = arguments.first();
        let string = Ty::of(Primitive::String);
        let result = match consumer {
            Intrinsic::ToText => string,
            Intrinsic::Trap => self.fresh(),
            _ => Ty::unit(),
        };
        let consume = |kind| Expr {
            site,
            ty: result,
            kind: ExprKind::Intrinsic(consumer, vec![Expr { site, ty: string, kind }]),
        };
        let fragments = match format.map(|format| &format.kind) {
            Some(hir::ExprKind::Interpolation(pieces)) => return consume(self.interpolation(pieces)),
            Some(hir::ExprKind::Literal(Literal::Text(text))) => format::parse(text.as_str()),
            Some(_) if let Some(text) = format.and_then(|name| self.function_named(name)?.text) => {
                format::parse(text.as_str())
            }
            None if is_piped => Err("a format cannot be piped in".to_owned()),
            _ => Err("a format has to be a string literal".to_owned()),
        };
        let format_site = format.map_or(site, |format| format.site);
        let fragments = match fragments {
            Ok(fragments) => fragments,
            Err(message) => {
                let hint = "formats look like `\"%d of %s\"`; to print a string value, write `printfn \"%s\" text`";
                self.report(Code::BadFormat, format_site, message, hint);
                return Expr { site, ty: Ty::error(), kind: ExprKind::Error };
            }
        };
        let specs = fragments
            .iter()
            .filter_map(|fragment| if let Fragment::Spec(spec) = fragment { Some(*spec) } else { None });
        let sites = arguments.iter().skip(1).map(|argument| argument.site).chain(std::iter::repeat(format_site));
        let types: Vec<Ty> = specs.zip(sites).map(|(spec, site)| self.hole_type(spec, site)).collect();
        let fill = |arguments: Vec<Expr>| {
            let mut arguments = arguments.into_iter();
            let piece = |fragment: &Fragment| match fragment {
                Fragment::Text(text) => Some(Piece::Text(Name::new(text))),
                Fragment::Spec(spec) => arguments.next().map(|argument| Piece::Hole(argument, *spec)),
            };
            consume(ExprKind::Format(fragments.iter().filter_map(piece).collect()))
        };
        if types.is_empty() { fill(Vec::new()) } else { self.synthetic_lambda(&types, site, fill) }
    }

    pub fn hole_type(&mut self, spec: Spec, site: Site) -> Ty {
        let class = match spec.style {
            Style::Bool => return Ty::of(Primitive::Bool),
            Style::Char => return Ty::of(Primitive::Char),
            Style::String => return Ty::of(Primitive::String),
            Style::Decimal | Style::Radix { .. } => Class::Integer,
            Style::Float { .. } => Class::Floating,
            Style::Plain => Class::Printable,
            Style::Source => Class::Describable,
        };
        let ty = self.fresh();
        self.solver.require(ty, Requirement::Class(class), self.loc(site));
        ty
    }
}
