//! Runs IR at compile time: the one evaluator for constants, module-level values and boards.

use clef_front::diagnostic::Code;
use clef_front::{DefId, Loc, Name};
use cranelift_entity::EntityRef;
use indexmap::IndexSet;

use crate::{
    Block, Callee, Condition, Constant, ExitKind, Function, Inst, Instance, Object, Op, Scalar, Shape, Symbol, Value,
};

/// How many instructions one evaluation may run, and how many fields it may create.
pub const MAX_STEPS: u32 = 20_000_000;
const MAX_CELLS: usize = 4_000_000;
const MAX_CALL_DEPTH: usize = 10_000;

pub trait Program<'a> {
    /// None for a function that must not run now.
    fn function(&self, instance: Instance) -> Option<&'a Function>;
    fn object(&self, def: DefId, index: u32) -> Option<&'a Object>;
    /// Whether the objects of module-level values keep their first contents, even where their types allow a change.
    fn has_fixed_objects(&self) -> bool;
}

/// Why code cannot run at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It touches the hardware, or mutable state that is not its own.
    Effect(Loc),
    Trap(Loc),
    TooLong(Loc),
    /// It comes to an [`Op::RejectIf`] with this text.
    Rejected(Loc, Code, Name),
}

impl Stop {
    /// The place, and a label for it.
    pub fn cause(self) -> (Loc, &'static str) {
        match self {
            Self::Effect(place) => (place, "this has an effect, or uses mutable state"),
            Self::Trap(place) | Self::Rejected(place, ..) => (place, "this traps"),
            Self::TooLong(place) => (place, "this runs too long"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evaluated {
    pub results: Vec<Constant>,
    /// What the results lead to. The first is `Symbol::Static(owner, 1)`.
    pub objects: Vec<Object>,
}

/// Runs a function. The objects that it leaves belong to its definition.
pub fn evaluate<'a>(program: &dyn Program<'a>, instance: Instance, arguments: &[Constant]) -> Result<Evaluated, Stop> {
    let mut machine = Machine { program, heap: Vec::new(), cells: 0, steps: 0 };
    let results = machine.run(instance, arguments.iter().map(|&argument| argument.into()).collect())?;
    Ok(machine.freeze(instance.def, &results))
}

#[derive(Clone, Copy, PartialEq)]
enum Datum {
    Integer(i64),
    /// An object and the index of an element in it.
    Own(u32, i32),
    Foreign(Symbol, i32),
}

impl From<Constant> for Datum {
    fn from(constant: Constant) -> Self {
        match constant {
            Constant::Integer(value) => Self::Integer(value),
            Constant::Address(symbol) => Self::Foreign(symbol, 0),
        }
    }
}

impl Datum {
    fn integer(self) -> i64 {
        if let Self::Integer(value) = self { value } else { 0 }
    }

    /// Numbers that compare as the two do. Addresses are only ever tested for equality.
    fn comparable(self, other: Self) -> [i64; 2] {
        match (self, other) {
            (Self::Integer(left), Self::Integer(right)) => [left, right],
            _ => [0, i64::from(self != other)],
        }
    }
}

struct HeapObject {
    shape: Shape,
    count: u32,
    cells: Vec<Datum>,
}

struct Frame<'a> {
    function: &'a Function,
    values: Vec<Datum>,
    block: Block,
    next: usize,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function, arguments: &[Datum]) -> Self {
        let initial = |value| function.as_constant(value).map_or(Datum::Integer(0), Datum::from);
        let mut frame =
            Self { function, values: function.values.keys().map(initial).collect(), block: Block::ENTRY, next: 0 };
        frame.enter(Block::ENTRY, arguments);
        frame
    }

    fn enter(&mut self, block: Block, arguments: &[Datum]) {
        (self.block, self.next) = (block, 0);
        self.function[block]
            .params
            .iter()
            .zip(arguments)
            .for_each(|(param, &argument)| self.values[param.index()] = argument);
    }

    fn read(&self, operands: &[Value], into: &mut Vec<Datum>) {
        into.clear();
        into.extend(operands.iter().map(|operand| self.values[operand.index()]));
    }
}

struct Machine<'p, 'a> {
    program: &'p dyn Program<'a>,
    heap: Vec<HeapObject>,
    cells: usize,
    steps: u32,
}

impl<'a> Machine<'_, 'a> {
    fn run(&mut self, instance: Instance, arguments: Vec<Datum>) -> Result<Vec<Datum>, Stop> {
        let mut frame = self.call(Callee::Direct(instance), &arguments, Loc::head(instance.def))?;
        let mut callers: Vec<Frame> = Vec::new();
        let (mut operands, mut returned) = (Vec::new(), Vec::new());
        loop {
            let function = frame.function;
            let data = &function[frame.block];
            self.steps += 1;
            if self.steps > MAX_STEPS || callers.len() > MAX_CALL_DEPTH {
                return Err(Stop::TooLong(function.loc));
            }
            if let Some(&value) = data.insts.get(frame.next) {
                frame.next += 1;
                let inst = &function[value];
                frame.read(&inst.args, &mut operands);
                match inst.op {
                    Op::Call(callee) => {
                        callers.push(std::mem::replace(&mut frame, self.call(callee, &operands, inst.loc)?))
                    }
                    Op::Result(index) => frame.values[value.index()] = returned[index as usize],
                    _ => {
                        let result = self.execute(function, inst, &operands);
                        frame.values[value.index()] = result.map_err(|stop| blame_caller(stop, &callers))?
                    }
                }
                continue;
            }
            frame.read(&data.exit.args, &mut operands);
            let numbers = match operands[..] {
                [left, right] => Datum::comparable(left, right),
                _ => [operands.first().map_or(0, |only| only.integer()), 0],
            };
            match (&data.exit.kind, data.exit.edge_taken(&numbers[..operands.len().min(2)])) {
                (_, Some(edge)) => {
                    frame.read(&data.exit.edges[edge].args, &mut operands);
                    frame.enter(data.exit.edges[edge].block, &operands);
                }
                (ExitKind::TailCall(callee), _) => frame = self.call(*callee, &operands, data.exit.loc)?,
                (ExitKind::Return, _) => {
                    std::mem::swap(&mut returned, &mut operands);
                    let Some(caller) = callers.pop() else { return Ok(returned) };
                    frame = caller;
                }
                _ => return Err(Stop::Trap(data.exit.loc)),
            }
        }
    }

    fn call(&mut self, callee: Callee, operands: &[Datum], loc: Loc) -> Result<Frame<'a>, Stop> {
        let (instance, arguments) = match (callee, operands) {
            (Callee::Direct(instance), _) => (instance, operands),
            (Callee::Indirect(_), [Datum::Foreign(Symbol::Function(instance), _), rest @ ..]) => (*instance, rest),
            _ => return Err(Stop::Effect(loc)),
        };
        let function = self.program.function(instance).ok_or(Stop::Effect(loc))?;
        // Setting a frame up takes time in proportion to the function, however little of it runs.
        self.steps = self.steps.saturating_add(function.values.len() as u32 / 8);
        Ok(Frame::new(function, arguments))
    }

    fn execute(&mut self, function: &Function, inst: &Inst, operands: &[Datum]) -> Result<Datum, Stop> {
        let number = |index: usize| operands[index].integer();
        let holds = |condition: Condition| {
            let [left, right] = Datum::comparable(operands[0], operands[1]);
            condition.holds(left, right)
        };
        let (trap, effect) = (Stop::Trap(inst.loc), Stop::Effect(inst.loc));
        Ok(match inst.op {
            Op::Binary(op) => Datum::Integer(op.apply(inst.ty, number(0), number(1)).ok_or(trap)?),
            Op::Compare(condition) => Datum::Integer(holds(condition).into()),
            Op::Float(op) => {
                Datum::Integer(op.apply(function[inst.args[0]].ty, inst.ty, number(0), number(operands.len() - 1)))
            }
            Op::Convert => Datum::Integer(inst.ty.wrap(number(0))),
            Op::ZeroExtend => Datum::Integer(Scalar::I32.unsigned(number(0)) as i64),
            Op::Check(condition) if !holds(condition) => return Err(trap),
            Op::RejectIf(code) if number(0) != 0 => {
                let Datum::Foreign(Symbol::Text(text), 0) = operands[1] else { return Err(trap) };
                return Err(Stop::Rejected(inst.loc, code, text));
            }
            Op::Check(_) | Op::Assume(_) | Op::RejectIf(_) => Datum::Integer(0),
            Op::Element(_) => match operands[0] {
                Datum::Own(object, index) => Datum::Own(object, index.wrapping_add(number(1) as i32)),
                Datum::Foreign(symbol, index) => Datum::Foreign(symbol, index.wrapping_add(number(1) as i32)),
                null => null,
            },
            Op::Load(shape, field) => self.load(operands[0], shape, field).ok_or(effect)?,
            Op::Store(_, field) => std::mem::replace(self.cell(operands[0], field).ok_or(effect)?, operands[1]),
            Op::New(shape) => self.allocate(shape, 1, operands, inst.loc)?,
            Op::NewArray(shape) => self.allocate(shape, number(0) as u32, &operands[1..], inst.loc)?,
            Op::Freeze => self.text(operands[0], number(1) as i32).ok_or(effect)?,
            _ => return Err(effect),
        })
    }

    fn allocate(&mut self, shape: Shape, count: u32, initial: &[Datum], loc: Loc) -> Result<Datum, Stop> {
        let length = count as usize * shape.field_count() as usize;
        self.cells += length + 1;
        if self.cells > MAX_CELLS {
            return Err(Stop::TooLong(loc));
        }
        let mut cells = initial.to_vec();
        cells.resize(length, Datum::Integer(0));
        self.heap.push(HeapObject { shape, count, cells });
        Ok(Datum::Own(self.heap.len() as u32 - 1, 0))
    }

    fn cell(&mut self, address: Datum, field: u32) -> Option<&mut Datum> {
        let Datum::Own(object, index) = address else { return None };
        let object = &mut self.heap[object as usize];
        object.cells.get_mut(usize::try_from(index).ok()? * object.shape.field_count() as usize + field as usize)
    }

    fn load(&mut self, address: Datum, shape: Shape, field: u32) -> Option<Datum> {
        match address {
            Datum::Foreign(symbol, index) => {
                let statics = |def, index| self.program.object(def, index);
                let element = index.try_into().ok()?;
                let fixed = || match symbol {
                    Symbol::Static(def, object @ 1..) if self.program.has_fixed_objects() => {
                        Some(statics(def, object)?.cell(element, field))
                    }
                    _ => None,
                };
                constant_field(symbol, element, shape, field, &statics).or_else(fixed).map(Datum::from)
            }
            _ => self.cell(address, field).copied(),
        }
    }

    /// A finished string becomes a constant, which later initialisers may read.
    fn text(&mut self, start: Datum, length: i32) -> Option<Datum> {
        let shape = Shape::bytes();
        let address = |offset: i32| match start {
            Datum::Own(object, index) => Datum::Own(object, index + offset),
            Datum::Foreign(symbol, index) => Datum::Foreign(symbol, index + offset),
            null => null,
        };
        self.steps = self.steps.saturating_add(length as u32);
        let bytes = (0..length)
            .map(|offset| Some(self.load(address(offset), shape, 0)?.integer() as u8))
            .collect::<Option<Vec<u8>>>()?;
        let symbol = match str::from_utf8(&bytes) {
            Ok(text) => Symbol::Text(Name::new(text)),
            Err(_) => Symbol::constant(Object {
                shape,
                count: length as u32,
                cells: bytes.iter().map(|&byte| Constant::Integer(byte.into())).collect(),
            }),
        };
        Some(Datum::Foreign(symbol, 0))
    }

    fn freeze(&self, owner: DefId, results: &[Datum]) -> Evaluated {
        let mut kept: IndexSet<u32> = IndexSet::new();
        let convert = |datum: &Datum, kept: &mut IndexSet<u32>| match *datum {
            Datum::Integer(value) => Constant::Integer(value),
            Datum::Own(object, _) => Constant::Address(Symbol::Static(owner, kept.insert_full(object).0 as u32 + 1)),
            Datum::Foreign(symbol, _) => Constant::Address(symbol),
        };
        let results = results.iter().map(|datum| convert(datum, &mut kept)).collect();
        let mut objects = Vec::new();
        while let Some(&index) = kept.get_index(objects.len()) {
            let HeapObject { shape, count, cells } = &self.heap[index as usize];
            let used = cells.iter().rposition(|&cell| cell != Datum::Integer(0)).map_or(0, |last| last + 1);
            objects.push(Object {
                shape: *shape,
                count: *count,
                cells: cells[..used].iter().map(|datum| convert(datum, &mut kept)).collect(),
            });
        }
        Evaluated { results, objects }
    }
}

/// What the library rejects is a mistake of the innermost call that a user wrote.
fn blame_caller(stop: Stop, callers: &[Frame]) -> Stop {
    let Stop::Rejected(loc, code, text) = stop else { return stop };
    let calls = callers.iter().rev().map(|frame| frame.function[frame.function[frame.block].insts[frame.next - 1]].loc);
    Stop::Rejected([loc].into_iter().chain(calls).find(|loc| !loc.def.file.is_library()).unwrap_or(loc), code, text)
}

/// Finds the object `Symbol::Static(def, index)`.
pub type Statics<'s, 'a> = &'s dyn Fn(DefId, u32) -> Option<&'a Object>;

/// What a load from a symbol gives, if nothing can ever change it.
pub(crate) fn constant_field(
    symbol: Symbol,
    element: u32,
    shape: Shape,
    field: u32,
    statics: Statics,
) -> Option<Constant> {
    let object = match symbol {
        Symbol::Text(text) => {
            return Some(Constant::Integer((*text.as_str().as_bytes().get(element as usize)?).into()));
        }
        Symbol::Constant(object) => object.as_ref(),
        Symbol::Static(def, index) if !shape.is_mutable(field) => statics(def, index)?,
        _ => return None,
    };
    (element < object.count && field < object.shape.field_count()).then(|| object.cell(element, field))
}
