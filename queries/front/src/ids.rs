//! Identities that survive edits. Each is made of names, so inserting an item leaves its neighbours' ids alone.

use std::fmt;
use std::ops::Deref;

use internment::Intern;

use crate::{InlinedCall, Name, with_recent};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileId {
    /// A project's file, by its path from the project's folder.
    Project(Name),
    /// A file of the built-in library, by the name of the one module that it declares.
    Library(Name),
}

impl FileId {
    pub fn is_library(self) -> bool {
        matches!(self, Self::Library(_))
    }

    pub fn path(self) -> String {
        match self {
            Self::Project(path) => path.to_string(),
            Self::Library(module) => format!("<library>/{module}.clef"),
        }
    }
}

/// A namespace or module. The root has no name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModulePath(Option<Intern<(ModulePath, Name)>>);

impl ModulePath {
    pub const ROOT: Self = Self(None);

    pub fn child(self, name: Name) -> Self {
        Self(Some(with_recent!(Intern<(ModulePath, Name)>, |recent| recent.intern((self, name)))))
    }

    pub fn parent(self) -> Option<Self> {
        self.0.map(|link| link.0)
    }

    pub fn name(self) -> Option<Name> {
        self.0.map(|link| link.1)
    }

    /// This module, then those around it, then the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |module| module.parent())
    }

    pub fn encloses(self, inner: Self) -> bool {
        inner.ancestors().any(|module| module == self)
    }

    pub fn outermost_name(self) -> Option<Name> {
        self.ancestors().filter_map(Self::name).last()
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_deref() {
            None => Ok(()),
            Some((Self::ROOT, name)) => write!(formatter, "{name}"),
            Some((parent, name)) => write!(formatter, "{parent}.{name}"),
        }
    }
}

/// A module-level value, function or type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DefId(Intern<DefPath>);

#[derive(PartialEq, Eq, Hash)]
pub struct DefPath {
    pub file: FileId,
    pub module: ModulePath,
    pub name: Name,
    pub is_type: bool,
    /// How many earlier definitions of the module have this name.
    pub repeat: u32,
}

impl DefId {
    pub(crate) fn new(path: DefPath) -> Self {
        Self(with_recent!(Intern<DefPath>, |recent| recent.intern(path)))
    }

    /// The name of the hidden value that a top-level statement is.
    pub(crate) const STATEMENT: &str = "do";

    /// Stands before each label in the name of an anonymous record. No identifier has it.
    pub(crate) const ANONYMOUS: &str = "``|";

    /// The labels of an anonymous record.
    pub fn anonymous_labels(self) -> Option<impl Iterator<Item = Name>> {
        Some(self.name.as_str().strip_prefix(Self::ANONYMOUS)?.split(Self::ANONYMOUS).map(Name::new))
    }

    pub fn is_statement(self) -> bool {
        self.name.as_str() == Self::STATEMENT
    }

    /// A value of the built-in library that the compiler itself refers to.
    pub fn library(module: &str, name: &str) -> Self {
        Self::in_library(module, name, false)
    }

    pub fn library_type(module: &str, name: &str) -> Self {
        Self::in_library(module, name, true)
    }

    /// A type of the library's core module.
    pub fn core_type(name: &str) -> Self {
        Self::library_type(crate::names::CORE, name)
    }

    fn in_library(module: &str, name: &str, is_type: bool) -> Self {
        let module = Name::new(module);
        let (file, module) = (FileId::Library(module), ModulePath::ROOT.child(module));
        Self::new(DefPath { file, module, name: Name::new(name), is_type, repeat: 0 })
    }
}

impl Deref for DefId {
    type Target = DefPath;

    fn deref(&self) -> &DefPath {
        &self.0
    }
}

impl fmt::Display for DefId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.module != ModulePath::ROOT {
            write!(formatter, "{}.", self.module)?;
        }
        match self.repeat {
            0 => write!(formatter, "{}", self.name),
            repeat => write!(formatter, "{}#{repeat}", self.name),
        }
    }
}

impl fmt::Debug for DefId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A piece of syntax, numbered within its definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site(pub u32);

impl Site {
    /// The definition's own name.
    pub const HEAD: Self = Self(0);
}

/// A place in the source that edits elsewhere do not move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loc {
    pub def: DefId,
    pub site: Site,
    /// Only the optimiser sets this.
    pub inlined_by: Option<InlinedCall>,
}

impl Loc {
    pub fn new(def: DefId, site: Site) -> Self {
        Self { def, site, inlined_by: None }
    }

    pub fn head(def: DefId) -> Self {
        Self::new(def, Site::HEAD)
    }

    /// This place, then the calls that it was inlined by, innermost first.
    pub fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |inner| inner.inlined_by.map(InlinedCall::at))
    }

    /// The place in the text, wherever its code has gone.
    pub fn as_written(self) -> Self {
        Self::new(self.def, self.site)
    }
}
