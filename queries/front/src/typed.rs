//! A definition after inference: every name resolved, every expression typed, and every lambda lifted.

use std::sync::Arc;

use crate::format::Spec;
use crate::intrinsic::Intrinsic;
use crate::types::{Ty, TyKind};
use crate::{DefId, Name, Site};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    /// The first is the definition itself. For a value it has no parameters.
    pub lambdas: Vec<Lambda>,
    pub locals: Vec<Local>,
    /// The module-level definitions that it mentions, once for each mention.
    pub references: Vec<DefId>,
    /// The files that it embeds, as it names them.
    pub(crate) assets: Vec<(Name, Site)>,
    pub(crate) solutions: Arc<[Ty]>,
    pub(crate) facts: BodyFacts,
}

/// What inference notices in passing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct BodyFacts {
    pub expressions: u32,
    pub applies_value: bool,
    pub allocates: bool,
}

impl Body {
    /// One of the body's types, with inference's solutions and an instance's `arguments` put in.
    pub fn resolve(&self, ty: Ty, arguments: &[Ty]) -> Ty {
        ty.map_leaves(&mut |leaf| match *leaf.kind() {
            TyKind::Variable(index) => self.solutions[index as usize].substitute(arguments),
            _ => leaf.substitute(arguments),
        })
    }

    /// The index among an instance's type arguments of a variable that a local function is generic in.
    pub fn parameter_index(&self, variable: u32) -> Option<usize> {
        match *self.solutions[variable as usize].kind() {
            TyKind::Parameter(index) => Some(index as usize),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LambdaId(pub u32);

impl LambdaId {
    pub const ROOT: Self = Self(0);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Local {
    pub name: Name,
    pub ty: Ty,
    pub is_mutable: bool,
    /// Another lambda than its owner uses it.
    pub is_captured: bool,
    pub owner: LambdaId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lambda {
    pub name: Option<Name>,
    pub site: Site,
    pub parameters: Vec<Pattern>,
    pub body: Expr,
    /// The locals of enclosing lambdas that it needs, itself or for the local functions that it calls.
    pub captures: Vec<LocalId>,
    /// How often the rest of the definition mentions it.
    pub mentions: u32,
    pub is_inline: bool,
    pub is_recursive: bool,
    /// The body of a `seq { }`. Each call runs it up to the next [`ExprKind::Yield`].
    pub is_generator: bool,
    /// The body of an `async { }`.
    pub is_async: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    pub site: Site,
    pub ty: Ty,
    pub kind: ExprKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExprKind {
    /// An integer, `bool`, `char`, enum or the bits of a floating-point number, as the type says.
    Integer(i64),
    Text(Name),
    Format(Vec<Piece>),
    Local(LocalId),
    Global(DefId, Vec<Ty>),
    /// A member of the same `let rec` group, at the same type arguments.
    Sibling(DefId),
    /// A lambda or local function, with a type for each variable that it is generic in.
    Lambda(LambdaId, Vec<(u32, Ty)>),
    Apply(Box<Expr>, Vec<Expr>),
    Intrinsic(Intrinsic, Vec<Expr>),
    /// A type's member of this name and type, with all its arguments. Each instance of the definition has its own.
    TraitCall(Ty, Name, Ty, Vec<Expr>),
    Tuple(Vec<Expr>),
    Component(Box<Expr>, u32),
    /// The fields by index, in the order of the source, over an optional record to copy.
    Record(Option<Box<Expr>>, Vec<(u32, Expr)>),
    Case(u32, Vec<Expr>),
    Array(Vec<Expr>),
    List(Vec<Expr>),
    /// A new run of a generator, as the `Next` of an enumerator.
    Generator(LambdaId),
    Yield(Box<Expr>),
    /// An `async { }`, by the lambda that starts a run of it. The body of that is a `NewRun` of the block itself.
    Async(LambdaId),
    NewRun(LambdaId),
    /// `let!` or `do!`, or else `return!`.
    Await {
        awaited: Box<Expr>,
        is_return: bool,
    },
    /// A body, and what runs after it however it ends.
    Finally(Box<Expr>, Box<Expr>),
    /// A record's field, or a built-in property such as `Length`.
    Member(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Block(Vec<Statement>, Box<Expr>),
    If(Box<[Expr; 3]>),
    Match(Box<Expr>, Vec<Arm>),
    While(Box<Expr>, Box<Expr>),
    For(Box<Pattern>, Box<Iterable>, Box<Expr>),
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Iterable {
    Range {
        first: Expr,
        step: Option<Expr>,
        last: Expr,
    },
    /// An array, a string, a list, or the `Enumerator` of a `seq`.
    Collection(Expr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(Name),
    Hole(Expr, Spec),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    Let(Pattern, Expr),
    Do(Expr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub site: Site,
    pub ty: Ty,
    pub kind: PatternKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PatternKind {
    Wildcard,
    Bind(LocalId),
    Integer(i64),
    Text(Name),
    /// A `[<Literal>]`.
    Constant(DefId),
    /// Every part of a tuple, or every field of a record.
    Parts(Vec<Pattern>),
    Case(u32, Vec<Pattern>),
    Array(Vec<Pattern>),
    Any(Vec<Pattern>),
    Both(Box<[Pattern; 2]>),
    View(Box<View>),
}

/// A use of an active pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// Holds the matched value for `call`.
    pub input: LocalId,
    pub call: Expr,
    pub result: Pattern,
    /// Views of one value that have the same key give the same result.
    pub key: ViewKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViewKey {
    Global(DefId),
    Site(Site),
}

impl Expr {
    /// Visits the expressions directly inside this one. A lambda's body is not among them.
    pub fn for_each_child<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        use ExprKind::*;
        match &self.kind {
            Integer(_) | Text(_) | Local(_) | Global(..) | Sibling(_) | Lambda(..) | Generator(_) | Async(_)
            | NewRun(_) | Error => {}
            Format(pieces) => pieces.iter().for_each(|piece| {
                if let Piece::Hole(value, _) = piece {
                    visit(value)
                }
            }),
            Apply(function, arguments) => std::iter::once(&**function).chain(arguments).for_each(visit),
            Intrinsic(_, parts) | TraitCall(.., parts) | Tuple(parts) | Case(_, parts) | Array(parts) | List(parts) => {
                parts.iter().for_each(visit)
            }
            Component(subject, _) | Member(subject, _) | Yield(subject) | Await { awaited: subject, .. } => {
                visit(subject)
            }
            Record(source, fields) => {
                source.as_deref().into_iter().chain(fields.iter().map(|field| &field.1)).for_each(visit)
            }
            Index(first, second) | Assign(first, second) | While(first, second) | Finally(first, second) => {
                [&**first, second].into_iter().for_each(visit)
            }
            Block(statements, result) => {
                statements.iter().for_each(|(Statement::Let(_, value) | Statement::Do(value))| visit(value));
                visit(result);
            }
            If(parts) => parts.iter().for_each(visit),
            Match(subject, arms) => {
                visit(subject);
                arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body])).for_each(visit);
            }
            For(_, iterable, body) => {
                match &**iterable {
                    Iterable::Range { first, step, last } => {
                        [first].into_iter().chain(step).chain([last]).for_each(&mut visit)
                    }
                    Iterable::Collection(collection) => visit(collection),
                }
                visit(body);
            }
        }
    }
}
