//! Files, modules and `let`.

use rowan::Checkpoint;

use super::{
    access, at_body, at_symbolic_name, attributes, expressions, name, path, patterns, type_definitions, types,
};
use crate::SyntaxKind::*;
use crate::parser::Parser;

const DEFINITION_HINT: &str = "a definition reads `let name parameters = body`";

pub(crate) fn file(p: &mut Parser) {
    while p.raw().kind != Eof {
        p.in_block(declarations);
    }
}

fn declarations(p: &mut Parser) {
    loop {
        let start = p.position();
        p.start_declaration();
        p.nested(declaration);
        p.eat(Semicolon);
        finish_declaration(p, start);
        if p.raw().kind == Eof || p.raw().column < p.block_column() {
            return;
        }
        p.admit();
    }
}

/// Skips what is left of a broken declaration. After a mistake, only a token that starts one is trusted.
fn finish_declaration(p: &mut Parser, start: usize) {
    let token = p.raw();
    let is_indented = token.kind != Eof && !(token.starts_line && token.column <= p.block_column());
    if is_indented || p.position() == start {
        let hint = if token.starts_line {
            "line it up with the lines of the block that it belongs to"
        } else if token.kind == Bar {
            super::BITWISE_OR_HINT
        } else {
            "an operator, a bracket or a keyword may be missing before it"
        };
        p.error(format!("did not expect {}", p.describe()), hint);
    }
    if p.is_recovering() {
        p.skip_while(|p| {
            let token = p.raw();
            let starts_declaration =
                matches!(token.kind, LetKw | TypeKw | ModuleKw | NamespaceKw | OpenKw | LAttribute);
            p.position() == start || !(token.starts_line && token.column <= p.block_column() && starts_declaration)
        });
        p.end_recovery();
    }
}

fn declaration(p: &mut Parser) {
    let start = p.checkpoint();
    attributes(p);
    match p.peek() {
        NamespaceKw => {
            p.bump();
            p.eat(RecKw);
            path(p);
            header(p, start, NamespaceHeader);
        }
        ModuleKw => module(p, start),
        OpenKw => {
            p.bump();
            p.eat(TypeKw);
            path(p);
            p.wrap(start, OpenDecl);
        }
        LetKw => let_group(p, start),
        TypeKw => type_definitions::type_group(p, start),
        ExceptionKw => {
            p.bump();
            type_definitions::case(p);
            p.wrap(start, ExceptionDecl);
        }
        ExternKw => {
            while !matches!(p.peek(), Offside | Eof) {
                p.bump();
            }
            p.wrap(start, ExternDecl);
        }
        _ => {
            expressions::expression(p);
            p.wrap(start, DoDecl);
        }
    }
}

/// The declarations after a header may be indented as a whole.
fn header(p: &mut Parser, start: Checkpoint, kind: crate::SyntaxKind) {
    p.wrap(start, kind);
    if p.raw().starts_line && p.raw().column > p.block_column() {
        p.in_block(declarations);
    }
}

/// `module A.B`, `module Short = A.B`, `module Inner =` and a block
fn module(p: &mut Parser, start: Checkpoint) {
    let indent = p.raw().indent;
    p.bump();
    attributes(p);
    while access(p) || p.eat(RecKw) {}
    path(p);
    if !p.eat(Equals) {
        return header(p, start, ModuleHeader);
    }
    if !at_body(p, indent) {
        p.expected("the module's declarations", "indent them further than `module`");
    } else if at_lone_path(p) {
        p.in_block(path);
        return p.wrap(start, ModuleAlias);
    } else {
        p.in_block(declarations);
    }
    p.wrap(start, ModuleDecl);
}

fn at_lone_path(p: &Parser) -> bool {
    let mut line = p.ahead().enumerate().take_while(|(index, token)| *index == 0 || !token.starts_line);
    line.all(|(index, token)| token.kind == if index % 2 == 0 { Ident } else { Dot })
}

/// `let rec even n = ... and odd n = ...`, also with `use` and `let!`
pub(super) fn let_group(p: &mut Parser, start: Checkpoint) {
    let column = p.raw().column.min(p.block_column());
    binding(p, start);
    while p.at_aligned(AndKw, column) || p.at_aligned(AndBang, column) {
        let next = p.checkpoint();
        binding(p, next);
    }
    p.wrap(start, LetGroup);
}

fn binding(p: &mut Parser, start: Checkpoint) {
    let keyword = p.raw();
    p.bump();
    p.eat(RecKw);
    attributes(p);
    while p.eat_any(&[InlineKw, MutableKw]) || access(p) {}
    if at_symbolic_name(p) || p.at(Ident) && !matches!(p.nth(1).kind, Comma | Dot | ColonColon | AsKw) {
        name(p);
        signature(p);
    } else {
        patterns::untyped_pattern(p);
        return_type(p);
    }
    if p.expect_after(keyword, Equals, DEFINITION_HINT) {
        expressions::body(p, keyword.indent.min(p.block_column()));
    }
    p.wrap(start, Binding);
}

/// `<'T> (a: int) b : int`
pub(super) fn signature(p: &mut Parser) {
    if p.at(LAngle) {
        types::type_parameters(p);
    }
    while patterns::at_atom(p) {
        patterns::atom(p);
    }
    return_type(p);
}

pub(super) fn return_type(p: &mut Parser) {
    if p.at(Colon) {
        p.node(ReturnType, |p| {
            p.bump();
            attributes(p);
            types::constrained_type(p);
        });
    }
}

/// `= body`
pub(super) fn definition_body(p: &mut Parser, indent: u32) {
    if p.expect(Equals, DEFINITION_HINT) {
        expressions::body(p, indent);
    }
}
