//! Types, measures and constraints.

use super::{attributes, bracketed, expressions, members, path, separated, type_definitions};
use crate::SyntaxKind::*;
use crate::parser::Parser;

/// `'T list when 'T: equality`
pub(super) fn constrained_type(p: &mut Parser) {
    any_type(p);
    constraints(p);
}

/// `int -> int * bool`
pub(super) fn any_type(p: &mut Parser) {
    p.nested(|p| {
        let start = p.checkpoint();
        tuple_type(p);
        if p.eat(Arrow) {
            any_type(p);
            p.wrap(start, FunctionType);
        }
    });
}

/// `int * bool`
pub(super) fn tuple_type(p: &mut Parser) {
    let start = p.checkpoint();
    labelled_type(p);
    if p.at_operator("*") {
        while p.at_operator("*") {
            p.bump();
            labelled_type(p);
        }
        p.wrap(start, TupleType);
    }
}

/// `count: int`, in a member's signature
fn labelled_type(p: &mut Parser) {
    if !(p.at(Ident) && p.nth(1).kind == Colon) {
        return postfix_type(p);
    }
    p.node(LabelledType, |p| {
        p.bump();
        p.bump();
        postfix_type(p);
    });
}

/// `int option[]`
pub(super) fn postfix_type(p: &mut Parser) {
    p.nested(|p| {
        let start = p.checkpoint();
        atom(p);
        loop {
            if p.at(Ident) && !p.raw().starts_line && p.deepen() {
                path(p);
                p.wrap(start, PostfixType);
            } else if p.at(LBracket) && matches!(p.nth(1).kind, RBracket | Comma) && p.deepen() {
                bracketed(p, RBracket, |p| while p.eat(Comma) {});
                p.wrap(start, ArrayType);
            } else {
                return;
            }
        }
    });
}

fn atom(p: &mut Parser) {
    match p.peek() {
        Ident => p.node(NamedType, |p| {
            path(p);
            if p.at(LAngle) {
                type_arguments(p);
            }
        }),
        Underscore => p.node(WildcardType, Parser::bump),
        LParen => p.node(ParenType, |p| bracketed(p, RParen, |p| comma_separated(p, type_or_measure))),
        LAnonymous => p.node(AnonymousRecordType, |p| {
            bracketed(p, RAnonymous, |p| separated(p, type_definitions::field));
        }),
        kind @ (StructKw | Hash) => p.node(if kind == Hash { FlexibleType } else { StructType }, |p| {
            p.bump();
            p.nested(atom);
        }),
        Integer => p.node(MeasureType, Parser::bump),
        _ if at_variable(p) => variable(p),
        _ => p.expected("a type", "types look like `int`, `byte[]`, `int * bool` or `int -> unit`"),
    }
}

pub(super) fn at_variable(p: &Parser) -> bool {
    p.at(TypeVariable) || p.at_operator("^") && p.nth(1).kind == Ident
}

/// `'T`, `^T`
pub(super) fn variable(p: &mut Parser) {
    p.node(VariableType, |p| {
        if !p.eat(TypeVariable) {
            p.bump();
            p.bump();
        }
    });
}

/// `<int, m/s>`
pub(super) fn type_arguments(p: &mut Parser) {
    p.node(TypeArguments, |p| {
        p.bump();
        comma_separated(p, type_or_measure);
        p.expect(RAngle, "type arguments look like `<int, string>`");
    });
}

/// A type, or a measure such as `kg m / s^-2`. Products parse as tuple and postfix types.
pub(super) fn type_or_measure(p: &mut Parser) {
    let start = p.checkpoint();
    if !p.at_operator("/") {
        any_type(p);
    }
    let at_measure_operator = |p: &Parser| p.at(Operator) && matches!(p.text(), "/" | "^" | "^-" | "*");
    if !at_measure_operator(p) {
        return;
    }
    while at_measure_operator(p) {
        p.bump();
        postfix_type(p);
    }
    p.wrap(start, MeasureType);
}

/// `<'Key, [<Measure>] 'u when 'Key: comparison>`
pub(super) fn type_parameters(p: &mut Parser) {
    p.node(TypeParameters, |p| {
        p.bump();
        parameter_list(p);
        constraints(p);
        p.expect(RAngle, "type parameters look like `<'Key, 'Value>`");
    });
}

/// `'Key, 'Value`
pub(super) fn parameter_list(p: &mut Parser) {
    comma_separated(p, |p| {
        attributes(p);
        if at_variable(p) {
            variable(p);
        } else {
            p.expected("a type parameter", "type parameters start with an apostrophe, as in `'T`");
        }
    });
}

/// `when 'T: equality and ^U: (static member Zero: ^U)`
pub(super) fn constraints(p: &mut Parser) {
    if !p.at(WhenKw) {
        return;
    }
    p.node(Constraints, |p| {
        p.bump();
        p.node(Constraint, constraint);
        while p.eat(AndKw) {
            p.node(Constraint, constraint);
        }
    });
}

pub(super) fn constraint(p: &mut Parser) {
    if p.at(LParen) {
        bracketed(p, RParen, |p| {
            postfix_type(p);
            while p.eat(OrKw) {
                postfix_type(p);
            }
        });
    } else {
        atom(p);
    }
    if p.at_operator(":>") {
        p.bump();
        return postfix_type(p);
    }
    p.expect(Colon, "a constraint reads `'T: comparison`");
    if p.at(LParen) {
        bracketed(p, RParen, |p| p.nested(members::member_signature));
    } else if !p.eat_any(&[StructKw, NullKw]) {
        atom(p);
    }
}

/// `(^T: (member Size: int) value)`, after the opening parenthesis
pub(super) fn trait_call(p: &mut Parser) {
    p.node(Constraint, constraint);
    expressions::expression(p);
}

fn comma_separated(p: &mut Parser, item: fn(&mut Parser)) {
    item(p);
    while p.eat(Comma) {
        item(p);
    }
}
