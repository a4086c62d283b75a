//! Literals and interpolated strings.

use clef_syntax::SyntaxKind::*;
use clef_syntax::literal::{self, Quoting};
use clef_syntax::{Node, Token};

use super::lower::{Feature, Lowering};
use super::{Expr, ExprKind, Literal, Piece};
use crate::diagnostic::Code;
use crate::format::{self, Fragment, Spec};
use crate::types::Primitive;

impl Lowering {
    /// A literal in an expression or a pattern. The sign is part of it, so that `-128y` is in range.
    pub fn literal(&mut self, node: Node, is_negated: bool) -> Option<Literal> {
        let token = node.tokens().last()?;
        let feature = match token.kind() {
            _ if node.kind() == LiteralPat && node.node(TypeArguments).is_some() => Feature::MeasuresInPatterns,
            Integer => return self.integer(token, is_negated),
            TrueKw | FalseKw => return Some(Literal::Integer(Primitive::Bool, i64::from(token.kind() == TrueKw))),
            Char => return self.character(token),
            Text => return Some(Literal::Text(crate::Name::new(&literal::string(token.text()).0))),
            Float => return self.float(token, is_negated),
            _ => Feature::Null,
        };
        self.refuse(node, feature);
        None
    }

    pub fn literal_expression(&mut self, node: Node, is_negated: bool) -> ExprKind {
        if let Some((text, true)) = node.token(Text).map(|token| literal::string(token.text())) {
            let site = self.site(node.range());
            let element =
                |byte: u8| Expr { site, kind: ExprKind::Literal(Literal::Integer(Primitive::U8, byte.into())) };
            return ExprKind::Array(text.bytes().map(element).collect());
        }
        match (self.literal(node, is_negated), node.node(TypeArguments).and_then(Node::first)) {
            (Some(literal), Some(measure)) => ExprKind::WithMeasure(literal, self.measure(measure)),
            (literal, _) => literal.map_or(ExprKind::Error, ExprKind::Literal),
        }
    }

    fn integer(&mut self, token: Token, is_negated: bool) -> Option<Literal> {
        let typed = literal::integer(token.text())
            .and_then(|number| Some((Primitive::with_suffix(number.suffix).filter(|ty| ty.is_integer())?, number)));
        let Some((ty, number)) = typed else {
            let hint = "the suffixes are `y uy s us u L UL n un`, as in `255uy`";
            self.report(Code::BadLiteral, token.range(), format!("`{}` is not a number", token.text()), hint);
            return None;
        };
        let largest = match (ty.is_signed(), number.is_decimal) {
            (true, true) => (1 << (ty.bits() - 1)) - u128::from(!is_negated),
            (false, _) if is_negated => 0,
            _ => (1 << ty.bits()) - 1,
        };
        if number.magnitude > largest {
            let message =
                format!("{}{} does not fit in `{}`", if is_negated { "-" } else { "" }, token.text(), ty.name());
            self.report(
                Code::BadLiteral,
                token.range(),
                message,
                "give it the suffix of a wider type: `u`, `L` or `UL`",
            );
            return None;
        }
        let magnitude = number.magnitude as i64;
        Some(Literal::Integer(ty, ty.wrap(if is_negated { magnitude.wrapping_neg() } else { magnitude })))
    }

    fn float(&mut self, token: Token, is_negated: bool) -> Option<Literal> {
        let digits = format!("{}{}", if is_negated { "-" } else { "" }, token.text().replace('_', ""));
        let literal = match digits.strip_suffix(['f', 'F']) {
            Some(single) => single.parse().map(|value: f32| Literal::Integer(Primitive::F32, value.to_bits().into())),
            None => digits.parse().map(|value: f64| Literal::Integer(Primitive::F64, value.to_bits() as i64)),
        };
        if literal.is_err() {
            let hint = "a `float` looks like `1.5` or `2e-3`, and a `float32` like `1.5f`; Clef has no `decimal`";
            self.report(Code::BadLiteral, token.range(), format!("`{}` is not a number", token.text()), hint);
        }
        literal.ok()
    }

    fn character(&mut self, token: Token) -> Option<Literal> {
        match literal::character(token.text()) {
            Some((character, false)) => Some(Literal::Integer(Primitive::Char, u32::from(character).into())),
            Some((character, true)) if character.is_ascii() => Some(Literal::Integer(Primitive::U8, character as i64)),
            _ => {
                let hint = "escapes look like '\\n', '\\065' or '\\u0041'; a byte such as 'a'B is ASCII";
                self.report(Code::BadLiteral, token.range(), "this is not a character", hint);
                None
            }
        }
    }

    pub fn interpolation(&mut self, node: Node) -> ExprKind {
        let mut pieces = Vec::new();
        let mut holes = node.nodes_of(Hole);
        let (quoting, opening) = node.tokens().next().map_or((Quoting::Plain, 0), |first| Quoting::of(first.text()));
        for token in node.tokens() {
            let start = if matches!(token.kind(), InterpolationStart | InterpolationWhole) { opening } else { 1 };
            let hole = holes.next();
            let body = &token.text()[start..];
            let body = body.strip_suffix(if hole.is_some() { "{" } else { quoting.closing() }).unwrap_or(body);
            let text = quoting.unescape(&body.replace("{{", "{").replace("}}", "}"));
            if let Err(message) = self.interpolated_part(&text, hole, &mut pieces) {
                let hint = "write `%%` for a percent sign; a specifier such as `%d` stands right before its hole";
                self.report(Code::BadFormat, token.range(), message, hint);
            }
        }
        ExprKind::Interpolation(pieces)
    }

    /// Some text, which may end in a specifier, and the hole after it.
    fn interpolated_part(&mut self, text: &str, hole: Option<Node>, pieces: &mut Vec<Piece>) -> Result<(), String> {
        let mut fragments = format::parse(text)?;
        let spec = fragments.pop_if(|last| hole.is_some() && matches!(last, Fragment::Spec(_)));
        for fragment in fragments {
            let Fragment::Text(text) = fragment else { return Err("this specifier has no hole after it".to_owned()) };
            pieces.push(Piece::Text(crate::Name::new(&text)));
        }
        let Some(hole) = hole else { return Ok(()) };
        let alignment = hole.nodes().nth(1).map(Node::text).unwrap_or_default();
        let own_spec =
            format::of_hole(&alignment, hole.token(InterpolationFormat).map_or("", |format| &format.text()[1..]))?;
        let spec = match spec {
            Some(Fragment::Spec(spec)) if own_spec == Spec::default() => spec,
            Some(_) => return Err("this hole has two formats".to_owned()),
            None => own_spec,
        };
        pieces.push(Piece::Hole(self.expression_or_error(hole.first(), hole), spec));
        Ok(())
    }
}
