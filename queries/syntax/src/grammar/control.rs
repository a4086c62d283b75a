//! Expressions that start with a keyword.

use super::expressions::{self, block, body, expression};
use super::{at_body, atoms, identifier, patterns, types};
use crate::SyntaxKind::*;
use crate::lexer::Lexeme;
use crate::parser::Parser;

/// Parses the construct that starts here, if one does.
pub(super) fn construct(p: &mut Parser) -> bool {
    let keyword = p.raw();
    match p.peek() {
        IfKw => conditional(p, keyword),
        MatchKw | MatchBang => p.node(MatchExpr, |p| {
            head(p);
            if p.expect_after(keyword, WithKw, "a match reads `match value with`") {
                arms(p, keyword);
            }
        }),
        FunctionKw => p.node(FunctionExpr, |p| {
            p.bump();
            arms(p, keyword);
        }),
        FunKw => p.node(LambdaExpr, |p| lambda(p, keyword)),
        WhileKw | WhileBang => p.node(WhileExpr, |p| {
            head(p);
            loop_body(p, keyword);
        }),
        ForKw => for_loop(p, keyword),
        TryKw => p.node(TryExpr, |p| guarded(p, keyword)),
        LetKw | UseKw => p.in_block(block),
        DoKw | DoBang | YieldKw | YieldBang | ReturnKw | ReturnBang => p.node(KeywordExpr, |p| {
            p.bump();
            if p.raw().starts_line { body(p, keyword.indent) } else { expression(p) }
        }),
        LazyKw | AssertKw | UpcastKw | DowncastKw => p.node(KeywordExpr, |p| {
            p.bump();
            if p.raw().starts_line { body(p, keyword.indent) } else { p.nested(expressions::prefixed) }
        }),
        NewKw => p.node(NewExpr, |p| {
            p.bump();
            types::postfix_type(p);
            atoms::atom(p);
        }),
        _ => return false,
    }
    true
}

/// A keyword and the expression after it, as in `while busy`.
fn head(p: &mut Parser) {
    let indent = p.raw().indent;
    p.bump();
    if p.raw().starts_line { body(p, indent) } else { expression(p) }
}

/// `if a then b elif c then d else e`. The chain shares the column of its first `if`.
fn conditional(p: &mut Parser, first: Lexeme) {
    let column = first.column.min(p.block_column());
    let keyword = p.raw();
    p.node(IfExpr, |p| {
        head(p);
        let indent = p.raw().indent.min(first.indent);
        if !p.expect_after(keyword, ThenKw, "a conditional reads `if condition then ...`") {
            return;
        }
        body(p, indent);
        if p.at_aligned(ElifKw, column) {
            p.nested(|p| conditional(p, first));
        } else if p.eat_aligned(ElseKw, column) {
            if p.at(IfKw) && !p.raw().starts_line {
                p.nested(|p| conditional(p, first));
            } else {
                aligned_body(p, indent);
            }
        }
    });
}

/// The last branch of an `if` or a `match` may continue at the construct's own column, as an early return does.
fn aligned_body(p: &mut Parser, indent: u32) {
    if p.at_next_item() && p.raw().kind != Bar && p.block_column() > 0 {
        p.in_block(block);
    } else {
        body(p, indent);
    }
}

/// `| pattern when guard -> body`, any number of times
fn arms(p: &mut Parser, keyword: Lexeme) {
    let first = p.raw();
    let has_bar = p.at_aligned(Bar, keyword.indent.saturating_sub(2));
    let first_column = if has_bar { first.column } else { first.column.saturating_sub(2) };
    let column =
        if first.starts_line { first_column.min(keyword.column) } else { keyword.column.min(p.block_column()) };
    if !has_bar && !at_body(p, keyword.indent.saturating_sub(1)) {
        return p.expected("an arm", "an arm reads `| pattern -> result`");
    }
    loop {
        p.admit();
        p.node(Arm, |p| p.at_column(column, |p| arm(p, column)));
        if !p.at_aligned(Bar, column) || p.is_recovering() {
            return;
        }
    }
}

fn arm(p: &mut Parser, column: u32) {
    p.eat(Bar);
    patterns::arm_pattern(p, column);
    if p.at(WhenKw) {
        p.node(Guard, head);
    }
    let indent = p.raw().indent.min(column);
    if p.expect(Arrow, "an arm reads `| pattern -> result`") {
        aligned_body(p, indent);
    }
}

/// `fun a (b: int) -> body`. The body may undent to just right of the line that holds `fun`.
fn lambda(p: &mut Parser, keyword: Lexeme) {
    p.bump();
    patterns::atom(p);
    while patterns::at_atom(p) && !p.is_recovering() {
        patterns::atom(p);
    }
    if p.expect(Arrow, "a lambda reads `fun parameters -> body`") {
        body(p, keyword.indent.saturating_sub(1));
    }
}

/// `for x in items do`, `for i = 0 to 9 do`, `for x in items -> x`
fn for_loop(p: &mut Parser, keyword: Lexeme) {
    const HINT: &str = "a loop reads `for i in 0 .. 9 do` or `for i = 0 to 9 do`";
    let is_counted = p.nth(2).kind == Equals;
    p.node(if is_counted { ForToExpr } else { ForInExpr }, |p| {
        p.bump();
        if is_counted {
            p.node(if p.at(Underscore) { WildcardPat } else { NamePat }, |p| {
                if !p.eat(Underscore) {
                    p.node(Path, identifier);
                }
            });
            head(p);
            if !p.eat(DowntoKw) {
                p.expect(ToKw, HINT);
            }
        } else {
            patterns::arm_pattern(p, u32::MAX);
            p.expect(InKw, HINT);
        }
        expression(p);
        if p.eat(Arrow) { body(p, keyword.indent) } else { loop_body(p, keyword) }
    });
}

fn loop_body(p: &mut Parser, keyword: Lexeme) {
    if p.expect_after(keyword, DoKw, "the body of a loop follows `do`") {
        body(p, keyword.indent);
        p.eat_aligned(DoneKw, keyword.indent);
    }
}

/// `try ... with arms`, `try ... finally ...`
fn guarded(p: &mut Parser, keyword: Lexeme) {
    p.bump();
    body(p, keyword.indent);
    if p.eat_aligned(FinallyKw, keyword.indent) {
        body(p, keyword.indent);
    } else if p.expect(WithKw, "`try` goes on with `with` or `finally`") {
        arms(p, keyword);
    }
}
