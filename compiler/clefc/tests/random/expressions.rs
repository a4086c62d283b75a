//! Random expressions. Each is one line, in parentheses, and never traps.

use crate::program::{Generator, Variable};
use crate::types::{EVENT_CASES, INT, Integer, SAMPLE_FIELDS, STATE_FIELDS, Type, UINT};

impl Generator {
    pub fn expression(&mut self, ty: &Type, depth: u32) -> String {
        if depth == 0 || self.rng.u32(..8) == 0 {
            return self.leaf(ty);
        }
        let special = match (self.rng.u32(..16), ty) {
            (0..8, Type::Array(_) | Type::Function(..)) => self.call(ty, depth - 1),
            (_, Type::Array(_) | Type::Function(..)) => None,
            (0, _) => {
                let condition = self.expression(&Type::Bool, depth - 1);
                Some(format!(
                    "(if {condition} then {} else {})",
                    self.expression(ty, depth - 1),
                    self.expression(ty, depth - 1)
                ))
            }
            (1, _) => Some(self.matching(ty, depth - 1)),
            (2 | 3, _) => self.call(ty, depth - 1),
            _ => None,
        };
        special.unwrap_or_else(|| self.build(ty, depth - 1))
    }

    pub fn number(&mut self, integer: Integer, depth: u32) -> String {
        self.expression(&Type::Integer(integer), depth)
    }

    fn leaf(&mut self, ty: &Type) -> String {
        match (self.pick(|variable| variable.ty == *ty), ty) {
            (Some(variable), _) if self.rng.u32(..5) > 0 => variable.name,
            (_, Type::Integer(integer)) => match self.pick(|variable| matches!(variable.ty, Type::Integer(_))) {
                Some(other) if self.rng.bool() => format!("({} {})", integer.name, other.name),
                _ => integer.random_literal(&mut self.rng),
            },
            _ => self.build(ty, 0),
        }
    }

    fn build(&mut self, ty: &Type, depth: u32) -> String {
        match ty {
            Type::Integer(integer) => self.arithmetic(*integer, depth),
            Type::Bool => self.condition(depth),
            Type::Pair(first, second) => {
                format!("({}, {})", self.expression(first, depth), self.expression(second, depth))
            }
            Type::Option(_) if self.rng.u32(..3) == 0 => format!("(None: {})", ty.name()),
            Type::Option(inner) => format!("(Some {})", self.expression(inner, depth)),
            Type::List(_) if depth == 0 && self.rng.bool() => format!("([]: {})", ty.name()),
            Type::List(inner) if depth == 0 => format!("[ {} ]", self.expression(inner, 0)),
            Type::List(_) if self.rng.u32(..4) == 0 => format!("(List.rev {})", self.expression(ty, depth)),
            Type::List(inner) => format!("(push {} {})", self.expression(inner, depth), self.expression(ty, depth)),
            Type::Sample => {
                let source = self.pick(|variable| variable.ty == Type::Sample).filter(|_| self.rng.bool());
                let first = if source.is_some() { self.rng.usize(1..4) } else { 0 };
                let fields: Vec<String> = SAMPLE_FIELDS[first..]
                    .iter()
                    .map(|(name, ty)| format!("{name} = {}", self.number(*ty, depth)))
                    .collect();
                format!("{{ {}{} }}", source.map_or(String::new(), |source| source.name + " with "), fields.join("; "))
            }
            Type::Event => {
                let (name, fields) = EVENT_CASES[self.rng.usize(..EVENT_CASES.len())];
                let fields: Vec<String> = fields.iter().map(|&field| self.number(field, depth)).collect();
                if fields.is_empty() { name.to_owned() } else { format!("({name}({}))", fields.join(", ")) }
            }
            Type::Array(element) => {
                let elements: Vec<String> = (0..self.rng.usize(1..10)).map(|_| self.number(*element, 0)).collect();
                format!("[| {} |]", elements.join("; "))
            }
            Type::Function(parameter, result) => self.closure(|generator| {
                let name = generator.declare(parameter, false);
                format!("(fun ({name}: {}) -> {})", parameter.name(), generator.expression(result, depth + 1))
            }),
        }
    }

    fn arithmetic(&mut self, integer: Integer, depth: u32) -> String {
        let left = self.number(integer, depth);
        let is_constant = self.rng.u32(..3) == 0;
        let right = if is_constant { integer.random_literal(&mut self.rng) } else { self.number(integer, depth) };
        match self.rng.u32(..20) {
            0..=8 => format!("({left} {} {right})", self.choose(&["+", "+", "-", "*", "&&&", "&&&", "|||", "^^^"])),
            9..=11 => {
                let amount =
                    if is_constant { self.number(INT, depth) } else { self.rng.u32(..=integer.bits).to_string() };
                format!("({left} {} {amount})", self.choose(&["<<<", ">>>"]))
            }
            12 | 13 => {
                // Neither zero nor -1.
                let divisor = match self.rng.bool() {
                    true => integer.literal(*self.choose(&[2, 3, 4, 7, 8, 10, 64, 100, -2, -5])),
                    false => format!("(({right} ||| {}) &&& {})", integer.literal(2), integer.literal(-2)),
                };
                format!("({left} {} {divisor})", self.choose(&["/", "%"]))
            }
            14 if integer.is_signed => format!("(- {left})"),
            14 => format!("(~~~ {left})"),
            15 => format!("({} {left} {right})", self.choose(&["min", "max"])),
            16 => {
                let source = Integer::random(&mut self.rng);
                format!("({} {})", integer.name, self.number(source, depth + 1))
            }
            _ => format!("({} {})", integer.name, self.stored_number(depth)),
        }
    }

    /// An integer of some type, from a record or an array.
    fn stored_number(&mut self, depth: u32) -> String {
        match self.rng.u32(..5) {
            0 => format!("state.{}", self.choose(&STATE_FIELDS).0),
            1 => format!("({}).{}", self.expression(&Type::Sample, depth), self.choose(&SAMPLE_FIELDS).0),
            2 => {
                let (array, index) = (self.array(), self.fresh_name());
                let guard = self.guard(&index, &array.name);
                format!(
                    "(let {index} = {} in (if {guard} then int {}.[{index}] else {index}))",
                    self.number(INT, depth),
                    array.name
                )
            }
            _ => {
                let array = self.array();
                self.element(&array, depth)
            }
        }
    }

    pub fn array(&mut self) -> Variable {
        let cells = Variable { name: "state.Cells".to_owned(), ty: Type::Array(INT), is_mutable: false };
        self.pick(|variable| matches!(variable.ty, Type::Array(_))).filter(|_| self.rng.u32(..4) > 0).unwrap_or(cells)
    }

    /// A condition under which `index` is inside `array`.
    pub fn guard(&mut self, index: &str, array: &str) -> String {
        match self.rng.u32(..3) {
            0 => format!("uint32 {index} < uint32 {array}.Length"),
            1 => format!("not ({index} < 0 || {index} > {array}.Length - 1)"),
            _ => format!("{index} >= 0 && {index} < {array}.Length"),
        }
    }

    pub fn element(&mut self, array: &Variable, depth: u32) -> String {
        format!("{0}.[int ({1} % uint32 {0}.Length)]", array.name, self.number(UINT, depth))
    }

    fn condition(&mut self, depth: u32) -> String {
        if depth > 0 && self.rng.u32(..3) == 0 {
            let (left, right) = (self.expression(&Type::Bool, depth), self.expression(&Type::Bool, depth));
            return format!("({}({left} {} {right}))", self.choose(&["", "not "]), self.choose(&["&&", "||", "<>"]));
        }
        let ty = if depth > 0 { Type::random(&mut self.rng, 1) } else { Type::Integer(Integer::random(&mut self.rng)) };
        let (left, right) = (self.expression(&ty, depth), self.expression(&ty, depth.saturating_sub(1)));
        format!("({left} {} {right})", self.choose(&["=", "<>", "<", "<=", ">", ">="]))
    }

    /// A call of a module-level function, or of a function value, that gives `ty`.
    fn call(&mut self, ty: &Type, depth: u32) -> Option<String> {
        if let Some(Variable { name, ty: Type::Function(parameter, _), .. }) =
            self.pick(|variable| matches!(&variable.ty, Type::Function(_, result) if **result == *ty))
        {
            return Some(format!("({name} {})", self.expression(&parameter, depth)));
        }
        let candidates: Vec<usize> =
            (0..self.functions.len()).filter(|&index| self.functions[index].result == *ty).collect();
        let index = self.rng.choice(candidates)?;
        self.call_function(index, depth)
    }

    fn matching(&mut self, ty: &Type, depth: u32) -> String {
        let subject_type = Type::random(&mut self.rng, 1);
        let subject = match &subject_type {
            Type::Integer(integer) => format!("({} &&& {})", self.number(*integer, depth), integer.literal(15)),
            _ => self.expression(&subject_type, depth),
        };
        let mut text = format!("(match {subject} with");
        for _ in 0..self.rng.u32(1..8) {
            text += &self.scoped(|generator| {
                let pattern = generator.pattern(&subject_type, true);
                let guard = if generator.rng.u32(..5) == 0 {
                    format!(" when {}", generator.condition(0))
                } else {
                    String::new()
                };
                format!(" | {pattern}{guard} -> {}", generator.expression(ty, depth.min(1)))
            });
        }
        format!("{text} | _ -> {})", self.expression(ty, depth))
    }

    fn pattern(&mut self, ty: &Type, is_whole: bool) -> String {
        if !is_whole && self.rng.u32(..3) > 0 {
            return if self.rng.bool() { "_".to_owned() } else { self.declare(ty, false) };
        }
        match ty {
            Type::Integer(integer) => {
                let mut literal = || integer.literal(self.rng.i64(0..12));
                if is_whole { format!("{} | {}", literal(), literal()) } else { literal() }
            }
            Type::Bool => self.rng.bool().to_string(),
            Type::Pair(first, second) => format!("({}, {})", self.pattern(first, false), self.pattern(second, false)),
            Type::Option(inner) if self.rng.bool() => format!("(Some {})", self.pattern(inner, false)),
            Type::Option(_) => "None".to_owned(),
            Type::List(inner) if self.rng.u32(..4) > 0 => {
                format!("({} :: {})", self.pattern(inner, false), self.pattern(ty, false))
            }
            Type::List(_) => "[]".to_owned(),
            Type::Sample => {
                let (name, field) = *self.choose(&SAMPLE_FIELDS);
                format!("{{ {name} = {} }}", self.pattern(&Type::Integer(field), false))
            }
            Type::Event if self.rng.u32(..5) == 0 => {
                format!("(One {0} | Three(_, _, {0}))", self.declare(&Type::Integer(INT), false))
            }
            Type::Event => {
                let (name, fields) = *self.choose(&EVENT_CASES);
                let fields: Vec<String> =
                    fields.iter().map(|&field| self.pattern(&Type::Integer(field), false)).collect();
                if fields.is_empty() { name.to_owned() } else { format!("({name}({}))", fields.join(", ")) }
            }
            Type::Array(_) | Type::Function(..) => "_".to_owned(),
        }
    }
}
