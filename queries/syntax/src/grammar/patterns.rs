//! Patterns. From loosest to tightest: `as`, `|`, `,`, `:`, `&`, `::`.

use super::{atoms, attributes, bracketed, identifier, path, separated, types};
use crate::SyntaxKind::{self, *};
use crate::parser::Parser;

/// Only in brackets may a type annotation hold an arrow; outside them the arrow starts an arm's body.
#[derive(Clone, Copy, PartialEq)]
enum Annotations {
    None,
    BeforeArrow,
    Any,
}

/// The pattern of a `let`, whose annotation covers the whole of it.
pub(super) fn untyped_pattern(p: &mut Parser) {
    pattern(p, Annotations::None, None);
}

/// The pattern of a loop or a match arm. More alternatives may start lines at `bar_column`.
pub(super) fn arm_pattern(p: &mut Parser, bar_column: u32) {
    pattern(p, Annotations::BeforeArrow, Some(bar_column));
}

fn inner_pattern(p: &mut Parser) {
    pattern(p, Annotations::Any, Some(0));
}

fn pattern(p: &mut Parser, annotations: Annotations, bar_column: Option<u32>) {
    p.nested(|p| {
        let start = p.checkpoint();
        tuple(p, annotations);
        loop {
            let at_bar = |p: &Parser| bar_column.is_some_and(|column| p.at_aligned(Bar, column));
            if at_bar(p) {
                while at_bar(p) {
                    p.bump();
                    tuple(p, annotations);
                }
                p.wrap(start, OrPat);
            } else if p.at(AsKw) && p.deepen() {
                p.bump();
                annotated(p, annotations);
                p.wrap(start, AsPat);
                more_elements(p, start, annotations);
            } else {
                return;
            }
        }
    });
}

fn tuple(p: &mut Parser, annotations: Annotations) {
    let start = p.checkpoint();
    annotated(p, annotations);
    more_elements(p, start, annotations);
}

fn more_elements(p: &mut Parser, start: rowan::Checkpoint, annotations: Annotations) {
    if !p.at(Comma) {
        return;
    }
    while p.eat(Comma) {
        p.admit();
        annotated(p, annotations);
    }
    p.wrap(start, TuplePat);
}

fn annotated(p: &mut Parser, annotations: Annotations) {
    let start = p.checkpoint();
    attributes(p);
    cons(p);
    while p.at_operator("&") && p.deepen() {
        p.bump();
        cons(p);
        p.wrap(start, AndPat);
    }
    if annotations != Annotations::None && p.eat(Colon) {
        if annotations == Annotations::Any {
            types::constrained_type(p)
        } else {
            types::tuple_type(p)
        }
        p.wrap(start, TypedPat);
    }
}

fn cons(p: &mut Parser) {
    let start = p.checkpoint();
    applied(p);
    if p.eat(ColonColon) {
        p.nested(cons);
        p.wrap(start, ConsPat);
    }
}

/// `Some x`, `Online(session = id)`, `Between 1 9 n`
fn applied(p: &mut Parser) {
    if !p.at(Ident) {
        return atom(p);
    }
    p.node(NamePat, |p| {
        path(p);
        if p.at(LParen) && p.nth(1).kind == Ident && p.nth(2).kind == Equals {
            return bracketed(p, RParen, named_fields);
        }
        while at_atom(p) {
            if p.at(Ident) && p.ahead().nth(1).is_some_and(|next| next.kind == LParen && !next.follows_space) {
                p.nested(applied);
            } else {
                atom(p);
            }
        }
    });
}

fn named_fields(p: &mut Parser) {
    loop {
        p.node(FieldPat, |p| {
            path(p);
            p.expect(Equals, "a named field reads `name = pattern`");
            p.nested(cons);
        });
        if !p.eat_any(&[Semicolon, Comma]) {
            return;
        }
    }
}

pub(super) fn at_atom(p: &Parser) -> bool {
    let kind = p.peek();
    atoms::is_literal(kind)
        || matches!(kind, Ident | Underscore | LParen | LBracket | LArray | LBrace | StructKw)
        || at_negative_number(p)
}

fn at_negative_number(p: &Parser) -> bool {
    p.at_operator("-") && matches!(p.nth(1).kind, Integer | Float)
}

pub(super) fn atom(p: &mut Parser) {
    match p.peek() {
        Underscore => p.node(WildcardPat, Parser::bump),
        Ident => p.node(NamePat, path),
        LParen => p.node(ParenPat, |p| bracketed(p, RParen, inner_pattern)),
        LBracket => elements(p, ListPat, RBracket),
        LArray => elements(p, ArrayPat, RArray),
        LBrace => p.node(RecordPat, |p| bracketed(p, RBrace, |p| separated(p, field))),
        StructKw => p.node(StructPat, |p| {
            p.bump();
            p.nested(atom);
        }),
        Question => p.node(OptionalPat, |p| {
            p.bump();
            identifier(p);
        }),
        Operator if p.text() == ":?" => p.node(TypeTestPat, |p| {
            p.bump();
            types::postfix_type(p);
        }),
        kind if atoms::is_literal(kind) || at_negative_number(p) => p.node(LiteralPat, |p| {
            p.eat(Operator);
            atoms::literal(p);
        }),
        kind if kind.is_keyword() => {
            p.expected("a pattern", "a keyword can be a name when it stands in double backticks")
        }
        _ => p.expected("a pattern", "patterns look like `name`, `_`, `0`, `Some x` or `(a, b)`"),
    }
}

fn elements(p: &mut Parser, kind: SyntaxKind, closing: SyntaxKind) {
    p.node(kind, |p| bracketed(p, closing, |p| separated(p, inner_pattern)));
}

fn field(p: &mut Parser) {
    p.node(FieldPat, |p| {
        path(p);
        if p.expect(Equals, "a field pattern reads `Name = pattern`") {
            inner_pattern(p);
        }
    });
}
