//! The entries of a function: itself, the calls that were inlined into it, and variables.

use std::ops::Range;

use clef_front::gateway::View;
use clef_front::typed::LambdaId;
use clef_front::types::Ty;
use clef_front::{DefId, InlinedCall, Loc, Name};
use clef_ir::{Instance, Shape};
use clef_middle::Structures;
use gimli::constants::*;
use rustc_hash::FxHashMap;

use super::forms::Kind;
use super::{Placed, locations, types};
use crate::part::{Parts, Table};
use crate::{Fragment, VariablePlaces};

/// What is said of one function, apart from what only its unit knows.
#[derive(Clone, Default)]
pub(super) struct Description {
    pub parts: Parts,
    /// Each with its offset among the entries.
    pub holes: Vec<(u32, Hole)>,
}

#[derive(Clone)]
pub(super) enum Hole {
    Type(Ty),
    /// The function's own entry at this offset.
    Entry(u32),
    /// Two words, for a file and a line.
    Place(Loc),
}

struct EntryWriter<'a> {
    code: &'a Placed,
    scopes: &'a Scopes<'a>,
    structures: Structures<'a>,
    shapes: FxHashMap<Ty, Shape>,
    /// The entry that names each inlined function.
    origins: FxHashMap<(DefId, LambdaId), u32>,
    written: Description,
}

/// A function, or a call that was inlined into it.
#[derive(Default)]
struct Scope<'a> {
    /// With that of the calls inside it.
    code: Vec<Range<u32>>,
    calls: Vec<InlinedCall>,
    variables: Vec<&'a VariablePlaces>,
}

type Scopes<'a> = FxHashMap<Option<InlinedCall>, Scope<'a>>;

pub(super) fn describe(view: View, code: &Placed, instance: Instance) -> Description {
    let mut writer = EntryWriter {
        code,
        scopes: &scopes(&code.fragment),
        structures: Structures::new(view),
        shapes: FxHashMap::default(),
        origins: FxHashMap::default(),
        written: Description::default(),
    };
    writer.name_inlined(view, None);
    let name = match instance.part {
        clef_ir::Part::Lambda(lambda) => function_name(view, instance.def, lambda),
        _ => instance.to_string(),
    };
    let entries = &mut writer.written.parts[Table::Entries];
    entries.named_entry(Kind::Function, &name);
    entries.address(code.id, 0);
    entries.unsigned(code.fragment.size);
    entries.bytes.extend([1, DW_OP_call_frame_cfa.0]);
    writer.fill(None);
    writer.written
}

fn function_name(view: View, def: DefId, lambda: LambdaId) -> String {
    if lambda == LambdaId::ROOT {
        return def.name.to_string();
    }
    let name = view.body(def).and_then(|body| body.lambdas.get(lambda.0 as usize)?.name);
    name.map_or_else(|| format!("{}@{}", def.name, lambda.0), |name| name.to_string())
}

impl EntryWriter<'_> {
    fn name_inlined(&mut self, view: View, outer: Option<InlinedCall>) {
        for &call in &self.scopes[&outer].calls {
            let entries = &mut self.written.parts[Table::Entries];
            self.origins.entry(call.callee()).or_insert_with_key(|&(def, lambda)| {
                let origin = entries.offset();
                entries.named_entry(Kind::InlinedFunction, &function_name(view, def, lambda));
                entries.byte(DW_INL_inlined.0);
                origin
            });
            self.name_inlined(view, Some(call));
        }
    }

    fn fill(&mut self, call: Option<InlinedCall>) {
        let scope = &self.scopes[&call];
        let mut repeats: FxHashMap<Name, u32> = FxHashMap::default();
        for places in &scope.variables {
            let repeat = *repeats.entry(places.variable.name).and_modify(|count| *count += 1).or_insert(1);
            self.local(places, repeat);
        }
        for &inner in &scope.calls {
            self.inlined_call(inner);
            self.fill(Some(inner));
        }
        self.written.parts[Table::Entries].end_children();
    }

    fn inlined_call(&mut self, call: InlinedCall) {
        let ranges = &mut self.written.parts[Table::Ranges];
        let list = ranges.offset();
        ranges.byte(DW_RLE_base_address.0);
        ranges.address(self.code.id, 0);
        for range in &self.scopes[&Some(call)].code {
            ranges.byte(DW_RLE_offset_pair.0);
            ranges.unsigned(range.start);
            ranges.unsigned(range.end);
        }
        ranges.byte(DW_RLE_end_of_list.0);

        self.written.parts[Table::Entries].entry(Kind::InlinedCall);
        self.leave(Hole::Entry(self.origins[&call.callee()]));
        self.written.parts[Table::Entries].link(Table::Ranges, list);
        self.leave(Hole::Place(call.at()));
    }

    /// Variables of one name and type are one. `repeat` counts those of the name that have other types.
    fn local(&mut self, places: &VariablePlaces, repeat: u32) {
        let variable = places.variable;
        let shape = *self.shapes.entry(variable.ty).or_insert_with(|| types::shape(&self.structures, variable.ty));
        let list = locations::write(&mut self.written.parts[Table::Locations], self.code, shape, &places.held);
        let kind = match (variable.is_parameter, list) {
            (true, Some(_)) => Kind::Parameter,
            (true, None) => Kind::LostParameter,
            (false, Some(_)) => Kind::Local,
            (false, None) => Kind::LostLocal,
        };
        match repeat {
            1 => self.written.parts[Table::Entries].named_entry(kind, variable.name.as_str()),
            _ => self.written.parts[Table::Entries].named_entry(kind, &format!("{}_{repeat}", variable.name)),
        }
        self.leave(Hole::Type(variable.ty));
        if let Some(list) = list {
            self.written.parts[Table::Entries].link(Table::Locations, list);
        }
    }

    fn leave(&mut self, hole: Hole) {
        let entries = &mut self.written.parts[Table::Entries];
        let offset = entries.offset();
        entries.bytes.resize(offset as usize + if matches!(hole, Hole::Place(_)) { 8 } else { 4 }, 0);
        self.written.holes.push((offset, hole));
    }
}

/// An inlined call that has left no code has no scope.
fn scopes(fragment: &Fragment) -> Scopes<'_> {
    let mut scopes = Scopes::from_iter([(None, Scope::default())]);
    let lines = &fragment.debug.lines;
    for (index, &(start, loc)) in lines.iter().enumerate() {
        let end = lines.get(index + 1).map_or(fragment.size, |next| next.0);
        let mut inner = loc.inlined_by;
        while let Some(call) = inner {
            let (code, outer) = (&mut scopes.entry(inner).or_default().code, call.at().inlined_by);
            let is_new = code.is_empty();
            match code.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => code.push(start..end),
            }
            scopes.entry(outer).or_default().calls.extend(is_new.then_some(call));
            inner = outer;
        }
    }
    for places in &fragment.debug.variables {
        scopes.entry(places.scope).and_modify(|scope| scope.variables.push(places));
    }
    scopes
}
