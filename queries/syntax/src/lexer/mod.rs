//! Splits text into tokens, each with the layout facts that the offside rule needs.

mod symbols;
mod text;

use rowan::{TextRange, TextSize};

use crate::SyntaxKind::{self, *};
use crate::{SyntaxError, literal::Quoting};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lexeme {
    pub kind: SyntaxKind,
    pub start: u32,
    pub end: u32,
    /// Counted in characters, from zero.
    pub column: u32,
    /// The column of the first token on this token's line.
    pub indent: u32,
    pub starts_line: bool,
    pub follows_space: bool,
}

pub(crate) struct Lexed {
    pub lexemes: Vec<Lexeme>,
    /// In the order of the text.
    pub errors: Vec<SyntaxError>,
    /// With tabs no column is certain, so neither is any other syntax error.
    pub has_tabs: bool,
    pub ends_in_hole: bool,
}

/// A missing quote pairs all later ones wrongly, and shows only at the last. Then the first string that runs over a
/// line's end is the likely mistake, and the text is read again with that one cut short.
pub(crate) fn tokenize(text: &str) -> Lexed {
    let mut lexer = Lexer { text, ..Lexer::default() };
    let mut lexemes = lexemes_of(&mut lexer);
    if lexer.has_open_string && lexer.first_long_string.is_some() {
        lexer = Lexer { text, unclosed_string: lexer.first_long_string, ..Lexer::default() };
        lexemes = lexemes_of(&mut lexer);
    }
    Lexed { lexemes, ends_in_hole: !lexer.holes.is_empty(), errors: lexer.errors, has_tabs: lexer.has_tabs }
}

fn lexemes_of(lexer: &mut Lexer) -> Vec<Lexeme> {
    let text = lexer.text;
    let mut tokens = Vec::with_capacity(text.len() / 3);
    let (mut column, mut indent) = (0, 0);
    let (mut starts_line, mut follows_space) = (true, true);
    while lexer.position < text.len() {
        let start = lexer.position;
        let kind = lexer.token(starts_line, follows_space);
        if starts_line {
            indent = column;
        }
        let (from, to) = (start as u32, lexer.position as u32);
        tokens.push(Lexeme { kind, start: from, end: to, column, indent, starts_line, follows_space });
        follows_space = kind.is_trivia();
        starts_line &= follows_space;
        let token = &text.as_bytes()[start..lexer.position];
        if token.iter().all(|byte| (b' '..=b'~').contains(byte)) {
            column += token.len() as u32;
            continue;
        }
        for character in text[start..lexer.position].chars() {
            match character {
                '\n' => (column, starts_line) = (0, follows_space),
                '\t' => column += TAB_WIDTH - column % TAB_WIDTH,
                BYTE_ORDER_MARK => {}
                _ => column += 1,
            }
        }
    }
    let end = text.len() as u32;
    tokens.push(Lexeme { kind: Eof, start: end, end, column: 0, indent: 0, starts_line: true, follows_space: true });
    tokens
}

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Tabs are an error. This guess only serves to make sense of the rest of the file.
const TAB_WIDTH: u32 = 4;

#[derive(Default)]
struct Lexer<'a> {
    text: &'a str,
    position: usize,
    errors: Vec<SyntaxError>,
    /// The interpolation holes that are open, innermost last.
    holes: Vec<OpenHole>,
    /// The offsets of the `>` that close the open type-argument lists, innermost last.
    closing_angles: Vec<usize>,
    has_tabs: bool,
    /// Whether a string ran to the end of the file.
    has_open_string: bool,
    /// Where the first string starts that may have run over a line's end by mistake.
    first_long_string: Option<usize>,
    /// Where the string starts that an earlier reading found to lack its closing quote.
    unclosed_string: Option<usize>,
}

struct OpenHole {
    quoting: Quoting,
    brackets: u32,
}

impl<'a> Lexer<'a> {
    fn token(&mut self, starts_line: bool, follows_space: bool) -> SyntaxKind {
        let rest = self.rest();
        let first = rest.chars().next().unwrap_or_default();
        match first {
            ' ' | '\n' | '\r' | '\t' | BYTE_ORDER_MARK => self.whitespace(),
            '/' if rest.starts_with("//") => self.rest_of_line(Comment),
            '(' if rest.starts_with("(*") && !rest.starts_with("(*)") => self.block_comment(),
            '#' if starts_line && rest[1..].starts_with(|next: char| next.is_ascii_lowercase()) => self.directive(),
            '0'..='9' => self.number(),
            '"' => self.unclosed_hole().unwrap_or_else(|| self.string()),
            '@' | '$' if ["@\"", "$\"", "$@\"", "@$\""].iter().any(|open| rest.starts_with(open)) => self.string(),
            '\'' => self.character_or_type_variable(),
            '`' if rest.starts_with("``") => self.quoted_identifier(),
            _ if first.is_alphabetic() || first == '_' => self.word(),
            _ => self.end_of_hole().unwrap_or_else(|| self.symbol(follows_space)),
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected);
        if found {
            self.position += expected.len();
        }
        found
    }

    fn eat_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|character| !accept(character)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    /// Faster than [`Self::eat_while`]. `accept` has to give one answer for all bytes that are not ASCII.
    fn eat_bytes(&mut self, accept: impl Fn(u8) -> bool) {
        self.position += self.text.as_bytes()[self.position..].iter().take_while(|&&byte| accept(byte)).count();
    }

    fn eat_character(&mut self) {
        self.position += self.rest().chars().next().map_or(0, char::len_utf8);
    }

    fn error(&mut self, start: usize, end: usize, message: impl Into<String>, hint: &'static str) {
        let range = TextRange::new(TextSize::new(start as u32), TextSize::new(end as u32));
        // What follows a mistake in its line is most likely its other half, as with curly quotes.
        let is_in_line = |earlier: &SyntaxError| {
            self.text.get(earlier.range.start().into()..start).is_some_and(|between| !between.contains('\n'))
        };
        if !self.errors.last().is_some_and(is_in_line) {
            self.errors.push(SyntaxError { range, message: message.into(), label: "starts here", hint });
        }
    }

    fn whitespace(&mut self) -> SyntaxKind {
        let start = self.position;
        self.eat_bytes(|byte| matches!(byte, b' ' | b'\n' | b'\r'));
        if !self.rest().starts_with(['\t', BYTE_ORDER_MARK]) {
            return Whitespace;
        }
        self.eat_while(|character| matches!(character, ' ' | '\n' | '\r' | '\t' | BYTE_ORDER_MARK));
        let blanks = &self.text[start..self.position];
        let line_start = blanks.rfind('\n').map_or(0, |newline| newline + 1);
        let precedes_code = !self.rest().is_empty() && !self.rest().starts_with("//");
        if let Some(tab) = blanks[line_start..].find('\t')
            && precedes_code
            && !std::mem::replace(&mut self.has_tabs, true)
        {
            let at = start + line_start + tab;
            self.error(
                at,
                at + 1,
                "this file is laid out with tabs",
                "columns carry meaning in Clef: replace every tab with spaces",
            );
        }
        Whitespace
    }

    fn rest_of_line(&mut self, kind: SyntaxKind) -> SyntaxKind {
        self.eat_bytes(|byte| byte != b'\n' && byte != b'\r');
        kind
    }

    fn directive(&mut self) -> SyntaxKind {
        let start = self.position;
        self.rest_of_line(Directive);
        let word = self.text[start + 1..self.position].split(|character: char| !character.is_alphabetic()).next();
        if word == Some("else") {
            // The `#if` is reported. Its two branches together would only give more errors.
            self.position += self.rest().find("#endif").unwrap_or(0);
        } else if !matches!(word, Some("nowarn" | "warnon" | "light" | "endif")) {
            let message = format!("Clef has no `#{}` directive", word.unwrap_or_default());
            let hint = "list files in the manifest, and choose between variants with `if` on a constant";
            self.error(start, self.position, message, hint);
        }
        Directive
    }

    fn block_comment(&mut self) -> SyntaxKind {
        let start = self.position;
        let mut depth = 0;
        while self.position < self.text.len() {
            if self.eat("(*)") || self.eat("'\"'") || self.eat_string_in_line() {
                continue;
            } else if self.eat("(*") {
                depth += 1;
            } else if self.eat("*)") {
                depth -= 1;
                if depth == 0 {
                    return Comment;
                }
            } else {
                self.eat_character();
            }
        }
        self.error(start, start + 2, "this comment never ends", "close it with `*)`");
        Comment
    }

    fn word(&mut self) -> SyntaxKind {
        let start = self.position;
        self.eat_bytes(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        self.eat_while(is_identifier_part);
        let word = &self.text[start..self.position];
        if word == "_" {
            return Underscore;
        }
        if self.rest().starts_with('!')
            && let Some(keyword) = SyntaxKind::keyword(&self.text[start..=self.position])
        {
            self.position += 1;
            return keyword;
        }
        SyntaxKind::keyword(word).unwrap_or(Ident)
    }

    fn quoted_identifier(&mut self) -> SyntaxKind {
        let start = self.position;
        self.position += 2;
        let line = self.rest().lines().next().unwrap_or_default();
        match line.find("``") {
            Some(length) if length > 0 => self.position += length + 2,
            _ => self.error(start, start + 2, "this quoted name never ends", "close it with two backticks"),
        }
        Ident
    }

    /// Takes any suffix along; the reader of the literal judges it.
    fn number(&mut self) -> SyntaxKind {
        let is_part = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let rest = self.rest();
        if ["0x", "0X", "0o", "0O", "0b", "0B"].iter().any(|prefix| rest.starts_with(prefix)) {
            self.eat_while(is_part);
            return Integer;
        }
        let is_digit = |character: char| character.is_ascii_digit() || character == '_';
        self.eat_while(is_digit);
        let mut kind = Integer;
        if !self.rest().starts_with("..") && self.eat(".") {
            self.eat_while(is_digit);
            kind = Float;
        }
        if ["e+", "e-", "E+", "E-", "e", "E"].iter().any(|exponent| self.eat(exponent)) {
            kind = Float;
        }
        if matches!(self.eat_while(is_part), "f" | "F" | "m" | "M") { Float } else { kind }
    }
}

fn is_identifier_part(character: char) -> bool {
    let is_combining_accent = ('\u{300}'..='\u{36f}').contains(&character);
    character.is_alphanumeric() || character == '_' || character == '\'' || is_combining_accent
}
