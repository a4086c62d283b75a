//! Lossless syntax trees for Clef.
//!
//! Any text parses to a tree that holds every one of its bytes, plus a list of errors. This crate knows nothing of
//! salsa, names or types.

mod grammar;
mod kind;
mod lexer;
pub mod literal;
mod parser;
mod reparse;
mod tree;

pub use kind::SyntaxKind;
pub use parser::MAX_NESTING;
pub use reparse::Reparser;
pub use rowan::{GreenNode, TextRange, TextSize};
pub use tree::{Node, Subtree, Token};

/// A tree and what was wrong with the text it came from.
#[derive(Clone, Debug)]
pub struct Parse {
    pub green: GreenNode,
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub range: TextRange,
    pub message: String,
    /// A few words under the marked source.
    pub label: &'static str,
    pub hint: &'static str,
}

/// Parses one source file.
pub fn parse(text: &str) -> Parse {
    parse_with(text, lexer::tokenize(text), &mut rowan::NodeCache::default())
}

/// Whether a word of letters, digits and underscores is free to be a name.
pub fn is_identifier(word: &str) -> bool {
    word != "_" && SyntaxKind::keyword(word).is_none()
}

/// Trees from one cache share their equal tokens and small nodes.
fn parse_with(text: &str, lexed: lexer::Lexed, cache: &mut rowan::NodeCache) -> Parse {
    let mut parser = parser::Parser::new(text, lexed, cache);
    grammar::file(&mut parser);
    parser.finish()
}

impl Parse {
    pub fn root(&self) -> Node<'_> {
        Node::root(&self.green)
    }
}

/// Whether a file looks like UTF-16, which only a message needs. Its first character is nearly always ASCII or a mark.
pub fn is_utf16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] | [1..=0x7F, 0, ..])
}
