//! What follows a type's representation: members, and the `let` and `do` of a class.

use super::declarations::{definition_body, let_group, return_type, signature};
use super::{access, at_body, atoms, attributes, expressions, name, types};
use crate::SyntaxKind::*;
use crate::parser::Parser;

pub(super) fn at_member(p: &Parser) -> bool {
    let kind = p.raw().kind;
    let is_class_item = matches!(kind, LetKw | DoKw | ValKw | NewKw | InheritKw | InterfaceKw | LAttribute);
    is_class_item || matches!(kind, MemberKw | StaticKw | OverrideKw | AbstractKw | DefaultKw)
}

pub(super) fn members(p: &mut Parser) {
    p.node(Members, |p| {
        p.nested(member);
        while at_next_member(p) {
            p.admit();
            p.nested(member);
        }
    });
}

/// A mistake ends with its member, so that an editor still knows the others.
fn at_next_member(p: &mut Parser) -> bool {
    if p.is_recovering() {
        p.skip_while(|p| !p.raw().starts_line || p.raw().column > p.block_column());
        if !p.at_next_item() || !matches!(p.raw().kind, MemberKw | StaticKw | OverrideKw | LAttribute) {
            return false;
        }
        p.end_recovery();
    }
    p.at_next_item() && at_member(p)
}

fn member(p: &mut Parser) {
    let start = p.checkpoint();
    let indent = p.raw().indent;
    attributes(p);
    p.eat(StaticKw);
    match p.peek() {
        LetKw => let_group(p, start),
        DoKw => {
            expressions::expression(p);
            p.wrap(start, DoDecl);
        }
        InheritKw => {
            p.bump();
            types::postfix_type(p);
            if atoms::at_atom(p) {
                atoms::atom(p);
            }
            p.wrap(start, Inherit);
        }
        InterfaceKw => {
            p.bump();
            types::postfix_type(p);
            if p.eat(WithKw) && at_body(p, indent) {
                p.in_block(members);
            }
            p.wrap(start, InterfaceImpl);
        }
        _ => {
            method_or_property(p, indent);
            p.wrap(start, Member);
        }
    }
}

/// `member this.Area = ...`, `static member (+) (a, b) = ...`, `member val Count = 0 with get, set`
fn method_or_property(p: &mut Parser, indent: u32) {
    let is_declaration = p.at(AbstractKw) || p.at(ValKw);
    while p.eat_any(&[MemberKw, OverrideKw, AbstractKw, DefaultKw, ValKw, MutableKw, InlineKw]) || access(p) {}
    if matches!(p.peek(), Ident | Underscore) && p.nth(1).kind == Dot {
        p.bump();
        p.bump();
    }
    if !p.eat(NewKw) {
        name(p);
    }
    signature(p);
    if !is_declaration && !p.at(WithKw) {
        definition_body(p, indent);
    }
    if p.eat(WithKw) {
        accessor(p, indent);
        while p.eat_any(&[AndKw, Comma]) {
            accessor(p, indent);
        }
    }
}

/// `get ()  = ...`, `set`
fn accessor(p: &mut Parser, indent: u32) {
    p.node(Accessor, |p| {
        while p.eat(InlineKw) || access(p) {}
        name(p);
        signature(p);
        if p.at(Equals) {
            definition_body(p, indent);
        }
    });
}

/// `static member Zero: 'T`, in a constraint
pub(super) fn member_signature(p: &mut Parser) {
    p.node(Member, |p| {
        p.eat(StaticKw);
        if !p.eat(NewKw) {
            p.expect(MemberKw, "a member constraint reads `(member Name: type)`");
            name(p);
        }
        return_type(p);
        if p.eat(WithKw) {
            while p.eat_any(&[Ident, Comma]) {}
        }
    });
}
