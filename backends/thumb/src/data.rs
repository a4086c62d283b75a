//! Objects as fragments of an image.

use clef_front::Db;
use clef_image::{Fragment, LAYOUT, Relocation, RelocationKind};
use clef_ir::{Boundary, Constant, Object, Scalar, Shape, Symbol};
use clef_lowering::Data;

/// The bytes of anything but a function.
pub fn data(db: &dyn Db, symbol: Symbol) -> Fragment {
    let Data { bytes, size, alignment, is_mutable, addresses } = Data::of(db, symbol, LAYOUT);
    let relocation = |(offset, target)| Relocation { offset, kind: RelocationKind::Absolute, target };
    let relocations = addresses.into_iter().map(relocation).collect();
    Fragment { size, is_mutable, relocations, ..Fragment::data(bytes, alignment) }
}

/// The initial stack pointer, then the handlers from reset on.
pub fn vector_table(handlers: impl Iterator<Item = Symbol>) -> Symbol {
    table([Symbol::Boundary(Boundary::StackTop)].into_iter().chain(handlers))
}

/// An array of addresses.
pub fn table(symbols: impl Iterator<Item = Symbol>) -> Symbol {
    let cells: Vec<Constant> = symbols.map(Constant::Address).collect();
    let shape = Shape::uniform(clef_ir::ShapeClass::Element, &[Scalar::Pointer]);
    Symbol::constant(Object { shape, count: cells.len() as u32, cells })
}
