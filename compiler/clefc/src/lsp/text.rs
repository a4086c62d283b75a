//! The protocol's positions and URIs.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use line_index::{LineCol, LineIndex, TextSize, WideEncoding, WideLineCol};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What a position's column counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf16,
}

#[derive(Deserialize)]
struct Position {
    line: u32,
    character: u32,
}

pub struct Lines {
    pub text: Arc<str>,
    index: LineIndex,
    encoding: Encoding,
}

impl Lines {
    pub fn new(text: Arc<str>, encoding: Encoding) -> Self {
        Self { index: LineIndex::new(&text), text, encoding }
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: &Value) -> serde_json::Result<usize> {
        let Position { line, character } = Position::deserialize(position)?;
        let Some(bytes) = self.index.line(line) else { return Ok(self.text.len()) };
        let content = self.text[Range::from(bytes)].trim_end_matches(['\r', '\n']);
        let col = character.min(content.len() as u32);
        let wide = self
            .index
            .to_utf8(WideEncoding::Utf16, WideLineCol { line, col })
            .filter(|_| self.encoding == Encoding::Utf16);
        Ok(usize::from(bytes.start()) + content.floor_char_boundary(wide.map_or(col, |place| place.col) as usize))
    }

    /// No range means the whole text.
    pub fn bytes(&self, range: &Value) -> serde_json::Result<Range<usize>> {
        if range.is_null() {
            return Ok(0..self.text.len());
        }
        let start = self.offset(&range["start"])?;
        Ok(start..self.offset(&range["end"])?.max(start))
    }

    pub fn line_and_column(&self, offset: usize) -> (u32, u32) {
        let place @ LineCol { line, col } =
            self.index.line_col(TextSize::new(self.text.floor_char_boundary(offset) as u32));
        let wide = self.index.to_wide(WideEncoding::Utf16, place).filter(|_| self.encoding == Encoding::Utf16);
        (line, wide.map_or(col, |place| place.col))
    }

    pub fn position(&self, offset: usize) -> Value {
        let (line, character) = self.line_and_column(offset);
        json!({ "line": line, "character": character })
    }

    pub fn range(&self, bytes: &Range<usize>) -> Value {
        json!({ "start": self.position(bytes.start), "end": self.position(bytes.end) })
    }
}

/// The text after the `contentChanges` of a notification.
pub fn changed(text: Arc<str>, changes: &Value, encoding: Encoding) -> Arc<str> {
    changes.as_array().into_iter().flatten().fold(text, |text, change| {
        let Ok(bytes) = Lines::new(text.clone(), encoding).bytes(&change["range"]) else { return text };
        [&text[..bytes.start], change["text"].as_str().unwrap_or_default(), &text[bytes.end..]].concat().into()
    })
}

/// A document that is no file, such as a new one, gets a path that no project has.
pub fn path_of(uri: &str) -> PathBuf {
    let Some(path) = uri.strip_prefix("file://") else {
        return Path::new("/<unsaved>").join(uri.replace(|letter: char| !letter.is_alphanumeric(), "_") + ".clef");
    };
    let path = percent_decode_str(path.strip_prefix("localhost").unwrap_or(path)).decode_utf8_lossy();
    // A Windows path starts with its drive.
    path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path).into()
}

pub fn uri_of(path: &Path) -> String {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}
