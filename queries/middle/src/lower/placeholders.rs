//! What stands where .NET gives a null, as beside the `false` of `TryGetValue`: a valid value, made of zeros.

use clef_front::DefId;
use clef_front::types::{Ty, TyKind};
use clef_ir::{Args, Instance, Op, Scalar};

use super::{Lowerer, STRUCTURAL};

impl Lowerer<'_> {
    /// None for a type whose every value would contain one of the types that are `unfinished`.
    pub(super) fn placeholder(&mut self, ty: Ty, unfinished: &mut Vec<Ty>) -> Option<Args> {
        if unfinished.contains(&ty) || ty.size() > LARGEST_TYPE {
            return None;
        }
        unfinished.push(ty);
        let cases = self.types.type_def(ty).map_or(&[][..], |union| union.cases());
        let values = match ty.kind() {
            &TyKind::Function(parameter, result) => {
                let trap = Instance::root(DefId::library(STRUCTURAL, "absentFunction"), vec![parameter, result]);
                Some(Args::from_elem(self.partial(Some(trap), &[], 1, ty), 1))
            }
            _ if !cases.is_empty() => (0..cases.len() as u32).find_map(|case| {
                let fields = self.placeholders(self.types.case_types(ty, case), unfinished)?;
                Some(self.case(ty, case, &fields))
            }),
            _ if self.types.is_reference(ty) => {
                self.placeholders(self.types.part_types(ty), unfinished).map(|fields| {
                    Args::from_elem(self.emit(Op::New(self.types.record_shape(ty)), Scalar::Pointer, &fields), 1)
                })
            }
            _ if self.types.part_types(ty).is_empty() => Some(self.zeros(&self.types.flatten([ty]))),
            _ => self.placeholders(self.types.part_types(ty), unfinished),
        };
        unfinished.pop();
        values
    }

    fn placeholders(&mut self, types: Vec<Ty>, unfinished: &mut Vec<Ty>) -> Option<Args> {
        let parts: Option<Vec<Args>> = types.into_iter().map(|ty| self.placeholder(ty, unfinished)).collect();
        Some(parts?.into_iter().flatten().collect())
    }
}

/// Ends the search in a type that recurses at ever larger arguments.
const LARGEST_TYPE: u32 = 200;
