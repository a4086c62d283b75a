//! Calls. A named function becomes a module where it can stand alone, and all other code becomes part of its caller.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{Db, DefId, FileId, Loc, Name};
use clef_ir::{BinaryOp, Callee, Constant, Dispatch, Instance, Scalar, Shape, ShapeClass, Symbol};
use clef_middle::Context;
use indexmap::IndexSet;
use internment::Intern;

use super::Elaborator;
use super::memory::{Base, Datum, Target};
use super::paths::{Flow, Paths};
use crate::form::{Form, FormObject, Module, Part};
use crate::logic::{Kind, Logic, Node, Values};
use crate::{ModuleKey, Outcome};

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

pub(crate) fn module_logic(db: &dyn Db, module: Module) -> Option<&ModuleLogic> {
    logic(db, ModuleKey::new(db, module)).as_ref()
}

/// None if it depends on its caller: it loops to a bound that it is given, changes its arguments, or has an error.
#[salsa::tracked(cycle_result = recursive)]
fn logic<'db>(db: &'db dyn Db, key: ModuleKey<'db>) -> Option<ModuleLogic> {
    let _span = tracing::info_span!("logic").entered();
    let (instance, arguments) = key.module(db).as_ref();
    let context = Context::new(db, instance.def);
    let mut elaborator = Elaborator::new(context, Loc::head(instance.def));
    let inputs: Vec<Node> = arguments.wires.iter().map(|&ty| elaborator.builder.input(ty)).collect();
    let data = elaborator.import(arguments, &inputs, None);
    let given = (0..arguments.objects.len() as u32).collect();
    let results = elaborator.inline(*instance, &data).ok()??;
    let data = elaborator.merged_arrays(&results);
    let gives_copies = data != results;
    let Export { form: results, wires, .. } =
        elaborator.export(&data, &context.named(*instance).results, &given, true)?;

    let body = context.view.body(instance.def)?;
    let ty = body.resolve(body.lambdas[0].body.ty, &instance.type_arguments).erased();
    elaborator.objects.iter_mut().for_each(|object| object.is_named = false);
    let paths: rustc_hash::FxHashMap<Node, String> =
        elaborator.paths_of("result", ty, &data).into_iter().rev().map(|(path, node)| (node, path)).collect();
    let output_names = wires.iter().map(|node| Name::new(paths.get(node).map_or("result", String::as_str))).collect();
    let output_values = wires.iter().map(|&node| elaborator.builder.values(node).clone()).collect();
    let logic = elaborator.builder.finish(&wires);
    Some(ModuleLogic {
        wants_constants: wants_constants(db, &logic),
        logic,
        output_names,
        output_values,
        results,
        gives_copies,
    })
}

fn recursive<'db>(_: &'db dyn Db, _: salsa::Id, _: ModuleKey<'db>) -> Option<ModuleLogic> {
    None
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

struct Export {
    form: Form,
    wires: Vec<Node>,
    /// The elaborator's number for each of the form's objects.
    objects: IndexSet<u32>,
}

impl Elaborator<'_> {
    /// None if it always traps.
    pub(crate) fn call(&mut self, callee: Callee, arguments: &[Datum]) -> Outcome<Option<Vec<Datum>>> {
        match callee {
            Callee::Direct(instance) => match self.instantiate(instance, arguments) {
                Some(results) => Ok(Some(results)),
                None => self.inline(instance, arguments),
            },
            Callee::Indirect(dispatch) => self.call_closure(dispatch, &arguments[1], &arguments[2..]),
            Callee::Hook(_) | Callee::Foreign(_) => self.refuse_effect(),
        }
    }

    /// Calls each closure that the pointer can lead to, and chooses among the results.
    fn call_closure(
        &mut self,
        dispatch: Dispatch,
        closure: &Datum,
        arguments: &[Datum],
    ) -> Outcome<Option<Vec<Datum>>> {
        let header = Shape::uniform(ShapeClass::Closure, &[Scalar::Pointer; 2]);
        let (always, loc) = (self.builder.constant(1), self.builder.loc);
        let mut paths = Paths::new(always, loc);
        let mut heaps = vec![std::mem::take(&mut self.heap); closure.targets().len()];
        let mut flows = Vec::new();
        for &target in closure.targets() {
            self.heap = heaps.pop().unwrap_or_default();
            let only = Datum::Pointer([Target { when: always, ..target }].into());
            let code = self.load(&only, header, matches!(dispatch, Dispatch::Step(_)).into())?;
            let Some(Base::Symbol(Symbol::Function(code))) = code.only_base() else { continue };
            if let Some(data) = self.inline(code, &[&[only], arguments].concat())? {
                let path = paths.branch(Paths::ROOT, target.when, loc);
                flows.push(Flow { path, data, heap: std::mem::take(&mut self.heap) });
            }
        }
        Ok(paths.join(self, flows).map(|flow| {
            self.heap = flow.heap;
            flow.data
        }))
    }

    /// None if the function cannot be a module of its own.
    fn instantiate(&mut self, instance: Instance, arguments: &[Datum]) -> Option<Vec<Datum>> {
        if self.is_flat || !instance.is_root() || !is_shown(instance.def) {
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
            Some((module, module_logic(db, module)?, export))
        };
        let shared = attempt(general).filter(|(_, callee, _)| !callee.wants_constants);
        let (module, callee, export) = shared.or_else(|| attempt(special))?;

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

    /// Makes the scalars and objects of a form. Without `given` they are arguments, which must not change.
    pub(crate) fn import(&mut self, form: &Form, wires: &[Node], given: Option<&IndexSet<u32>>) -> Vec<Datum> {
        let first = self.objects.len() as u32;
        let convert = |elaborator: &mut Self, parts: &[Part]| -> Vec<Datum> {
            let datum = |part: &Part| match *part {
                Part::Wire(index) => Datum::Wire(wires[index as usize]),
                Part::Constant(constant, ty) => elaborator.constant(constant, ty),
                Part::Undefined(ty) => elaborator.undefined(ty),
                Part::Object(index) => elaborator.pointer(Base::Own(first + index)),
                Part::Given(index) => elaborator.pointer(Base::Own(given.map_or(index, |ids| ids[index as usize]))),
            };
            parts.iter().map(datum).collect()
        };
        for FormObject { shape, count, parts } in &form.objects {
            let cells = convert(self, parts);
            self.add_object(*shape, *count, cells, given.is_none());
        }
        convert(self, &form.roots)
    }

    /// None if the data hold a closure, or a pointer that depends on a wire. Lengths and the constants in objects stay
    /// constants in any case.
    fn export(
        &mut self,
        data: &[Datum],
        types: &[Scalar],
        given: &IndexSet<u32>,
        keeps_constants: bool,
    ) -> Option<Export> {
        let mut export = Export { form: Form::default(), wires: Vec::new(), objects: IndexSet::new() };
        for (datum, &ty) in data.iter().zip(types) {
            let part = self.part(&mut export, datum, ty, given, keeps_constants || ty == Scalar::Length)?;
            export.form.roots.push(part);
        }
        while let Some(&id) = export.objects.get_index(export.form.objects.len()) {
            let (shape, count) = (self.objects[id as usize].shape, self.objects[id as usize].count);
            let cells = self.cells(id).filter(|_| shape.class() != ShapeClass::Closure)?;
            let types = (0..count).flat_map(|_| shape.fields());
            let parts = cells.iter().zip(types).map(|(cell, ty)| self.part(&mut export, cell, ty, given, true));
            let parts = parts.collect::<Option<_>>()?;
            export.form.objects.push(FormObject { shape, count, parts });
        }
        self.steps = self.steps.saturating_add(export.wires.len() as u32);
        Some(export)
    }

    fn part(&self, export: &mut Export, datum: &Datum, ty: Scalar, given: &IndexSet<u32>, keeps: bool) -> Option<Part> {
        let target = match (datum, datum.targets()) {
            (&Datum::Wire(node), _) => {
                return Some(match self.builder.logic.nodes[node].kind {
                    Kind::Constant(number) if keeps => Part::Constant(Constant::Integer(number), ty),
                    Kind::Undefined if keeps => Part::Undefined(ty),
                    _ => {
                        export.wires.push(node);
                        export.form.add_wire(ty)
                    }
                });
            }
            (_, []) => return Some(Part::Undefined(ty)),
            (_, [only]) if self.builder.logic.constant(only.index) == Some(0) => only,
            _ => return None,
        };
        Some(match target.base {
            Base::Null => Part::Constant(Constant::Integer(0), ty),
            Base::Own(id) if given.contains(&id) => Part::Given(id),
            Base::Own(id) => Part::Object(export.objects.insert_full(id).0 as u32),
            Base::Symbol(symbol) => match self.static_object(symbol) {
                Some(object) if object.shape.class() == ShapeClass::Closure => return None,
                _ => Part::Constant(Constant::Address(symbol), ty),
            },
        })
    }
}

impl crate::design::Fabric for Elaborator<'_> {
    type Number = Node;

    fn operation(&mut self, kind: Kind, ty: Scalar, operands: &[Node]) -> Node {
        self.builder.operation(kind, ty, operands)
    }

    fn is_ever_set(&self, flag: Node) -> bool {
        self.builder.values(flag).contains(1)
    }

    fn run(&mut self, function: &crate::design::Routine, wires: &[Node]) -> Outcome<Vec<Node>> {
        let arguments = self.import(&function.arguments, wires, None);
        let loc = self.builder.loc;
        let wrong = |message, hint| Box::new(Diagnostic::new(Code::BadDesign, loc, message, hint));
        let results = self.call(Callee::Direct(function.code), &arguments)?;
        let results =
            results.ok_or_else(|| wrong("`Step` traps in every cycle", "look for a `failwith`, or a wrong index"))?;
        let hint =
            "an array in the state keeps the length that it has in `InitialState`, and an output that of its pins";
        function.results.read(self, &results).ok_or_else(|| wrong("`Step` gives an array of another length", hint))
    }
}
