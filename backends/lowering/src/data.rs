//! The bytes of objects, little-endian.

use clef_front::Db;
use clef_ir::{Constant, Object, Scalar, Symbol};
use clef_middle::Context;

use crate::Layout;

/// What a symbol holds when the program starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    /// Empty for an object that is all zero.
    pub bytes: Vec<u8>,
    pub size: u32,
    pub alignment: u32,
    /// Whether it has a field that could be written. An object that is all zero can be set at start-up even without.
    pub is_mutable: bool,
    /// The pointers in it, by ascending offset. Their bytes are zero.
    pub addresses: Vec<(u32, Symbol)>,
}

impl Data {
    /// It is empty for a function and for a boundary.
    pub fn of(db: &dyn Db, symbol: Symbol, layout: Layout) -> Self {
        let empty = || Self::plain(Vec::new(), 1);
        match symbol {
            Symbol::Text(text) => Self::plain(text.as_str().into(), 1),
            Symbol::Constant(object) => Self::object(&object, layout),
            Symbol::Static(def, index) => {
                Context::new(db, def).object(def, index).map_or_else(empty, |object| Self::object(object, layout))
            }
            Symbol::Reserved(reserved) => {
                Self::object(&Object { shape: reserved.2, count: reserved.3, cells: Vec::new() }, layout)
            }
            Symbol::Asset(asset) => {
                let bytes = Context::new(db, asset.0).view.asset_bytes(asset.0.file, asset.1);
                // DMA and firmware that casts the address often need words.
                Self { is_mutable: true, ..Self::plain(bytes.to_vec(), 4) }
            }
            Symbol::Function(_) | Symbol::Foreign(_) | Symbol::Boundary(_) => empty(),
        }
    }

    fn plain(bytes: Vec<u8>, alignment: u32) -> Self {
        Self { size: bytes.len() as u32, bytes, alignment, is_mutable: false, addresses: Vec::new() }
    }

    fn object(object: &Object, layout: Layout) -> Self {
        let mut data = Self {
            size: layout.size(object.shape, object.count),
            is_mutable: object.shape.has_mutable_fields(),
            ..Self::plain(Vec::new(), layout.alignment(object.shape))
        };
        if object.cells.iter().all(|&cell| cell == Constant::Integer(0)) {
            return data;
        }
        data.bytes = vec![0; data.size as usize];
        let stride = layout.stride(object.shape);
        let fields: Vec<(u32, Scalar)> = layout.offsets(object.shape).zip(object.shape.fields()).collect();
        let places = (0..object.count)
            .flat_map(|element| fields.iter().map(move |&(offset, scalar)| (element * stride + offset, scalar)));
        for (cell, (offset, scalar)) in object.cells.iter().zip(places) {
            match *cell {
                Constant::Integer(value) => {
                    let size = layout.size_of(scalar) as usize;
                    data.bytes[offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
                }
                Constant::Address(target) => data.addresses.push((offset, target)),
            }
        }
        data
    }
}
