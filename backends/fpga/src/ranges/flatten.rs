//! Joins the logic of all modules into one graph.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{Db, Loc};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::design::top;
use crate::elaborate::{MOST_NODES, module_logic};
use crate::form::Module;
use crate::logic::{Builder, Kind, Logic, Node, Operands};
use crate::{DesignKey, Outcome, found};

#[derive(PartialEq, Eq)]
pub(crate) struct Flat {
    /// It has the ends of the top module's, and keeps nodes that no output needs.
    pub logic: Logic,
    /// For each instance, the flat node of each of its own.
    pub instances: Vec<(Option<Module>, Vec<Node>)>,
}

#[salsa::tracked]
pub(crate) fn flat<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Outcome<Flat> {
    let _span = tracing::info_span!("flat").entered();
    let (top, loc) = (&found(top(db, design))?.logic, Loc::head(design.def(db)));
    let mut flattener = Flattener { db, builder: Builder::new(loc), instances: Vec::new(), size: 0 };
    let inputs: Vec<Node> = top.inputs.iter().map(|&input| flattener.builder.input(top.nodes[input].ty)).collect();
    let outputs = flattener.instance(None, top, &inputs).ok_or_else(|| {
        let message = format!("this design has more than {MOST_NODES} operations");
        Diagnostic::new(Code::Limit, loc, message, "spread the work over cycles, with a counter in the state")
    })?;
    Ok(Flat { logic: Logic { outputs, ..flattener.builder.logic }, instances: flattener.instances })
}

struct Flattener<'db> {
    db: &'db dyn Db,
    builder: Builder,
    instances: Vec<(Option<Module>, Vec<Node>)>,
    size: usize,
}

impl Flattener<'_> {
    /// The outputs. None past the limit of size.
    fn instance(&mut self, module: Option<Module>, logic: &Logic, inputs: &[Node]) -> Option<Vec<Node>> {
        self.size += logic.nodes.len();
        if self.size > MOST_NODES {
            return None;
        }
        let mut flat: Vec<Node> = Vec::with_capacity(logic.nodes.len());
        let mut results: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
        for (node, data) in &logic.nodes {
            let args: Operands = data.args.iter().map(|arg| flat[arg.index()]).collect();
            if module.is_none() || !data.loc.def.file.is_library() {
                self.builder.loc = data.loc;
            }
            let made = match data.kind {
                Kind::Input(index) => inputs[index as usize],
                Kind::Output(index) => results[&data.args[0]][index as usize],
                Kind::Call(callee) => {
                    results.insert(node, self.instance(Some(callee), &module_logic(self.db, callee)?.logic, &args)?);
                    self.builder.undefined()
                }
                kind => self.builder.operation(kind, data.ty, &args),
            };
            if let Some(name) = data.name {
                self.builder.name(made, || name);
            }
            flat.push(made);
        }
        let outputs = logic.outputs.iter().map(|output| flat[output.index()]).collect();
        self.instances.push((module, flat));
        Some(outputs)
    }
}
