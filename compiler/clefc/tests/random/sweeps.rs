//! Short loops over an array, up to its very ends: those that the optimiser unrolls, and whose checks it merges.

use crate::program::Generator;
use crate::types::{INT, Integer};

/// No index is further than this from the counter.
const MARGIN: i32 = 3;
pub const LONGEST_SWEEP: u32 = 32;

struct Sweep {
    items: String,
    element: Integer,
    counter: String,
    /// A second index, which advances in some rounds.
    cursor: String,
    total: String,
}

impl Generator {
    pub fn sweep(&mut self) {
        let [items, counter, cursor, total] = [(); 4].map(|()| self.fresh_name());
        let (element, seed) = (Integer::random(&mut self.rng), self.number(INT, 1));
        let length = match self.rng.bool() {
            true => self.rng.u32(1..=LONGEST_SWEEP).to_string(),
            false => format!("({} &&& {})", self.number(INT, 1), LONGEST_SWEEP - 1),
        };
        self.line(&format!("let {items} = Array.init {length} (fun i -> {} (i * 1103515245 + {seed}))", element.name));
        self.line(&format!("let mutable {cursor} = 0"));
        self.line(&format!("let mutable {total} = 1u"));
        let sweep = Sweep { items, element, counter, cursor, total };
        let (before, after) = (self.rng.i32(0..=MARGIN), self.rng.i32(0..=MARGIN));
        let last_line = self.sweep_header(&sweep, before, after);
        let (count, moving) = (self.rng.u32(1..4), self.rng.u32(..5));
        for index in 0..count {
            let line = self.sweep_statement(&sweep, -before..=after, index == moving);
            self.line(&format!("    {line}"));
        }
        last_line.iter().for_each(|line| self.line(&format!("    {line}")));
        let Sweep { items, cursor, total, .. } = sweep;
        self.line(&format!("note state ({total} + uint32 {cursor})"));
        self.line(&format!("for item in {items} do note state (uint32 item)"));
    }

    /// Writes the start of the loop, and gives the line that ends a round if it needs one.
    fn sweep_header(&mut self, Sweep { items, counter, total, .. }: &Sweep, first: i32, after: i32) -> Option<String> {
        let (last, step) = (format!("({items}.Length - {})", after + 1), *self.choose(&[1, 1, 2, 3, 4]));
        let counted = match self.rng.u32(..8) {
            0 | 1 => format!("{first} .. {last}"),
            2 => format!("{first} .. {step} .. {last}"),
            3 => format!("{last} .. -{step} .. {first}"),
            4 => format!("seq {{ {first} .. {last} }} |> Seq.filter (fun i -> i % {} <> 0)", step + 1),
            kind => {
                let going = self.fresh_name();
                self.line(&format!("let mutable {counter} = {first}"));
                self.line(&format!("let mutable {going} = {}", if kind == 5 { "true" } else { "state.Count <> 0" }));
                let flag = if kind == 7 { String::new() } else { format!("{going} && ") };
                self.line(&format!("while {flag}{counter} <= {last} do"));
                return Some(format!("{counter} <- {counter} + {step}; {going} <- {total} % 17u <> 0u"));
            }
        };
        self.line(&format!("for {counter} in {counted} do"));
        None
    }

    fn sweep_statement(&mut self, sweep: &Sweep, offsets: std::ops::RangeInclusive<i32>, moves_cursor: bool) -> String {
        let Sweep { items, element, counter, cursor, total } = sweep;
        let [near, other] = [(); 2].map(|()| format!("{items}.[{counter} + {}]", self.rng.i32(offsets.clone())));
        let (far, scale) = (self.rng.i32(-6..=6), self.rng.i32(1..4));
        let stray = format!("({counter} * {scale} + {far})");
        match self.rng.u32(..7) {
            _ if moves_cursor => {
                format!("if {near} > {other} then ({items}.[{cursor}] <- {near}; {cursor} <- {cursor} + 1)")
            }
            0 => format!("{near} <- {other} + {} {total}", element.name),
            1 => format!("if {near} < {other} then {total} <- {total} + uint32 {counter}"),
            2 => format!(
                "if {stray} >= 0 && {stray} < {items}.Length then {total} <- {total} + uint32 {items}.[{stray}]"
            ),
            3 => format!("{total} <- {total} + uint32 {near}"),
            4 => format!("{total} <- {total} + uint32 {near} * uint32 {other}"),
            _ => format!("{total} <- {total} * 3u + uint32 {near}"),
        }
    }
}
