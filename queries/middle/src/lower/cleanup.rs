//! `use` and `finally`. In a state machine, cleanup also has to run if the machine is abandoned while it waits.

use clef_front::typed::Expr;
use clef_ir::Args;

use super::Lowerer;

impl Lowerer<'_> {
    pub(super) fn finally(&mut self, body: &Expr, cleanup: &Expr) -> Args {
        let values = self.guarded(|lowerer| drop(lowerer.value(cleanup)), |lowerer| lowerer.value(body));
        self.value(cleanup);
        values
    }

    /// Lowers `body`, in which abandoning the machine runs `cleanup` first.
    pub(super) fn guarded<T>(&mut self, cleanup: impl FnOnce(&mut Self), body: impl FnOnce(&mut Self) -> T) -> T {
        let Some(&outer) = self.abandon.last() else { return body(self) };
        let (resumed, start) = (self.block, self.function.add_block());
        self.block = start;
        cleanup(self);
        self.jump(outer, &[]);
        self.block = resumed;
        self.abandon.push(start);
        let outcome = body(self);
        self.abandon.pop();
        outcome
    }
}
