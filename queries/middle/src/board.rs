//! The fields of the board's descriptor, each as a query of its own, so that an edit reaches only its readers.

use clef_front::types::Ty;
use clef_front::{Db, DefId, Name};
use clef_ir::Constant;

use crate::representation::Representations;
use crate::{Context, Settings};

#[derive(PartialEq, Eq)]
pub(crate) struct BoardField {
    pub ty: Ty,
    pub cells: Vec<Constant>,
}

#[salsa::interned(revisions = usize::MAX)]
struct FieldPath<'db> {
    #[returns(copy)]
    path: Name,
}

impl<'db> Context<'db> {
    /// The path leads through records and options. None if the board has `None` on the way.
    pub(crate) fn board_field(self, path: Name) -> Option<&'db BoardField> {
        descriptors(self.db()).for_each(|descriptor| self.view.depend_on_code(descriptor));
        board_field(self.db(), FieldPath::new(self.db(), path)).as_ref()
    }
}

#[salsa::tracked]
fn board_field<'db>(db: &'db dyn Db, key: FieldPath<'db>) -> Option<BoardField> {
    let _span = tracing::info_span!("board_field").entered();
    descriptors(db).find_map(|descriptor| field_of(db, descriptor, key.path(db)))
}

/// What the host lacks comes from the board that it simulates.
fn descriptors(db: &dyn Db) -> impl Iterator<Item = DefId> {
    let settings = Settings::get(db);
    [settings.descriptor(db), settings.simulated(db)].into_iter().flatten()
}

fn field_of(db: &dyn Db, descriptor: DefId, path: Name) -> Option<BoardField> {
    let context = Context::new(db, descriptor);
    let types = Representations::new(context.view);
    let cells = crate::reflect::element(&context.initial(descriptor).objects[0], 0);
    let whole = BoardField { ty: context.view.signature(descriptor)?.ty.erased(), cells };
    path.as_str().split('.').try_fold(whole, |outer, name| field(&types, &contents(&types, outer)?, name))
}

fn field(types: &Representations, record: &BoardField, name: &str) -> Option<BoardField> {
    let index = types.type_def(record.ty)?.fields().iter().position(|field| field.name.as_str() == name)?;
    let part = types.components(types.part_types(record.ty)).swap_remove(index);
    Some(BoardField { ty: part.ty, cells: record.cells.get(part.scalars)?.to_vec() })
}

/// What an option holds. Any other value is its own contents.
fn contents(types: &Representations, value: BoardField) -> Option<BoardField> {
    const SOME: u32 = 1;
    if types.type_def(value.ty).is_none_or(|found| found.cases().len() != 2) {
        return Some(value);
    }
    let cells = types.of(value.ty).case_slots[SOME as usize].iter().map(|&slot| value.cells[slot]).collect();
    let ty = *types.case_types(value.ty, SOME).first()?;
    (value.cells[0] == Constant::Integer(SOME.into())).then_some(BoardField { ty, cells })
}

/// Whether the descriptor may be made of `def`, which therefore cannot be evaluated with the board's help.
pub(crate) fn may_be_part_of(db: &dyn Db, def: DefId) -> bool {
    def.file.is_library()
        || Settings::get(db).descriptor(db).is_none()
        || descriptors(db).any(|descriptor| descriptor.file == def.file)
}
