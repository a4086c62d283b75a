//! Characters, strings and the pieces of interpolated strings.

use super::{Lexer, OpenHole, is_identifier_part};
use crate::SyntaxKind::{self, *};
use crate::literal::Quoting;

impl Lexer<'_> {
    pub(super) fn character_or_type_variable(&mut self) -> SyntaxKind {
        const LONGEST_ESCAPE: usize = "\\U0001F600'".len();
        let start = self.position;
        self.position += 1;
        let rest = self.rest();
        let mut ahead = rest.char_indices().take(LONGEST_ESCAPE);
        let closing = match ahead.next() {
            Some((_, '\\')) => ahead.skip(1).find(|&(_, character)| character == '\''),
            Some((_, '\n')) | None => None,
            Some(_) => ahead.next().filter(|&(_, character)| character == '\''),
        };
        if let Some((offset, _)) = closing {
            self.position += offset + 1;
            self.eat("B");
            return Char;
        }
        let name = self.eat_while(is_identifier_part);
        if name.is_empty() || name.ends_with('\'') {
            let hint = "write one character as 'a', and text in double quotes";
            self.error(start, self.position, "this is not a character", hint);
            return Unknown;
        }
        TypeVariable
    }

    pub(super) fn string(&mut self) -> SyntaxKind {
        let start = self.position;
        let (quoting, opening) = Quoting::of(self.rest());
        let interpolated = self.rest()[..opening].contains('$');
        self.position += opening;
        match (interpolated, self.string_body(start, quoting, interpolated)) {
            (true, true) => InterpolationStart,
            (true, false) => InterpolationWhole,
            (false, _) => {
                self.eat("B");
                Text
            }
        }
    }

    /// Takes a plain string if it ends in this line. In a comment, such a string hides a `*)`.
    pub(super) fn eat_string_in_line(&mut self) -> bool {
        let length = length_of_string_in_line(self.rest());
        self.position += length.unwrap_or(0);
        length.is_some()
    }

    /// A quote in a hole that starts no string is the end of the interpolated one, as in `$"{count"`.
    pub(super) fn unclosed_hole(&mut self) -> Option<SyntaxKind> {
        if length_of_string_in_line(self.rest()).is_some() {
            return None;
        }
        self.holes.pop_if(|hole| hole.quoting != Quoting::Triple)?;
        let start = self.position;
        self.position += 1;
        self.error(
            start,
            start + 1,
            "this string ends inside a hole",
            "close the hole with `}`, or write `{{` for a brace",
        );
        Some(InterpolationEnd)
    }

    /// Lexes the format or the closing brace of the innermost hole, if one of them is next.
    pub(super) fn end_of_hole(&mut self) -> Option<SyntaxKind> {
        let quoting = self.holes.last().filter(|hole| hole.brackets == 0)?.quoting;
        let start = self.position;
        if !self.rest().starts_with("::") && self.eat(":") {
            self.eat_while(|character| !matches!(character, '}' | '"' | '\n'));
            return Some(InterpolationFormat);
        }
        if !self.eat("}") {
            return None;
        }
        self.holes.pop();
        Some(if self.string_body(start, quoting, true) { InterpolationMiddle } else { InterpolationEnd })
    }

    /// Reads up to the closing quote or the next hole, and tells whether it was a hole.
    fn string_body(&mut self, start: usize, quoting: Quoting, interpolated: bool) -> bool {
        let body = self.position;
        while self.position < self.text.len() && self.unclosed_string != Some(start) {
            if (quoting == Quoting::Verbatim && self.eat("\"\"")) || (interpolated && self.eat("{{")) {
                continue;
            }
            if self.eat(quoting.closing()) {
                self.note_long_string(start, quoting);
                return false;
            }
            if interpolated && self.eat("{") {
                self.note_long_string(start, quoting);
                self.holes.push(OpenHole { quoting, brackets: 0 });
                return true;
            }
            if quoting == Quoting::Plain {
                self.eat("\\");
            }
            self.eat_character();
        }
        // Resume on the next line, so that the rest of the file still parses.
        self.has_open_string = true;
        self.position = body;
        self.rest_of_line(Text);
        self.error(start, self.position, "this string never ends", "close it with a double quote");
        false
    }

    /// A string that is meant to span lines ends a line or a bracket. One that does not ran into the next string.
    fn note_long_string(&mut self, start: usize, quoting: Quoting) {
        let spans_lines = self.text[start..self.position].contains('\n');
        if quoting == Quoting::Plain && spans_lines && !self.rest().starts_with(['\r', '\n', ')']) {
            self.first_long_string.get_or_insert(start);
        }
    }
}

/// In bytes, with both quotes.
fn length_of_string_in_line(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (offset, character) in text.strip_prefix('"')?.char_indices() {
        match character {
            '\n' => break,
            '"' if !is_escaped => return Some(offset + 2),
            _ => is_escaped = character == '\\' && !is_escaped,
        }
    }
    None
}
