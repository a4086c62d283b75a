//! `async { }`. Its steps stay as they are written, and lowering makes a state machine of them.

use clef_syntax::Node;

use super::lower::{Computation, Lowering};
use super::{Arm, Expr, ExprKind, Keyword, Statement};

impl Lowering {
    pub fn asynchronous(&mut self, statements: Node) -> ExprKind {
        ExprKind::Async(Box::new(returning(self.computation_body(Computation::Async, statements))))
    }
}

/// Makes what a block returns its value. Where it returns nothing, that is `()`.
fn returning(Expr { site, kind }: Expr) -> Expr {
    let inner = |expr: Box<Expr>| Box::new(returning(*expr));
    let kind = match kind {
        ExprKind::Keyword(Keyword::Return, value) => return *value,
        ExprKind::Block(statements, result) => ExprKind::Block(statements, inner(result)),
        ExprKind::If(condition, then, otherwise) => ExprKind::If(condition, inner(then), otherwise.map(inner)),
        ExprKind::Match(subject, arms) => {
            ExprKind::Match(subject, arms.into_iter().map(|arm| Arm { body: returning(arm.body), ..arm }).collect())
        }
        ExprKind::Finally(body, cleanup) => ExprKind::Finally(inner(body), cleanup),
        kind @ ExprKind::Keyword(..) => kind,
        kind => {
            let unit = Expr { site, kind: ExprKind::Tuple(Vec::new()) };
            ExprKind::Block(vec![Statement::Do(Expr { site, kind })], Box::new(unit))
        }
    };
    Expr { site, kind }
}
