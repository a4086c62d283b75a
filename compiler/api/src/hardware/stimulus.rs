//! A stimulus file: lines of `CYCLE name=value ...`. An input starts at zero, and holds its value.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use clef_fpga::{Analysis, Signal};
use clef_front::diagnostic::{Code, counted, listed, nearest};

use crate::report::{Place, Problem, problem};

#[derive(Default)]
pub(super) struct Stimulus {
    /// In ascending order of their cycles.
    pub changes: Vec<Change>,
    pub last_cycle: Option<u64>,
}

/// Sets the bits of `mask` in an input signal.
pub(super) struct Change {
    pub cycle: u64,
    pub signal: usize,
    pub mask: i64,
    pub bits: i64,
}

const FORM: &str = "a line reads `CYCLE name=value name=value`, and `#` starts a comment";

impl Stimulus {
    pub fn parse(file: &Path, text: &str, design: &Analysis) -> Result<Self, Box<Problem>> {
        let wrong = |word: &str, message: String, hint: &str| {
            let place = Place { file: file.to_owned(), text: Arc::from(text), range: range_in(text, word) };
            problem(Code::BadStimulus, Some(place), message, hint)
        };
        let mut stimulus = Self::default();
        for line in text.lines() {
            let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
            let Some(first) = words.next() else { continue };
            let cycle = number(first).and_then(|cycle| u32::try_from(cycle).ok()).map(u64::from);
            let cycle = cycle.ok_or_else(|| wrong(first, format!("`{first}` is not the number of a cycle"), FORM))?;
            if stimulus.last_cycle.replace(cycle) > Some(cycle) {
                return Err(wrong(first, "this cycle is before that of an earlier line".to_owned(), "sort the lines"));
            }
            for word in words {
                let (name, value) =
                    word.rsplit_once('=').ok_or_else(|| wrong(word, format!("`{word}` has no `=`"), FORM))?;
                let (signal, bit) = input(design, name)
                    .map_err(|hint| wrong(name, format!("the design has no input `{name}`"), &hint))?;
                let allowed = if bit.is_some() { 0..2 } else { values(&design.inputs[signal]) };
                let bits = number(value).filter(|bits| allowed.contains(bits)).ok_or_else(|| {
                    let hint = format!(
                        "give it {} to {}, as in `5`, `0x1F`, `0b10` or `true`",
                        allowed.start,
                        allowed.end - 1
                    );
                    wrong(value, format!("`{value}` is no value of `{name}`"), &hint)
                })?;
                let (mask, bits) = bit.map_or((-1, bits as i64), |bit| (1 << bit, (bits as i64) << bit));
                stimulus.changes.push(Change { cycle, signal, mask, bits });
            }
        }
        Ok(stimulus)
    }
}

/// A field of the source, or one bit of it by its pin or its port. The error is a hint.
fn input(design: &Analysis, name: &str) -> Result<(usize, Option<u32>), String> {
    let field = design.inputs.iter().position(|signal| signal.name == name).map(|signal| (signal, None));
    let port = || {
        design.input_ports.iter().find(|port| port.name == name || port.pin.is_some_and(|pin| pin.0.as_str() == name))
    };
    field.or_else(|| port().map(|port| (port.signal, port.pin.map(|pin| pin.1)))).ok_or_else(|| {
        let names = || design.inputs.iter().map(|signal| signal.name.as_str());
        match nearest(name, names()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("it has {}: {}", counted(design.inputs.len(), "input"), listed(names())),
        }
    })
}

/// A signed number may also be given by its bits.
fn values(signal: &Signal) -> Range<i128> {
    let count = signal.cases.map_or(1 << signal.width, |cases| cases as i128);
    if signal.is_signed { -count / 2..count } else { 0..count }
}

fn number(word: &str) -> Option<i128> {
    let digits = word.replace('_', "");
    match (word, digits.split_at_checked(2)) {
        ("true", _) => Some(1),
        ("false", _) => Some(0),
        (_, Some(("0x", digits))) => i128::from_str_radix(digits, 16).ok(),
        (_, Some(("0b", digits))) => i128::from_str_radix(digits, 2).ok(),
        _ => digits.parse().ok(),
    }
}

fn range_in(text: &str, word: &str) -> Range<usize> {
    let start = word.as_ptr().addr() - text.as_ptr().addr();
    start..start + word.len()
}
