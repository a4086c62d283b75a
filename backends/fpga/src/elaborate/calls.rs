//! Calls: to a module where there is one, and else to code that becomes part of the caller.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_ir::{Callee, Dispatch, Scalar, Shape, ShapeClass, Symbol};

use super::Elaborator;
use super::memory::{Base, Datum, Target};
use super::paths::{Flow, Paths};
use crate::Outcome;
use crate::design::{Fabric, Routine};
use crate::logic::{Kind, Node};

impl Elaborator<'_> {
    /// None if it always traps.
    pub(crate) fn call(&mut self, callee: Callee, arguments: &[Datum]) -> Outcome<Option<Vec<Datum>>> {
        match callee {
            Callee::Direct(instance) => match self.instantiate(instance, arguments) {
                Some(results) => Ok(Some(results)),
                None => self.inline(instance, arguments),
            },
            Callee::Indirect(dispatch) => self.call_closure(dispatch, &arguments[1], &arguments[2..]),
            Callee::Hook(_) | Callee::Foreign(_) => self.refuse_effect(),
        }
    }

    /// Calls each closure that the pointer can lead to, and chooses among the results.
    fn call_closure(
        &mut self,
        dispatch: Dispatch,
        closure: &Datum,
        arguments: &[Datum],
    ) -> Outcome<Option<Vec<Datum>>> {
        let header = Shape::uniform(ShapeClass::Closure, &[Scalar::Pointer; 2]);
        let (always, loc) = (self.builder.constant(1), self.builder.loc);
        let mut paths = Paths::new(always, loc);
        let mut heaps = vec![std::mem::take(&mut self.heap); closure.targets().len()];
        let mut flows = Vec::new();
        for &target in closure.targets() {
            self.heap = heaps.pop().unwrap_or_default();
            let only = Datum::Pointer([Target { when: always, ..target }].into());
            let code = self.load(&only, header, matches!(dispatch, Dispatch::Step(_)).into())?;
            let Some(Base::Symbol(Symbol::Function(code))) = code.only_base() else { continue };
            if let Some(data) = self.inline(code, &[&[only], arguments].concat())? {
                let path = paths.branch(Paths::ROOT, target.when, loc);
                flows.push(Flow { path, data, heap: std::mem::take(&mut self.heap) });
            }
        }
        Ok(paths.join(self, flows).map(|flow| {
            self.heap = flow.heap;
            flow.data
        }))
    }
}

impl Fabric for Elaborator<'_> {
    type Number = Node;

    fn operation(&mut self, kind: Kind, ty: Scalar, operands: &[Node]) -> Node {
        self.builder.operation(kind, ty, operands)
    }

    fn is_ever_set(&self, flag: Node) -> bool {
        self.builder.values(flag).contains(1)
    }

    fn run(&mut self, function: &Routine, wires: &[Node]) -> Outcome<Vec<Node>> {
        let arguments = self.import(&function.arguments, wires, None);
        let loc = self.builder.loc;
        let wrong = |message, hint| Box::new(Diagnostic::new(Code::BadDesign, loc, message, hint));
        let results = self.call(Callee::Direct(function.code), &arguments)?;
        let results =
            results.ok_or_else(|| wrong("`Step` traps in every cycle", "look for a `failwith`, or a wrong index"))?;
        let hint =
            "an array in the state keeps the length that it has in `InitialState`, and an output that of its pins";
        function.results.read(self, &results).ok_or_else(|| wrong("`Step` gives an array of another length", hint))
    }
}
