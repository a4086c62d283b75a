//! Diagnostics as data. Clients render them.

use clef_syntax::TextRange;

use crate::FileId;

macro_rules! codes {
    ($($name:ident = $code:literal,)*) => {
        /// `docs/diagnostics.md` describes each. `E` starts an error, `W` a warning and `N` a note.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($name,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Self::$name,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => $code,)*
                }
            }
        }
    };
}

codes! {
    Syntax = "E0001",
    BadLiteral = "E0002",
    NotInClef = "E0003",
    NotImplemented = "E0004",
    Limit = "E0005",
    UnknownName = "E0101",
    Inaccessible = "E0102",
    Duplicate = "E0103",
    TypeMismatch = "E0201",
    UnsupportedOperation = "E0202",
    WrongCount = "E0203",
    BadField = "E0204",
    NotMutable = "E0205",
    NeedsAnnotation = "E0206",
    BadPattern = "E0207",
    BadFormat = "E0208",
    BadDefinition = "E0209",
    MayCycle = "E0210",
    NotConstant = "E0301",
    Escapes = "E0302",
    EntryPoint = "E0303",
    BadAccess = "E0304",
    NotOnBoard = "E0305",
    BadHandler = "E0306",
    BadForeign = "E0320",
    NotHardware = "E0330",
    BadDesign = "E0331",
    BadPin = "E0332",
    Trapped = "E0333",
    NotKernelCode = "E0340",
    BadKernel = "E0341",
    BadShape = "E0342",
    DoesNotFit = "E0401",
    BadBoard = "E0402",
    Tool = "E0410",
    Link = "E0420",
    Manifest = "E0501",
    MissingFile = "E0502",
    DependencyCycle = "E0503",
    UnknownBoard = "E0504",
    BadStimulus = "E0520",
    IncompleteMatch = "W0001",
    UnreachableArm = "W0002",
    DiscardedValue = "W0003",
    MisspeltCase = "W0004",
    Unused = "W0005",
    MayOverflow = "W0010",
    TooSlow = "W0020",
    Unbounded = "N0001",
}

impl Code {
    pub fn is_error(self) -> bool {
        self.as_str().starts_with('E')
    }

    pub fn is_note(self) -> bool {
        self.as_str().starts_with('N')
    }

    /// The label of a diagnostic that has none of its own.
    fn label(self) -> &'static str {
        match self {
            Self::Syntax => "not expected here",
            Self::BadLiteral => "not a valid literal",
            Self::NotInClef => "not part of Clef",
            Self::NotImplemented => "not available yet",
            Self::Limit => "past the limit",
            Self::UnknownName => "not in scope here",
            Self::Inaccessible => "not accessible",
            Self::Duplicate => "defined again",
            Self::TypeMismatch => "does not fit here",
            Self::UnsupportedOperation => "not possible for this type",
            Self::WrongCount => "the count is wrong",
            Self::BadField => "check the fields",
            Self::NotMutable => "cannot be assigned to",
            Self::NeedsAnnotation => "needs a type annotation",
            Self::BadPattern => "in this pattern",
            Self::BadFormat => "in this format",
            Self::BadDefinition => "in this definition",
            Self::MayCycle => "may come to hold itself",
            Self::NotConstant => "not known at compile time",
            Self::IncompleteMatch => "some values match nothing",
            Self::UnreachableArm => "never matches",
            Self::DiscardedValue => "this value is unused",
            Self::Unused => "never used",
            Self::MisspeltCase => "matches every value",
            _ => "here",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: FileId,
    pub range: TextRange,
}

/// What is wrong, where, and what to try. `Place` is an id inside queries, and a [`Span`] once text is at hand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic<Place> {
    pub code: Code,
    pub place: Place,
    pub message: String,
    /// A few words under the marked source.
    pub label: String,
    pub hint: String,
    pub related: Option<(Place, String)>,
}

impl<Place> Diagnostic<Place> {
    pub fn new(code: Code, place: Place, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, place, message: message.into(), label: code.label().to_owned(), hint: hint.into(), related: None }
    }

    pub fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub fn related(self, place: Place, label: impl Into<String>) -> Self {
        Self { related: Some((place, label.into())), ..self }
    }

    pub fn map_place<Other>(self, convert: impl Fn(Place) -> Other) -> Diagnostic<Other> {
        let Self { code, place, message, label, hint, related } = self;
        let related = related.map(|(place, label)| (convert(place), label));
        Diagnostic { code, place: convert(place), message, label, hint, related }
    }
}

/// The candidate that `wanted` most likely is a misspelling of.
pub fn nearest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = wanted.chars().count() / 3;
    let distance = |candidate: &str| strsim::osa_distance(&wanted.to_lowercase(), &candidate.to_lowercase());
    let others = candidates.into_iter().filter(|&candidate| candidate != wanted);
    let (best, candidate) = others.map(|candidate| (distance(candidate), candidate)).min()?;
    (best <= tolerance).then_some(candidate)
}

/// "1 field", "2 fields"
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "`a`, `b`, `c`"
pub fn listed(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    items.into_iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ")
}
