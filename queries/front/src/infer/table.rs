//! Unification variables, with levels for generalisation (Rémy; see Kiselyov, "How OCaml type checker works").

use crate::measure::Product;
use crate::types::{MAX_TYPE_SIZE, Ty, TyKind};

#[derive(Default)]
pub(super) struct Table {
    variables: Vec<Variable>,
    /// How many `let`s deep inference is. A variable of a deeper level than this one belongs to a finished `let`.
    pub level: u32,
}

#[derive(Clone, Copy)]
enum Variable {
    Unsolved { level: u32 },
    Solved(Ty),
}

#[derive(PartialEq)]
pub(super) enum Conflict {
    Different,
    Infinite,
    TooLarge,
}

impl Table {
    pub fn fresh(&mut self) -> Ty {
        self.variables.push(Variable::Unsolved { level: self.level });
        Ty::variable(self.variables.len() as u32 - 1)
    }

    pub fn len(&self) -> u32 {
        self.variables.len() as u32
    }

    /// `ty` with solved variables at its top replaced.
    pub fn shallow(&self, mut ty: Ty) -> Ty {
        while let TyKind::Variable(index) = *ty.kind() {
            let Variable::Solved(solution) = self.variables[index as usize] else { break };
            ty = solution;
        }
        ty
    }

    /// `ty` with all solved variables replaced. What outgrows the size limit becomes an error type.
    pub fn resolve(&self, ty: Ty) -> Ty {
        self.resolve_within(ty, &mut { MAX_TYPE_SIZE })
    }

    fn resolve_within(&self, ty: Ty, budget: &mut u32) -> Ty {
        self.shallow(ty).map_leaves(&mut |leaf| {
            let solution = self.shallow(leaf);
            *budget = budget.saturating_sub(solution.size());
            match solution.kind() {
                _ if *budget == 0 => Ty::error(),
                TyKind::Variable(_) | TyKind::Parameter(_) => solution,
                _ => self.resolve_within(solution, budget),
            }
        })
    }

    pub fn solve(&mut self, variable: u32, solution: Ty) {
        self.variables[variable as usize] = Variable::Solved(solution);
    }

    pub fn unify(&mut self, left: Ty, right: Ty) -> Result<(), Conflict> {
        let (left, right) = (self.shallow(left), self.shallow(right));
        match (left.kind(), right.kind()) {
            _ if left == right => Ok(()),
            (TyKind::Measure(..), _) | (_, TyKind::Measure(..)) => self.unify_measures(left, right),
            (TyKind::Measured(..), TyKind::Measured(..) | TyKind::Primitive(_))
            | (TyKind::Primitive(_), TyKind::Measured(..)) => {
                let (left, right) = (self.split_measure(left), self.split_measure(right));
                self.unify(left.0, right.0).and_then(|()| self.unify_measures(left.1, right.1))
            }
            // The younger variable points to the older, which keeps chains short.
            (&TyKind::Variable(first), &TyKind::Variable(second)) if first < second => self.bind(second, left),
            (&TyKind::Variable(variable), _) => self.bind(variable, right),
            (_, &TyKind::Variable(variable)) => self.bind(variable, left),
            (TyKind::Error, other) | (other, TyKind::Error) => {
                other.parts().try_for_each(|part| self.unify(part, Ty::error()))
            }
            (first, second) if first.has_head_of(second) => {
                first.parts().zip(second.parts()).try_for_each(|(first, second)| self.unify(first, second))
            }
            _ => Err(Conflict::Different),
        }
    }

    /// A number's type and its unit.
    pub fn split_measure(&self, ty: Ty) -> (Ty, Ty) {
        match *self.shallow(ty).kind() {
            TyKind::Measured(number, measure) => (number, measure),
            _ => (ty, Product::default().ty()),
        }
    }

    /// Unification in an Abelian group (Kennedy, "Types for units-of-measure", 2009).
    fn unify_measures(&mut self, left: Ty, right: Ty) -> Result<(), Conflict> {
        let mut quotient = Ty::new(TyKind::Measure(vec![left, right], vec![1, -1]));
        loop {
            quotient = self.resolve(quotient);
            let product = Product::of(quotient);
            if product.is_one() || quotient.contains_error() {
                return Ok(());
            }
            let (variable, power, rest) = product.without_simplest_variable().ok_or(Conflict::Different)?;
            let mut solution = rest.root(-power);
            if !rest.is_divisible_by(power) {
                // The next round has a smaller power, as in Euclid's algorithm.
                rest.without_simplest_variable().ok_or(Conflict::Different)?;
                solution.multiply(self.fresh(), 1);
            }
            self.bind(variable, solution.ty())?;
        }
    }

    /// Whether the types could be made equal, judged without solving anything. A type parameter fits every type.
    pub fn may_unify(&self, left: Ty, right: Ty) -> bool {
        let is_open = |kind: &TyKind| matches!(kind, TyKind::Variable(_) | TyKind::Parameter(_) | TyKind::Error);
        let [left, right] = [left, right].map(|ty| self.shallow(ty).erased().kind());
        let parts_fit = || left.parts().zip(right.parts()).all(|(first, second)| self.may_unify(first, second));
        left == right || is_open(left) || is_open(right) || left.has_head_of(right) && parts_fit()
    }

    fn bind(&mut self, variable: u32, ty: Ty) -> Result<(), Conflict> {
        let Variable::Unsolved { level } = self.variables[variable as usize] else { return Ok(()) };
        let ty = if ty.is_concrete() { ty } else { self.resolve_within(ty, &mut { MAX_TYPE_SIZE * 2 }) };
        if ty.size() > MAX_TYPE_SIZE {
            return Err(Conflict::TooLarge);
        }
        let mut inside = Vec::new();
        self.unsolved_in(ty, &mut inside);
        if inside.contains(&variable) {
            return Err(Conflict::Infinite);
        }
        inside.into_iter().for_each(|inner| self.lower(inner, level));
        self.solve(variable, ty);
        Ok(())
    }

    /// Keeps `variable` from being generalised by any `let` deeper than `limit`.
    pub fn lower(&mut self, variable: u32, limit: u32) {
        if let Variable::Unsolved { level } = &mut self.variables[variable as usize] {
            *level = limit.min(*level);
        }
    }

    /// Adds the unsolved variables of `ty` to `found`, once each, in order of appearance.
    pub fn unsolved_in(&self, ty: Ty, found: &mut Vec<u32>) {
        fn collect(ty: Ty, found: &mut Vec<u32>) {
            match ty.kind() {
                _ if ty.is_concrete() => {}
                TyKind::Variable(variable) if !found.contains(variable) => found.push(*variable),
                kind => kind.parts().for_each(|part| collect(part, found)),
            }
        }
        collect(self.resolve(ty), found);
    }

    /// The variables of `types` that no enclosing `let` can see.
    pub fn generalisable(&self, types: impl IntoIterator<Item = Ty>) -> Vec<u32> {
        let mut found = Vec::new();
        types.into_iter().for_each(|ty| self.unsolved_in(ty, &mut found));
        found.retain(
            |&index| matches!(self.variables[index as usize], Variable::Unsolved { level } if level > self.level),
        );
        found
    }

    pub fn is_unsolved(&self, variable: u32) -> bool {
        matches!(self.variables[variable as usize], Variable::Unsolved { .. })
    }
}
