//! Expressions that need no parentheses as an argument, and what may follow them without a space.

use super::expressions::{self, block, expression};
use super::{at_body, at_symbolic_name, bracketed, members, name, path, separated, types};
use crate::SyntaxKind::{self, *};
use crate::parser::Parser;

pub(super) fn is_literal(kind: SyntaxKind) -> bool {
    matches!(kind, Integer | Float | Char | Text | TrueKw | FalseKw | NullKw)
}

pub(super) fn at_atom(p: &Parser) -> bool {
    match p.peek() {
        Ident | LParen | LBracket | LArray | LBrace | LAnonymous | LQuote | BeginKw | StructKw => true,
        InterpolationStart | InterpolationWhole => true,
        Underscore | TypeVariable => p.nth(1).kind == Dot,
        Operator => p.text().starts_with('!') && p.text() != "!=",
        kind => is_literal(kind),
    }
}

/// `a.B.[i].C(x)<int>`
pub(super) fn postfixed(p: &mut Parser) {
    p.nested(|p| {
        let start = p.checkpoint();
        let mut is_constant = is_literal(p.peek());
        atom(p);
        loop {
            let kind = if p.at(Dot) && p.nth(1).kind == LBracket || p.at_adjacent(LBracket) {
                p.eat(Dot);
                bracketed(p, RBracket, expression);
                IndexExpr
            } else if p.eat(Dot) {
                name(p);
                FieldExpr
            } else if p.at_adjacent(LParen) && !is_constant {
                atom(p);
                ApplyExpr
            } else if p.at(LAngle) {
                types::type_arguments(p);
                TypeApplyExpr
            } else {
                return;
            };
            is_constant = false;
            p.wrap(start, kind);
            if !p.deepen() {
                return;
            }
        }
    });
}

pub(super) fn atom(p: &mut Parser) {
    match p.peek() {
        Ident => p.node(NameExpr, Parser::bump),
        LParen if at_symbolic_name(p) => p.node(NameExpr, name),
        LParen if at_trait_call(p) => p.node(TraitCallExpr, |p| bracketed(p, RParen, types::trait_call)),
        LParen => p.node(ParenExpr, |p| bracketed(p, RParen, block)),
        BeginKw => p.node(ParenExpr, |p| bracketed(p, EndKw, block)),
        LBracket => p.node(ListExpr, |p| bracketed(p, RBracket, elements)),
        LArray => p.node(ArrayExpr, |p| bracketed(p, RArray, elements)),
        LQuote => p.node(QuoteExpr, |p| bracketed(p, RQuote, block)),
        LAnonymous => p.node(AnonymousRecordExpr, |p| bracketed(p, RAnonymous, record_fields)),
        LBrace if p.nth(1).kind == NewKw => p.node(ObjectExpr, |p| bracketed(p, RBrace, object)),
        LBrace if at_record(p) => p.node(RecordExpr, |p| bracketed(p, RBrace, record_fields)),
        LBrace => p.node(BracedExpr, |p| bracketed(p, RBrace, block)),
        InterpolationStart | InterpolationWhole => p.node(InterpolatedExpr, interpolation),
        StructKw => prefix(p, StructExpr),
        Operator if at_atom(p) => prefix(p, PrefixExpr),
        Question => prefix(p, PrefixExpr),
        Underscore if at_atom(p) => p.node(ShorthandLambda, Parser::bump),
        TypeVariable if p.nth(1).kind == Dot => types::variable(p),
        kind if is_literal(kind) => p.node(LiteralExpr, literal),
        _ => p.expected("an expression", "complete the expression, or remove what is left of it"),
    }
}

/// `42`, `9.81<m/s^2>`
pub(super) fn literal(p: &mut Parser) {
    p.bump();
    if p.at(LAngle) {
        types::type_arguments(p);
    }
}

fn prefix(p: &mut Parser, kind: SyntaxKind) {
    p.node(kind, |p| {
        p.bump();
        postfixed(p);
    });
}

fn elements(p: &mut Parser) {
    expressions::statements(p, expressions::statement);
}

fn at_trait_call(p: &Parser) -> bool {
    /// Each of a long row of brackets would else look past all the others.
    const FURTHEST: usize = 16;
    let mut ahead = p.ahead().take(FURTHEST).map(|token| token.kind).skip_while(|&kind| kind == LParen);
    match ahead.next() {
        Some(TypeVariable) => matches!(ahead.next(), Some(Colon | OrKw)),
        Some(Operator) => matches!(
            (ahead.next(), ahead.next(), ahead.next()),
            (Some(Ident), Some(Colon), Some(LParen)) | (Some(Ident), Some(OrKw), Some(Operator))
        ),
        _ => false,
    }
}

/// Whether `{` opens a record rather than the body of a computation expression.
fn at_record(p: &Parser) -> bool {
    let after_path = p.ahead().skip(1).find(|token| !matches!(token.kind, Ident | Dot));
    p.nth(1).kind == Ident && after_path.is_some_and(|token| token.kind == Equals) || has_copy_source(p, 1)
}

/// Whether `with` follows a plain expression that starts `distance` tokens ahead.
fn has_copy_source(p: &Parser, distance: usize) -> bool {
    const LONGEST_SOURCE: usize = 200;
    let mut depth = 0;
    for token in p.ahead().skip(distance).take(LONGEST_SOURCE) {
        match token.kind {
            LParen | LBracket | LBrace | LArray | LAnonymous => depth += 1,
            RParen | RBracket | RBrace | RArray | RAnonymous if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            WithKw => return true,
            Ident | Dot | Operator | LAngle | RAngle => {}
            kind if is_literal(kind) => {}
            _ => return false,
        }
    }
    false
}

/// `source with A = 1; B = 2`
fn record_fields(p: &mut Parser) {
    if !has_copy_source(p, 0) {
        return separated(p, field);
    }
    let indent = p.raw().indent;
    p.node(CopySource, expression);
    p.expect(WithKw, "a copy reads `{ record with Field = value }`");
    if at_body(p, indent) {
        p.in_block(|p| separated(p, field));
    } else {
        p.expected("a field", "indent the fields further than the line that holds `with`");
    }
}

fn field(p: &mut Parser) {
    p.node(FieldInit, |p| {
        let indent = p.raw().indent;
        path(p);
        if p.expect(Equals, "a field reads `Name = value`") {
            if p.raw().starts_line { expressions::body(p, indent) } else { expression(p) }
        }
    });
}

/// `new IDisposable with member ...`
fn object(p: &mut Parser) {
    p.bump();
    types::postfix_type(p);
    if p.at(LParen) {
        atom(p);
    }
    p.eat(WithKw);
    while members::at_member(p) && !p.is_recovering() {
        p.in_block(members::members);
    }
}

/// `$"text {value,8:X2} text"`
fn interpolation(p: &mut Parser) {
    if p.eat(InterpolationWhole) {
        return;
    }
    loop {
        p.bump();
        p.node(Hole, |p| {
            p.in_block(expressions::range);
            if p.eat(Comma) {
                expressions::prefixed(p);
            }
            p.eat(InterpolationFormat);
        });
        if p.eat_aligned(InterpolationEnd, 0) {
            return;
        }
        if p.raw().kind != InterpolationMiddle {
            return p.expected("`}`", "close the hole, or write `{{` for a brace");
        }
    }
}
