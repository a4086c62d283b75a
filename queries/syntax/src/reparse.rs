//! Parses a file again, and keeps the trees of the declarations that an edit left alone.

use std::collections::HashMap;

use rowan::{GreenNode, NodeCache};
use rustc_hash::FxBuildHasher;

use crate::{Parse, SyntaxError, SyntaxKind, TextSize, lexer, parse, parse_with};

/// Its result depends on the text alone, never on what it has parsed before.
#[derive(Default)]
pub struct Reparser {
    pieces: Pieces,
    /// Those that the last text lost. An editor's questions alternate between the text and a draft of it.
    retired: Pieces,
}

type Pieces = HashMap<Box<str>, GreenNode, FxBuildHasher>;

impl Reparser {
    /// A cut inside a string, a comment or brackets leaves pieces with errors. Then the file is parsed whole.
    pub fn parse(&mut self, text: &str) -> Parse {
        let (mut old, mut cache) = (std::mem::take(&mut self.pieces), NodeCache::default());
        let pieces = pieces(text);
        let tree_of = |piece: &&str| {
            let known = old.remove_entry(*piece).or_else(|| self.retired.remove_entry(*piece));
            let (key, green) = known.or_else(|| parse_without_errors(piece, &mut cache))?;
            self.pieces.insert(key, green.clone());
            Some(green)
        };
        let trees: Vec<Option<GreenNode>> = pieces.iter().map(tree_of).collect();
        self.retired = old;
        join(text, &pieces, trees).unwrap_or_else(|| parse(text))
    }
}

/// One piece may lack its tree, as the one does that is being typed.
fn join(text: &str, pieces: &[&str], mut trees: Vec<Option<GreenNode>>) -> Option<Parse> {
    let mut errors = Vec::new();
    let damaged: Vec<usize> = (0..trees.len()).filter(|&index| trees[index].is_none()).collect();
    // A string or a comment that the piece leaves open may end anywhere.
    if let [index] = damaged[..]
        && let lexed = lexer::tokenize(pieces[index])
        && lexed.errors.is_empty()
        && !lexed.ends_in_hole
    {
        let start: usize = pieces[..index].iter().map(|piece| piece.len()).sum();
        let length: usize = pieces[index..].iter().take(2).map(|piece| piece.len()).sum();
        // The mistake has to leave the next piece as that is on its own.
        let Parse { green, errors: found } = parse(&text[start..start + length]);
        let mut children: Vec<_> = green.children().map(|child| child.to_owned()).collect();
        for child in trees.get(index + 1).into_iter().flatten().flat_map(|next| next.children().rev()) {
            children.pop().filter(|last| *last == child.to_owned())?;
        }
        trees[index] = Some(GreenNode::new(SyntaxKind::File.to_raw(), children));
        let moved = |error: SyntaxError| SyntaxError { range: error.range + TextSize::new(start as u32), ..error };
        errors = found.into_iter().map(moved).collect();
    }
    let mut children = Vec::new();
    for tree in trees {
        children.extend(tree?.children().map(|child| child.to_owned()));
    }
    Some(Parse { green: GreenNode::new(SyntaxKind::File.to_raw(), children), errors })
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
