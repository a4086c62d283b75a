//! Type definitions, and the meaning of type annotations.

use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, counted};
use crate::gateway::{Reader, View};
use crate::hir::{self, Definition, DefinitionKind, FieldDecl, PathId, Representation, TypeRef, TypeRefKind};
use crate::names::{Resolution, Resolver, resolutions};
use crate::types::{Case, Field, MAX_TYPE_SIZE, Primitive, Ty, TyKind, TypeDef, TypeDefKind};
use crate::{Db, DefId, DefKey, Loc, Name, Site};

type Checked = (Arc<TypeDef>, Vec<Diagnostic<Loc>>);

#[salsa::tracked]
pub(crate) fn type_def<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Checked {
    let _span = tracing::info_span!("type_def").entered();
    let (mut type_def, diagnostics) = declared_type(db, key).clone();
    if crate::containment::contains_itself(db, key.def(db)) {
        Arc::make_mut(&mut type_def).is_recursive = true;
    }
    (type_def, diagnostics)
}

/// What a type's own text says, which the types that it is recursive with may ask for.
#[salsa::tracked(cycle_result = cyclic_abbreviation)]
pub(crate) fn declared_type<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Checked {
    let _span = tracing::info_span!("declared_type").entered();
    if let Some(labels) = key.def(db).anonymous_labels() {
        return (Arc::new(TypeDef::anonymous_record(labels)), Vec::new());
    }
    let scope = Annotations::of(db, key);
    let DefinitionKind::Type(declaration) = &scope.definition.kind else {
        return (Arc::new(TypeDef::broken()), Vec::new());
    };
    let mut diagnostics = Vec::new();
    let mut resolve = |annotation: &TypeRef| {
        let parameter = |name: Option<Name>| declaration.parameters.iter().position(|&known| Some(known) == name);
        scope.resolve(
            annotation,
            &mut |name| parameter(name).map(|index| Ty::new(TyKind::Parameter(index as u32))),
            &mut diagnostics,
        )
    };
    let mut fields = |fields: &[FieldDecl]| -> Vec<Field> {
        fields
            .iter()
            .map(|field| Field {
                name: field.name,
                ty: field.ty.as_ref().map_or_else(Ty::unit, &mut resolve),
                is_mutable: field.is_mutable,
                is_inferred: field.ty.is_none(),
                pins: field.pins.clone(),
            })
            .collect()
    };
    let kind = match &declaration.representation {
        Representation::Record(declared) => TypeDefKind::Record(fields(declared)),
        Representation::Union(cases) => TypeDefKind::Union(
            cases.iter().map(|(name, declared)| Case { name: *name, fields: fields(declared) }).collect(),
        ),
        Representation::Enum(underlying, cases) => TypeDefKind::Enum(*underlying, cases.clone()),
        Representation::Abbreviation(annotation) => TypeDefKind::Abbreviation(resolve(annotation)),
    };
    let hir::TypeDecl { access, is_flags, is_class, is_struct, is_vouched_for, .. } = *declaration;
    let (parameters, members) = (declaration.parameters.len() as u32, declaration.members.clone());
    (
        Arc::new(TypeDef {
            parameters,
            kind,
            access,
            is_flags,
            is_class,
            is_struct,
            is_vouched_for,
            is_recursive: false,
            members,
        }),
        diagnostics,
    )
}

fn cyclic_abbreviation<'db>(db: &'db dyn Db, _: salsa::Id, key: DefKey<'db>) -> Checked {
    let def = key.def(db);
    let message = format!("the abbreviation `{}` stands for itself", def.name);
    let diagnostic = Diagnostic::new(Code::BadDefinition, Loc::head(def), message, "make it a record or a union");
    (Arc::new(TypeDef::broken()), vec![diagnostic])
}

/// Whether a definition is an abbreviation, told without resolving it, so that records may mention each other.
#[salsa::tracked(returns(copy))]
fn needs_expansion<'db>(db: &'db dyn Db, key: DefKey<'db>) -> bool {
    let _span = tracing::info_span!("needs_expansion").entered();
    match &hir::definition(db, key).kind {
        DefinitionKind::Type(declaration) => matches!(declaration.representation, Representation::Abbreviation(_)),
        DefinitionKind::Value(..) | DefinitionKind::Broken => true,
    }
}

/// Reads the annotations of one definition.
#[derive(Clone, Copy)]
pub(crate) struct Annotations<'db> {
    pub view: View<'db>,
    pub def: DefId,
    pub definition: &'db Definition,
    resolutions: &'db [Resolution],
}

impl<'db> Annotations<'db> {
    pub fn of(db: &'db dyn Db, key: DefKey<'db>) -> Self {
        Self::new(db, key.def(db), hir::definition(db, key), resolutions(db, key))
    }

    pub fn new(db: &'db dyn Db, def: DefId, definition: &'db Definition, resolutions: &'db [Resolution]) -> Self {
        Self { view: View::new(db, Reader::File(def.file)), def, definition, resolutions }
    }

    pub fn resolution(self, path: PathId) -> &'db Resolution {
        &self.resolutions[path.0 as usize]
    }

    pub fn segments(self, path: PathId) -> &'db [Name] {
        &self.definition.paths[path.0 as usize].segments
    }

    pub fn unresolved(self, path: PathId, locals: &[Name], site: Site) -> Option<Diagnostic<Loc>> {
        let path = &self.definition.paths[path.0 as usize];
        // The search for a near name would only delay a completion.
        let is_typed = path.segments.last().is_some_and(|name| name.as_str() == crate::infer::trace::CURSOR);
        let resolver = Resolver::at(self.view.db, self.def).filter(|_| !is_typed)?;
        Some(resolver.explain(path, locals, Loc::new(self.def, site)))
    }

    /// `variable` gives the type of a named variable or of `_`, if it may appear here.
    pub fn resolve(
        self,
        annotation: &TypeRef,
        variable: &mut dyn FnMut(Option<Name>) -> Option<Ty>,
        diagnostics: &mut Vec<Diagnostic<Loc>>,
    ) -> Ty {
        let place = Loc::new(self.def, annotation.site);
        let mut inner = |part: &TypeRef| self.resolve(part, variable, diagnostics);
        let found = match &annotation.kind {
            TypeRefKind::Tuple(parts) => Ok(Ty::new(TyKind::Tuple(parts.iter().map(inner).collect()))),
            TypeRefKind::Function(parameter, result) => Ok(Ty::function(&[inner(parameter)], inner(result))),
            TypeRefKind::Array(element) => Ok(Ty::array(inner(element))),
            TypeRefKind::Anonymous(fields) => {
                Ok(Ty::anonymous_record(fields.iter().map(|(name, ty)| (*name, inner(ty))).collect()))
            }
            TypeRefKind::Named(path, arguments) => self.named(*path, arguments.iter().map(inner).collect(), place),
            TypeRefKind::Variable(name) => variable(Some(*name)).ok_or_else(|| {
                let hint = format!("declare it after the type's name, as in `type {}<'{name}>`", self.def.name);
                Some(Box::new(Diagnostic::new(
                    Code::UnknownName,
                    place,
                    format!("there is no type parameter `'{name}`"),
                    hint,
                )))
            }),
            TypeRefKind::Wildcard => variable(None).ok_or_else(|| {
                Some(Box::new(Diagnostic::new(
                    Code::BadDefinition,
                    place,
                    "a type definition cannot leave a type out",
                    "name the type",
                )))
            }),
            TypeRefKind::BaseMeasure => {
                Ok(Ty::new(TyKind::Measure(vec![Ty::new(TyKind::Named(self.def, Vec::new()))], vec![1])))
            }
            TypeRefKind::Measure(factors) => {
                let (factors, powers) = factors.iter().map(|(factor, power)| (inner(factor), *power)).unzip();
                measure(factors, powers, place)
            }
            TypeRefKind::Error => Err(None),
        };
        found.unwrap_or_else(|diagnostic| {
            diagnostics.extend(diagnostic.map(|boxed| *boxed));
            Ty::error()
        })
    }

    fn named(self, path: PathId, arguments: Vec<Ty>, place: Loc) -> Result<Ty, Option<Box<Diagnostic<Loc>>>> {
        let targets = &self.resolution(path).targets;
        let name = self.segments(path).last().map_or("", |name| name.as_str());
        let wrong_count = |wanted: usize| {
            let message = format!("`{name}` takes {}, not {}", counted(wanted, "type argument"), arguments.len());
            Err(Some(Box::new(Diagnostic::new(
                Code::WrongCount,
                place,
                message,
                "write `_` for one that can be inferred",
            ))))
        };
        let Some(target) = targets.iter().find(|target| target.index == Some(arguments.len() as u32)) else {
            let builtin = if name == "unit" { Some(Ty::unit()) } else { Primitive::named(name).map(Ty::of) };
            return match (targets.first(), builtin, arguments.as_slice()) {
                (Some(other), ..) => wrong_count(other.index.unwrap_or(0) as usize),
                (None, Some(builtin), []) if self.segments(path).len() == 1 => Ok(builtin),
                (None, Some(number), &[unit]) if matches!(unit.kind(), TyKind::Measure(..)) => {
                    Ok(Ty::new(TyKind::Measured(number, unit)))
                }
                (None, Some(_), [unit]) if *unit == Ty::error() => Err(None),
                (None, Some(_), [_, ..]) => wrong_count(0),
                _ => Err(self.unresolved(path, &[], place.site).map(Box::new)),
            };
        };
        let db = self.view.db;
        if target.def.file == self.def.file && !needs_expansion(db, DefKey::of(db, target.def)) {
            return Ok(Ty::new(TyKind::Named(target.def, arguments)));
        }
        let ty = match crate::containment::declared(self.view, self.def, target.def).kind {
            TypeDefKind::Abbreviation(expansion) => expansion.substitute(&arguments),
            TypeDefKind::Broken => Ty::error(),
            _ => Ty::new(TyKind::Named(target.def, arguments)),
        };
        if ty.size() > MAX_TYPE_SIZE {
            return Err(Some(Box::new(too_large(place))));
        }
        Ok(ty)
    }
}

fn measure(factors: Vec<Ty>, powers: Vec<i32>, place: Loc) -> Result<Ty, Option<Box<Diagnostic<Loc>>>> {
    let is_unit =
        |factor: &&Ty| matches!(factor.kind(), TyKind::Measure(..) | TyKind::Variable(_) | TyKind::Parameter(_));
    let Some(&other) = factors.iter().find(|factor| !is_unit(factor)) else {
        return Ok(Ty::new(TyKind::Measure(factors, powers)));
    };
    let message = format!("`{}` is not a unit of measure", other.render(false));
    let diagnostic = Diagnostic::new(Code::TypeMismatch, place, message, "declare a unit as `[<Measure>] type m`");
    Err((other != Ty::error()).then(|| Box::new(diagnostic)))
}

pub(crate) fn too_large(place: Loc) -> Diagnostic<Loc> {
    let message = format!("this type has more than {MAX_TYPE_SIZE} parts");
    Diagnostic::new(Code::Limit, place, message, "name its parts with record types, or use arrays")
}
