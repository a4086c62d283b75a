//! Parses a file again, and keeps the trees of the declarations that an edit left alone.

use std::ops::Range;
use std::sync::Arc;

use rowan::{GreenNode, NodeCache};
use rustc_hash::FxHashMap;

use crate::{Parse, SyntaxError, SyntaxKind, TextSize, lexer, parse, parse_with};

/// How a line in the first column starts a declaration, and the shortest whole one that starts so.
const OPENINGS: [(&str, &str); 3] = [("let ", "let a = 1"), ("type ", "type A = B"), ("[<", "[<A>] let a = 1")];

/// A cut depends on the line after it and on all of the line before, which may start in the piece before that.
const MARGIN: usize = 2;

/// Its result depends on the text alone, never on what it has parsed before.
#[derive(Default)]
pub struct Reparser {
    text: Arc<str>,
    pieces: Vec<Piece>,
}

struct Piece {
    bytes: Range<usize>,
    /// None if it has errors on its own.
    tree: Option<GreenNode>,
}

impl Reparser {
    /// A cut inside a string, a comment or brackets leaves pieces with errors. Then the file is parsed whole.
    pub fn parse(&mut self, text: &Arc<str>) -> Parse {
        let changed = self.changed_pieces(text);
        let old = std::mem::replace(&mut self.text, text.clone());
        let later = self.pieces.split_off(changed.end);
        let mut known: FxHashMap<&str, Option<GreenNode>> =
            self.pieces.drain(changed.start..).map(|piece| (&old[piece.bytes], piece.tree)).collect();

        let moved = |offset: usize| offset + text.len() - old.len();
        let start = self.pieces.last().map_or(0, |piece| piece.bytes.end);
        let end = later.first().map_or(text.len(), |piece| moved(piece.bytes.start));
        let mut cache = NodeCache::default();
        for bytes in cut(text, start..end) {
            let piece = &text[bytes.clone()];
            let tree = known.remove(piece).unwrap_or_else(|| parse_without_errors(piece, &mut cache));
            self.pieces.push(Piece { bytes, tree });
        }
        for Piece { bytes, tree } in later {
            self.pieces.push(Piece { bytes: moved(bytes.start)..moved(bytes.end), tree });
        }
        self.join().unwrap_or_else(|| parse(text))
    }

    /// The indexes of the pieces that have to be cut again for `new`.
    fn changed_pieces(&self, new: &str) -> Range<usize> {
        let mut rest = new;
        let mut take = |piece: &Piece, strip: for<'a> fn(&'a str, &str) -> Option<&'a str>| {
            strip(rest, &self.text[piece.bytes.clone()]).map(|shorter| rest = shorter).is_some()
        };
        let before = self.pieces.iter().take_while(|piece| take(piece, |rest, text| rest.strip_prefix(text))).count();
        let others = self.pieces[before..].iter().rev();
        let after = others.take_while(|piece| take(piece, |rest, text| rest.strip_suffix(text))).count();
        before.saturating_sub(MARGIN)..self.pieces.len() - after.saturating_sub(MARGIN)
    }

    /// One piece may lack its tree, as the one does that is being typed.
    fn join(&self) -> Option<Parse> {
        let mut damaged = self.pieces.iter().filter(|piece| piece.tree.is_none());
        let mended = match (damaged.next(), damaged.next()) {
            (None, _) => None,
            (Some(piece), None) => Some(parse_damaged(&self.text, piece.bytes.clone())?),
            (Some(_), Some(_)) => return None,
        };
        let stand_in = mended.as_ref().map(|parsed| &parsed.green);
        let trees = self.pieces.iter().filter_map(|piece| piece.tree.as_ref().or(stand_in));
        let children: Vec<_> = trees.flat_map(|tree| tree.children()).map(|child| child.to_owned()).collect();
        let green = GreenNode::new(SyntaxKind::File.to_raw(), children);
        Some(Parse { green, errors: mended.map_or_else(Vec::new, |parsed| parsed.errors) })
    }
}

fn parse_without_errors(piece: &str, cache: &mut NodeCache) -> Option<GreenNode> {
    let Parse { green, errors } = parse_with(piece, lexer::tokenize(piece), cache);
    errors.is_empty().then_some(green)
}

/// None if the mistake reaches into the next declaration, for which a short one of its kind stands in.
fn parse_damaged(text: &str, bytes: Range<usize>) -> Option<Parse> {
    let (piece, rest) = (&text[bytes.clone()], &text[bytes.end..]);
    let stand_in = OPENINGS.iter().find(|(opening, _)| rest.starts_with(opening)).map_or("", |entry| entry.1);
    let joined = [piece, stand_in].concat();
    let lexed = lexer::tokenize(&joined);
    // A string or a comment that the piece leaves open may end anywhere.
    if !lexed.errors.is_empty() || lexed.ends_in_hole {
        return None;
    }
    let Parse { green, errors } = parse_with(&joined, lexed, &mut NodeCache::default());
    let mut children: Vec<_> = green.children().map(|child| child.to_owned()).collect();
    for child in parse(stand_in).green.children().rev() {
        children.pop().filter(|last| *last == child.to_owned())?;
    }
    let moved = |error: SyntaxError| SyntaxError { range: error.range + TextSize::new(bytes.start as u32), ..error };
    let green = GreenNode::new(SyntaxKind::File.to_raw(), children);
    Some(Parse { green, errors: errors.into_iter().map(moved).collect() })
}

/// Cuts before each line that starts a declaration in the first column, which ends the declaration before it.
fn cut(text: &str, within: Range<usize>) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let (mut piece, mut follows_attribute) = (within.start..within.start, false);
    for line in text[within].split_inclusive('\n') {
        if !follows_attribute && !piece.is_empty() && OPENINGS.iter().any(|(opening, _)| line.starts_with(opening)) {
            pieces.push(piece.clone());
            piece.start = piece.end;
        }
        follows_attribute = line.starts_with("[<");
        piece.end += line.len();
    }
    pieces.extend((!piece.is_empty()).then_some(piece));
    pieces
}
