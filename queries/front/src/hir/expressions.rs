//! Expressions.

use clef_syntax::SyntaxKind::*;
use clef_syntax::{Node, TextRange};

use super::Keyword;
use super::collections::{is_comprehension, library_call, marked, thunk};
use super::lower::{Computation, Feature, Lowering};
use super::{Expr, ExprKind, Iterable, Labelled, Literal, Pattern, PatternKind, Statement};
use crate::diagnostic::Code;
use crate::items::name_text;
use crate::names::CORE;
use crate::names::scope::Namespace;
use crate::types::Primitive;
use crate::{Name, Site, hir};

/// The parameter of `function` and of `_.Member`. No identifier can spell it.
const IMPLICIT_PARAMETER: &str = "``";

impl Lowering {
    pub fn expression(&mut self, node: Node) -> Expr {
        match node.kind() {
            Block => return self.block(node),
            ParenExpr | StructExpr => {
                return node.first().map(|inner| self.expression(inner)).unwrap_or_else(|| self.unit(node));
            }
            _ => {}
        }
        let site = self.site(node.range());
        let outer = self.computation;
        let may_hold_steps =
            matches!(node.kind(), IfExpr | MatchExpr | WhileExpr | ForInExpr | ForToExpr | KeywordExpr | TryExpr);
        self.computation = outer.filter(|_| may_hold_steps);
        let mut kind = self.expression_kind(node, site);
        self.computation = outer;
        if starts_with_underscore(node) {
            kind = ExprKind::Lambda(vec![self.implicit_parameter(site)], Box::new(Expr { site, kind }));
        }
        Expr { site, kind }
    }

    pub fn expression_or_error(&mut self, node: Option<Node>, parent: Node) -> Expr {
        match node {
            Some(node) => self.expression(node),
            None => Expr { site: self.missing("an expression", parent), kind: ExprKind::Error },
        }
    }

    pub fn unit(&mut self, node: Node) -> Expr {
        Expr { site: self.site(node.range()), kind: ExprKind::Tuple(Vec::new()) }
    }

    pub fn variable(&mut self, name: Name, site: Site) -> Expr {
        Expr { site, kind: ExprKind::Path(self.path(Namespace::Value, &[name]), Vec::new()) }
    }

    fn expression_kind(&mut self, node: Node, site: Site) -> ExprKind {
        let feature = match node.kind() {
            LiteralExpr => return self.literal_expression(node, false),
            InterpolatedExpr => return self.interpolation(node),
            NameExpr if let Some(case) = self.active_case(node) => {
                return ExprKind::Apply(Box::new(case), vec![self.unit(node)]);
            }
            NameExpr | FieldExpr | ShorthandLambda => return self.dotted(node),
            TupleExpr => return ExprKind::Tuple(self.children(node)),
            ArrayExpr | ListExpr => return self.collection(node, site),
            BracedExpr => return self.sequence(node, site),
            NewExpr => return self.construction(node, site),
            RecordExpr | AnonymousRecordExpr => return self.record(node),
            ApplyExpr if let Some(body) = node.nodes().last().filter(|last| last.kind() == BracedExpr) => {
                return self.computation(node, body, site);
            }
            ApplyExpr => return self.application(node),
            TypeApplyExpr => {
                let arguments = node.node(TypeArguments).map(|list| self.types(list)).unwrap_or_default();
                return ExprKind::Instantiate(self.child(node, 0), arguments);
            }
            IndexExpr if let Some((_, range)) = as_slice(node) => {
                return self.slice(node, range, None, site);
            }
            IndexExpr => return ExprKind::Index(self.receiver(node), self.child(node, 1)),
            PrefixExpr => return self.prefix(node),
            BinaryExpr => return self.binary(node),
            AssignExpr
                if node.has(LeftArrow)
                    && let Some((target, range)) = node.first().and_then(as_slice) =>
            {
                let value = *self.child(node, 1);
                return self.slice(target, range, Some(value), site);
            }
            AssignExpr if node.has(LeftArrow) => return ExprKind::Assign(self.child(node, 0), self.child(node, 1)),
            AssignExpr => return self.operator_call(Name::new(":="), node.range(), node),
            TypedExpr => return ExprKind::Annotated(self.child(node, 0), self.type_in(node)),
            IfExpr => {
                let (condition, then) = (self.operand(node, 0), self.child(node, 1));
                return ExprKind::If(
                    condition,
                    then,
                    node.nodes().nth(2).map(|other| Box::new(self.expression(other))),
                );
            }
            MatchExpr if node.has(MatchKw) => return ExprKind::Match(self.operand(node, 0), self.arms(node)),
            MatchExpr if self.computation.is_some() => {
                let subject = self.operand(node, 0);
                return ExprKind::Match(Box::new(marked(Keyword::Await, *subject)), self.arms(node));
            }
            FunctionExpr => return self.function(node, site),
            LambdaExpr => return self.lambda(node),
            WhileExpr if node.has(WhileKw) => return ExprKind::While(self.operand(node, 0), self.child(node, 1)),
            ForInExpr | ForToExpr => return self.for_loop(node, site),
            KeywordExpr if node.has(DoKw) => {
                return ExprKind::Block(vec![Statement::Do(*self.operand(node, 0))], Box::new(self.unit(node)));
            }
            KeywordExpr if node.has(AssertKw) => {
                let check = self.core_value("assertTrue", site);
                return ExprKind::Apply(Box::new(check), self.children(node));
            }
            KeywordExpr if node.has(LazyKw) => {
                let thunk = thunk(*self.operand(node, 0));
                return library_call("Lazy", "create", vec![thunk], site).kind;
            }
            KeywordExpr if node.has(UpcastKw) || node.has(DowncastKw) => Feature::Casts,
            KeywordExpr if self.computation.is_some() => return self.computation_keyword(node),
            KeywordExpr if node.has(ReturnKw) => Feature::EarlyReturn,
            KeywordExpr | MatchExpr => return self.out_of_place(node),
            WhileExpr if self.computation == Some(Computation::Async) => {
                let condition = marked(Keyword::Await, *self.operand(node, 0));
                return ExprKind::While(Box::new(condition), self.child(node, 1));
            }
            WhileExpr => Feature::AwaitingLoops,
            RangeExpr => Feature::LooseRanges,

            QuoteExpr => {
                let quoted = thunk(self.function_body(node));
                return library_call(CORE, "quote", vec![quoted], site).kind;
            }
            TraitCallExpr => {
                let constraint = self.member_constraint(node.first().unwrap_or(node));
                return ExprKind::TraitCall(Box::new(constraint), self.child(node, 1));
            }
            TryExpr if !node.has(FinallyKw) => Feature::Exceptions,
            TryExpr if self.computation == Some(Computation::Builder) => Feature::FinallyInBuilders,
            TryExpr => return ExprKind::Finally(self.child(node, 0), self.operand(node, 1)),
            CastExpr => Feature::Casts,
            ObjectExpr if let Some(dispose) = only_dispose(node) => {
                let clean_up = thunk(self.function_body(dispose));
                return library_call(CORE, "disposable", vec![clean_up], site).kind;
            }
            _ => Feature::Objects,
        };
        self.refuse(node, feature);
        ExprKind::Error
    }

    pub fn child(&mut self, parent: Node, index: usize) -> Box<Expr> {
        Box::new(self.expression_or_error(parent.nodes().nth(index), parent))
    }

    /// A child that is an ordinary value, even where its parent is a step of a computation expression.
    pub fn operand(&mut self, parent: Node, index: usize) -> Box<Expr> {
        Box::new(self.within(None, |lowering| lowering.expression_or_error(parent.nodes().nth(index), parent)))
    }

    pub fn children(&mut self, parent: Node) -> Vec<Expr> {
        // Most have two, and collecting would make room for four.
        let mut children = Vec::with_capacity(parent.nodes().count());
        children.extend(parent.nodes().map(|node| self.expression(node)));
        children
    }

    /// What stands before a dot. A leading `_` in it belongs to the whole chain, which has made its lambda already.
    pub fn receiver(&mut self, node: Node) -> Box<Expr> {
        let Some(receiver) =
            node.first().filter(|&first| first.kind() == ShorthandLambda || starts_with_underscore(first))
        else {
            return self.child(node, 0);
        };
        let site = self.site(receiver.range());
        Box::new(Expr { site, kind: self.expression_kind(receiver, site) })
    }

    pub fn block(&mut self, node: Node) -> Expr {
        let Some(last) = node.nodes().last() else { return self.unit(node) };
        let count = node.nodes().count();
        if last.kind() == LetGroup {
            let keyword =
                last.first().and_then(|binding| binding.tokens().next()).map_or(last.range(), |token| token.range());
            let hint = "a block ends with its result: add it below, lined up with `let`";
            self.report(Code::Syntax, keyword, "this `let` is the last line of its block", hint);
        } else if count == 1 {
            return self.expression(last);
        }
        let site = self.site(node.range());
        let mut statements = Vec::with_capacity(count - 1);
        for statement in node.nodes().take(count - usize::from(last.kind() != LetGroup)) {
            match statement.kind() {
                LetGroup => self.let_group(statement, &mut statements),
                _ => statements.push(Statement::Do(self.expression(statement))),
            }
        }
        let result = if last.kind() == LetGroup { Expr { site, kind: ExprKind::Error } } else { self.expression(last) };
        if self.computation == Some(Computation::Builder) {
            return Expr { site, kind: ExprKind::Block(statements, Box::new(result)) };
        }
        self.disposing(statements, result, site)
    }

    /// A chain of names is one path, as only name resolution can tell its modules from its fields.
    fn dotted(&mut self, node: Node) -> ExprKind {
        if let Some((names, arguments)) = case_of_instance(node) {
            let case = Expr { site: self.site(node.range()), kind: self.value_path(&names) };
            return ExprKind::Instantiate(Box::new(case), self.types(arguments));
        }
        let Some(names) = name_chain(node) else {
            let label = node.nodes().last().and_then(name_text).into_iter().collect::<Vec<_>>();
            return ExprKind::Member(self.receiver(node), self.path(Namespace::Label, &label));
        };
        self.value_path(&names)
    }

    pub fn value_path(&mut self, names: &[Name]) -> ExprKind {
        let labels = names[1..].iter().map(|&name| self.path(Namespace::Label, &[name])).collect();
        ExprKind::Path(self.path(Namespace::Value, names), labels)
    }

    pub fn core_value(&mut self, name: &str, site: Site) -> Expr {
        let path = self.path(Namespace::Value, &[Name::new(CORE), Name::new(name)]);
        Expr { site, kind: ExprKind::Path(path, Vec::new()) }
    }

    fn record(&mut self, node: Node) -> ExprKind {
        let source = node.node(CopySource).map(|source| self.child(source, 0));
        let field = |field: Node| Labelled {
            site: self.site(field.first().unwrap_or(field).range()),
            label: self.path_in(Namespace::Label, field),
            value: *self.child(field, 1),
        };
        let fields: Vec<Labelled<Expr>> = node.nodes_of(FieldInit).map(field).collect();
        if node.kind() == RecordExpr {
            return ExprKind::Record(source, fields);
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let is_wrong = |field: &&Labelled<Expr>| !matches!(self.segments(field.label), &[name] if seen.insert(name));
        if let Some(site) = fields.iter().find(is_wrong).map(|field| field.site) {
            let message = "each field of an anonymous record needs a plain name of its own";
            self.report(Code::BadField, self.ranges[site.0 as usize], message, "rename or remove this one");
        }
        ExprKind::AnonymousRecord(source, fields)
    }

    fn application(&mut self, node: Node) -> ExprKind {
        let function = node.first().and_then(|first| self.active_case(first)).unwrap_or_else(|| *self.receiver(node));
        let arguments = node.nodes().skip(1).map(|argument| self.expression(argument));
        match function.kind {
            ExprKind::Apply(inner, earlier) => ExprKind::Apply(inner, earlier.into_iter().chain(arguments).collect()),
            _ => ExprKind::Apply(Box::new(function), arguments.collect()),
        }
    }

    fn prefix(&mut self, node: Node) -> ExprKind {
        let Some(operator) = node.tokens().next() else { return ExprKind::Error };
        let name = match operator.text() {
            "-" if let Some(number) =
                node.node(LiteralExpr).filter(|literal| literal.has(Integer) || literal.has(Float)) =>
            {
                return self.literal_expression(number, true);
            }
            // Only the name of an argument that passes an option on, as in `Open(?speed = chosen)`.
            "?" if let Some(name) = node.node(NameExpr) => {
                return self.value_path(&[Name::new(&format!("?{}", name.text()))]);
            }
            "&" | "&&" => return node.first().map_or(ExprKind::Error, |place| self.address(place)),
            "^" => {
                self.report(
                    Code::NotImplemented,
                    node.range(),
                    "indexes from the end are not available yet",
                    "subtract from the length",
                );
                return ExprKind::Error;
            }
            text if text.starts_with(['~', '!']) => Name::new(text),
            text => Name::new(&format!("~{text}")),
        };
        self.operator_call(name, operator.range(), node)
    }

    fn binary(&mut self, node: Node) -> ExprKind {
        let Some(operator) = node.tokens().next() else { return ExprKind::Error };
        match operator.text() {
            "&" => {
                let hint = "write `&&&` for bits, and `&&` for conditions";
                self.report(Code::Syntax, operator.range(), "`&` does not join two values", hint);
                ExprKind::Error
            }
            text @ ("&&" | "||" | "or") => {
                ExprKind::Logical(text.starts_with('&'), self.child(node, 0), self.child(node, 1))
            }
            "::" => {
                let site = self.site(operator.range());
                let parts = Expr { site, kind: ExprKind::Tuple(self.children(node)) };
                ExprKind::Apply(Box::new(self.core_value("::", site)), vec![parts])
            }
            text => self.operator_call(Name::new(text), operator.range(), node),
        }
    }

    /// In the body of `(|Even|Odd|)`, `Even` is `Choice1Of2`.
    fn active_case(&mut self, node: Node) -> Option<Expr> {
        let cases: Vec<&str> = crate::items::active_cases(self.active_pattern?).collect();
        let name = node.token(Ident).filter(|_| node.kind() == NameExpr && cases.len() > 1)?.name();
        let index = cases.iter().position(|&case| case == name)?;
        let site = self.site(node.range());
        Some(self.core_value(&format!("Choice{}Of{}", index + 1, cases.len()), site))
    }

    fn operator_call(&mut self, name: Name, range: TextRange, node: Node) -> ExprKind {
        let site = self.site(range);
        ExprKind::Apply(Box::new(self.variable(name, site)), self.children(node))
    }

    fn implicit_parameter(&mut self, site: Site) -> Pattern {
        Pattern {
            site,
            kind: PatternKind::Name(self.path(Namespace::Pattern, &[Name::new(IMPLICIT_PARAMETER)]), Vec::new()),
        }
    }

    fn function(&mut self, node: Node, site: Site) -> ExprKind {
        let keyword = self.site(node.tokens().next().map_or(node.range(), |token| token.range()));
        let subject = Box::new(self.variable(Name::new(IMPLICIT_PARAMETER), keyword));
        let body = Expr { site, kind: ExprKind::Match(subject, self.arms(node)) };
        ExprKind::Lambda(vec![self.implicit_parameter(site)], Box::new(body))
    }

    fn lambda(&mut self, node: Node) -> ExprKind {
        let mut parameters = self.parameters(node);
        let mut body = self.function_body(node);
        // An editor asks about a `fun` that is still being typed.
        if parameters.is_empty() {
            return ExprKind::Error;
        }
        if let ExprKind::Lambda(more, inner) = body.kind {
            parameters.extend(more);
            body = *inner;
        }
        ExprKind::Lambda(parameters, Box::new(body))
    }

    /// The keywords of a computation expression around a function do not reach into it.
    pub fn function_body(&mut self, function: Node) -> Expr {
        self.within(None, |lowering| lowering.expression_or_error(function.node(Block), function))
    }

    fn arms(&mut self, node: Node) -> Vec<hir::Arm> {
        let arm = |arm: Node| hir::Arm {
            pattern: self.pattern_in(arm),
            guard: arm.node(Guard).map(|guard| *self.child(guard, 0)),
            body: self.expression_or_error(arm.node(Block), arm),
        };
        node.nodes_of(Arm).map(arm).collect()
    }

    fn for_loop(&mut self, node: Node, site: Site) -> ExprKind {
        let pattern = self.pattern_in(node);
        let iterable = match node.nodes().nth(1).map(without_parentheses) {
            _ if node.kind() == ForToExpr => {
                let minus_one = ExprKind::Literal(Literal::Integer(Primitive::I32, -1));
                let step = node.has(DowntoKw).then_some(Expr { site, kind: minus_one });
                Iterable::Range { first: *self.child(node, 1), step, last: *self.child(node, 2) }
            }
            Some(source) => self.iterable(source),
            None => return ExprKind::Error,
        };
        let mut body = self.expression_or_error(node.nodes().last(), node);
        if node.has(Arrow) {
            body = marked(Keyword::Yield, body);
        }
        ExprKind::For(Box::new(pattern), Box::new(iterable), Box::new(body))
    }

    /// A list that is only looped over is its range or an array.
    pub fn iterable(&mut self, node: Node) -> Iterable {
        let is_bracketed = matches!(node.kind(), ListExpr | ArrayExpr) && node.nodes().count() == 1;
        let range =
            if is_bracketed { node.node(RangeExpr) } else { Some(node).filter(|node| node.kind() == RangeExpr) };
        if let Some(range) = range {
            let count = range.nodes().count();
            if count == range.tokens().count() + 1 && count <= 3 {
                let first = *self.child(range, 0);
                let step = (count == 3).then(|| *self.child(range, 1));
                return Iterable::Range { first, step, last: *self.child(range, count - 1) };
            }
        } else if node.kind() == ListExpr && !is_comprehension(node) {
            return Iterable::Collection(Expr {
                site: self.site(node.range()),
                kind: ExprKind::Array(self.children(node)),
            });
        }
        Iterable::Collection(self.expression(node))
    }
}

pub(super) fn without_parentheses(node: Node) -> Node {
    match node.first() {
        Some(inner) if matches!(node.kind(), ParenExpr | Block) && node.nodes().count() == 1 => {
            without_parentheses(inner)
        }
        _ => node,
    }
}

/// The member of `{ new IDisposable with member _.Dispose() = ... }`.
fn only_dispose(object: Node<'_>) -> Option<Node<'_>> {
    let [member] = crate::items::members::member_nodes(object)[..] else { return None };
    let is_disposable = object.first()?.text().trim_end().ends_with("IDisposable");
    (is_disposable && name_text(member.node(Name)?)?.as_str() == "Dispose").then_some(member)
}

/// `items.[range]`, and the range.
fn as_slice(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    Some((node, node.nodes().nth(1).filter(|index| node.kind() == IndexExpr && index.kind() == RangeExpr)?))
}

fn starts_with_underscore(node: Node) -> bool {
    matches!(node.kind(), FieldExpr | IndexExpr | ApplyExpr)
        && node.first().is_some_and(|first| first.kind() == ShorthandLambda || starts_with_underscore(first))
}

/// The names and the type arguments of `Option<int>.None`.
fn case_of_instance(node: Node) -> Option<(Vec<Name>, Node)> {
    let instance = node.first().filter(|first| first.kind() == TypeApplyExpr)?;
    let mut names = name_chain(instance.first()?)?;
    if !names.last()?.as_str().starts_with(char::is_uppercase) {
        return None;
    }
    names.push(name_text(node.nodes().last()?)?);
    Some((names, instance.node(TypeArguments)?))
}

/// The names of `a.b.c`; none if it starts with anything but a name.
fn name_chain(node: Node) -> Option<Vec<Name>> {
    match node.kind() {
        ShorthandLambda => Some(vec![Name::new(IMPLICIT_PARAMETER)]),
        NameExpr => match node.token(Ident) {
            Some(token) => Some(vec![Name::new(token.name())]),
            None => Some(vec![name_text(node.first()?)?]),
        },
        FieldExpr => {
            let mut names = name_chain(node.first()?)?;
            names.push(name_text(node.nodes().last()?)?);
            Some(names)
        }
        _ => None,
    }
}
