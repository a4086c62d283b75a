//! Steps a design in the evaluator. It uses no logic and no ranges, so it can judge them.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{Db, DefId, Loc};
use clef_ir::evaluate::{Evaluated, Program, Stop, evaluate};
use clef_ir::{Constant, Function, Instance, Object, Scalar, Shape, Symbol};
use clef_middle::Context;

use crate::design::{Fabric, Interface, LIBRARY, Routine, Signal, Top, interface, top};
use crate::form::{FormObject, Part, Reader};
use crate::logic::Kind;
use crate::{DesignKey, Outcome, checked};

pub struct Simulator<'db> {
    interface: &'db Interface,
    top: &'db Top,
    machine: Machine<'db>,
    registers: Vec<i64>,
}

/// The values before one clock edge.
pub struct Cycle {
    pub registers: Vec<i64>,
    pub outputs: Vec<i64>,
}

impl<'db> Simulator<'db> {
    pub fn new(db: &'db dyn Db, design: DesignKey<'db>) -> Self {
        let (interface, top) = (checked(interface(db, design)), checked(top(db, design)));
        let machine = Machine {
            program: Box::new(Context::new(db, design.def(db)).program()),
            owner: DefId::library(LIBRARY, "arguments"),
            design: Loc::head(design.def(db)),
            sends_reports: top.registers.len() == interface.registers.len(),
        };
        Self { interface, top, machine, registers: top.registers.iter().map(|register| register.initial).collect() }
    }

    /// The state as the source's types have it.
    pub fn registers(&self) -> impl Iterator<Item = &'db Signal> + use<'db> {
        self.top.registers.iter().map(|register| &register.signal)
    }

    /// Takes the bits of each input signal. A trap is an error.
    pub fn step(&mut self, inputs: &[i64]) -> Outcome<Cycle> {
        let read =
            |(signal, &bits): (&Signal, &i64)| signal.scalar.wrap(bits & (u64::MAX >> (64 - signal.width)) as i64);
        let inputs: Vec<i64> = self.interface.inputs.iter().zip(inputs).map(read).collect();
        let next = self.interface.cycle(&mut self.machine, &self.registers, &inputs)?;
        Ok(Cycle { registers: std::mem::replace(&mut self.registers, next.registers), outputs: next.outputs })
    }
}

struct Machine<'db> {
    program: Box<dyn Program<'db> + 'db>,
    /// The objects of the arguments count as those of this definition, which does not exist.
    owner: DefId,
    design: Loc,
    sends_reports: bool,
}

impl Fabric for Machine<'_> {
    type Number = i64;

    fn operation(&mut self, kind: Kind, ty: Scalar, operands: &[i64]) -> i64 {
        kind.evaluate(ty, operands).unwrap_or_default()
    }

    fn is_ever_set(&self, _: i64) -> bool {
        self.sends_reports
    }

    fn run(&mut self, routine: &Routine, wires: &[i64]) -> Outcome<Vec<i64>> {
        let constant = |part: &Part| match *part {
            Part::Wire(index) => Constant::Integer(wires[index as usize]),
            Part::Constant(constant, _) => constant,
            Part::Object(index) => Constant::Address(Symbol::Static(self.owner, index + 1)),
            Part::Undefined(_) | Part::Given(_) => Constant::Integer(0),
        };
        let object = |FormObject { shape, count, parts }: &FormObject| Object {
            shape: *shape,
            count: *count,
            cells: parts.iter().map(constant).collect(),
        };
        let objects: Vec<Object> = routine.arguments.objects.iter().map(object).collect();
        let arguments: Vec<Constant> = routine.arguments.roots.iter().map(constant).collect();
        let program = WithArguments { machine: self, objects: &objects };
        let Evaluated { results, objects: made } =
            evaluate(&program, routine.code, &arguments).map_err(|stop| self.stopped(stop))?;
        let mut reader = Results { program, owner: routine.code.def, made: &made };
        routine.results.read(&mut reader, &results).ok_or_else(|| self.stopped(Stop::Trap(self.design)))
    }
}

impl Machine<'_> {
    fn stopped(&self, stop: Stop) -> Box<Diagnostic<Loc>> {
        let (Stop::Effect(loc) | Stop::Trap(loc) | Stop::TooLong(loc) | Stop::Rejected(loc, ..)) = stop;
        let loc = if loc.def.file.is_library() { self.design } else { loc };
        let hint = "hardware cannot stop, and would go on with arbitrary values: guard against this case";
        Box::new(Diagnostic::new(Code::Trapped, loc, "the design traps", hint))
    }
}

#[derive(Clone, Copy)]
struct WithArguments<'a, 'db> {
    machine: &'a Machine<'db>,
    objects: &'a [Object],
}

impl<'a> Program<'a> for WithArguments<'a, '_> {
    fn function(&self, instance: Instance) -> Option<&'a Function> {
        self.machine.program.function(instance)
    }

    fn object(&self, def: DefId, index: u32) -> Option<&'a Object> {
        if def == self.machine.owner {
            self.objects.get(index as usize - 1)
        } else {
            self.machine.program.object(def, index)
        }
    }

    fn has_fixed_objects(&self) -> bool {
        true
    }
}

struct Results<'a, 'db> {
    program: WithArguments<'a, 'db>,
    owner: DefId,
    made: &'a [Object],
}

impl Reader for Results<'_, '_> {
    type Scalar = Constant;
    type Number = i64;

    fn number(&mut self, scalar: &Constant) -> i64 {
        if let Constant::Integer(number) = scalar { *number } else { 0 }
    }

    fn is(&self, scalar: &Constant, number: i64) -> bool {
        *scalar == Constant::Integer(number)
    }

    fn field(&mut self, array: &Constant, _: Shape, element: u32, field: u32) -> Option<Constant> {
        let object = match *array {
            Constant::Address(Symbol::Static(def, index)) if def == self.owner => self.made.get(index as usize - 1)?,
            Constant::Address(Symbol::Static(def, index)) => self.program.object(def, index)?,
            Constant::Address(Symbol::Constant(object)) => object.as_ref(),
            _ => return None,
        };
        Some(object.cell(element, field))
    }
}
