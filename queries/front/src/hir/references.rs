//! `&place`

use clef_syntax::Node;
use clef_syntax::SyntaxKind::*;

use super::collections::{library_call, thunk};
use super::expressions::without_parentheses;
use super::lower::Lowering;
use super::{Expr, ExprKind, Statement};
use crate::Name;

// No identifier can spell these.
const COLLECTION: &str = "``collection";
const INDEX: &str = "``index";
const VALUE: &str = "``value";

impl Lowering {
    /// An element's array and index are evaluated once, and the place is read once, so that a bad index traps here.
    pub fn address(&mut self, node: Node) -> ExprKind {
        let (node, site) = (without_parentheses(node), self.site(node.range()));
        let mut root = node;
        while let Some(inner) = root.first().filter(|_| root.kind() == FieldExpr) {
            root = inner;
        }
        let mut statements = Vec::new();
        if root.kind() == IndexExpr {
            for (position, name) in [COLLECTION, INDEX].into_iter().enumerate() {
                let value = *self.child(root, position);
                statements.push(self.hidden_let(name, value));
            }
            let element = self.place(node);
            statements.push(Statement::Do(library_call(crate::names::CORE, "ignore", vec![element], site)));
        }
        let value = Name::new(VALUE);
        let assignment = ExprKind::Assign(Box::new(self.place(node)), Box::new(self.variable(value, site)));
        let write = ExprKind::Lambda(vec![self.named_pattern(value, site)], Box::new(Expr { site, kind: assignment }));
        let accessors = [thunk(self.place(node)), Expr { site, kind: write }];
        ExprKind::Block(statements, Box::new(Expr { site, kind: ExprKind::Address(Box::new(accessors)) }))
    }

    fn place(&mut self, node: Node) -> Expr {
        let site = self.site(node.range());
        if node.kind() == IndexExpr {
            let [collection, index] = [COLLECTION, INDEX].map(|name| Box::new(self.variable(Name::new(name), site)));
            return Expr { site, kind: ExprKind::Index(collection, index) };
        }
        let mut place = self.expression(node);
        if let (ExprKind::Member(subject, _), Some(inner)) = (&mut place.kind, node.first()) {
            **subject = self.place(inner);
        }
        place
    }
}
