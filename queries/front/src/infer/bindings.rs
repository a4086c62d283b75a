//! `let`: definitions, local values and local functions.

use super::checker::{Checker, Meaning};
use super::constraints::Requirement;
use crate::Site;
use crate::diagnostic::Code;
use crate::hir::{self, Binding, Marks};
use crate::intrinsic::Intrinsic;
use crate::typed::{Body, Expr, ExprKind, LambdaId, Pattern, PatternKind, Statement};
use crate::types::{Primitive, Ty, TyKind};

impl Checker<'_, '_> {
    /// The type that a binding's shape and annotations give it, and the variables of its explicit type parameters.
    pub fn declare(&mut self, binding: &Binding) -> (Ty, Vec<Ty>) {
        let explicit: Vec<Ty> = binding.type_parameters.iter().map(|_| self.fresh()).collect();
        self.type_variables.splice(0..0, binding.type_parameters.iter().copied().zip(explicit.iter().copied()));
        let parameters: Vec<Ty> = binding.parameters.iter().map(|pattern| self.evident_type(pattern)).collect();
        let result = match &binding.result {
            Some(annotation) => self.annotation(annotation),
            None => self.fresh(),
        };
        for (class, annotation) in &binding.constraints {
            let subject = self.annotation(annotation);
            self.solver.require(subject, Requirement::Class(*class), self.loc(annotation.site));
        }

        (Ty::function(&parameters, result), explicit)
    }

    fn evident_type(&mut self, pattern: &hir::Pattern) -> Ty {
        match &pattern.kind {
            hir::PatternKind::Annotated(_, annotation) => self.annotation(annotation),
            hir::PatternKind::Tuple(parts) => {
                Ty::new(TyKind::Tuple(parts.iter().map(|part| self.evident_type(part)).collect()))
            }
            _ => self.fresh(),
        }
    }

    /// Checks a module-level binding against its declared type.
    pub fn definition(&mut self, binding: &Binding, marks: Marks, ty: Ty) {
        let root = self.new_lambda(Some(binding.name), binding.site, ty);
        if marks.is_entry_point {
            let arguments = Ty::array(Ty::of(Primitive::String));
            if binding.parameters.len() == 1 {
                self.expect(Ty::function(&[arguments], Ty::of(Primitive::I32)), ty, binding.site);
            } else {
                self.report(
                    Code::EntryPoint,
                    binding.site,
                    "the entry point takes one parameter",
                    "write `let main _ =`",
                );
            }
        }
        self.check_test_or_extern(marks, binding, ty);
        let supplied = marks.board_path.map(|_| Intrinsic::FromBoard).or(marks.foreign.map(|_| Intrinsic::Extern));
        let Some(intrinsic) = marks.intrinsic.or(supplied) else {
            self.function_body(root, binding);
            self.check_handler(marks, binding, ty);
            self.warn_of_unused();
            return self.check_literal(marks, binding);
        };
        let (parameters, result) = ty.uncurry(binding.parameters.len());
        let (parameters, arguments) = self.hidden_parameters(&parameters, binding.site);
        let lambda = &mut self.lambdas[0].lambda;
        lambda.parameters = parameters;
        lambda.body = Expr { site: binding.site, ty: result, kind: ExprKind::Intrinsic(intrinsic, arguments) };
    }

    fn check_test_or_extern(&mut self, marks: Marks, binding: &Binding, ty: Ty) {
        if marks.is_test && binding.parameters.len() == 1 {
            self.expect(Ty::function(&[Ty::unit()], Ty::unit()), ty, binding.site);
        } else if marks.is_test {
            let hint = format!("write `let {} () =`", binding.name);
            self.report(Code::BadDefinition, binding.site, "a test is a function of `()`", hint);
        } else if (marks.foreign.is_some() || marks.export.is_some()) && binding.parameters.is_empty() {
            let hint = "give it its parameters, or `()` if it has none";
            self.report(Code::BadForeign, binding.site, "only a function can pass between Clef and C", hint);
        }
    }

    /// The handler of faults may take the address of the instruction.
    fn check_handler(&mut self, marks: Marks, binding: &Binding, ty: Ty) {
        let Some(vector) = marks.interrupt else { return };
        let is_fault = vector.as_str() == crate::gateway::FAULT_VECTOR;
        let parameter = if is_fault { Ty::of(Primitive::U32) } else { Ty::unit() };
        let takes_unit = |pattern: &Pattern| self.solver.table.resolve(pattern.ty) == Ty::unit();
        match &self.lambdas[0].lambda.parameters[..] {
            [only] => {
                let parameter = if takes_unit(only) { Ty::unit() } else { parameter };
                self.expect(Ty::function(&[parameter], Ty::unit()), ty, binding.site);
            }
            _ => {
                let hint = format!("write `let {} () =`", binding.name);
                self.report(Code::BadHandler, binding.site, "a handler is a function of `()`", hint);
            }
        }
    }

    fn warn_of_unused(&mut self) {
        for (local, site) in std::mem::take(&mut self.unused) {
            let name = self.locals[local.0 as usize].name;
            if !name.as_str().starts_with('_') {
                self.report(
                    Code::Unused,
                    site,
                    format!("`{name}` is never used"),
                    format!("remove it, or call it `_{name}`"),
                );
            }
        }
    }

    fn check_literal(&mut self, marks: Marks, binding: &Binding) {
        let is_constant =
            binding.parameters.is_empty() && !binding.is_mutable && self.is_constant(&self.lambdas[0].lambda.body);
        if marks.is_literal && !is_constant {
            let hint = "a literal is built from numbers, strings, enum cases, other literals and operators";
            self.report(Code::NotConstant, binding.site, format!("`{}` is not a constant", binding.name), hint);
        }
    }

    /// The value of a constant string.
    pub fn constant_text(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Text(text) => Some(text.to_string()),
            ExprKind::Global(def, _) => Some(self.signature(*def)?.text?.to_string()),
            ExprKind::Intrinsic(crate::intrinsic::Intrinsic::Add, parts) => {
                parts.iter().map(|part| self.constant_text(part)).collect()
            }
            _ => None,
        }
    }

    fn is_constant(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Integer(_) | ExprKind::Text(_) | ExprKind::Error => true,
            ExprKind::Global(def, _) => self.signature(*def).is_none_or(|signature| signature.is_literal),
            ExprKind::Intrinsic(_, operands) => operands.iter().all(|operand| self.is_constant(operand)),
            ExprKind::If(parts) => parts.iter().all(|part| self.is_constant(part)),
            _ => false,
        }
    }

    /// Patterns that bind a nameless local for each of `types`, and the expressions that read them.
    pub fn hidden_parameters(&mut self, types: &[Ty], site: Site) -> (Vec<Pattern>, Vec<Expr>) {
        let parameter = |&ty: &Ty| {
            let local = self.new_local(crate::Name::new("_"), ty, false);
            (Pattern { site, ty, kind: PatternKind::Bind(local) }, Expr { site, ty, kind: ExprKind::Local(local) })
        };
        types.iter().map(parameter).unzip()
    }

    fn function_body(&mut self, id: LambdaId, binding: &Binding) {
        for constraint in &binding.member_constraints {
            let (owner, ty) = self.member_constraint(constraint);
            self.known_members.push((owner, constraint.name, ty));
        }
        let ty = self.lambdas[id.0 as usize].ty;
        let (parameters, result) = ty.uncurry(binding.parameters.len());
        self.lambdas[id.0 as usize].lambda.is_inline = binding.is_inline;
        self.lambda_body(id, &binding.parameters, &parameters, &binding.body, result);
    }

    pub fn lambda_body(&mut self, id: LambdaId, patterns: &[hir::Pattern], types: &[Ty], body: &hir::Expr, result: Ty) {
        let (parameters, body) = self.inside(id, |checker| {
            let parameters =
                patterns.iter().zip(types).map(|(pattern, &ty)| checker.bind_pattern(pattern, ty, false)).collect();
            (parameters, checker.check_widening(body, result))
        });
        let lambda = &mut self.lambdas[id.0 as usize].lambda;
        (lambda.parameters, lambda.body) = (parameters, body);
    }

    /// A local function is lifted out of its block, so it leaves no statement.
    pub fn statement(&mut self, statement: &hir::Statement) -> Option<Statement> {
        match statement {
            hir::Statement::Do(expr) => return Some(Statement::Do(self.discarded(expr))),
            hir::Statement::Destructure { pattern, value, is_mutable } => {
                let value = self.infer(value);
                return Some(Statement::Let(self.bind_pattern(pattern, value.ty, *is_mutable), value));
            }
            hir::Statement::Let(binding) if !self.is_code(binding) => return Some(self.local_value(binding)),
            hir::Statement::Let(binding) => self.local_functions(std::slice::from_ref(binding), false),
            hir::Statement::LetRec(bindings) => self.local_functions(bindings, true),
        }
        None
    }

    /// A generic constant is a function without parameters, so that each use has a type of its own.
    fn is_code(&self, binding: &Binding) -> bool {
        let is_field = self.source.def.is_constructor() && self.current == LambdaId::ROOT;
        let may_be_generic = !binding.is_mutable && binding.result.is_none() && !is_field;
        !binding.parameters.is_empty() || may_be_generic && self.is_generic_constant(&binding.body)
    }

    /// `None`, `[||]`, `max` and the like.
    fn is_generic_constant(&self, expr: &hir::Expr) -> bool {
        let path = match &expr.kind {
            hir::ExprKind::Array(elements) | hir::ExprKind::List(elements) => return elements.is_empty(),
            &hir::ExprKind::Path(path, _) => path,
            _ => return false,
        };
        let (segments, resolution) = (self.source.segments(path), self.source.resolution(path));
        if resolution.consumed != segments.len() || self.lookup(segments[0]).is_some() {
            return false;
        }
        resolution.targets.first().is_some_and(|target| match target.def {
            union if union.is_type => target.index.is_some() && self.solver.view.type_def(union).parameters > 0,
            function => self.signature(function).is_some_and(|found| found.type_parameters > 0 && found.arity > 0),
        })
    }

    fn local_value(&mut self, binding: &Binding) -> Statement {
        let (ty, _) = self.declare(binding);
        let value = self.check_widening(&binding.body, ty);
        let local = self.new_local(binding.name, ty, binding.is_mutable);
        self.bind(binding.name, Meaning::Local(local));
        self.trace_binding(binding.name, Meaning::Local(local), binding.site);
        self.unused.insert(local, binding.site);
        Statement::Let(Pattern { site: binding.site, ty, kind: PatternKind::Bind(local) }, value)
    }

    fn local_functions(&mut self, bindings: &[Binding], is_recursive: bool) {
        let (first_constraint, outer_variables) = (self.solver.pending_count(), self.type_variables.clone());
        self.solver.table.level += 1;
        let mut declared = Vec::new();
        let (mut ids, mut parameters) = (Vec::new(), Vec::new());
        for binding in bindings {
            let (ty, explicit) = self.declare(binding);
            declared.extend(explicit.iter().copied().chain([ty]));
            parameters.push(explicit);
            let id = self.new_lambda(Some(binding.name), binding.site, ty);
            self.lambdas[id.0 as usize].lambda.is_recursive = is_recursive;
            if is_recursive {
                self.bind(binding.name, Meaning::Function(id));
            }
            self.trace_binding(binding.name, Meaning::Function(id), binding.site);
            ids.push(id);
        }
        ids.iter().zip(bindings).for_each(|(&id, binding)| self.function_body(id, binding));
        self.type_variables = outer_variables;
        self.solver.leave_let(first_constraint);
        let generics = self.solver.generalisable(declared, first_constraint);
        for (binding, explicit) in bindings.iter().zip(parameters) {
            self.solver.check_rigid(&binding.type_parameters, &explicit, self.loc(binding.site));
        }
        let constraints = self.solver.take_constraints_on(&generics, first_constraint);
        for (&id, binding) in ids.iter().zip(bindings) {
            let state = &mut self.lambdas[id.0 as usize];
            (state.generics, state.constraints) = (generics.clone(), constraints.clone());
            self.bind(binding.name, Meaning::Function(id));
        }
        self.local_generics.extend(generics);
    }

    /// A use of a local function, at fresh types.
    pub fn use_function(&mut self, id: LambdaId, explicit: &[Ty], site: Site) -> Expr {
        self.mention(id);
        let generics = self.lambdas[id.0 as usize].generics.clone();
        let arguments = self.type_arguments(generics.len(), explicit, site);
        let state = &self.lambdas[id.0 as usize];
        let instantiate = |ty| self.solver.parameterise(ty, &generics).substitute(&arguments);
        let constraints: Vec<_> = state.constraints.iter().map(|&(class, ty)| (class, instantiate(ty))).collect();
        let ty = instantiate(state.ty);
        for (class, subject) in constraints {
            self.solver.require(subject, Requirement::Class(class), self.loc(site));
        }
        Expr { site, ty, kind: ExprKind::Lambda(id, generics.into_iter().zip(arguments).collect()) }
    }

    /// An expression whose value nothing uses.
    pub fn discarded(&mut self, expr: &hir::Expr) -> Expr {
        let checked = self.infer(expr);
        if self.solver.table.unify(checked.ty, Ty::unit()).is_err() {
            let hint = match (&checked.kind, self.shallow(checked.ty).kind()) {
                (ExprKind::Intrinsic(crate::intrinsic::Intrinsic::Equal, _), _) => {
                    "`=` compares; to assign, write `<-`"
                }
                (_, TyKind::Function(..)) => "this is a function: an argument may be missing",
                (_, TyKind::Named(def, _)) if *def == crate::DefId::core_type("Async") => {
                    "it never runs: await it with `do!`, or give it to `Async.Start` or `Async.RunSynchronously`"
                }
                (_, TyKind::Named(def, _)) if *def == crate::DefId::core_type("Result") => {
                    "an `Error` would go unnoticed: match on it, or bind it with `do!` in `result { }`"
                }
                _ => "bind it with `let`, or write `|> ignore`",
            };
            let message = format!("this value of type {} is discarded", self.solver.show(checked.ty));
            self.report(Code::DiscardedValue, expr.site, message, hint);
        }
        checked
    }
}

/// The value restriction: only what computes nothing may be generic, because each instance evaluates it anew.
pub(super) fn is_generalisable(binding: &Binding, body: &Body) -> bool {
    fn is_value(expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Integer(_) | ExprKind::Text(_) | ExprKind::Lambda(..) => true,
            ExprKind::Global(_, arguments) => !arguments.is_empty(),
            ExprKind::Tuple(parts) | ExprKind::Case(_, parts) => parts.iter().all(is_value),
            ExprKind::Array(elements) | ExprKind::List(elements) => elements.is_empty(),
            ExprKind::Record(None, fields) => fields.iter().all(|(_, field)| is_value(field)),
            _ => false,
        }
    }
    let is_plain_value = || !binding.is_mutable && !body.facts.allocates && is_value(&body.lambdas[0].body);
    !binding.parameters.is_empty() || !binding.type_parameters.is_empty() || is_plain_value()
}
