//! The grammar: one small function a rule, with an example above it.

mod atoms;
mod control;
mod declarations;
mod expressions;
mod members;
mod patterns;
mod type_definitions;
mod types;

pub(crate) use declarations::file;

use crate::SyntaxKind::{self, *};
use crate::parser::Parser;

const BITWISE_OR_HINT: &str = "`|` only separates cases: write `|||` for bits, and `||` for conditions";

/// `A.B.c`
fn path(p: &mut Parser) {
    p.node(Path, |p| {
        identifier(p);
        while p.at(Dot) && p.nth(1).kind == Ident {
            p.bump();
            p.bump();
        }
    });
}

fn identifier(p: &mut Parser) {
    if !p.eat(Ident) {
        p.expected("a name", "a keyword can be a name when it stands in double backticks");
    }
}

/// `total`, `(+)`, `(|Even|Odd|)`
fn name(p: &mut Parser) {
    p.node(Name, |p| {
        if !at_symbolic_name(p) {
            return identifier(p);
        }
        p.bump();
        while p.eat_any(&[Operator, Equals, ColonColon, DotDot, Question, Bar, Ident, Underscore]) {}
        p.expect(RParen, "an operator's name stands in parentheses, as in `(+)`");
    });
}

fn at_symbolic_name(p: &Parser) -> bool {
    p.at(LParen)
        && match p.nth(1).kind {
            Operator | Equals | ColonColon | DotDot | Question => p.nth(2).kind == RParen,
            Bar => p.nth(2).kind == Ident,
            _ => false,
        }
}

fn access(p: &mut Parser) -> bool {
    p.eat_any(&[PrivateKw, InternalKw, PublicKw])
}

/// `[<Literal>]`, `[<Pin("led"); Obsolete>]`. What they mark may start the next line.
fn attributes(p: &mut Parser) {
    while p.at(LAttribute) {
        p.node(Attributes, |p| {
            bracketed(p, RAttribute, |p| separated(p, attribute));
        });
        if p.at_next_item() {
            p.admit();
        }
    }
}

fn attribute(p: &mut Parser) {
    p.node(Attribute, |p| {
        if p.nth(1).kind == Colon {
            p.bump();
            p.bump();
        }
        path(p);
        if atoms::at_atom(p) {
            atoms::atom(p);
        }
    });
}

/// An opening bracket, what `content` parses, and `closing`. The content may undent to the line of the bracket.
fn bracketed(p: &mut Parser, closing: SyntaxKind, content: impl FnOnce(&mut Parser)) {
    let opening = p.raw();
    p.bump();
    let first = p.raw();
    if first.kind != closing && first.kind != Eof && !(first.starts_line && first.column < opening.indent) {
        p.in_block(content);
    }
    if p.eat_aligned(closing, 0) {
        return;
    }
    let closing_text = closing.fixed_text().unwrap_or_default();
    let next = p.raw();
    if next.starts_line && next.column <= opening.indent {
        p.unfinished(opening, closing, "close the bracket");
    } else if next.starts_line {
        let hint = "lines inside brackets line up with the first item";
        p.error(format!("expected `{closing_text}`, found {}", p.describe()), hint);
    } else {
        let hint = match next.kind {
            Comma => "separate fields with `;` or a new line",
            Bar => BITWISE_OR_HINT,
            _ => "close the bracket, or separate the items in it",
        };
        p.expected(&format!("`{closing_text}`"), hint);
    }
}

/// Items that `;` or an aligned new line separate, as the fields of a record.
fn separated(p: &mut Parser, item: impl Fn(&mut Parser)) {
    loop {
        let start = p.position();
        item(p);
        let after_semicolon = p.eat(Semicolon);
        let next = p.raw();
        if p.position() == start || is_closing(next.kind) || !(p.at_next_item() || after_semicolon && !p.at(Offside)) {
            return;
        }
        p.admit();
    }
}

/// Tokens that end a construct and start none.
fn is_closing(kind: SyntaxKind) -> bool {
    let is_bracket = matches!(kind, RParen | RBracket | RBrace | RArray | RAttribute | RAnonymous | RQuote | RAngle);
    let ends_hole = matches!(kind, InterpolationFormat | InterpolationMiddle | InterpolationEnd);
    let is_keyword = matches!(kind, ThenKw | ElseKw | ElifKw | WithKw | FinallyKw | DoneKw | EndKw | InKw | AndKw);
    is_bracket || ends_hole || is_keyword || matches!(kind, Bar | Eof)
}

/// Whether a body may start at the current token: on this line, or right of `indent` on a later one.
fn at_body(p: &Parser, indent: u32) -> bool {
    let token = p.raw();
    token.kind != Eof && (!token.starts_line || token.column > indent)
}
