//! `type` declarations.

use rowan::Checkpoint;

use super::{
    access, at_body, atoms, attributes, bracketed, expressions, identifier, members, path, patterns, separated, types,
};
use crate::SyntaxKind::*;
use crate::parser::Parser;

/// `type A = ... and B = ...`
pub(super) fn type_group(p: &mut Parser, start: Checkpoint) {
    type_declaration(p, start);
    while p.at_aligned(AndKw, p.block_column()) {
        let next = p.checkpoint();
        type_declaration(p, next);
    }
    p.wrap(start, TypeGroup);
}

fn type_declaration(p: &mut Parser, start: Checkpoint) {
    let indent = p.raw().indent;
    p.bump();
    attributes(p);
    access(p);
    if p.at(TypeVariable) {
        p.node(TypeParameters, types::variable);
    } else if p.at(LParen) && p.nth(1).kind == TypeVariable {
        p.node(TypeParameters, |p| bracketed(p, RParen, types::parameter_list));
    }
    path(p);
    if p.at(LAngle) {
        types::type_parameters(p);
    }
    types::constraints(p);
    constructor(p);
    if p.eat(Equals) {
        if at_body(p, indent) || p.at_aligned(Bar, indent) {
            p.admit();
            representation(p);
        } else {
            p.expected("the type's definition", "indent it further than `type`");
        }
    }
    p.eat_aligned(WithKw, indent);
    if members::at_member(p) && at_body(p, indent) {
        p.in_block(members::members);
    }
    p.eat_aligned(EndKw, indent);
    p.wrap(start, TypeDecl);
}

/// `private (size: int) as self`
fn constructor(p: &mut Parser) {
    if matches!(p.peek(), LParen | PrivateKw | InternalKw | PublicKw) {
        p.node(Constructor, |p| {
            access(p);
            patterns::atom(p);
            if p.eat(AsKw) {
                identifier(p);
            }
        });
    }
}

fn representation(p: &mut Parser) {
    let is_class = matches!(p.peek(), ClassKw | StructKw | InterfaceKw) && p.nth(1).kind != LParen;
    if is_class && (p.nth(1).starts_line || p.nth(1).kind != Ident) {
        return p.node(Members, Parser::bump);
    }
    if members::at_member(p) {
        return;
    }
    let start = p.checkpoint();
    let is_restricted = access(p);
    if p.at(LBrace) {
        bracketed(p, RBrace, |p| separated(p, field));
        p.wrap(start, RecordRepr);
    } else if is_restricted || p.at(Bar) || p.at(Ident) && matches!(p.nth(1).kind, OfKw | Bar | Equals) {
        p.eat(Bar);
        case(p);
        while p.eat_aligned(Bar, p.block_column()) {
            case(p);
        }
        p.wrap(start, UnionRepr);
    } else {
        if p.eat(DelegateKw) {
            p.eat(OfKw);
        }
        types::type_or_measure(p);
        p.wrap(start, Abbreviation);
    }
}

/// `mutable Head: int`
pub(super) fn field(p: &mut Parser) {
    p.node(FieldDecl, |p| {
        attributes(p);
        p.eat(MutableKw);
        access(p);
        identifier(p);
        if p.expect(Colon, "a field reads `Name: type`") {
            types::any_type(p);
        }
    });
}

/// `Idle`, `Online of session: int * int`, `Red = 1`
pub(super) fn case(p: &mut Parser) {
    p.node(CaseDecl, |p| {
        attributes(p);
        identifier(p);
        if p.eat(Equals) {
            if atoms::at_atom(p) { atoms::atom(p) } else { expressions::prefixed(p) }
        } else if p.eat(OfKw) {
            case_field(p);
            while p.at_operator("*") {
                p.bump();
                case_field(p);
            }
        }
    });
}

fn case_field(p: &mut Parser) {
    p.node(CaseField, |p| {
        if p.at(Ident) && p.nth(1).kind == Colon {
            p.bump();
            p.bump();
        }
        types::postfix_type(p);
    });
}
