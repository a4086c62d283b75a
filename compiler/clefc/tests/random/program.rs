//! Random well-typed programs, which are also F#.
//!
//! A program computes one checksum twice: in a module-level value, which the evaluator runs on unoptimised IR, and in
//! `main`, from a seed that the optimiser cannot see. It prints both, and exits with the bytes that it has leaked.

use std::fmt::Write;

use fastrand::Rng;

use crate::sweeps::LONGEST_SWEEP;
use crate::types::{INT, Integer, PRELUDE, STATE_FIELDS, Type};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub is_mutable: bool,
}

pub struct Function {
    parameters: Vec<Type>,
    pub result: Type,
    /// A bound on the statements that one call runs.
    cost: u32,
}

pub struct Generator {
    pub rng: Rng,
    pub functions: Vec<Function>,
    scope: Vec<Variable>,
    text: String,
    indent: usize,
    names: u32,
    /// How often the code that is being written may run in one call, and the cost of its function so far.
    repeats: u32,
    cost: u32,
    /// Then every loop has a bound that unrolling can find.
    is_hardware: bool,
}

/// Keeps a program far inside the evaluator's limit.
const LARGEST_COST: u32 = 1500;

const FIRST_STATE: &str = "{ Hash = 1u; Count = 2; Small = 3y; Wide = 4UL; Cells = [| 5; 6; 7; 8; 9; 10; 11; 12 |] }";

pub fn generate(seed: u64) -> String {
    let mut generator = with_functions(seed, false);
    generator.text += &crate::idioms::generate(seed);
    let seed = INT.literal(generator.rng.i64(..));
    let _ = write!(
        generator.text,
        "let evaluated = let state = {FIRST_STATE} in run state {seed} + idioms state {seed}\n\
         let shared = {FIRST_STATE}\nlet mutable seed = {seed}\n[<EntryPoint>]\nlet main _ =\n    \
         printfn \"%u %u\" evaluated (run shared seed + idioms shared seed)\n    Memory.regionUsed ()\n"
    );
    generator.text
}

/// A hardware design that computes the checksum in each cycle, from its input and the checksum before.
pub fn generate_design(seed: u64) -> String {
    let step = format!(
        "fun (last: uint32) (seed: int) -> let next = run {FIRST_STATE} (seed + int last) in next &&& 7u, next"
    );
    let design = format!("{{| InitialState = 0u; Step = ({step}) |}}");
    format!("{}[<HardwareModule>]\nlet design = {design}\n", with_functions(seed, true).text)
}

/// Random functions, and `run`, which calls them.
fn with_functions(seed: u64, is_hardware: bool) -> Generator {
    let rng = Rng::with_seed(seed);
    let mut generator = Generator {
        rng,
        functions: Vec::new(),
        scope: Vec::new(),
        text: PRELUDE.to_owned(),
        indent: 0,
        names: 0,
        repeats: 1,
        cost: 0,
        is_hardware,
    };
    for _ in 0..generator.rng.u32(if is_hardware { 1..3 } else { 2..7 }) {
        generator.function();
    }
    generator.driver();
    generator
}

impl Generator {
    fn function(&mut self) {
        let count = if self.rng.u32(..4) == 0 { self.rng.usize(5..12) } else { self.rng.usize(1..4) };
        let parameters: Vec<Type> = (0..count).map(|_| Type::random_parameter(&mut self.rng)).collect();
        let result = Type::random_parameter(&mut self.rng);
        (self.scope, self.cost) = (Vec::new(), 1);
        let declared: Vec<String> =
            parameters.iter().map(|ty| format!("({}: {})", self.declare(ty, false), ty.name())).collect();
        let modifier = *self.choose(&["", "", "", "inline "]);
        self.line(&format!(
            "let {modifier}f{} (state: State) {} : {} =",
            self.functions.len(),
            declared.join(" "),
            result.name()
        ));
        self.indented(|generator| {
            let (most, depth) = if generator.is_hardware { (8, 2) } else { (14, 3) };
            let count = generator.rng.u32(0..most);
            generator.statements(count, depth);
            generator
                .scope
                .clone()
                .iter()
                .filter(|_| count % 2 == 0)
                .for_each(|variable| generator.note(&variable.name, &variable.ty));
            let value = generator.expression(&result, 3);
            generator.line(&value);
        });
        self.functions.push(Function { parameters, result, cost: self.cost });
    }

    fn driver(&mut self) {
        self.scope = vec![Variable { name: "seed".to_owned(), ty: Type::Integer(INT), is_mutable: false }];
        self.line("let run (state: State) (seed: int) =");
        self.indented(|generator| {
            for _ in 0..6 {
                let ty = Type::Integer(Integer::random(&mut generator.rng));
                let line = format!("let {} = {} (int64 seed * {}L)", generator.declare(&ty, false), ty.name(), generator.rng.i64(1..));
                generator.line(&line);
            }
            for index in (0..2 * generator.functions.len()).map(|round| round / 2) {
                generator.cost = 0;
                if let Some(call) = generator.call_function(index, 1) {
                    let ty = generator.functions[index].result.clone();
                    let name = generator.declare(&ty, false);
                    generator.line(&format!("let {name} = {call}"));
                    generator.note(&name, &ty);
                }
            }
            generator.line("Array.fold (fun hash cell -> hash * 31u + uint32 cell) (state.Hash + uint32 state.Count + uint32 state.Small + uint32 state.Wide) state.Cells");
        });
    }

    pub fn call_function(&mut self, index: usize, depth: u32) -> Option<String> {
        let cost = self.functions[index].cost.saturating_mul(self.repeats);
        if self.cost > 0 && self.cost.saturating_add(cost) > LARGEST_COST {
            return None;
        }
        self.cost += cost;
        let arguments: Vec<String> =
            self.functions[index].parameters.clone().iter().map(|ty| self.expression(ty, depth)).collect();
        Some(format!("(f{index} state {})", arguments.join(" ")))
    }

    fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            self.cost += self.repeats;
            match self.rng.u32(..if depth == 0 { 10 } else { 17 }) {
                0..=3 => self.binding(),
                4..=8 => self.assignment(),
                9 => {
                    let ty = Type::Integer(Integer::random(&mut self.rng));
                    let value = self.expression(&ty, 3);
                    self.note(&value, &ty);
                }
                10 | 11 => self.conditional(depth - 1),
                12 | 13 if self.repeats == 1 && !self.is_hardware => {
                    self.cost += 4 * LONGEST_SWEEP;
                    self.sweep();
                }
                _ => self.looping(depth - 1),
            }
        }
    }

    fn binding(&mut self) {
        let ty = Type::random_parameter(&mut self.rng);
        let value = self.expression(&ty, 3);
        let is_mutable = self.rng.bool() && !matches!(ty, Type::Array(_) | Type::Function(..));
        let name = self.declare(&ty, is_mutable);
        self.line(&format!("let {}{name} = {value}", if is_mutable { "mutable " } else { "" }));
    }

    fn assignment(&mut self) {
        let (target, ty) = match (self.rng.u32(..5), self.pick(|variable| variable.is_mutable)) {
            (0..=2, Some(variable)) => (variable.name, variable.ty),
            (3, _) => {
                let (name, field) = *self.choose(&STATE_FIELDS);
                (format!("state.{name}"), Type::Integer(field))
            }
            _ => {
                let array = self.array();
                let Type::Array(element) = array.ty else { return };
                (self.element(&array, 1), Type::Integer(element))
            }
        };
        let value = self.expression(&ty, 3);
        self.line(&format!("{target} <- {value}"));
    }

    fn conditional(&mut self, depth: u32) {
        let condition = self.expression(&Type::Bool, 2);
        self.line(&format!("if {condition} then"));
        self.block(depth, 1, |_| {});
        if self.rng.bool() {
            self.line("else");
            self.block(depth, 1, |_| {});
        }
    }

    fn looping(&mut self, depth: u32) {
        let (counter, array, integer) = (self.fresh_name(), self.array(), Integer::random(&mut self.rng));
        let Type::Array(element) = array.ty else { return };
        let mut first_line = None;
        let (header, ty) = match self.rng.u32(..9) {
            7 => {
                let items = self.expression(&Type::List(Box::new(Type::Integer(integer))), 2);
                (format!("for {counter} in {items} do"), integer)
            }
            8 if !self.is_hardware => (format!("for {counter} in {} do", self.sequence(integer)), integer),
            0 => (format!("for {counter} in {} do", array.name), element),
            1 => {
                first_line = Some(format!("{0}.[{counter}] <- {0}.[{counter}] + {0}.[{counter} - 1]", array.name));
                (format!("for {counter} in 1 .. {}.Length - 1 do", array.name), INT)
            }
            2 => {
                let guard = self.guard(&counter, &array.name);
                first_line = Some(format!("if {guard} then note state (uint32 {}.[{counter}])", array.name));
                (format!("for {counter} = ({} &&& 7) + 3 downto -2 do", self.number(INT, 1)), INT)
            }
            3 => {
                let left = self.fresh_name();
                let (start, condition) = (self.number(INT, 1), self.expression(&Type::Bool, 1));
                self.line(&format!("let mutable {left} = {start} &&& 15"));
                first_line = Some(format!("let {counter} = ({left} <- {left} - {}; {left})", self.rng.u32(1..4)));
                (format!("while {left} > 0 && ({left} > 4 || {condition}) do"), INT)
            }
            4 => {
                // A range that ends at the type's greatest value.
                let top = if integer.is_signed { i64::MAX >> (64 - integer.bits) } else { -1 };
                (
                    format!(
                        "for {counter} in {} .. {} do",
                        integer.literal(top - self.rng.i64(0..6)),
                        integer.literal(top)
                    ),
                    integer,
                )
            }
            5 if !self.is_hardware => {
                let step = match self.rng.bool() {
                    true => self.choose(&["2", "3", "-2", "-4"]).to_string(),
                    false => format!("(({} % 4) ||| 1)", self.number(INT, 1)),
                };
                (
                    format!(
                        "for {counter} in ({} % 6) .. {step} .. ({} % 6) do",
                        self.number(INT, 1),
                        self.number(INT, 1)
                    ),
                    INT,
                )
            }
            _ => (format!("for {counter} in 0 .. {} do", self.rng.u32(0..12)), INT),
        };
        self.line(&header);
        self.block(depth, 8, |generator| {
            generator.scope.push(Variable { name: counter, ty: Type::Integer(ty), is_mutable: false });
            first_line.iter().for_each(|line| generator.line(line));
        });
    }

    fn sequence(&mut self, item: Integer) -> String {
        self.closure(|generator| {
            let first = generator.number(item, 1);
            let (outer, rest) = (
                generator.declare(&Type::Integer(INT), false),
                generator.expression(&Type::List(Box::new(Type::Integer(item))), 1),
            );
            let (condition, value) = (generator.expression(&Type::Bool, 1), generator.number(item, 2));
            format!(
                "seq {{ yield {first}; for {outer} in 0 .. 2 do if {condition} then yield {value} else yield! {rest} }}"
            )
        })
    }

    fn block(&mut self, depth: u32, repeats: u32, open: impl FnOnce(&mut Self)) {
        self.repeats *= repeats;
        self.indented(|generator| {
            open(generator);
            let count = generator.rng.u32(0..4);
            generator.statements(count, depth);
            generator.assignment();
        });
        self.repeats /= repeats;
    }

    /// Mixes every part of a value into the checksum.
    fn note(&mut self, value: &str, ty: &Type) {
        let line = noting(value, ty);
        self.line(&line);
    }

    pub fn line(&mut self, line: &str) {
        let _ = writeln!(self.text, "{:1$}{line}", "", 4 * self.indent);
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.indent += 1;
        self.scoped(write);
        self.indent -= 1;
    }

    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = write(self);
        self.scope = outer;
        result
    }

    /// The inside of a lambda, which may be called many times and cannot capture a mutable local.
    pub fn closure(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let cost = std::mem::replace(&mut self.cost, LARGEST_COST);
        let text = self.scoped(|generator| {
            generator.scope.retain(|variable| !variable.is_mutable);
            write(generator)
        });
        self.cost = cost;
        text
    }

    pub fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn declare(&mut self, ty: &Type, is_mutable: bool) -> String {
        let name = self.fresh_name();
        self.scope.push(Variable { name: name.clone(), ty: ty.clone(), is_mutable });
        name
    }

    pub fn pick(&mut self, is_fit: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let fit: Vec<&Variable> = self.scope.iter().filter(|variable| is_fit(variable)).collect();
        self.rng.choice(fit).cloned()
    }

    pub fn choose<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.rng.usize(..choices.len())]
    }
}

fn noting(value: &str, ty: &Type) -> String {
    match ty {
        Type::Integer(integer) if integer.bits == 64 => format!("noteWide state (uint64 {value})"),
        Type::Integer(_) => format!("note state (uint32 {value})"),
        Type::Bool => format!("note state (if {value} then 1u else 0u)"),
        Type::Pair(first, second) => {
            format!("({}); ({})", noting(&format!("(fst {value})"), first), noting(&format!("(snd {value})"), second))
        }
        Type::Option(inner) => {
            format!("(match {value} with Some inner -> ({}) | None -> note state 7u)", noting("inner", inner))
        }
        Type::Sample => format!(
            "noteWide state (uint64 {value}.A + uint64 {value}.B * 3UL + uint64 {value}.C * 5UL + uint64 {value}.D)"
        ),
        Type::Event => format!(
            "noteWide state (match {value} with Idle -> 1UL | Other -> 2UL | One a -> uint64 a | Two(a, b) -> uint64 a ^^^ b \
             | Three(a, b, c) -> uint64 (a - c) + uint64 b)"
        ),
        Type::List(inner) => format!("(for item in {value} do ({}))", noting("item", inner)),
        Type::Array(_) => format!("Array.iter (fun element -> note state (uint32 element)) {value}"),
        Type::Function(..) => "()".to_owned(),
    }
}
