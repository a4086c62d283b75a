//! The state of checking one definition: its locals, lambdas and scopes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::solver::Solver;
use crate::diagnostic::{Code, Diagnostic};
use crate::hir::{PathId, TypeRef};
use crate::type_defs::Annotations;
use crate::typed::{Body, BodyFacts, Expr, ExprKind, Lambda, LambdaId, Local, LocalId};
use crate::types::{Class, Ty};
use crate::{DefId, Loc, Name, Site};

pub(super) struct Checker<'a, 'db> {
    pub solver: &'a mut Solver<'db>,
    pub source: Annotations<'db>,
    pub locals: Vec<Local>,
    pub lambdas: Vec<LambdaState>,
    pub current: LambdaId,
    pub references: Vec<DefId>,
    pub assets: Vec<(Name, Site)>,
    pub facts: BodyFacts,
    pub type_variables: Vec<(Name, Ty)>,
    pub local_generics: Vec<u32>,
    /// The locals of `let` that nothing has mentioned yet.
    pub unused: BTreeMap<LocalId, Site>,
    /// The member constraints in scope: a type, and the name and type of its member.
    pub known_members: Vec<(Ty, Name, Ty)>,
    /// The definition is a member of a type with an error, so any unknown name may be a field.
    pub has_broken_owner: bool,
    scope: FxHashMap<Name, smallvec::SmallVec<[Meaning; 1]>>,
    /// The names that are in `scope`, in the order of their binding.
    pub bound: Vec<Name>,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Local(LocalId),
    Function(LambdaId),
    /// A field of the class that the local holds.
    Field(LocalId),
    /// A function that the same class binds with `let`.
    ClassFunction(LocalId, DefId),
}

pub(super) struct LambdaState {
    pub lambda: Lambda,
    pub ty: Ty,
    pub generics: Vec<u32>,
    pub constraints: Vec<(Class, Ty)>,
    /// The type of the items, if it is a generator.
    pub item: Option<Ty>,
    /// The locals of other lambdas that it uses itself.
    uses: BTreeSet<LocalId>,
    mentioned: Vec<LambdaId>,
}

impl<'a, 'db> Checker<'a, 'db> {
    pub fn new(solver: &'a mut Solver<'db>, source: Annotations<'db>) -> Self {
        Self {
            source,
            solver,
            locals: Vec::new(),
            lambdas: Vec::with_capacity(1),
            current: LambdaId::ROOT,
            references: Vec::new(),
            assets: Vec::new(),
            facts: BodyFacts::default(),
            type_variables: Vec::new(),
            local_generics: Vec::new(),
            unused: BTreeMap::new(),
            known_members: Vec::new(),
            has_broken_owner: false,
            scope: FxHashMap::default(),
            bound: Vec::new(),
        }
    }

    pub fn into_type_variables(self) -> Vec<(Name, Ty)> {
        self.type_variables
    }

    pub fn with_type_variables(self, type_variables: Vec<(Name, Ty)>) -> Self {
        Self { type_variables, ..self }
    }

    /// The body, whose solutions are still to come, and the variables that its local functions are generic in.
    pub fn into_body(mut self) -> (Body, Vec<u32>) {
        self.close_captures();
        let finish = |state: LambdaState| Lambda { captures: state.uses.into_iter().collect(), ..state.lambda };
        let body = Body {
            lambdas: self.lambdas.into_iter().map(finish).collect(),
            locals: self.locals,
            references: self.references,
            assets: self.assets,
            solutions: Arc::default(),
            facts: self.facts,
        };
        (body, self.local_generics)
    }

    /// A lambda also captures what the local functions that it mentions need from outside it.
    fn close_captures(&mut self) {
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            for index in (0..self.lambdas.len()).rev() {
                let inherited =
                    self.lambdas[index].mentioned.iter().flat_map(|other| &self.lambdas[other.0 as usize].uses);
                let outer: Vec<_> = inherited
                    .copied()
                    .filter(|local| self.locals[local.0 as usize].owner.0 as usize != index)
                    .collect();
                for local in outer {
                    is_growing |= self.lambdas[index].uses.insert(local);
                }
            }
        }
    }

    pub fn loc(&self, site: Site) -> Loc {
        Loc::new(self.source.def, site)
    }

    pub fn report(&mut self, code: Code, site: Site, message: impl Into<String>, hint: impl Into<String>) {
        self.solver.report(Diagnostic::new(code, self.loc(site), message, hint));
    }

    pub fn report_unresolved(&mut self, path: PathId, site: Site) {
        if let Some(diagnostic) = self.source.unresolved(path, &self.bound, site).filter(|_| !self.has_broken_owner) {
            self.solver.report(diagnostic);
        }
    }

    pub fn fresh(&mut self) -> Ty {
        self.solver.table.fresh()
    }

    pub fn shallow(&self, ty: Ty) -> Ty {
        self.solver.table.shallow(ty)
    }

    pub fn expect(&mut self, expected: Ty, found: Ty, site: Site) {
        self.solver.expect(expected, found, self.loc(site));
    }

    /// An expression of type `ty`, which has to be the `expected` one.
    pub fn typed(&mut self, site: Site, kind: ExprKind, ty: Ty, expected: Ty) -> Expr {
        self.expect(expected, ty, site);
        Expr { site, ty, kind }
    }

    pub fn annotation(&mut self, annotation: &TypeRef) -> Ty {
        let (table, known) = (&mut self.solver.table, &mut self.type_variables);
        let mut variable = |name: Option<Name>| {
            let existing = known.iter().find(|entry| Some(entry.0) == name).map(|entry| entry.1);
            existing.or_else(|| {
                let ty = table.fresh();
                known.extend(name.map(|name| (name, ty)));
                Some(ty)
            })
        };
        let mut diagnostics = Vec::new();
        let ty = self.source.resolve(annotation, &mut variable, &mut diagnostics);
        diagnostics.into_iter().for_each(|diagnostic| self.solver.report(diagnostic));
        ty
    }

    /// Runs `check`, then forgets the names that it bound.
    pub fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.bound.len();
        let result = check(self);
        for name in self.bound.split_off(outer) {
            self.scope.entry(name).or_default().pop();
        }
        result
    }

    pub fn bind(&mut self, name: Name, meaning: Meaning) {
        self.scope.entry(name).or_default().push(meaning);
        self.bound.push(name);
    }

    pub fn lookup(&self, name: Name) -> Option<Meaning> {
        self.scope.get(&name)?.last().copied()
    }

    pub fn new_local(&mut self, name: Name, ty: Ty, is_mutable: bool) -> LocalId {
        self.locals.push(Local { name, ty, is_mutable, is_captured: false, owner: self.current });
        LocalId(self.locals.len() as u32 - 1)
    }

    pub fn use_local(&mut self, id: LocalId, site: Site) -> Expr {
        let Local { ty, is_mutable, owner, .. } = self.locals[id.0 as usize];
        self.unused.remove(&id);
        if owner != self.current {
            self.locals[id.0 as usize].is_captured = true;
            self.facts.allocates |= is_mutable;
            self.lambdas[self.current.0 as usize].uses.insert(id);
        }
        Expr { site, ty, kind: ExprKind::Local(id) }
    }

    pub fn new_lambda(&mut self, name: Option<Name>, site: Site, ty: Ty) -> LambdaId {
        let lambda = Lambda {
            name,
            site,
            parameters: Vec::new(),
            body: Expr { site, ty, kind: ExprKind::Error },
            captures: Vec::new(),
            mentions: 0,
            is_inline: false,
            is_recursive: false,
            is_generator: false,
            is_async: false,
        };
        let (generics, constraints) = (Vec::new(), Vec::new());
        self.lambdas.push(LambdaState {
            lambda,
            ty,
            generics,
            constraints,
            item: None,
            uses: BTreeSet::new(),
            mentioned: Vec::new(),
        });
        LambdaId(self.lambdas.len() as u32 - 1)
    }

    /// Runs `check` as the inside of the lambda `id`.
    pub fn inside<T>(&mut self, id: LambdaId, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.current, id);
        let result = self.scoped(check);
        self.current = outer;
        result
    }

    pub fn mention(&mut self, id: LambdaId) {
        if id != self.current {
            self.lambdas[id.0 as usize].lambda.mentions += 1;
            self.lambdas[self.current.0 as usize].mentioned.push(id);
        }
    }
}
