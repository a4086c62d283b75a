//! The bytes of objects, little-endian.

use clef_front::Db;
use clef_image::objects::{alignment, offsets, size_of, stride};
use clef_image::{Fragment, Relocation, RelocationKind};
use clef_ir::{Boundary, Constant, Instance, Object, Scalar, Shape, Symbol};
use clef_middle::Context;

/// The bytes of anything but a function.
pub fn data(db: &dyn Db, symbol: Symbol) -> Fragment {
    match symbol {
        Symbol::Text(text) => Fragment::data(text.as_str().into(), 1),
        Symbol::Constant(object) => object_bytes(&object),
        Symbol::Static(def, index) => {
            Context::new(db, def).object(def, index).map_or_else(|| Fragment::data(Vec::new(), 1), object_bytes)
        }
        Symbol::Reserved(reserved) => object_bytes(&Object { shape: reserved.2, count: reserved.3, cells: Vec::new() }),
        Symbol::Asset(asset) => {
            let bytes = Context::new(db, asset.0).view.asset_bytes(asset.0.file, asset.1);
            // DMA and firmware that casts the address often need words.
            Fragment { is_mutable: true, ..Fragment::data(bytes.to_vec(), 4) }
        }
        Symbol::Function(_) | Symbol::Boundary(_) => Fragment::data(Vec::new(), 1),
    }
}

fn object_bytes(object: &Object) -> Fragment {
    let element_size = stride(object.shape);
    let mut fragment = Fragment {
        size: element_size.saturating_mul(object.count),
        ..Fragment::data(Vec::new(), alignment(object.shape))
    };
    fragment.is_mutable = object.shape.has_mutable_fields();
    if object.cells.iter().all(|&cell| cell == Constant::Integer(0)) {
        return fragment;
    }
    fragment.bytes = vec![0; fragment.size as usize];
    let fields: Vec<(u32, Scalar)> = offsets(object.shape).zip(object.shape.fields()).collect();
    let places = (0..object.count)
        .flat_map(|element| fields.iter().map(move |&(offset, scalar)| (element * element_size + offset, scalar)));
    for (cell, (offset, scalar)) in object.cells.iter().zip(places) {
        match *cell {
            Constant::Integer(value) => {
                let size = size_of(scalar) as usize;
                fragment.bytes[offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
            }
            Constant::Address(target) => {
                fragment.relocations.push(Relocation { offset, kind: RelocationKind::Absolute, target })
            }
        }
    }
    fragment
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
