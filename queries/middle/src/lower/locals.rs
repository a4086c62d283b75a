//! Local variables, and what closures capture of them.

use clef_front::typed::{Lambda, LocalId};
use clef_ir::{Args, Op, Scalar, Shape, ShapeClass, SourceVariable, SourceVariableData, Value, Variable};

use super::Lowerer;

pub(super) enum Binding {
    Values(Args),
    Variables(Vec<Variable>),
    /// A mutable local that a closure shares.
    Cell(Shape, Value),
}

impl Lowerer<'_> {
    pub(super) fn bind(&mut self, local: LocalId, values: &[Value]) {
        let declared = &self.body.locals[local.0 as usize];
        if !declared.is_mutable {
            self.locals[local.0 as usize] = Binding::Values(values.into());
            return self.describe_local(local);
        } else if let Some(shape) = self.cell_shape(local) {
            self.locals[local.0 as usize] = Binding::Cell(shape, self.emit(Op::New(shape), Scalar::Pointer, values));
            return;
        }
        let scalars = self.types.flatten([self.resolve(declared.ty)]);
        let variables: Vec<Variable> = scalars.into_iter().map(|ty| self.function.variables.push(ty)).collect();
        let source = self.source_variable(local);
        self.function.described.extend(source.map(|source| (source, variables.clone())));
        self.locals[local.0 as usize] = Binding::Variables(variables);
        self.assign(local, 0, values);
    }

    /// Sets the scalars from the index `first` on.
    pub(super) fn assign(&mut self, local: LocalId, first: usize, values: &[Value]) {
        let variables = match &self.locals[local.0 as usize] {
            Binding::Variables(variables) => variables,
            &Binding::Cell(shape, address) => return self.store(shape, first, address, values),
            Binding::Values(_) => return,
        };
        for (&variable, &value) in variables[first..].iter().zip(values) {
            self.function.append(self.block, Op::Set(variable), Scalar::I32, &[value], self.loc);
        }
        self.describe_local(local);
    }

    /// Tells debuggers the value that a local has from here on.
    fn describe_local(&mut self, local: LocalId) {
        let Some(source) = self.source_variable(local) else { return };
        match &self.locals[local.0 as usize] {
            Binding::Values(values) => {
                _ = self.function.append(self.block, Op::Describe(source), Scalar::I32, values, self.loc)
            }
            Binding::Variables(variables) => self.function.describe(self.block, source, variables, self.loc),
            Binding::Cell(..) => {}
        }
    }

    /// None for a local that debuggers do not see.
    fn source_variable(&self, local: LocalId) -> Option<SourceVariable> {
        const MOST_SCALARS: usize = 32;
        let declared = Some(&self.body.locals[local.0 as usize]).filter(|_| self.describes_locals)?;
        let (name, ty) = (declared.name, self.resolve(declared.ty));
        let is_written = name.as_str().trim_start_matches('_').starts_with(char::is_alphanumeric);
        let most = if self.purpose == super::Purpose::Logic { usize::MAX } else { MOST_SCALARS };
        let is_shown = is_written && (1..=most).contains(&self.types.of(ty).scalars.len());
        let data = SourceVariableData { name, ty, is_parameter: self.is_binding_parameters };
        is_shown.then(|| clef_front::with_recent!(SourceVariable, |recent| recent.intern(data)))
    }

    pub(super) fn read(&mut self, local: LocalId) -> Args {
        match &self.locals[local.0 as usize] {
            Binding::Values(values) => values.clone(),
            &Binding::Cell(shape, address) => self.load_all(shape, address),
            Binding::Variables(variables) => {
                let read = |&variable| {
                    self.function.append(
                        self.block,
                        Op::Get(variable),
                        self.function.variables[variable],
                        &[],
                        self.loc,
                    )
                };
                variables.iter().map(read).collect()
            }
        }
    }

    fn cell_shape(&self, local: LocalId) -> Option<Shape> {
        let declared =
            Some(&self.body.locals[local.0 as usize]).filter(|declared| declared.is_mutable && declared.is_captured)?;
        let scalars = self.types.flatten([self.resolve(declared.ty)]);
        (!scalars.is_empty()).then(|| Shape::uniform(ShapeClass::Record, &scalars))
    }

    fn captured_as(&self, local: LocalId) -> Vec<Scalar> {
        match self.cell_shape(local) {
            Some(_) => vec![Scalar::Pointer],
            None => self.types.flatten([self.resolve(self.body.locals[local.0 as usize].ty)]),
        }
    }

    pub(super) fn capture_scalars(&self, lambda: &Lambda) -> Vec<Scalar> {
        lambda.captures.iter().flat_map(|&local| self.captured_as(local)).collect()
    }

    pub(super) fn captures(&mut self, lambda: &Lambda) -> Args {
        let capture = |&local: &LocalId| match self.locals[local.0 as usize] {
            Binding::Cell(_, address) => Args::from_elem(address, 1),
            _ => self.read(local),
        };
        lambda.captures.iter().flat_map(capture).collect()
    }

    pub(super) fn bind_captures(&mut self, lambda: &Lambda, mut values: &[Value]) {
        for &local in &lambda.captures {
            let own;
            (own, values) = values.split_at(self.captured_as(local).len());
            self.locals[local.0 as usize] = match self.cell_shape(local) {
                Some(shape) => Binding::Cell(shape, own[0]),
                None => Binding::Values(own.into()),
            };
            self.describe_local(local);
        }
    }
}
