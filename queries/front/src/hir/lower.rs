//! The state that lowering shares: sites, paths and diagnostics.

use std::sync::Arc;

use clef_syntax::{Node, SyntaxKind, TextRange, TextSize};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Definition, DefinitionKind, Lowered, Path, PathId};
use crate::diagnostic::{Code, Diagnostic};
use crate::items::segments;
use crate::names::scope::Namespace;
use crate::{DefId, Name, Site};

const USUAL_SITES: usize = 64;

pub(super) struct Lowering {
    pub def: DefId,
    pub ranges: Vec<TextRange>,
    pub recursive_group: Arc<[DefId]>,
    /// The computation expression or comprehension that the syntax is a step of.
    pub computation: Option<Computation>,
    /// The name of the active pattern that is being defined.
    pub active_pattern: Option<Name>,
    paths: IndexSet<Path, FxBuildHasher>,
    diagnostics: Vec<Diagnostic<Site>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Computation {
    Builder,
    Sequence,
    Async,
}

impl Lowering {
    pub fn new(def: DefId) -> Self {
        let mut ranges = Vec::with_capacity(USUAL_SITES);
        ranges.push(TextRange::default());
        Self {
            def,
            ranges,
            recursive_group: Arc::default(),
            computation: None,
            active_pattern: None,
            paths: IndexSet::default(),
            diagnostics: Vec::new(),
        }
    }

    /// A definition with an error here is not inferred, as its types would only produce more.
    pub fn finish(self, kind: DefinitionKind, newlines: &[TextSize]) -> Lowered {
        let line_of = |range: &TextRange| newlines.partition_point(|&at| at < range.start()) as u32;
        let kind = if self.diagnostics.is_empty() { kind } else { DefinitionKind::Broken };
        let paths = self.paths.into_iter().collect();
        Lowered {
            definition: Arc::new(Definition { kind, paths, recursive_group: self.recursive_group }),
            line_offsets: self.ranges.iter().map(line_of).collect(),
            ranges: crate::trimmed(&self.ranges),
            diagnostics: self.diagnostics,
        }
    }

    pub fn forget_mistakes(&mut self) {
        self.diagnostics.clear();
    }

    pub fn site(&mut self, range: TextRange) -> Site {
        self.ranges.push(range);
        Site(self.ranges.len() as u32 - 1)
    }

    pub fn path(&mut self, namespace: Namespace, segments: &[Name]) -> PathId {
        PathId(self.paths.insert_full(Path { namespace, segments: segments.into() }).0 as u32)
    }

    pub fn segments(&self, path: PathId) -> &[Name] {
        &self.paths[path.0 as usize].segments
    }

    /// The path that is a child of `parent`.
    pub fn path_in(&mut self, namespace: Namespace, parent: Node) -> PathId {
        self.path(namespace, &parent.node(SyntaxKind::Path).map(segments).unwrap_or_default())
    }

    pub fn report(&mut self, code: Code, range: TextRange, message: impl Into<String>, hint: impl Into<String>) {
        let site = self.site(range);
        self.diagnostics.push(Diagnostic::new(code, site, message, hint));
    }

    /// Reports a part that the grammar lets be absent, as between the brackets of `items.[]`. Gives a site for it.
    pub fn missing(&mut self, what: &str, parent: Node) -> Site {
        let site = self.site(parent.range());
        let diagnostic = Diagnostic::new(Code::Syntax, site, format!("{what} is missing here"), "fill it in");
        self.diagnostics.push(diagnostic.labelled("left unfinished"));
        site
    }

    /// Reports a construct that parses and has no meaning here.
    pub fn refuse(&mut self, node: Node, feature: Feature) {
        let first_line = node.text().lines().next().map_or(0, str::len);
        self.refuse_at(TextRange::at(node.range().start(), (first_line as u32).into()), feature);
    }

    pub fn refuse_at(&mut self, range: TextRange, feature: Feature) {
        let (code, message, hint) = feature.explanation();
        self.report(code, range, message, hint);
    }
}

/// What F# has and clefc does not compile.
#[derive(Clone, Copy)]
pub(super) enum Feature {
    Null,
    Exceptions,
    Objects,
    Casts,
    EarlyReturn,
    LooseRanges,
    ExplicitFields,
    StaticState,
    AwaitingLoops,
    FinallyInBuilders,
    MeasuresInPatterns,
}

impl Feature {
    fn explanation(self) -> (Code, String, &'static str) {
        let absent = |what, hint| (Code::NotInClef, format!("Clef has no {what}"), hint);
        let missing = |what, hint| (Code::NotImplemented, format!("{what} are not available yet"), hint);
        match self {
            Self::Null => absent("`null`", "use an option: `None` or `Some value`"),
            Self::Exceptions => absent("exceptions", "return a `Result` for what can fail, and match on it"),
            Self::Objects => absent("objects with inheritance or interfaces", "use a record of functions, or a union"),
            Self::Casts => {
                absent("casts or type tests", "convert numbers with `int`, `byte` and the like; match on a union")
            }
            Self::EarlyReturn => {
                absent("`return` in functions", "the last line is the result; to leave early, use `if` and `else`")
            }
            Self::LooseRanges => {
                absent("ranges as values", "put it in brackets, as in `[| 1 .. 9 |]` or `seq { 1 .. 9 }`")
            }
            Self::ExplicitFields => missing("`val` fields and `as self`", "use a `let` in a class, or a record"),
            Self::StaticState => missing(
                "`static do`, and static values that need their own type or its parameters,",
                "use a module-level value after the type",
            ),
            Self::AwaitingLoops => {
                missing("`while!` loops outside `async { }`", "write a `let rec` function with `let!` and `return!`")
            }
            Self::FinallyInBuilders => missing("`finally` blocks in your own builders", "clean up with `use`"),
            Self::MeasuresInPatterns => missing("units of measure in patterns", "compare in a `when` guard"),
        }
    }
}
