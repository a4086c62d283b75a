//! A named function becomes a module where it can stand alone.

use clef_front::{Db, DefId, FileId, Loc, Name};
use clef_ir::{BinaryOp, Instance, Scalar};
use clef_middle::Context;
use indexmap::IndexSet;
use internment::Intern;
use rustc_hash::FxHashMap;

use super::forms::Export;
use super::memory::Datum;
use super::{Elaborator, Role};
use crate::ModuleKey;
use crate::form::{Form, Module};
use crate::logic::{Kind, Logic, Node, Values};

#[derive(PartialEq, Eq)]
pub(crate) struct ModuleLogic {
    pub logic: Logic,
    pub output_names: Vec<Name>,
    output_values: Vec<Values>,
    results: Form,
    /// Whether its results are copies of arrays, which its caller then must not change, nor those that it gave.
    gives_copies: bool,
    /// Whether a constant argument may save a multiplier, a divider, a shifter or a table.
    wants_constants: bool,
}

/// Why a function is no module.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unfit {
    /// It loops to a bound that it is given, changes its arguments, or has an error.
    NeedsCaller,
    TooLarge,
}

pub(crate) fn module_logic(db: &dyn Db, module: Module) -> Option<&ModuleLogic> {
    logic(db, ModuleKey::new(db, module)).as_ref().ok()
}

#[salsa::tracked(cycle_result = recursive)]
fn logic<'db>(db: &'db dyn Db, key: ModuleKey<'db>) -> Result<ModuleLogic, Unfit> {
    let _span = tracing::info_span!("logic").entered();
    let (instance, arguments) = key.module(db).as_ref();
    let mut elaborator = Elaborator::new(Context::new(db, instance.def), Loc::head(instance.def), Role::Function);
    let made = elaborate(&mut elaborator, *instance, arguments);
    made.ok_or(if elaborator.is_exhausted() { Unfit::TooLarge } else { Unfit::NeedsCaller })
}

fn elaborate(elaborator: &mut Elaborator, instance: Instance, arguments: &Form) -> Option<ModuleLogic> {
    let context = elaborator.context;
    let inputs: Vec<Node> = arguments.wires.iter().map(|&ty| elaborator.builder.input(ty)).collect();
    let data = elaborator.import(arguments, &inputs, None);
    let given = (0..arguments.objects.len() as u32).collect();
    let results = elaborator.inline(instance, &data).ok()??;
    let data = elaborator.merged_arrays(&results);
    let gives_copies = data != results;
    let Export { form: results, wires, .. } =
        elaborator.export(&data, &context.named(instance).results, &given, true)?;

    let body = context.view.body(instance.def)?;
    let ty = body.resolve(body.lambdas[0].body.ty, &instance.type_arguments).erased();
    elaborator.objects.iter_mut().for_each(|object| object.is_named = false);
    let paths: FxHashMap<Node, String> =
        elaborator.paths_of("result", ty, &data).into_iter().rev().map(|(path, node)| (node, path)).collect();
    let output_names = wires.iter().map(|node| Name::new(paths.get(node).map_or("result", String::as_str))).collect();
    let output_values = wires.iter().map(|&node| elaborator.builder.values(node).clone()).collect();
    let logic = elaborator.builder.finish(&wires);
    Some(ModuleLogic {
        wants_constants: wants_constants(context.view.db, &logic),
        logic,
        output_names,
        output_values,
        results,
        gives_copies,
    })
}

fn recursive<'db>(_: &'db dyn Db, _: salsa::Id, _: ModuleKey<'db>) -> Result<ModuleLogic, Unfit> {
    Err(Unfit::NeedsCaller)
}

fn wants_constants(db: &dyn Db, logic: &Logic) -> bool {
    logic.nodes.values().any(|data| match data.kind {
        Kind::Binary(op) if op.is_division() || op.is_shift() || op == BinaryOp::Multiply => {
            logic.constant(data.args[1]).is_none()
        }
        Kind::Select | Kind::Table(_) => true,
        Kind::Call(module) => module_logic(db, module).is_some_and(|callee| callee.wants_constants),
        _ => false,
    })
}

/// Whether its names belong in the output: it is the user's, or one of the library's parts for hardware.
pub(super) fn is_shown(def: DefId) -> bool {
    match def.file {
        FileId::Library(module) => matches!(module.as_str(), "Fidelity" | crate::design::LIBRARY),
        FileId::Project(_) => true,
    }
}

impl Elaborator<'_> {
    /// None if the function cannot be a module of its own.
    pub(super) fn instantiate(&mut self, instance: Instance, arguments: &[Datum]) -> Option<Vec<Datum>> {
        if self.role == Role::FlatTop || !instance.is_root() || !is_shown(instance.def) {
            return None;
        }
        let traits = self.context.view.traits(instance.def);
        if traits.is_inline || traits.group.is_some() {
            return None;
        }
        let function = self.context.named(instance);
        let types: Vec<Scalar> = function.params().iter().map(|&param| function[param].ty).collect();
        let arguments = &self.merged_arrays(arguments);
        let special = self.export(arguments, &types, &IndexSet::new(), true).filter(|found| !found.wires.is_empty())?;
        let general = self.export(arguments, &types, &IndexSet::new(), false)?;
        let db = self.context.view.db;
        let attempt = |export: Export| {
            let module = Intern::new((instance, export.form.clone()));
            logic(db, ModuleKey::new(db, module)).as_ref().map(|callee| (module, callee, export))
        };
        let shared = attempt(general).ok().filter(|(_, callee, _)| !callee.wants_constants);
        let chosen = shared.map_or_else(|| attempt(special), Ok);
        // Only the top module tries such a function again. Else every caller on the way there would take as long.
        if self.role == Role::Function && matches!(chosen, Err(Unfit::TooLarge)) {
            self.steps = u32::MAX;
        }
        let (module, callee, export) = chosen.ok()?;

        let call = self.builder.share(Kind::Call(module), Scalar::I64, &export.wires, Values::NONE);
        let output = |(index, &inner): (usize, &Node)| match callee.logic.nodes[inner].kind {
            Kind::Input(input) => export.wires[input as usize],
            _ => self.builder.share(
                Kind::Output(index as u32),
                Scalar::I64,
                &[call],
                callee.output_values[index].clone(),
            ),
        };
        let outputs: Vec<Node> = callee.logic.outputs.iter().enumerate().map(output).collect();
        let first = self.objects.len() as u32;
        let results = self.import(&callee.results, &outputs, Some(&export.objects));
        for id in export.objects.iter().copied().chain(first..self.objects.len() as u32) {
            self.objects[id as usize].is_copied |= callee.gives_copies;
        }
        Some(results)
    }

    fn merged_arrays(&mut self, data: &[Datum]) -> Vec<Datum> {
        data.iter().map(|datum| self.merged_array(datum).unwrap_or_else(|| datum.clone())).collect()
    }
}
