//! Punctuation, operators, and the choice between `<` as an operator and as the start of type arguments.

use super::{Lexer, is_identifier_part};
use crate::SyntaxKind::{self, *};

/// Tried before operators, longest first.
const BRACKETS: &[(&str, SyntaxKind)] = &[
    ("[|", LArray),
    ("[<", LAttribute),
    ("{|", LAnonymous),
    ("<@@", LQuote),
    ("<@", LQuote),
    ("(", LParen),
    ("[", LBracket),
    ("{", LBrace),
    (")", RParen),
    ("]", RBracket),
    ("}", RBrace),
];

/// Closing brackets that begin like an operator, and so end one.
const CLOSERS: &[(&str, SyntaxKind)] =
    &[("|]", RArray), ("|}", RAnonymous), (">]", RAttribute), ("@@>", RQuote), ("@>", RQuote)];

const MARKS: &[(&str, SyntaxKind)] = &[
    (",", Comma),
    (";;", Semicolon),
    (";", Semicolon),
    ("..", DotDot),
    ("::", ColonColon),
    (":?>", Operator),
    (":?", Operator),
    (":>", Operator),
    (":=", Operator),
    (":", Colon),
    ("#", Hash),
];

/// How far to look for the `>` of type arguments. It keeps lexing linear.
const LONGEST_TYPE_ARGUMENTS: usize = 2000;

impl Lexer<'_> {
    pub(super) fn symbol(&mut self, follows_space: bool) -> SyntaxKind {
        let start = self.position;
        if self.closing_angles.pop_if(|&mut closing| closing <= start) == Some(start) {
            self.position += 1;
            return RAngle;
        }
        if !follows_space && let Some(closing) = self.type_arguments_end() {
            self.closing_angles.push(closing);
            self.position += 1;
            return LAngle;
        }
        if let Some(kind) = [BRACKETS, CLOSERS, MARKS].into_iter().find_map(|table| self.eat_from(table)) {
            self.count_bracket(kind);
            return kind;
        }
        self.operator()
    }

    fn eat_from(&mut self, table: &[(&str, SyntaxKind)]) -> Option<SyntaxKind> {
        let first = self.text.as_bytes()[self.position];
        table.iter().find(|(text, _)| text.as_bytes()[0] == first && self.eat(text)).map(|&(_, kind)| kind)
    }

    fn count_bracket(&mut self, kind: SyntaxKind) {
        let Some(hole) = self.holes.last_mut() else { return };
        match kind {
            LParen | LBracket | LBrace | LArray | LAnonymous => hole.brackets += 1,
            RParen | RBracket | RBrace | RArray | RAnonymous => hole.brackets = hole.brackets.saturating_sub(1),
            _ => {}
        }
    }

    fn operator(&mut self) -> SyntaxKind {
        let start = self.position;
        while self.rest().starts_with(is_operator_part) && (self.position == start || !self.ends_operator()) {
            self.position += 1;
        }
        match &self.text[start..self.position] {
            "" => {
                self.eat_character();
                let character = self.text[start..self.position].escape_default();
                let message = format!("the character `{character}` has no meaning here");
                self.error(start, self.position, message, "remove it, or retype it if it was pasted from a document");
                Unknown
            }
            "." => Dot,
            "->" => Arrow,
            "<-" => LeftArrow,
            "|" => Bar,
            "=" => Equals,
            "?" => Question,
            _ => Operator,
        }
    }

    fn ends_operator(&self) -> bool {
        let rest = self.rest();
        self.closing_angles.last() == Some(&self.position)
            || rest.starts_with("//")
            || CLOSERS.iter().any(|(text, _)| rest.starts_with(text))
    }

    /// As in F#, `name<` opens type arguments when only the tokens of types stand before the matching `>`.
    fn type_arguments_end(&self) -> Option<usize> {
        let rest = self.rest().strip_prefix('<')?;
        let before = &self.text[..self.position];
        // A measure may follow the point of `2.`.
        let before = before.strip_suffix('.').unwrap_or(before);
        let follows_name = before.ends_with(|last| is_identifier_part(last) || last == '`');
        if !follows_name || rest.starts_with(['-', '>']) {
            return None;
        }
        let (mut angles, mut brackets) = (1, 0);
        let mut previous = '<';
        for (offset, character) in rest.char_indices().take(LONGEST_TYPE_ARGUMENTS) {
            match character {
                '>' if previous == '-' || previous == ':' => {}
                '<' => angles += 1,
                '>' if angles == 1 => return (brackets == 0).then_some(self.position + 1 + offset),
                '>' => angles -= 1,
                '(' | '[' => brackets += 1,
                ')' | ']' if brackets == 0 => return None,
                ')' | ']' => brackets -= 1,
                ' ' | ',' | '.' | '*' | '/' | '^' | '-' | ':' | '#' => {}
                '+' if brackets > 0 => {}
                '\r' | '\n' if ["when ", "and "].iter().any(|word| rest[offset..].trim_start().starts_with(word)) => {}
                _ if !is_identifier_part(character) => return None,
                _ if !is_identifier_part(previous) && starts_expression_keyword(&rest[offset..]) => return None,
                _ => {}
            }
            previous = character;
        }
        None
    }
}

fn starts_expression_keyword(text: &str) -> bool {
    let word = text.split(|character| !is_identifier_part(character)).next().unwrap_or_default();
    SyntaxKind::keyword(word).is_some_and(|keyword| {
        !matches!(keyword, WhenKw | AndKw | OrKw | StructKw | StaticKw | MemberKw | NewKw | NullKw)
    })
}

fn is_operator_part(character: char) -> bool {
    matches!(
        character,
        '!' | '%' | '&' | '*' | '+' | '-' | '.' | '/' | '<' | '=' | '>' | '?' | '@' | '^' | '|' | '~' | '$'
    )
}
