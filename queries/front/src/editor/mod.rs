//! What an editor asks: what a name means, where else it stands, and what may be typed at a place.
//!
//! Nothing here is a query, so an editor adds nothing to what the database keeps. A [`Draft`] lowers and infers the few
//! definitions that a question touches once more, leniently and with a trace. That is how it answers in broken code, where
//! the compiler proper gives up on a definition.

mod completion;
mod declarations;
mod description;
mod draft;
mod fixes;
mod highlights;
mod occurrences;
mod outline;
mod rename;
mod search;
mod signature_help;

use std::ops::Range;

pub use self::completion::{Completion, Completions, completions, differs_only_in_word};
pub use self::declarations::{declaration, functions_in, is_sound};
pub use self::description::{Description, describe};
pub use self::draft::Draft;
pub use self::fixes::{Fix, fixes};
pub use self::highlights::{Highlight, TypeHint, highlights, type_hints};
pub use self::occurrences::Occurrence;
pub use self::outline::{Symbol, outline};
pub use self::rename::rename;
pub use self::search::{references, user_library};
pub use self::signature_help::{Signatures, signature_help};
use crate::{DefId, ModulePath, Name, TextSize};

/// What a name can stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    /// A module-level value, function or type, or a member.
    Def(DefId),
    /// Of a union, an enum or an active pattern.
    Case(DefId, Name),
    /// Of a record or a class.
    Field(DefId, Name),
    Module(ModulePath),
    /// By the place of its declaration in the file.
    Local(TextSize),
    /// It has no declaration that counts, as `int`, an array's `Length` or an attribute.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Module,
    Record,
    Union,
    Enum,
    Class,
    /// An abbreviation, a unit of measure or a built-in type.
    Type,
    TypeParameter,
    Case,
    Field,
    Function,
    Method,
    Property,
    Constructor,
    /// A `[<Literal>]`.
    Constant,
    Variable,
    Parameter,
    Attribute,
    Keyword,
    Comment,
    Text,
    Number,
}

/// New text for a range of bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}
