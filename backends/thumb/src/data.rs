//! Objects as fragments of an image.

use clef_front::Db;
use clef_image::{Fragment, LAYOUT, Relocation, RelocationKind};
use clef_ir::{Boundary, Constant, Instance, Object, Scalar, Shape, Symbol};
use clef_lowering::Data;

/// The bytes of anything but a function.
pub fn data(db: &dyn Db, symbol: Symbol) -> Fragment {
    let Data { bytes, size, alignment, is_mutable, addresses } = Data::of(db, symbol, LAYOUT);
    let relocation = |(offset, target)| Relocation { offset, kind: RelocationKind::Absolute, target };
    let relocations = addresses.into_iter().map(relocation).collect();
    Fragment { size, is_mutable, relocations, ..Fragment::data(bytes, alignment) }
}

/// The initial stack pointer, then the handlers from reset on.
pub fn vector_table(handlers: &[Instance]) -> Symbol {
    let slots = handlers.len() as u32 + 1;
    let handlers = handlers.iter().copied().map(Symbol::Function);
    let cells = [Symbol::Boundary(Boundary::StackTop)].into_iter().chain(handlers).map(Constant::Address);
    Symbol::constant(Object {
        shape: Shape::uniform(clef_ir::ShapeClass::Element, &[Scalar::Pointer]),
        count: slots,
        cells: cells.collect(),
    })
}
