//! Computation expressions as calls of their builder's members, and `use`.

use clef_syntax::Node;
use clef_syntax::SyntaxKind::*;

use super::collections::{library_call, marked, thunk};
use super::lower::{Computation, Lowering};
use super::{Arm, Expr, ExprKind, Iterable, Keyword, Pattern, PatternKind, Statement};
use crate::diagnostic::Code;
use crate::items::binding_name;
use crate::{Name, Site};

// No identifier can spell these.
const BUILDER: &str = "``builder";
const VALUE: &str = "``value";
const RESOURCE: &str = "``resource";
/// Each step nests the rest of its block one level deeper.
const MOST_STEPS: usize = 200;

impl Lowering {
    /// `builder { body }`
    pub fn computation(&mut self, node: Node, braces: Node, site: Site) -> ExprKind {
        let mut parts: Vec<Node> = node.nodes().collect();
        parts.pop();
        match parts[..] {
            [name] if name.text().trim() == "seq" => return self.sequence(braces, site),
            [name] if name.text().trim() == "async" => return self.asynchronous(braces.node(Block).unwrap_or(braces)),
            _ => {}
        }
        let mut parts: Vec<Expr> = parts.into_iter().map(|part| self.expression(part)).collect();
        let mut builder = parts.remove(0);
        if !parts.is_empty() {
            builder = Expr { site, kind: ExprKind::Apply(Box::new(builder), parts) };
        }
        let body = self.computation_body(Computation::Builder, braces.node(Block).unwrap_or(braces));
        let operations = self.operations(&body);
        let mut whole = self.translate(body);
        if let Some([first, all]) = operations {
            whole = Expr { site, kind: ExprKind::Operations(Box::new([first, all, whole])) };
        }
        for name in ["Delay", "Run"] {
            let argument = if name == "Delay" { thunk(whole) } else { whole };
            whole = Expr { site, kind: ExprKind::IfSupported(Box::new(self.step(name, vec![argument], site))) };
        }
        ExprKind::Block(vec![self.hidden_let(BUILDER, builder)], Box::new(whole))
    }

    /// If every statement is a name with arguments: a call of the first as a custom operation, and the body as a chain of those.
    fn operations(&mut self, body: &Expr) -> Option<[Expr; 2]> {
        let (statements, last) = match &body.kind {
            ExprKind::Block(statements, last) => (&statements[..], &**last),
            _ => (&[][..], body),
        };
        let lines =
            statements.iter().map(|statement| if let Statement::Do(line) = statement { Some(line) } else { None });
        let calls: Vec<_> = lines.chain([Some(last)]).map(|line| self.operation(line?)).collect::<Option<_>>()?;
        let site = body.site;
        let start = self.step("Yield", vec![Expr { site, kind: ExprKind::Tuple(Vec::new()) }], site);
        let mut steps = vec![self.hidden_let(VALUE, start)];
        for &(name, arguments, site) in &calls {
            let state = self.variable(Name::new(VALUE), site);
            let next = self.step(name.as_str(), [state].into_iter().chain(arguments.iter().cloned()).collect(), site);
            steps.push(self.hidden_let(VALUE, next));
        }
        let result = self.variable(Name::new(VALUE), site);
        Some([self.step(calls[0].0.as_str(), Vec::new(), site), block(steps, result, site)])
    }

    fn operation<'e>(&self, line: &'e Expr) -> Option<(Name, &'e [Expr], Site)> {
        let (head, arguments) = match &line.kind {
            ExprKind::Apply(head, arguments) => (&**head, &arguments[..]),
            _ => (line, &[][..]),
        };
        let ExprKind::Path(path, _) = head.kind else { return None };
        let &[name] = self.segments(path) else { return None };
        Some((name, arguments, line.site))
    }

    pub fn computation_body(&mut self, computation: Computation, statements: Node) -> Expr {
        self.within(Some(computation), |lowering| lowering.block(statements))
    }

    pub fn within(&mut self, computation: Option<Computation>, lower: impl FnOnce(&mut Self) -> Expr) -> Expr {
        let outer = std::mem::replace(&mut self.computation, computation);
        let lowered = lower(self);
        self.computation = outer;
        lowered
    }

    pub fn computation_keyword(&mut self, node: Node) -> ExprKind {
        let keyword = match node.tokens().next().map(|token| token.kind()) {
            Some(YieldKw) => Keyword::Yield,
            Some(YieldBang) => Keyword::YieldFrom,
            Some(ReturnKw) => Keyword::Return,
            Some(ReturnBang) => Keyword::ReturnFrom,
            _ => Keyword::Await,
        };
        ExprKind::Keyword(keyword, self.operand(node, 0))
    }

    pub fn out_of_place(&mut self, node: Node) -> ExprKind {
        let range = node.tokens().next().map_or(node.range(), |keyword| keyword.range());
        let hint = "put it inside `seq { }`, `result { }` or another builder's braces";
        self.report(Code::Syntax, range, "this belongs in a computation expression", hint);
        ExprKind::Error
    }

    /// `let!` with any `and!` after it, `use` and `use!`
    pub fn marked_binding(&mut self, group: Node, binding: Node, statements: &mut Vec<Statement>) {
        if !binding.has(UseKw) && self.computation.is_none() {
            return drop(self.out_of_place(binding));
        }
        let (mut pattern, mut value) = self.pattern_and_value(binding);
        let site = pattern.site;
        for other in group.nodes().skip(1) {
            if !(binding.has(LetBang) && other.has(AndBang)) {
                let hint = "`and!` follows `let!`; write other bindings one after the other";
                return self.report(
                    Code::Syntax,
                    other.range(),
                    "this binding cannot be joined to the one before",
                    hint,
                );
            }
            let (other_pattern, other_value) = self.pattern_and_value(other);
            pattern = Pattern { site, kind: PatternKind::Tuple(vec![pattern, other_pattern]) };
            value = match self.computation {
                Some(Computation::Builder) => self.step("MergeSources", vec![value, other_value], site),
                _ => library_call("ClefAsync", "both", vec![value, other_value], site),
            };
        }
        if binding.has(UseBang) {
            statements.push(self.hidden_let(VALUE, marked(Keyword::Await, value)));
            value = self.variable(Name::new(VALUE), site);
        }
        let keyword = if binding.has(LetBang) { Keyword::Await } else { Keyword::Use };
        statements.push(Statement::Destructure { pattern, value: marked(keyword, value), is_mutable: false });
    }

    fn pattern_and_value(&mut self, binding: Node) -> (Pattern, Expr) {
        let site = self.site(binding.range());
        let mut pattern = match binding_name(binding) {
            Some(name) if binding.nodes().any(|node| node.kind().is_pattern()) => {
                let path = self.path(crate::names::scope::Namespace::Pattern, &[name]);
                Pattern { site, kind: PatternKind::Name(path, self.patterns(binding)) }
            }
            Some(name) => self.named_pattern(name, site),
            None => self.pattern_in(binding),
        };
        if let Some(annotation) = binding.node(ReturnType) {
            pattern = Pattern { site, kind: PatternKind::Annotated(Box::new(pattern), self.type_in(annotation)) };
        }
        (pattern, self.function_body(binding))
    }

    /// A block in which each `use` disposes of its value after the statements that follow it.
    pub fn disposing(&mut self, mut statements: Vec<Statement>, mut result: Expr, site: Site) -> Expr {
        let is_use = |statement: &Statement| keyword_of(statement) == Some(Keyword::Use);
        self.limit_steps(&mut statements, is_use, site);
        while let Some(position) = statements.iter().rposition(is_use) {
            let rest = block(statements.split_off(position + 1), result, site);
            let Some(Statement::Destructure { pattern, value, .. }) = statements.pop() else { return rest };
            let [resource, disposed] = [0, 1].map(|_| self.variable(Name::new(RESOURCE), value.site));
            let steps = vec![
                self.hidden_let(RESOURCE, unmarked(value)),
                Statement::Destructure { pattern, value: resource, is_mutable: false },
            ];
            let cleanup = self.method_call(disposed, "Dispose", Vec::new());
            result = block(steps, Expr { site, kind: ExprKind::Finally(Box::new(rest), Box::new(cleanup)) }, site);
        }
        block(statements, result, site)
    }

    fn limit_steps(&mut self, statements: &mut Vec<Statement>, is_step: impl Fn(&Statement) -> bool, site: Site) {
        if statements.iter().filter(|statement| is_step(statement)).count() > MOST_STEPS {
            let message = format!("this block has more than {MOST_STEPS} steps");
            self.report(Code::Limit, self.ranges[site.0 as usize], message, "move some of them into a function");
            statements.clear();
        }
    }

    pub fn hidden_let(&mut self, name: &str, value: Expr) -> Statement {
        Statement::Destructure { pattern: self.named_pattern(Name::new(name), value.site), value, is_mutable: false }
    }

    fn step(&mut self, member: &str, arguments: Vec<Expr>, site: Site) -> Expr {
        let builder = self.variable(Name::new(BUILDER), site);
        self.method_call(builder, member, arguments)
    }

    /// `builder.Member(value, fun pattern -> rest)`
    fn continued(&mut self, member: &str, value: Expr, pattern: Pattern, rest: Expr) -> Expr {
        let site = value.site;
        self.step(member, vec![value, Expr { site, kind: ExprKind::Lambda(vec![pattern], Box::new(rest)) }], site)
    }

    fn delayed(&mut self, body: Expr) -> Expr {
        let site = body.site;
        self.step("Delay", vec![thunk(body)], site)
    }

    fn translate(&mut self, expr: Expr) -> Expr {
        let site = expr.site;
        match expr.kind {
            ExprKind::Keyword(Keyword::Await, value) => {
                let unit = Expr { site, kind: ExprKind::Tuple(Vec::new()) };
                let done = self.step("Return", vec![unit], site);
                self.continued("Bind", *value, unit_pattern(site), done)
            }
            ExprKind::Keyword(keyword, value) => self.step(&format!("{keyword:?}"), vec![*value], site),
            ExprKind::Block(mut statements, result) => {
                self.limit_steps(&mut statements, is_step, site);
                let mapped = self.bind_return(&statements, &result);
                let mut rest = self.translate(*result);
                if let Some(mapped) = mapped
                    && let Some(last) = statements.pop()
                {
                    rest = Expr { site, kind: ExprKind::Preferably(Box::new([mapped, self.before(last, rest)])) };
                }
                while let Some(position) = statements.iter().rposition(is_step) {
                    rest = block(statements.split_off(position + 1), rest, site);
                    rest = self.before(statements.remove(position), rest);
                }
                block(statements, rest, site)
            }
            ExprKind::If(condition, then, otherwise) => {
                let otherwise = match otherwise {
                    Some(otherwise) => self.translate(*otherwise),
                    None => self.step("Zero", Vec::new(), site),
                };
                Expr { site, kind: ExprKind::If(condition, Box::new(self.translate(*then)), Some(Box::new(otherwise))) }
            }
            ExprKind::Match(subject, arms) => self.translate_match(*subject, arms, site),
            ExprKind::While(condition, body) => {
                let body = self.translate(*body);
                let arguments = vec![thunk(*condition), self.delayed(body)];
                self.step("While", arguments, site)
            }
            ExprKind::For(pattern, items, body) => {
                let body = self.translate(*body);
                self.continued("For", as_value(*items, site), *pattern, body)
            }
            kind => {
                let zero = self.step("Zero", Vec::new(), site);
                block(vec![Statement::Do(Expr { site, kind })], zero, site)
            }
        }
    }

    /// `builder.BindReturn(value, fun pattern -> result)`, for a block that ends in `let!` and `return`.
    fn bind_return(&mut self, statements: &[Statement], result: &Expr) -> Option<Expr> {
        let Statement::Destructure { pattern, value, .. } = statements.last()? else { return None };
        let (ExprKind::Keyword(Keyword::Await, value), ExprKind::Keyword(Keyword::Return, result)) =
            (&value.kind, &result.kind)
        else {
            return None;
        };
        Some(self.continued("BindReturn", (**value).clone(), pattern.clone(), (**result).clone()))
    }

    fn translate_match(&mut self, subject: Expr, arms: Vec<Arm>, site: Site) -> Expr {
        let arms = arms.into_iter().map(|arm| Arm { body: self.translate(arm.body), ..arm }).collect();
        let ExprKind::Keyword(Keyword::Await, awaited) = subject.kind else {
            return Expr { site, kind: ExprKind::Match(Box::new(subject), arms) };
        };
        let (pattern, value) =
            (self.named_pattern(Name::new(VALUE), site), self.variable(Name::new(VALUE), subject.site));
        self.continued("Bind", *awaited, pattern, Expr { site, kind: ExprKind::Match(Box::new(value), arms) })
    }

    /// A step, followed by what has been translated already.
    fn before(&mut self, step: Statement, rest: Expr) -> Expr {
        let member = if keyword_of(&step) == Some(Keyword::Use) { "Using" } else { "Bind" };
        match step {
            Statement::Destructure { pattern, value, .. } => self.continued(member, unmarked(value), pattern, rest),
            Statement::Do(Expr { site, kind: ExprKind::Keyword(Keyword::Await, value) }) => {
                self.continued(member, *value, unit_pattern(site), rest)
            }
            Statement::Do(first) => {
                let site = first.site;
                let arguments = vec![self.translate(first), self.delayed(rest)];
                self.step("Combine", arguments, site)
            }
            other => block(vec![other], rest, Site::HEAD),
        }
    }
}

fn keyword_of(statement: &Statement) -> Option<Keyword> {
    match statement {
        Statement::Destructure { value: Expr { kind: ExprKind::Keyword(keyword, _), .. }, .. } => Some(*keyword),
        _ => None,
    }
}

/// Whether a statement needs the builder. One that does not, a loop included, runs as it stands.
fn is_step(statement: &Statement) -> bool {
    fn has_keyword(expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Keyword(..) => true,
            ExprKind::Block(statements, result) => statements.iter().any(is_step) || has_keyword(result),
            ExprKind::If(_, then, otherwise) => has_keyword(then) || otherwise.as_deref().is_some_and(has_keyword),
            ExprKind::Match(subject, arms) => has_keyword(subject) || arms.iter().any(|arm| has_keyword(&arm.body)),
            ExprKind::While(_, body) | ExprKind::For(_, _, body) => has_keyword(body),
            _ => false,
        }
    }
    keyword_of(statement).is_some() || matches!(statement, Statement::Do(expr) if has_keyword(expr))
}

fn as_value(items: Iterable, site: Site) -> Expr {
    match items {
        Iterable::Collection(collection) => collection,
        Iterable::Range { first, step: None, last } => library_call("ClefSequence", "range", vec![first, last], site),
        Iterable::Range { first, step: Some(step), last } => {
            library_call("ClefSequence", "steppedRange", vec![first, step, last], site)
        }
    }
}

fn unmarked(expr: Expr) -> Expr {
    if let ExprKind::Keyword(_, value) = expr.kind { *value } else { expr }
}

fn unit_pattern(site: Site) -> Pattern {
    Pattern { site, kind: PatternKind::Tuple(Vec::new()) }
}

fn block(statements: Vec<Statement>, result: Expr, site: Site) -> Expr {
    if statements.is_empty() { result } else { Expr { site, kind: ExprKind::Block(statements, Box::new(result)) } }
}
