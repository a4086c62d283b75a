//! The entries of a unit: functions, the calls that were inlined into them, and variables.

use std::ops::Range;

use clef_front::gateway::View;
use clef_front::typed::LambdaId;
use clef_front::{DefId, InlinedCall, Name};
use clef_ir::{Instance, Part};
use gimli::constants::*;
use gimli::write::{Address, AttributeValue, Expression, RangeList, Unit, UnitEntryId};
use rustc_hash::FxHashMap;

use super::lines::LineWriter;
use super::types::TypeWriter;
use super::{Placed, add, locations, text};
use crate::{Fragment, VariablePlaces};

pub(super) struct EntryWriter<'db> {
    pub view: View<'db>,
    pub unit: Unit,
    pub lines: LineWriter<'db>,
    pub types: TypeWriter<'db>,
    /// The entry that names each inlined function.
    pub origins: FxHashMap<(DefId, LambdaId), UnitEntryId>,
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

impl EntryWriter<'_> {
    pub fn function(&mut self, code: &Placed, instance: Instance) {
        let (start, fragment) = (code.at(0), &*code.fragment);
        let name = match instance.part {
            Part::Lambda(lambda) => self.function_name(instance.def, lambda),
            _ => instance.to_string(),
        };
        let mut frame_base = Expression::new();
        frame_base.op(DW_OP_call_frame_cfa);
        let attributes = [
            (DW_AT_name, text(name)),
            (DW_AT_external, AttributeValue::FlagPresent),
            (DW_AT_low_pc, AttributeValue::Address(start)),
            (DW_AT_high_pc, AttributeValue::Udata(fragment.size.into())),
            (DW_AT_frame_base, AttributeValue::Exprloc(frame_base)),
        ];
        let root = self.unit.root();
        let entry = add(&mut self.unit, root, DW_TAG_subprogram, attributes);
        self.fill(entry, None, &scopes(fragment), code);
    }

    fn fill(&mut self, entry: UnitEntryId, call: Option<InlinedCall>, scopes: &Scopes, code: &Placed) {
        let mut repeats: FxHashMap<Name, u32> = FxHashMap::default();
        for places in &scopes[&call].variables {
            let repeat = *repeats.entry(places.variable.name).and_modify(|count| *count += 1).or_insert(1);
            self.local(entry, places, repeat, code);
        }
        for &inner in &scopes[&call].calls {
            let inner_entry = self.inlined_call(entry, inner, code.at(0), &scopes[&Some(inner)].code);
            self.fill(inner_entry, Some(inner), scopes, code);
        }
    }

    fn function_name(&self, def: DefId, lambda: LambdaId) -> String {
        if lambda == LambdaId::ROOT {
            return def.name.to_string();
        }
        let name = self.view.body(def).and_then(|body| body.lambdas.get(lambda.0 as usize)?.name);
        name.map_or_else(|| format!("{}@{}", def.name, lambda.0), |name| name.to_string())
    }

    fn inlined_call(
        &mut self,
        parent: UnitEntryId,
        call: InlinedCall,
        start: Address,
        ranges: &[Range<u32>],
    ) -> UnitEntryId {
        let (def, lambda) = call.callee();
        let origin = self.origins.get(&(def, lambda)).copied().unwrap_or_else(|| {
            let attributes = [
                (DW_AT_name, text(self.function_name(def, lambda))),
                (DW_AT_inline, AttributeValue::Inline(DW_INL_inlined)),
            ];
            let root = self.unit.root();
            add(&mut self.unit, root, DW_TAG_subprogram, attributes)
        });
        self.origins.insert((def, lambda), origin);
        let pairs = ranges
            .iter()
            .map(|range| gimli::write::Range::OffsetPair { begin: range.start.into(), end: range.end.into() });
        let list = RangeList([gimli::write::Range::BaseAddress { address: start }].into_iter().chain(pairs).collect());
        let (file, line) = self.lines.place(call.at());
        let attributes = [
            (DW_AT_abstract_origin, AttributeValue::UnitRef(origin)),
            (DW_AT_ranges, AttributeValue::RangeListRef(self.unit.ranges.add(list))),
            (DW_AT_call_file, AttributeValue::FileIndex(Some(file))),
            (DW_AT_call_line, AttributeValue::Udata(line.into())),
        ];
        add(&mut self.unit, parent, DW_TAG_inlined_subroutine, attributes)
    }

    /// Variables of one name and type are one. `repeat` counts those of the name that have other types.
    fn local(&mut self, scope: UnitEntryId, places: &VariablePlaces, repeat: u32, code: &Placed) {
        let variable = places.variable;
        let name = if repeat == 1 { variable.name.to_string() } else { format!("{}_{repeat}", variable.name) };
        let tag = if variable.is_parameter { DW_TAG_formal_parameter } else { DW_TAG_variable };
        let ty = AttributeValue::UnitRef(self.types.of(&mut self.unit, variable.ty));
        let entry = add(&mut self.unit, scope, tag, [(DW_AT_name, text(name)), (DW_AT_type, ty)]);
        if let Some(list) = locations::list(code, self.types.shape(variable.ty), &places.held) {
            let list = self.unit.locations.add(list);
            self.unit.get_mut(entry).set(DW_AT_location, AttributeValue::LocationListRef(list));
        }
    }

    /// With `pointee_size`, the address is that of the array or record that the value leads to for good.
    pub fn global(&mut self, def: DefId, address: Address, pointee_size: Option<u32>) {
        let Some(ty) = self.view.signature(def).map(|signature| signature.ty.erased()) else { return };
        let ty = match pointee_size {
            Some(size) => self.types.pointee(&mut self.unit, ty, size),
            None => Some(self.types.of(&mut self.unit, ty)),
        };
        let Some(ty) = ty else { return };
        let mut location = Expression::new();
        location.op_addr(address);
        let attributes = [
            (DW_AT_name, text(def.name.as_str())),
            (DW_AT_external, AttributeValue::FlagPresent),
            (DW_AT_type, AttributeValue::UnitRef(ty)),
            (DW_AT_location, AttributeValue::Exprloc(location)),
        ];
        let root = self.unit.root();
        add(&mut self.unit, root, DW_TAG_variable, attributes);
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
