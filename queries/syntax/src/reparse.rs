//! Parses a file again, and keeps the trees of the declarations that an edit left alone.

use std::collections::HashMap;

use rowan::{GreenNode, NodeCache};
use rustc_hash::FxBuildHasher;

use crate::{Parse, SyntaxKind, parse, parse_with};

/// Its result depends on the text alone, never on what it has parsed before.
#[derive(Default)]
pub struct Reparser {
    pieces: HashMap<Box<str>, GreenNode, FxBuildHasher>,
}

impl Reparser {
    /// A cut inside a string, a comment or brackets leaves a piece with an error. Then the file is parsed whole.
    pub fn parse(&mut self, text: &str) -> Parse {
        let mut kept = HashMap::default();
        let (mut children, mut cache) = (Vec::new(), NodeCache::default());
        for piece in pieces(text) {
            let Some((key, green)) =
                self.pieces.remove_entry(piece).or_else(|| parse_without_errors(piece, &mut cache))
            else {
                self.pieces = kept;
                return parse(text);
            };
            children.extend(green.children().map(|child| child.to_owned()));
            kept.insert(key, green);
        }
        self.pieces = kept;
        Parse { green: GreenNode::new(SyntaxKind::File.to_raw(), children), errors: Vec::new() }
    }
}

fn parse_without_errors(piece: &str, cache: &mut NodeCache) -> Option<(Box<str>, GreenNode)> {
    let Parse { green, errors } = parse_with(piece, cache);
    errors.is_empty().then(|| (piece.into(), green))
}

/// Cuts before each line that starts a declaration in the first column, which ends the declaration before it.
fn pieces(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let (mut start, mut end, mut follows_attribute) = (0, 0, false);
    for line in text.split_inclusive('\n') {
        if !follows_attribute && ["let ", "type ", "[<"].iter().any(|opening| line.starts_with(opening)) {
            pieces.push(&text[start..end]);
            start = end;
        }
        follows_attribute = line.starts_with("[<");
        end += line.len();
    }
    pieces.push(&text[start..]);
    pieces
}
