//! Assignments.

use clef_front::typed::{Expr, ExprKind};
use clef_ir::{Args, Symbol};

use super::Lowerer;

impl Lowerer<'_> {
    /// As in F#, the bounds of the target are checked after the value is computed.
    pub(super) fn assignment(&mut self, mut target: &Expr, value: &Expr) -> Args {
        // The field of a struct is a run of the scalars of the place that holds it.
        let mut first = 0;
        while let ExprKind::Member(subject, name) = &target.kind {
            let record = self.resolve(subject.ty);
            first += self.field_index(record, *name).map_or(0, |index| self.component(record, index).scalars.start);
            if self.types.is_reference(record) {
                break;
            }
            target = subject;
        }
        let operands = match &target.kind {
            ExprKind::Member(subject, _) => self.value(subject),
            ExprKind::Index(collection, index) => self.values([&**collection, index]),
            _ => Args::new(),
        };
        let values = self.value(value);
        let (shape, address) = match &target.kind {
            ExprKind::Global(def, _) => {
                (self.types.variable_shape(self.resolve(target.ty)), self.function.address(Symbol::Static(*def, 0)))
            }
            ExprKind::Member(subject, _) => (self.types.record_shape(self.resolve(subject.ty)), operands[0]),
            ExprKind::Index(collection, _) => self.checked_element(self.resolve(collection.ty), &operands),
            ExprKind::Local(local) => {
                self.assign(*local, first, &values);
                return Args::new();
            }
            _ => return Args::new(),
        };
        self.store(shape, first, address, &values);
        Args::new()
    }
}
