//! Random state machines. Their numbers are mostly small and their registers mostly bounded, by each of the idioms that
//! width inference knows, so that a range that is too tight shows as a wrong output.

use std::fmt::Write;

use fastrand::Rng;

use crate::types::Integer;

const PRELUDE: &str = r#"module Machine
type Mode =
    | Idle
    | Up of count: int
    | Down of count: int * flag: bool
    | Wide of byte * int option
type Inputs =
    { [<Pins("P1A1", "P1A2", "P1A3")>] Small: int
      [<Pins("P1B1", "P1B2", "P1B3", "P1B4", "P1B7")>] Medium: int
      [<Pin("BTN1")>] First: bool
      [<Pin("BTN2")>] Second: bool
      Signed: sbyte
      Word: uint16 }
"#;
const INPUTS: [&str; 5] = ["i.Small", "i.Small", "i.Medium", "(int i.Signed)", "(int i.Word)"];
const CELLS: usize = 5;

struct Generator {
    rng: Rng,
    /// Each is an `int`.
    numbers: Vec<String>,
    flags: Vec<String>,
    functions: usize,
    names: usize,
}

pub fn generate(seed: u64) -> String {
    let mut generator =
        Generator { rng: Rng::with_seed(seed), numbers: Vec::new(), flags: Vec::new(), functions: 0, names: 0 };
    let mut text = PRELUDE.to_owned();
    let table = generator.list(7, |generator, _| generator.constant());
    let _ = writeln!(text, "let table = [| {table} |]");
    for index in 0..generator.rng.usize(..4) {
        (generator.numbers, generator.flags) = (vec!["a".to_owned(), "b".to_owned()], vec!["c".to_owned()]);
        let _ = writeln!(text, "let f{index} (a: int) (b: int) (c: bool) : int = {}", generator.number(3));
        generator.functions += 1;
    }
    generator.machine(&mut text);
    text
}

impl Generator {
    fn machine(&mut self, text: &mut String) {
        let (registers, outputs) = (self.rng.usize(1..5), self.rng.usize(1..4));
        let fields = self.list(registers, |_, index| format!("R{index}: int"));
        let _ =
            writeln!(text, "type State = {{ {fields}; Mode: Mode; Cells: int[] }}\nlet step (s: State) (i: Inputs) =");
        self.numbers =
            (0..2 * registers).map(|index| format!("s.R{}", index / 2)).chain(INPUTS.map(str::to_owned)).collect();
        self.numbers.push(format!("s.Cells.[i.Medium % {CELLS}]"));
        self.flags = ["i.First", "i.Second", "s.Mode.IsUp"].map(str::to_owned).into();
        let _ = writeln!(
            text,
            "    let payload = match s.Mode with Up n | Down(n, true) | Wide(_, Some n) -> n | _ -> {}",
            self.constant()
        );
        self.numbers.push("payload".to_owned());
        for _ in 0..self.rng.usize(..4) {
            let (value, name) = (self.number(3), self.fresh_name());
            let _ = writeln!(text, "    let {name} = {value}");
            self.numbers.push(name);
        }
        let next =
            self.list(registers, |generator, index| format!("R{index} = {}", generator.update(&format!("s.R{index}"))));
        let cells = format!("Array.updateAt (i.Small % {CELLS}) {} s.Cells", self.update("s.Cells.[0]"));
        let shown = self.list(outputs, |generator, index| format!("Out{index} = {}", generator.number(3)));
        let state = self.list(registers, |_, index| format!("R{index} = s.R{index}"));
        let _ = writeln!(text, "    {{ {next}; Mode = {}; Cells = {cells} }},", self.mode());
        let _ = writeln!(text, "    {{| {shown}; {state}; Mode = s.Mode; Cell = s.Cells.[i.Medium % {CELLS}] |}}");
        let initial = self.list(registers, |generator, index| format!("R{index} = {}", generator.rng.i32(0..4)));
        let initial = format!("{{ {initial}; Mode = Idle; Cells = Array.create {CELLS} 0 }}");
        let _ = writeln!(text, "[<HardwareModule>]\nlet machine = {{| InitialState = {initial}; Step = step |}}");
    }

    fn mode(&mut self) -> String {
        let (limit, [start, turn, flag]) = (self.rng.i32(1..40), [(); 3].map(|()| self.flag(1)));
        let (first, held) = (self.number(1), self.number(2));
        format!(
            "(match s.Mode with Idle -> (if {start} then Up 0 else Wide(byte {first}, None)) \
             | Up n -> (if n >= {limit} then Down(n, {flag}) else Up(n + 1)) \
             | Down(n, f) -> (if n <= 0 then Idle elif {turn} then Down(n - 1, not f) else s.Mode) \
             | Wide(b, None) -> Wide(b + 1uy, Some({held} % 50)) | Wide(b, Some _) -> Down(int b % 9, true))"
        )
    }

    fn update(&mut self, own: &str) -> String {
        let (limit, step, flag) = (self.rng.i32(2..70), self.rng.i32(1..4), self.flag(1));
        let (value, other) = (self.number(2), self.number(1));
        match self.rng.u32(..12) {
            0 => format!("(if {own} = {limit} then 0 else {own} + 1)"),
            1 => format!("(if {flag} && {own} = {limit} then 0 elif {flag} then {own} + 1 else {own})"),
            2 => format!("(if {own} + {step} >= {other} then 0 else {own} + {step})"),
            3 => format!("(({own} + {step}) % {limit})"),
            4 => format!("(if {flag} then min {limit} ({own} + {step}) else max -{limit} ({own} - {step}))"),
            5 => format!("(if {own} <= 0 || {flag} then {value} else {own} - {step})"),
            6 => format!("(if {flag} then {value} else {own})"),
            7 => format!(
                "(if {flag} then {} elif {} then {} else {own})",
                self.constant(),
                self.flag(1),
                self.constant()
            ),
            8 => format!("(({own} + {value}) &&& {limit})"),
            9 => {
                format!("(if {own} > {limit} then {own} - {limit} elif {own} < 0 then -{own} else {own} + {value} % 9)")
            }
            10 => format!("({value} % {limit})"),
            _ => value,
        }
    }

    fn constant(&mut self) -> String {
        match self.rng.u32(..12) {
            0 => crate::types::INT.random_literal(&mut self.rng),
            1 | 2 => format!("({})", self.rng.i32(-40..0)),
            3 => self.rng.i32(0..1000).to_string(),
            _ => self.rng.i32(0..20).to_string(),
        }
    }

    fn number(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.rng.u32(..8) > 0) else {
            return if self.rng.u32(..5) == 0 {
                self.constant()
            } else {
                self.numbers[self.rng.usize(..self.numbers.len())].clone()
            };
        };
        let (left, right) = (self.number(depth), self.number(depth));
        match self.rng.u32(..20) {
            0..=4 => format!("({left} {} {right})", self.choose(&["+", "+", "-", "-", "*", "&&&", "|||", "^^^"])),
            5 => format!("({left} * {})", self.constant()),
            6 | 7 => format!(
                "({left} {} {})",
                self.choose(&["/", "%"]),
                self.choose(&[1, 2, 3, 5, 6, 8, 10, 12, 64, 100, 641, -4, -7])
            ),
            8 => format!("(if {right} > 0 || {right} < -1 then {left} {} {right} else 1)", self.choose(&["/", "%"])),
            9 => format!("({left} {} {})", self.choose(&["<<<", ">>>"]), self.rng.u32(..9)),
            10 => format!("({left} {} ({right} &&& 7))", self.choose(&["<<<", ">>>"])),
            11 | 12 => format!("(if {} then {left} else {right})", self.flag(depth + 1)),
            13 => format!("({} {left} {right})", self.choose(&["min", "max", "compare"])),
            14 => format!("(if {left} >= 0 && {left} < table.Length then table.[{left}] else {right})"),
            15 => self.in_another_type(&left, &right),
            16 => {
                let arms: String =
                    (0..self.rng.i32(2..7)).map(|case| format!("| {case} -> {} ", self.constant())).collect();
                format!("(match {left} with {arms}| _ -> {right})")
            }
            17 => {
                let (op, terms) =
                    (self.choose(&["+", "+", "&&&", "|||", "^^^"]), self.list(4, |generator, _| generator.number(1)));
                format!("(List.fold ({op}) {left} [ {terms}; {right} ])")
            }
            _ if self.functions > 0 => {
                format!("(f{} {left} {right} {})", self.rng.usize(..self.functions), self.flag(depth))
            }
            _ => format!("({} {left})", self.choose(&["-", "~~~", "sign"])),
        }
    }

    fn in_another_type(&mut self, left: &str, right: &str) -> String {
        let integer = Integer::random(&mut self.rng);
        let (name, divisor) = (integer.name, integer.literal(self.choose(&[3, 7, 16, 100, -3])));
        match self.rng.u32(..4) {
            0 => format!("(int ({name} {left} {} {divisor}))", self.choose(&["/", "%"])),
            1 => format!("(int ({name} {left} >>> {}))", self.rng.u32(..integer.bits)),
            2 => format!("(if {name} {left} < {name} {right} then 3 else int ({name} {left}))"),
            _ => format!("(int ({name} {left} {} {name} {right}))", self.choose(&["+", "-", "*"])),
        }
    }

    fn flag(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.rng.u32(..4) > 0) else {
            return self.flags[self.rng.usize(..self.flags.len())].clone();
        };
        if self.rng.u32(..3) == 0 {
            let (left, right) = (self.flag(depth + 1), self.flag(depth));
            return format!(
                "({}({left} {} {right}))",
                self.choose(&["", "", "not "]),
                self.choose(&["&&", "||", "<>"])
            );
        }
        format!("({} {} {})", self.number(depth), self.choose(&["=", "<>", "<", "<=", ">", ">="]), self.number(0))
    }

    fn list(&mut self, count: usize, item: impl Fn(&mut Self, usize) -> String) -> String {
        (0..count).map(|index| item(self, index)).collect::<Vec<_>>().join("; ")
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }
}
