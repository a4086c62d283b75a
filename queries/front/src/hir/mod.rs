//! A definition as plain data: sugar removed, literals read, and a [`Site`] in place of every text range.

mod classes;
mod collections;
mod computations;
mod declarations;
mod expressions;
mod hardware;
mod literals;
mod lower;
mod measures;
mod patterns;
mod references;
mod tasks;

use std::sync::Arc;

use clef_syntax::TextRange;
use smallvec::SmallVec;

pub(crate) use self::declarations::type_parameters;
pub use self::hardware::MAX_LATENCY;
use crate::diagnostic::Diagnostic;
use crate::format::Spec;
use crate::intrinsic::Intrinsic;
use crate::items::def_source;
use crate::names::scope::{Access, Namespace};
use crate::types::{Class, Primitive};
use crate::{Db, DefId, DefKey, Name, Site};

#[derive(PartialEq, Eq)]
pub(crate) struct Lowered {
    pub definition: Arc<Definition>,
    /// The range of each site, from the start of the definition.
    pub ranges: Vec<TextRange>,
    /// The line of each site, from the first line of the definition.
    pub line_offsets: Arc<[u32]>,
    pub diagnostics: Vec<Diagnostic<Site>>,
}

#[salsa::tracked]
pub(crate) fn lowered<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Lowered {
    let _span = tracing::info_span!("lowered").entered();
    let mut lowering = lower::Lowering::new(key.def(db));
    let Some(source) = def_source(db, key) else { return lowering.finish(DefinitionKind::Broken, &[]) };
    let node = source.tree.root();
    let kind = lowering.definition(node, source);
    lowering.finish(kind, &node.newlines())
}

/// For an editor: what can be made of a definition in spite of its mistakes.
pub(crate) fn lowered_leniently(def: DefId, source: &crate::items::DefSource) -> Lowered {
    let mut lowering = lower::Lowering::new(def);
    let kind = lowering.definition(source.tree.root(), source);
    lowering.forget_mistakes();
    lowering.finish(kind, &[])
}

/// Stops a change of layout or comments from reaching inference.
#[salsa::tracked]
pub(crate) fn definition<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Arc<Definition> {
    let _span = tracing::info_span!("definition").entered();
    lowered(db, key).definition.clone()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Definition {
    pub kind: DefinitionKind,
    /// Every path that it mentions, once. Some turn out to name locals.
    pub paths: Vec<Path>,
    /// The members of its `let rec` group; empty if it is in none.
    pub recursive_group: Arc<[DefId]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum DefinitionKind {
    Value(Box<Binding>, Marks),
    Type(TypeDecl),
    /// An error has been reported for it.
    Broken,
}

/// The attributes that the compiler acts on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    pub is_literal: bool,
    pub is_entry_point: bool,
    pub is_member: bool,
    pub is_test: bool,
    pub is_kernel: bool,
    /// The symbol by which C calls it.
    pub export: Option<Name>,
    /// The library and the symbol of a foreign function.
    pub foreign: Option<(Name, Name)>,
    pub is_compile_time: bool,
    pub is_never_inlined: bool,
    pub intrinsic: Option<Intrinsic>,
    /// The name of the vector that it handles.
    pub interrupt: Option<Name>,
    /// For a `[<HardwareModule>]`, how many cycles late its outputs may be.
    pub design_latency: Option<u32>,
    /// The field of the board's descriptor that it stands for.
    pub board_path: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Path {
    pub namespace: Namespace,
    pub segments: SmallVec<[Name; 4]>,
}

/// An index into [`Definition::paths`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PathId(pub u32);

/// `let name parameters : result = body`
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Binding {
    pub site: Site,
    pub name: Name,
    pub is_mutable: bool,
    pub is_inline: bool,
    pub type_parameters: Vec<Name>,
    pub constraints: Vec<(Class, TypeRef)>,
    pub member_constraints: Vec<MemberConstraint>,
    pub parameters: Vec<Pattern>,
    pub result: Option<TypeRef>,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Expr {
    pub site: Site,
    pub kind: ExprKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ExprKind {
    Literal(Literal),
    WithMeasure(Literal, TypeRef),
    /// `&place`, as a function that reads the place and one that writes it.
    Address(Box<[Expr; 2]>),
    /// `(^T: (member Name: type) arguments)`
    TraitCall(Box<MemberConstraint>, Box<Expr>),
    Interpolation(Vec<Piece>),
    /// A dotted name: a value, and perhaps members of it. Each segment has the path of a record label of its name.
    Path(PathId, Vec<PathId>),
    /// A function of the library that syntax stands for.
    Library(DefId),
    Instantiate(Box<Expr>, Vec<TypeRef>),
    Apply(Box<Expr>, Vec<Expr>),
    Lambda(Vec<Pattern>, Box<Expr>),
    Tuple(Vec<Expr>),
    /// One variable of a module-level `let a, b = ...`.
    Component(DefId, u32),
    Record(Option<Box<Expr>>, Vec<Labelled<Expr>>),
    AnonymousRecord(Option<Box<Expr>>, Vec<Labelled<Expr>>),
    Array(Vec<Expr>),
    List(Vec<Expr>),
    /// The result of a constructor: a value of its class, with each field from the local of its name.
    Instance,
    /// The body of a `seq { }`, as the `Next` of an enumerator.
    Generator(Box<Expr>),
    Async(Box<Expr>),
    /// One that is left here belongs to a generator or an `async { }`, or is out of place.
    Keyword(Keyword, Box<Expr>),
    /// A call of a builder's `Run` or `Delay`, which is left out if the builder has no such member.
    IfSupported(Box<Expr>),
    /// A call of a builder's `BindReturn`, and what stands in for it if the builder has no such member.
    Preferably(Box<[Expr; 2]>),
    /// A call of a builder's custom operation, a body as a chain of those, and the same body if the builder has no such operation.
    Operations(Box<[Expr; 3]>),
    /// A body, and what runs after it however it ends.
    Finally(Box<Expr>, Box<Expr>),
    /// The path is that of a record label.
    Member(Box<Expr>, PathId),
    Index(Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Annotated(Box<Expr>, TypeRef),
    Block(Vec<Statement>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    /// `&&` if true, else `||`.
    Logical(bool, Box<Expr>, Box<Expr>),
    Match(Box<Expr>, Vec<Arm>),
    While(Box<Expr>, Box<Expr>),
    For(Box<Pattern>, Box<Iterable>, Box<Expr>),
    Error,
}

/// Those that a builder implements have the name of its member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    Yield,
    /// A statement of a generator without `yield`. It is an item unless its type is `unit`.
    ImplicitYield,
    YieldFrom,
    /// A last `yield!`. Its operand has the type of the sequence, and only its effect matters.
    HandOver,
    Return,
    ReturnFrom,
    /// The value after `let!`, `do!` or `match!`.
    Await,
    /// The value after `use`.
    Use,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Iterable {
    Range { first: Expr, step: Option<Expr>, last: Expr },
    Collection(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Literal {
    Integer(Primitive, i64),
    Text(Name),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Text(Name),
    Hole(Expr, Spec),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MemberConstraint {
    pub subject: TypeRef,
    pub name: Name,
    pub is_static: bool,
    pub ty: TypeRef,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Labelled<T> {
    pub site: Site,
    pub label: PathId,
    pub value: T,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Statement {
    Let(Box<Binding>),
    LetRec(Vec<Binding>),
    Destructure { pattern: Pattern, value: Expr, is_mutable: bool },
    Do(Expr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub site: Site,
    pub kind: PatternKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PatternKind {
    Wildcard,
    Literal(Literal),
    /// A case, a literal constant or a new variable, as name resolution decides.
    Name(PathId, Vec<Pattern>),
    /// A member's first parameter. It also brings the fields of a class into scope.
    Receiver(Box<Pattern>),
    /// `?name`
    Optional(Box<Pattern>),
    /// `Case(field = pattern)`
    NamedFields(PathId, Vec<Labelled<Pattern>>),
    Tuple(Vec<Pattern>),
    Record(Vec<Labelled<Pattern>>),
    Array(Vec<Pattern>),
    Annotated(Box<Pattern>, TypeRef),
    Any(Vec<Pattern>),
    Both(Box<Pattern>, Box<Pattern>),
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TypeRef {
    pub site: Site,
    pub kind: TypeRefKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TypeRefKind {
    Named(PathId, Vec<TypeRef>),
    Variable(Name),
    Wildcard,
    Measure(Vec<(TypeRef, i32)>),
    /// The unit that the definition declares.
    BaseMeasure,
    Tuple(Vec<TypeRef>),
    Function(Box<TypeRef>, Box<TypeRef>),
    Array(Box<TypeRef>),
    Anonymous(Vec<(Name, TypeRef)>),
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TypeDecl {
    pub parameters: Vec<Name>,
    pub access: Access,
    pub is_flags: bool,
    pub is_class: bool,
    pub is_struct: bool,
    /// Marked `[<NoCycles>]`.
    pub is_vouched_for: bool,
    pub members: Vec<(DefId, Access)>,
    pub representation: Representation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Representation {
    Record(Vec<FieldDecl>),
    Union(Vec<(Name, Vec<FieldDecl>)>),
    Enum(Primitive, Vec<(Name, i64)>),
    Abbreviation(TypeRef),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FieldDecl {
    pub name: Name,
    pub is_mutable: bool,
    /// None for a field of a class that is left to inference.
    pub ty: Option<TypeRef>,
    pub pins: Option<crate::types::Pins>,
}
