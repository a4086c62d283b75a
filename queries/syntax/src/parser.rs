//! The token cursor and tree builder that the grammar drives.
//!
//! The offside rule lives here, with no inserted tokens. Every block has a column. A token that starts a line at or
//! left of that column belongs to the block's next item or to an outer construct, so [`Parser::peek`] shows it as
//! [`Offside`], which no rule accepts. Rules that may continue on such a line (`else`, `|`, a closing bracket) look
//! at [`Parser::raw`] and check the column for themselves.

use rowan::{Checkpoint, GreenNodeBuilder, NodeCache, TextRange, TextSize};

use crate::SyntaxKind::{self, *};
use crate::lexer::{Lexed, Lexeme};
use crate::{Parse, SyntaxError};

/// The deepest tree that parses. Chains of operators and of `elif` count, as each link is a level.
pub const MAX_NESTING: u32 = 4000;

pub(crate) struct Parser<'a> {
    text: &'a str,
    lexemes: Vec<Lexeme>,
    /// The index of the current token, which is never trivia.
    current: usize,
    /// The index of the first lexeme that is not in the tree yet.
    emitted: usize,
    builder: GreenNodeBuilder<'a>,
    errors: Vec<SyntaxError>,
    lexer_errors: Vec<SyntaxError>,
    has_tabs: bool,
    /// Where the current declaration starts in the text.
    declaration_start: u32,
    block_column: u32,
    /// The one token that is visible although it may be offside: the first of an item.
    admitted: usize,
    depth: u32,
    /// Set from an error to the next declaration, so that one mistake gives one message.
    recovering: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, lexed: Lexed, cache: &'a mut NodeCache) -> Self {
        let mut builder = GreenNodeBuilder::with_cache(cache);
        builder.start_node(File.to_raw());
        let mut parser = Self {
            text,
            lexemes: lexed.lexemes,
            current: 0,
            emitted: 0,
            builder,
            errors: Vec::new(),
            lexer_errors: lexed.errors,
            has_tabs: lexed.has_tabs,
            declaration_start: 0,
            block_column: 0,
            admitted: 0,
            depth: 0,
            recovering: false,
        };
        parser.current = parser.significant_from(0);
        parser
    }

    pub fn finish(mut self) -> Parse {
        self.emit_trivia();
        self.builder.finish_node();
        self.errors.append(&mut self.lexer_errors);
        self.errors.sort_by_key(|error| error.range.start());
        Parse { green: self.builder.finish(), errors: self.errors }
    }

    /// The current token's kind, or [`Offside`].
    pub fn peek(&self) -> SyntaxKind {
        let token = self.raw();
        let is_offside = token.starts_line && token.column <= self.block_column && self.current != self.admitted;
        if is_offside { Offside } else { token.kind }
    }

    pub fn at(&self, kind: SyntaxKind) -> bool {
        self.peek() == kind
    }

    /// Whether the current token is `kind` and touches the token before it.
    pub fn at_adjacent(&self, kind: SyntaxKind) -> bool {
        self.at(kind) && !self.raw().follows_space
    }

    pub fn at_operator(&self, text: &str) -> bool {
        self.at(Operator) && self.text() == text
    }

    /// Whether the current token is `kind`, and is in this line or no further left than `column`.
    pub fn at_aligned(&self, kind: SyntaxKind, column: u32) -> bool {
        let token = self.raw();
        token.kind == kind && (!token.starts_line || token.column >= column)
    }

    pub fn raw(&self) -> Lexeme {
        self.lexemes[self.current]
    }

    pub fn text(&self) -> &'a str {
        let token = self.raw();
        &self.text[token.start as usize..token.end as usize]
    }

    /// The tokens from the current one on, whatever their columns.
    pub fn ahead(&self) -> impl Iterator<Item = Lexeme> + '_ {
        self.lexemes[self.current..].iter().copied().filter(|token| !token.kind.is_trivia())
    }

    pub fn nth(&self, distance: usize) -> Lexeme {
        self.ahead().nth(distance).unwrap_or(self.lexemes[self.lexemes.len() - 1])
    }

    pub fn position(&self) -> usize {
        self.current
    }

    pub fn block_column(&self) -> u32 {
        self.block_column
    }

    pub fn bump(&mut self) {
        if self.raw().kind == Eof {
            return;
        }
        self.emit_through(self.current + 1);
        self.current = self.significant_from(self.current + 1);
    }

    pub fn eat(&mut self, kind: SyntaxKind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    pub fn eat_any(&mut self, kinds: &[SyntaxKind]) -> bool {
        kinds.iter().any(|&kind| self.eat(kind))
    }

    pub fn eat_aligned(&mut self, kind: SyntaxKind, column: u32) -> bool {
        let found = self.at_aligned(kind, column);
        if found {
            self.bump();
        }
        found
    }

    /// Takes `kind` at any column, as closing brackets and the keywords inside a construct may stand anywhere.
    pub fn expect(&mut self, kind: SyntaxKind, hint: &'static str) -> bool {
        let found = self.eat_aligned(kind, 0);
        if !found {
            self.expected(&format!("`{}`", kind.fixed_text().unwrap_or("name")), hint);
        }
        found
    }

    /// Like [`Self::expect`], for what `keyword` needs. If the parser has run on into later lines, blames the keyword.
    pub fn expect_after(&mut self, keyword: Lexeme, kind: SyntaxKind, hint: &'static str) -> bool {
        if self.raw().kind == kind || !self.text[keyword.start as usize..self.raw().start as usize].contains('\n') {
            return self.expect(kind, hint);
        }
        self.unfinished(keyword, kind, hint);
        false
    }

    /// Reports that what `opening` starts lacks its `closing`.
    pub fn unfinished(&mut self, opening: Lexeme, closing: SyntaxKind, hint: &'static str) {
        let [opening_text, closing_text] = [opening.kind, closing].map(|kind| kind.fixed_text().unwrap_or_default());
        self.error_at(opening, format!("this `{opening_text}` has no `{closing_text}`"), "left unfinished", hint);
    }

    /// Makes the current token visible whatever its column.
    pub fn admit(&mut self) {
        self.admitted = self.current;
    }

    /// Runs `rule` with the current token's column as the block's.
    pub fn in_block<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        self.admit();
        self.at_column(self.raw().column, rule)
    }

    pub fn at_column<T>(&mut self, column: u32, rule: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.block_column, column);
        let result = rule(self);
        self.block_column = outer;
        result
    }

    /// Whether the current token starts a line at exactly the block's column.
    pub fn at_next_item(&self) -> bool {
        let token = self.raw();
        token.starts_line && token.column == self.block_column && token.kind != Eof
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        self.emit_trivia();
        self.builder.checkpoint()
    }

    pub fn node<T>(&mut self, kind: SyntaxKind, rule: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.checkpoint();
        let result = rule(self);
        self.wrap(start, kind);
        result
    }

    /// Makes a node of everything since `start`.
    pub fn wrap(&mut self, start: Checkpoint, kind: SyntaxKind) {
        self.builder.start_node_at(start, kind.to_raw());
        self.builder.finish_node();
    }

    /// Runs a recursive rule, unless that would nest too deeply.
    pub fn nested(&mut self, rule: impl FnOnce(&mut Self)) {
        let outer = self.depth;
        if self.deepen() {
            rule(self);
        }
        self.depth = outer;
    }

    /// Counts one more level until the enclosing [`Self::nested`] ends. At the limit, gives up on the file.
    pub fn deepen(&mut self) -> bool {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let message = format!("this code is nested more than {MAX_NESTING} levels deep");
            self.error(message, "split it into several definitions");
            self.skip_while(|_| true);
        }
        self.depth <= MAX_NESTING
    }

    pub fn expected(&mut self, what: &str, hint: &'static str) {
        let token = self.raw();
        if token.starts_line
            && self.peek() == Offside
            && let Some(&last) = self.lexemes[..self.current].iter().rfind(|token| !token.kind.is_trivia())
        {
            return self.error_at(last, format!("expected {what} after this"), "more has to follow", hint);
        }
        self.error(format!("expected {what}, found {}", self.describe()), hint);
    }

    pub fn describe(&self) -> String {
        match self.raw().kind {
            Eof => "the end of the file".to_owned(),
            Text | InterpolationStart | InterpolationWhole => "a string".to_owned(),
            InterpolationMiddle | InterpolationEnd => "`}`".to_owned(),
            kind if kind.is_keyword() => format!("the keyword `{}`", self.text()),
            _ => format!("`{}`", self.text()),
        }
    }

    pub fn error(&mut self, message: String, hint: &'static str) {
        self.error_at(self.raw(), message, "not expected here", hint);
    }

    /// Also leaves an empty [`Error`] node, so that a subtree alone tells whether it is broken.
    fn error_at(&mut self, token: Lexeme, message: String, label: &'static str, hint: &'static str) {
        self.builder.start_node(Error.to_raw());
        self.builder.finish_node();
        if !std::mem::replace(&mut self.recovering, true) && !self.follows_lexer_error() {
            let range = TextRange::new(TextSize::new(token.start), TextSize::new(token.end));
            self.errors.push(SyntaxError { range, message, label, hint });
        }
    }

    /// Whether the lexer has reported a mistake in this declaration already.
    fn follows_lexer_error(&self) -> bool {
        let start_of = |error: &SyntaxError| u32::from(error.range.start());
        let first = self.lexer_errors.partition_point(|error| start_of(error) < self.declaration_start);
        self.has_tabs || self.lexer_errors.get(first).is_some_and(|error| start_of(error) < self.raw().end)
    }

    pub fn start_declaration(&mut self) {
        self.declaration_start = self.raw().start;
    }

    pub fn is_recovering(&self) -> bool {
        self.recovering
    }

    pub fn end_recovery(&mut self) {
        self.recovering = false;
    }

    /// Moves tokens into an [`Error`] node for as long as `skip` holds.
    pub fn skip_while(&mut self, mut skip: impl FnMut(&Self) -> bool) {
        if self.raw().kind == Eof || !skip(self) {
            return;
        }
        self.node(Error, |parser| {
            parser.bump();
            while parser.raw().kind != Eof && skip(parser) {
                parser.bump();
            }
        });
    }

    fn significant_from(&self, index: usize) -> usize {
        index + self.lexemes[index..].iter().take_while(|token| token.kind.is_trivia()).count()
    }

    fn emit_trivia(&mut self) {
        self.emit_through(self.current);
    }

    fn emit_through(&mut self, end: usize) {
        for token in &self.lexemes[self.emitted..end] {
            self.builder.token(token.kind.to_raw(), &self.text[token.start as usize..token.end as usize]);
        }
        self.emitted = end;
    }
}
