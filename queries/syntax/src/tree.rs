//! Cursors over rowan's green tree. They only move downwards, so they are `Copy` and never allocate.

use std::fmt::Write;

use rowan::{GreenNode, GreenNodeData, GreenTokenData, NodeOrToken, TextRange, TextSize};

use crate::SyntaxKind;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    green: &'a GreenNodeData,
    offset: TextSize,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    green: &'a GreenTokenData,
    offset: TextSize,
}

/// A node that is kept apart from its file.
#[derive(Clone, Eq)]
pub struct Subtree(GreenNode);

impl Subtree {
    pub fn root(&self) -> Node<'_> {
        Node::root(&self.0)
    }
}

/// After an edit most are the very same node, which rowan would still compare token by token.
impl PartialEq for Subtree {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<GreenNodeData>(&*self.0, &*other.0) || self.0 == other.0
    }
}

impl<'a> Node<'a> {
    /// Ranges below a root count from its start, wherever it stands in its file.
    pub fn root(green: &'a GreenNode) -> Self {
        Self { green, offset: TextSize::new(0) }
    }

    pub fn kind(self) -> SyntaxKind {
        SyntaxKind::from_raw(self.green.kind())
    }

    pub fn range(self) -> TextRange {
        TextRange::at(self.offset, self.green.text_len())
    }

    pub fn subtree(self) -> Subtree {
        Subtree(self.green.to_owned())
    }

    pub fn text(self) -> String {
        let mut text = String::with_capacity(self.green.text_len().into());
        append_text(self.green, &mut text);
        text
    }

    /// The offsets of the line feeds in its text.
    pub fn newlines(self) -> Vec<TextSize> {
        let mut offsets = Vec::new();
        append_newlines(self.green, &mut self.offset.into(), &mut offsets);
        offsets
    }

    pub fn nodes(self) -> impl Iterator<Item = Node<'a>> {
        self.children().filter_map(NodeOrToken::into_node)
    }

    /// The direct tokens, without trivia.
    pub fn tokens(self) -> impl Iterator<Item = Token<'a>> {
        self.children().filter_map(NodeOrToken::into_token).filter(|token| !token.kind().is_trivia())
    }

    pub fn nodes_of(self, kind: SyntaxKind) -> impl Iterator<Item = Node<'a>> {
        self.nodes().filter(move |node| node.kind() == kind)
    }

    pub fn node(self, kind: SyntaxKind) -> Option<Node<'a>> {
        self.nodes_of(kind).next()
    }

    pub fn first(self) -> Option<Node<'a>> {
        self.nodes().next()
    }

    pub fn token(self, kind: SyntaxKind) -> Option<Token<'a>> {
        self.tokens().find(|token| token.kind() == kind)
    }

    pub fn has(self, kind: SyntaxKind) -> bool {
        self.token(kind).is_some()
    }

    /// All the tokens below it in the order of the text, with trivia.
    pub fn all_tokens(self) -> impl Iterator<Item = Token<'a>> {
        let mut open = vec![self.children()];
        std::iter::from_fn(move || {
            loop {
                match open.last_mut()?.next() {
                    Some(NodeOrToken::Token(token)) => return Some(token),
                    Some(NodeOrToken::Node(node)) => open.push(node.children()),
                    None => drop(open.pop()),
                }
            }
        })
    }

    /// It and the nodes below it that hold the byte at `offset`, outermost first.
    pub fn path_to(self, offset: TextSize) -> Vec<Node<'a>> {
        std::iter::successors(Some(self), |node| node.nodes().find(|child| child.range().contains(offset))).collect()
    }

    /// The tree as nested lists, without trivia.
    pub fn dump(self) -> String {
        let mut text = format!("({:?}", self.kind());
        for child in self.children() {
            let _ = match child {
                NodeOrToken::Node(node) => write!(text, " {}", node.dump()),
                NodeOrToken::Token(token) if token.kind().is_trivia() => Ok(()),
                NodeOrToken::Token(token) => write!(text, " {}", token.text()),
            };
        }
        text + ")"
    }

    fn children(self) -> impl Iterator<Item = NodeOrToken<Node<'a>, Token<'a>>> {
        let mut next = self.offset;
        self.green.children().map(move |child| {
            let offset = next;
            next += child.text_len();
            match child {
                NodeOrToken::Node(green) => NodeOrToken::Node(Node { green, offset }),
                NodeOrToken::Token(green) => NodeOrToken::Token(Token { green, offset }),
            }
        })
    }
}

/// Several times faster than rowan's `Display`.
fn append_text(node: &GreenNodeData, text: &mut String) {
    for child in node.children() {
        match child {
            NodeOrToken::Node(inner) => append_text(inner, text),
            NodeOrToken::Token(token) => text.push_str(token.text()),
        }
    }
}

fn append_newlines(node: &GreenNodeData, offset: &mut u32, found: &mut Vec<TextSize>) {
    for child in node.children() {
        match child {
            NodeOrToken::Node(inner) => append_newlines(inner, offset, found),
            NodeOrToken::Token(token) => {
                let text = token.text().as_bytes();
                if SyntaxKind::from_raw(token.kind()).may_span_lines() {
                    let feeds = (*offset..).zip(text).filter(|(_, byte)| **byte == b'\n');
                    feeds.for_each(|(at, _)| found.push(TextSize::new(at)));
                }
                *offset += text.len() as u32;
            }
        }
    }
}

impl<'a> Token<'a> {
    pub fn kind(self) -> SyntaxKind {
        SyntaxKind::from_raw(self.green.kind())
    }

    pub fn text(self) -> &'a str {
        self.green.text()
    }

    /// An identifier's text without the double backticks that may surround it.
    pub fn name(self) -> &'a str {
        let text = self.text();
        text.strip_prefix("``").and_then(|inner| inner.strip_suffix("``")).unwrap_or(text)
    }

    pub fn range(self) -> TextRange {
        TextRange::at(self.offset, self.green.text_len())
    }
}
