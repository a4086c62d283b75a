//! Hindley-Milner inference, one `let rec` group at a time.
//!
//! Expected types flow inwards and left to right, as in F#, so a lambda after `|>` knows its parameter. What cannot be
//! decided on the spot (an operator's operand class, a member of a type not yet known) waits as a constraint. A function
//! that is constrained and otherwise generic stays generic; F# would fix it at its first use, which accepts less.

mod anonymous;
mod applications;
mod bindings;
mod cases;
mod checker;
mod classes;
mod constraints;
mod conventions;
mod expressions;
mod fields;
mod formats;
mod later_uses;
mod members;
mod operators;
mod patterns;
mod places;
mod records;
mod sequences;
mod solver;
mod table;
mod tasks;
pub(crate) mod trace;
mod traits;
mod views;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::checker::Checker;
use self::solver::Solver;
use crate::diagnostic::{Code, Diagnostic};
use crate::hir::{self, DefinitionKind};
use crate::names::Resolver;
use crate::names::scope::Namespace;
use crate::type_defs::Annotations;
use crate::typed::Body;
use crate::types::{Signature, Ty};
use crate::{Db, DefId, DefKey, Loc, exhaustive};

#[derive(PartialEq, Eq)]
pub(crate) struct Inferred {
    /// For a variable that later code gave its type, where the pass over that code starts.
    learnt_in: Option<DefId>,
    pub signature: Arc<Signature>,
    pub body: Arc<Body>,
    pub diagnostics: Vec<Diagnostic<Loc>>,
}

/// None for a definition that is too broken to infer.
pub(crate) fn inferred(db: &dyn Db, def: DefId) -> Option<&Inferred> {
    let definition = hir::definition(db, DefKey::of(db, def));
    // Its group may be asking, as that looks at later code, and has no type of its own to offer for it.
    if matches!(definition.kind, DefinitionKind::Broken) {
        return None;
    }
    let first = definition.recursive_group.first().copied().unwrap_or(def);
    infer(db, DefKey::of(db, first)).get(&def)
}

/// Stops a body edit from reaching the inference of callers.
#[salsa::tracked]
pub(crate) fn signature<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Option<Arc<Signature>> {
    let _span = tracing::info_span!("signature").entered();
    let def = key.def(db);
    declared(db, def).map(Arc::new).or_else(|| Some(inferred(db, def)?.signature.clone()))
}

/// The signature of a definition of the library, if its annotations give all of it. The library has no errors, so a
/// body that nothing runs is then never inferred, and the modules that only it mentions are never read.
pub(crate) fn declared(db: &dyn Db, def: DefId) -> Option<Signature> {
    let definition = def.file.is_library().then(|| hir::definition(db, DefKey::of(db, def)))?;
    let DefinitionKind::Value(binding, marks) = &definition.kind else { return None };
    let is_plain = !marks.is_member && !marks.is_literal && definition.recursive_group.is_empty();
    if !is_plain || !binding.type_parameters.is_empty() || binding.result.is_none() {
        return None;
    }
    let resolver = Resolver::at(db, def)?;
    let resolve = |path: &hir::Path| match path.namespace {
        Namespace::Type => resolver.resolve(path),
        _ => Default::default(),
    };
    let resolutions: Vec<_> = definition.paths.iter().map(resolve).collect();
    let mut solver = Solver::new(db, def.file);
    let (ty, _) = Checker::new(&mut solver, Annotations::new(db, def, definition, &resolutions)).declare(binding);
    ty.is_concrete().then(|| signature_of(binding, *marks, ty))
}

/// What the head of a binding tells.
fn signature_of(binding: &hir::Binding, marks: hir::Marks, ty: Ty) -> Signature {
    Signature {
        arity: binding.parameters.len() as u32,
        is_mutable: binding.is_mutable,
        is_literal: marks.is_literal,
        is_entry_point: marks.is_entry_point,
        intrinsic: marks.intrinsic,
        ..Signature::of_value(ty)
    }
}

/// Infers the group that starts with `key`.
#[salsa::tracked]
fn infer<'db>(db: &'db dyn Db, key: DefKey<'db>) -> FxHashMap<DefId, Inferred> {
    let _span = tracing::info_span!("infer").entered();
    let first = key.def(db);
    let mut solver = Solver::new(db, first.file);
    let mut group = Group::check(&mut solver, first);
    let mut learnt_in = None;
    if group.is_open(&solver) && !solver.has_errors() {
        learnt_in = later_uses::learn_from_later_uses(&mut solver, &group, first);
        if group.is_open(&solver) && !solver.has_errors() {
            let message =
                format!("the type of `{}` cannot be inferred: it is {}", first.name, solver.show(group.members[0].ty));
            let hint = match group.members[0].signature.arity {
                0 => "give its type, as in `let mutable last: int option = None`",
                _ => "give the type of each parameter whose fields or elements it uses, as in `(items: int[])`",
            };
            solver.report(Diagnostic::new(Code::NeedsAnnotation, Loc::head(first), message, hint));
        }
    }
    group.members.iter().for_each(|member| solver.check_inferred_fields(member.def));
    let has_errors = solver.has_errors();
    let solutions = solver.finish(&group.generics, &group.local_generics);
    let (mut results, identity) = (Vec::with_capacity(group.members.len()), solver.identity());
    for member in std::mem::take(&mut group.members) {
        let body = Body { solutions: solutions.clone(), ..member.body };
        let resolve = |ty| body.resolve(ty, &identity);
        let constraints = group.constraints.iter().map(|&(class, ty)| (class, resolve(ty))).collect();
        // The type of a wrong definition is a guess, and would make its right uses look wrong.
        let ty = if has_errors { Ty::error() } else { resolve(member.ty) };
        let signature = Signature { ty, constraints, fields: solver.fields_of(member.def), ..member.signature };
        let mut diagnostics = solver.take_diagnostics(member.def);
        if !has_errors && diagnostics.iter().all(|found| found.code != Code::MisspeltCase) {
            diagnostics.extend(exhaustive::check(solver.view, member.def, &body));
        }
        results.push((
            member.def,
            Inferred { learnt_in, signature: Arc::new(signature), body: Arc::new(body), diagnostics },
        ));
    }
    if let Some((_, first)) = results.first_mut() {
        first.diagnostics.append(&mut solver.diagnostics);
    }
    results.into_iter().collect()
}

/// A group whose bodies are checked, and whose types may still hold variables.
struct Group {
    members: Vec<Member>,
    /// The variables that became the group's type parameters. Every member takes them all.
    generics: Vec<u32>,
    local_generics: Vec<u32>,
    constraints: Vec<(crate::types::Class, Ty)>,
}

struct Member {
    def: DefId,
    ty: Ty,
    signature: Signature,
    body: Body,
}

impl Group {
    fn check(solver: &mut Solver, first: DefId) -> Self {
        let recursive = &solver.source(first).definition.recursive_group;
        let defs = if recursive.is_empty() { &[first] } else { &recursive[..] };
        let first_constraint = solver.pending_count();
        solver.table.level += 1;
        solver.siblings = defs.iter().map(|&def| (def, Ty::error())).collect();

        let mut declared = Vec::with_capacity(defs.len());
        for &def in defs {
            let source = solver.source(def);
            let DefinitionKind::Value(binding, marks) = &source.definition.kind else { continue };
            let mut checker = Checker::new(solver, source);
            let (ty, explicit) = checker.declare(binding);
            let type_variables = checker.into_type_variables();
            solver.siblings.insert(def, ty);
            declared.push((source, binding, *marks, ty, explicit, type_variables));
        }

        let members = Vec::with_capacity(defs.len());
        let mut group = Self { members, generics: Vec::new(), local_generics: Vec::new(), constraints: Vec::new() };
        let (mut generic_types, mut parameters) = (Vec::new(), Vec::new());
        for (source, binding, marks, ty, explicit, type_variables) in declared {
            let mut checker = Checker::new(solver, source).with_type_variables(type_variables);
            checker.definition(binding, marks, ty);
            let (labels, optional) = members::labels(checker.source);
            let text = marks.is_literal.then(|| checker.constant_text(&checker.lambdas[0].lambda.body)).flatten();
            parameters.push((source.def, &binding.type_parameters, explicit.clone()));
            let (body, local_generics) = checker.into_body();
            if bindings::is_generalisable(binding, &body) && !marks.is_entry_point {
                generic_types.extend(explicit.into_iter().chain([ty]));
            }
            group.local_generics.extend(local_generics);
            let text = text.as_deref().map(crate::Name::new);
            let signature = Signature { labels, optional, text, ..signature_of(binding, marks, ty) };
            group.members.push(Member { def: source.def, ty, signature, body });
        }

        solver.siblings.clear();
        solver.leave_let(first_constraint);
        parameters.iter().for_each(|(def, names, variables)| solver.check_rigid(names, variables, Loc::head(*def)));
        solver.keep_fields_monomorphic();
        group.generics = solver.generalisable(generic_types, first_constraint);
        group.constraints = solver.take_constraints_on(&group.generics, first_constraint);
        group.members.iter_mut().for_each(|member| member.signature.type_parameters = group.generics.len() as u32);
        group
    }

    /// Whether a member's type holds a variable that is neither solved nor a type parameter.
    fn is_open(&self, solver: &Solver) -> bool {
        let mut unsolved = Vec::new();
        self.members.iter().for_each(|member| solver.table.unsolved_in(member.ty, &mut unsolved));
        unsolved.iter().any(|variable| !self.generics.contains(variable))
    }

    /// Lets the groups that `solver` checks next use this one.
    fn publish(&self, solver: &mut Solver) {
        for member in &self.members {
            let parameterise = |ty| solver.parameterise(ty, &self.generics);
            let constraints = self.constraints.iter().map(|&(class, ty)| (class, parameterise(ty))).collect();
            let signature = Signature { ty: parameterise(member.ty), constraints, ..member.signature.clone() };
            solver.provisional.insert(member.def, signature);
        }
    }
}
