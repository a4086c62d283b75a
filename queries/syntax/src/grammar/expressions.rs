//! Blocks, operators and application.

use super::{at_body, atoms, control, declarations, is_closing, types};
use crate::SyntaxKind::*;
use crate::parser::Parser;

/// The block after `=`, `->`, `then` or `do`. On a line of its own it stands right of `indent`.
pub(super) fn body(p: &mut Parser, indent: u32) {
    if at_body(p, indent) {
        p.in_block(block);
    } else {
        p.expected("an expression", "a body on a line of its own is indented further than the line that opens it");
    }
}

/// Statements that `;`, `in` or an aligned new line separate.
pub(super) fn block(p: &mut Parser) {
    p.node(Block, |p| statements(p, statement));
}

pub(super) fn statements(p: &mut Parser, item: fn(&mut Parser) -> bool) {
    loop {
        let start = p.position();
        let is_let = item(p);
        let is_joined = p.eat(Semicolon) || is_let && p.eat_aligned(InKw, p.block_column());
        let continues = p.at_next_item() || is_joined && !p.at(Offside);
        if p.position() == start || !continues || is_closing(p.raw().kind) || p.is_recovering() {
            return;
        }
        p.admit();
    }
}

/// Tells whether the statement was a `let`.
pub(super) fn statement(p: &mut Parser) -> bool {
    let is_let = matches!(p.peek(), LetKw | UseKw | LetBang | UseBang);
    if is_let {
        let start = p.checkpoint();
        p.nested(|p| declarations::let_group(p, start));
    } else {
        annotated(p);
    }
    is_let
}

/// `value: int`
fn annotated(p: &mut Parser) {
    let start = p.checkpoint();
    expression(p);
    if p.eat(Colon) {
        types::any_type(p);
        p.wrap(start, TypedExpr);
    }
}

/// `target <- value`, or anything tighter
pub(super) fn expression(p: &mut Parser) {
    p.nested(|p| {
        let start = p.checkpoint();
        let indent = p.raw().indent.min(p.block_column());
        tuple(p);
        if p.at(LeftArrow) || p.at_operator(":=") {
            p.bump();
            if p.raw().starts_line {
                body(p, indent)
            } else {
                expression(p)
            }
            p.wrap(start, AssignExpr);
        }
    });
}

fn tuple(p: &mut Parser) {
    let start = p.checkpoint();
    range(p);
    let at_comma = |p: &Parser| p.at_aligned(Comma, p.block_column().saturating_sub(2));
    if !at_comma(p) {
        return;
    }
    while at_comma(p) {
        continuation(p, range);
    }
    p.wrap(start, TupleExpr);
}

/// `low .. high`, `low .. step .. high`, and the open ends of slices
pub(super) fn range(p: &mut Parser) {
    let start = p.checkpoint();
    if p.at_operator("*") && matches!(p.nth(1).kind, RBracket | Comma) {
        return p.node(RangeExpr, Parser::bump);
    }
    if !p.at(DotDot) {
        binary(p, 0);
    }
    if !p.at(DotDot) {
        return;
    }
    while p.eat(DotDot) {
        if !matches!(p.peek(), RBracket | Comma) {
            binary(p, 0);
        }
    }
    p.wrap(start, RangeExpr);
}

/// Takes an infix token and the operand after it, which may start the next line.
fn continuation(p: &mut Parser, operand: impl FnOnce(&mut Parser)) {
    let infix = p.raw();
    p.bump();
    let next = p.raw();
    if next.starts_line && (next.column >= p.block_column() || next.column > infix.indent) {
        p.admit();
    }
    operand(p);
}

fn binary(p: &mut Parser, weakest: u8) {
    p.nested(|p| {
        let start = p.checkpoint();
        prefixed(p);
        while let Some((strength, is_right_associative)) = infix(p) {
            if strength < weakest || !p.deepen() {
                return;
            }
            if strength == CAST {
                p.bump();
                types::postfix_type(p);
                p.wrap(start, CastExpr);
                continue;
            }
            continuation(p, |p| binary(p, strength + u8::from(!is_right_associative)));
            p.wrap(start, BinaryExpr);
        }
    });
}

const CAST: u8 = 3;

/// The strength of the infix operator here, and whether it groups to the right. F# decides by leading characters.
fn infix(p: &Parser) -> Option<(u8, bool)> {
    let token = p.raw();
    if !matches!(token.kind, Operator | Equals | ColonColon | OrKw) {
        return None;
    }
    // An operator may hang left of its block by its own width and a space.
    let is_offside = token.column + (token.end - token.start) + 1 < p.block_column();
    if token.starts_line && (is_offside || at_adjacent_prefix(p)) {
        return None;
    }
    let text = p.text();
    Some(match text {
        "||" | "or" => (1, false),
        "&&" | "&" => (2, false),
        ":>" | ":?>" | ":?" => (CAST, false),
        "::" => (6, true),
        "!=" => (4, false),
        _ => match text.trim_start_matches(['.', '?']).as_bytes() {
            [b'<' | b'>' | b'=' | b'|' | b'&' | b'$', ..] => (4, false),
            [b'^' | b'@', ..] => (5, true),
            [b'+' | b'-', ..] => (7, false),
            [b'*', b'*', ..] => (9, true),
            [b'*' | b'/' | b'%', ..] => (8, false),
            _ => return None,
        },
    })
}

fn at_sign(p: &Parser) -> bool {
    p.raw().kind == Operator && matches!(p.text(), "-" | "+" | "-." | "+." | "&" | "&&" | "%" | "%%")
}

/// The `-` of `f -x`: a space before it and none after.
fn at_adjacent_prefix(p: &Parser) -> bool {
    at_sign(p) && p.text() != "&&" && p.raw().follows_space && !p.nth(1).follows_space
}

/// `-x`, the `^1` that counts from the end, or anything tighter
pub(super) fn prefixed(p: &mut Parser) {
    if p.at(Operator) && (at_sign(p) || p.text().starts_with('~') || p.text() == "^") {
        return p.node(PrefixExpr, |p| {
            p.bump();
            p.nested(prefixed);
        });
    }
    if !control::construct(p) {
        application(p);
    }
}

/// `f a (b) -c`
fn application(p: &mut Parser) {
    let start = p.checkpoint();
    atoms::postfixed(p);
    if !at_argument(p) {
        return;
    }
    while at_argument(p) {
        if p.at(Operator) && !atoms::at_atom(p) {
            p.node(PrefixExpr, |p| {
                p.bump();
                atoms::postfixed(p);
            });
        } else {
            atoms::postfixed(p);
        }
    }
    p.wrap(start, ApplyExpr);
}

fn at_argument(p: &Parser) -> bool {
    let at_prefix = p.at(Operator) && (at_adjacent_prefix(p) || p.text().starts_with('~'));
    (atoms::at_atom(p) || at_prefix) && !p.is_recovering()
}
