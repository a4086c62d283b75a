//! Lists, arrays, slices, and the sequences that `seq { }` and comprehensions describe.

use clef_syntax::Node;
use clef_syntax::SyntaxKind::*;

use super::lower::{Computation, Lowering};
use super::{Expr, ExprKind, Iterable, Keyword, Pattern, PatternKind, Statement};
use crate::diagnostic::Code;
use crate::names::CORE;
use crate::names::scope::Namespace;
use crate::{DefId, Name, Site};

const SEQUENCE: &str = "ClefSequence";
// No identifier can spell these.
const ITEM: &str = "``item";
const HANDOVER: &str = "``handover";
const LONGEST_LIST_PATTERN: usize = 256;

/// What turning a body into a generator needs to know, and finds out.
struct Generating {
    yields_implicitly: bool,
    hands_over: bool,
}

impl Lowering {
    pub fn collection(&mut self, node: Node, site: Site) -> ExprKind {
        match (is_comprehension(node), node.kind() == ListExpr) {
            (false, true) => ExprKind::List(self.children(node)),
            (false, false) => ExprKind::Array(self.children(node)),
            (true, is_list) => {
                let items = Expr { site, kind: self.sequence(node, site) };
                library_call(SEQUENCE, if is_list { "toList" } else { "toArray" }, vec![items], site).kind
            }
        }
    }

    /// The sequence that the statements in a pair of brackets yield.
    pub fn sequence(&mut self, brackets: Node, site: Site) -> ExprKind {
        let statements = brackets.node(Block).filter(|_| brackets.kind() == BracedExpr).unwrap_or(brackets);
        let mut state = Generating { yields_implicitly: !has_yield(statements), hands_over: false };
        let body = match statements.first().filter(|only| only.kind() == RangeExpr && statements.nodes().count() == 1) {
            Some(range) => match self.iterable(range) {
                Iterable::Range { first, step: None, last } => {
                    return library_call(SEQUENCE, "range", vec![first, last], site).kind;
                }
                items => self.yield_each(items, site),
            },
            None => {
                let body = self.computation_body(Computation::Sequence, statements);
                self.generating(body, brackets.kind() == BracedExpr, &mut state)
            }
        };
        let generator = Expr { site, kind: ExprKind::Generator(Box::new(body)) };
        let enumerator = library_call(SEQUENCE, "enumerator", vec![generator], site);
        let parameter = self.named_pattern(Name::new(HANDOVER), site);
        let start = Expr { site, kind: ExprKind::Lambda(vec![parameter], Box::new(enumerator)) };
        library_call(SEQUENCE, if state.hands_over { "handingOver" } else { "create" }, vec![start], site).kind
    }

    /// A last `yield!` hands its sequence to the reader and ends, so that recursion through it takes no space.
    fn generating(&mut self, expr: Expr, is_last: bool, state: &mut Generating) -> Expr {
        let site = expr.site;
        let mut inner =
            |lowering: &mut Self, expr: Box<Expr>, is_last| Box::new(lowering.generating(*expr, is_last, state));
        let kind = match expr.kind {
            ExprKind::Block(statements, result) => {
                let convert = |statement| match statement {
                    Statement::Do(step) => Statement::Do(*inner(self, Box::new(step), false)),

                    other => other,
                };
                ExprKind::Block(statements.into_iter().map(convert).collect(), inner(self, result, is_last))
            }
            ExprKind::If(condition, then, otherwise) => {
                ExprKind::If(condition, inner(self, then, is_last), otherwise.map(|other| inner(self, other, is_last)))
            }
            ExprKind::Match(subject, arms) => {
                let convert = |arm: super::Arm| super::Arm { body: *inner(self, Box::new(arm.body), is_last), ..arm };
                ExprKind::Match(subject, arms.into_iter().map(convert).collect())
            }
            ExprKind::Finally(body, cleanup) => ExprKind::Finally(inner(self, body, false), cleanup),
            ExprKind::While(condition, body) => ExprKind::While(condition, inner(self, body, false)),
            ExprKind::For(pattern, items, body) => ExprKind::For(pattern, items, inner(self, body, false)),
            ExprKind::Keyword(Keyword::YieldFrom, rest) if is_last => {
                state.hands_over = true;
                let handover = self.variable(Name::new(HANDOVER), site);
                let hand_over = library_call(SEQUENCE, "handOver", vec![handover, *rest], site);
                ExprKind::Keyword(Keyword::HandOver, Box::new(hand_over))
            }
            ExprKind::Keyword(Keyword::YieldFrom, items) => return self.yield_each(Iterable::Collection(*items), site),
            kind @ ExprKind::Keyword(..) => kind,
            kind if state.yields_implicitly => return marked(Keyword::ImplicitYield, Expr { site, kind }),
            kind => kind,
        };
        Expr { site, kind }
    }

    fn yield_each(&mut self, items: Iterable, site: Site) -> Expr {
        let (pattern, item) = (self.named_pattern(Name::new(ITEM), site), self.variable(Name::new(ITEM), site));
        Expr { site, kind: ExprKind::For(Box::new(pattern), Box::new(items), Box::new(marked(Keyword::Yield, item))) }
    }

    /// `items.[low ..]` is `items.GetSlice(Some low, None)`, and `SetSlice` takes an `assigned` value after those.
    pub fn slice(&mut self, node: Node, range: Node, assigned: Option<Expr>, site: Site) -> ExprKind {
        let subject = *self.receiver(node);
        if range.tokens().count() > 1 {
            self.report(
                Code::NotInClef,
                range.range(),
                "a slice has no step",
                "write a comprehension over the indexes",
            );
        }
        let middle = range.tokens().next().map_or(range.range(), |dots| dots.range()).start();
        let bounds =
            [true, false].map(|is_low| match range.nodes().find(|end| (end.range().start() < middle) == is_low) {
                Some(end) => Expr {
                    site,
                    kind: ExprKind::Apply(Box::new(self.core_value("Some", site)), vec![self.expression(end)]),
                },
                None => self.core_value("None", site),
            });
        let member = if assigned.is_some() { "SetSlice" } else { "GetSlice" };
        self.method_call(subject, member, bounds.into_iter().chain(assigned).collect()).kind
    }

    pub fn method_call(&mut self, subject: Expr, name: &str, mut arguments: Vec<Expr>) -> Expr {
        let site = subject.site;
        let method = ExprKind::Member(Box::new(subject), self.path(Namespace::Label, &[Name::new(name)]));
        if arguments.len() != 1 {
            arguments = vec![Expr { site, kind: ExprKind::Tuple(arguments) }];
        }
        Expr { site, kind: ExprKind::Apply(Box::new(Expr { site, kind: method }), arguments) }
    }

    /// `[a; b]` and `a :: rest`
    pub fn list_pattern(&mut self, node: Node, site: Site) -> PatternKind {
        let mut heads = self.patterns(node);
        if heads.len() > LONGEST_LIST_PATTERN {
            let message = format!("this pattern has more than {LONGEST_LIST_PATTERN} elements");
            self.report(Code::Limit, node.range(), message, "compare the list with `=`");
            return PatternKind::Error;
        }
        let [empty, cons] = ["[]", "::"].map(|case| self.path(Namespace::Pattern, &[CORE, case].map(Name::new)));
        let end = heads.pop_if(|_| node.kind() == ConsPat);
        let prepend = |tail, head| {
            let parts = Pattern { site, kind: PatternKind::Tuple(vec![head, tail]) };
            Pattern { site, kind: PatternKind::Name(cons, vec![parts]) }
        };
        heads
            .into_iter()
            .rfold(end.unwrap_or(Pattern { site, kind: PatternKind::Name(empty, Vec::new()) }), prepend)
            .kind
    }
}

pub(super) fn is_comprehension(brackets: Node) -> bool {
    fn generates(element: Node) -> bool {
        match element.kind() {
            ForInExpr | ForToExpr | WhileExpr | LetGroup | RangeExpr => true,
            KeywordExpr => !element.has(LazyKw),
            TryExpr => element.first().is_some_and(generates),
            IfExpr => element.nodes().count() < 3 || element.nodes().skip(1).any(generates),
            MatchExpr => element.nodes_of(Arm).filter_map(|arm| arm.node(Block)).any(generates),
            Block => element.text().trim() == "()" || element.nodes().last().is_some_and(generates),
            _ => false,
        }
    }
    brackets.nodes().any(generates)
}

/// Whether a plain `yield` belongs to these statements, and not to a sequence inside them.
fn has_yield(node: Node) -> bool {
    let is_own = |child: &Node| !matches!(child.kind(), BracedExpr | ListExpr | ArrayExpr);
    node.has(YieldKw) || node.nodes().filter(is_own).any(has_yield)
}

pub(super) fn marked(keyword: Keyword, value: Expr) -> Expr {
    Expr { site: value.site, kind: ExprKind::Keyword(keyword, Box::new(value)) }
}

/// `fun () -> body`
pub(super) fn thunk(body: Expr) -> Expr {
    let site = body.site;
    Expr { site, kind: ExprKind::Lambda(vec![Pattern { site, kind: PatternKind::Tuple(Vec::new()) }], Box::new(body)) }
}

pub(super) fn library_call(module: &str, name: &str, arguments: Vec<Expr>, site: Site) -> Expr {
    let function = Expr { site, kind: ExprKind::Library(DefId::library(module, name)) };
    Expr { site, kind: ExprKind::Apply(Box::new(function), arguments) }
}
