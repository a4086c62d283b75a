//! Loads, stores and objects in the frame.

use clef_image::LAYOUT;
use clef_ir::{BinaryOp, Function, Op, Scalar, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Selector;
use crate::isa::{Address, Instruction, Reg, Width};
use crate::mir::{FramePlace, Kind, Source, Word};

/// Words of an object up to this size are addressed from the stack pointer. Larger ones lie further from it.
const LARGEST_NEAR_OBJECT: u32 = 256;

pub(super) struct FrameObjects {
    pub sizes: Vec<u32>,
    indexes: FxHashMap<Value, u32>,
    /// The one buffer for results that come back in memory.
    results: Option<u32>,
}

impl FrameObjects {
    pub fn new(function: &Function) -> Self {
        let mut objects = Self { sizes: Vec::new(), indexes: FxHashMap::default(), results: None };
        for inst in function.insts() {
            let Op::FrameArray(shape, count) = function[inst].op else { continue };
            objects.indexes.insert(inst, objects.sizes.len() as u32);
            objects.sizes.push(LAYOUT.size(shape, count));
        }
        objects
    }

    pub fn index_of(&self, value: Value) -> Option<u32> {
        self.indexes.get(&value).copied()
    }

    pub fn result_buffer(&mut self, size: u32) -> u32 {
        let index = *self.results.get_or_insert(self.sizes.len() as u32);
        self.sizes.resize(self.sizes.len().max(index as usize + 1), 0);
        self.sizes[index as usize] = self.sizes[index as usize].max(size);
        index
    }
}

pub(super) fn width_of(scalar: Scalar) -> Width {
    match scalar {
        Scalar::Bool | Scalar::U8 => Width::Byte,
        Scalar::I8 => Width::SignedByte,
        Scalar::U16 => Width::Half,
        Scalar::I16 => Width::SignedHalf,
        Scalar::Length | Scalar::I32 | Scalar::I64 | Scalar::Pointer => Width::Word,
    }
}

/// One word or less, on its way from or to memory.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub is_load: bool,
    pub width: Width,
    pub data: Reg,
}

impl Transfer {
    fn at(self, address: Address) -> Instruction {
        let width = match self.width {
            Width::SignedByte if !self.is_load => Width::Byte,
            Width::SignedHalf if !self.is_load => Width::Half,
            width => width,
        };
        if self.is_load {
            Instruction::Load { width, dst: self.data, address }
        } else {
            Instruction::Store { width, src: self.data, address }
        }
    }
}

impl Selector<'_> {
    pub(super) fn access(&mut self, value: Value) {
        let inst = &self.ir[value];
        match inst.op {
            Op::Load(shape, field) => self.transfer(true, inst.ty, value, inst.args[0], LAYOUT.offset(shape, field)),
            Op::Store(shape, field) => {
                self.transfer(false, shape.field(field), inst.args[1], inst.args[0], LAYOUT.offset(shape, field))
            }
            Op::VolatileStore(scalar) => {
                self.transfer(false, scalar, inst.args[1], inst.args[0], 0);
                self.mark_volatile();
                self.await_fpu_access(inst.args[0]);
            }
            _ => {
                self.transfer(true, inst.ty, value, inst.args[0], 0);
                self.mark_volatile();
            }
        }
    }

    fn mark_volatile(&mut self) {
        self.output
            .last_mut()
            .filter(|access| access.kind == Kind::Plain)
            .into_iter()
            .for_each(|access| access.kind = Kind::Volatile);
    }

    fn transfer(&mut self, is_load: bool, scalar: Scalar, data: Value, address: Value, offset: u32) {
        if self.ir[data].op == Op::Undefined {
            return;
        }
        for half in self.halves(data) {
            let transfer = Transfer { is_load, width: width_of(scalar), data: self.half(data, half) };
            self.transfer_at(transfer, address, (offset + 4 * half) as i32);
        }
    }

    fn transfer_at(&mut self, transfer: Transfer, address: Value, offset: i32) {
        let isa = self.options.isa;
        let fits = |offset| transfer.at(Address::Offset(Reg(0), offset)).exists(isa);
        let sum =
            matches!(self.ir[address].op, Op::Element(_) | Op::Binary(BinaryOp::Add)).then(|| &self.ir[address].args);
        match (sum, self.constant_source(address, 0)) {
            (Some(sum), _) if let Some(more) = self.ir.as_integer(sum[1]) => {
                let total = offset.wrapping_add(more as i32);
                let is_in_frame = self.frame.index_of(sum[0]).is_some();
                if fits(total) || is_in_frame || self.is_foldable(address) {
                    return self.transfer_at(transfer, sum[0], total);
                }
            }
            (Some(sum), _)
                if offset == 0
                    && (self.registers[address].is_none() || !fits(0))
                    && self.homes[address]
                        .is_some_and(|home| self.loops.depth(home) >= self.loops.depth(self.block)) =>
            {
                let scaled = self
                    .ir
                    .as_binary_with_integer(sum[1], BinaryOp::ShiftLeft)
                    .filter(|&(_, amount)| self.has_thumb2() && amount <= 3);
                let (index, shift) = scaled.unwrap_or((sum[1], 0));
                let address = Address::Indexed(self.register(sum[0]), self.register(index), shift as u8);
                return self.emit(transfer.at(address));
            }
            (_, Some(Source::Word(Word::Object(object))))
                if transfer.width == Width::Word && self.is_near(object, offset) =>
            {
                let place = FramePlace::Object(object, offset as u32);
                let kind = if transfer.is_load {
                    Kind::LoadFrame(transfer.data, place)
                } else {
                    Kind::StoreFrame(transfer.data, place)
                };
                return self.push(SmallVec::new(), kind);
            }
            // The registers of one peripheral share a base.
            (_, Some(Source::Word(Word::Integer(number)))) => {
                let within = (number - self.bases.base_of(number, transfer.width)) as i32;
                let base = self.number(number - within as u32);
                return self.transfer_from(transfer, base, offset + within);
            }
            _ => {}
        }
        let base = self.register(address);
        self.transfer_from(transfer, base, offset);
    }

    fn is_near(&self, object: u32, offset: i32) -> bool {
        let size = self.frame.sizes[object as usize];
        size <= LARGEST_NEAR_OBJECT && u32::try_from(offset).is_ok_and(|offset| offset < size)
    }

    pub(super) fn transfer_from(&mut self, transfer: Transfer, base: Reg, offset: i32) {
        if self.try_emit(transfer.at(Address::Offset(base, offset))) {
            return;
        }
        let has_offset_form = transfer.at(Address::Offset(base, 0)).exists(self.options.isa);
        let address = match offset {
            -0xFF..0 if has_offset_form => Address::Offset(self.computed(BinaryOp::Add, base, offset as u32), 0),
            _ => Address::Indexed(base, self.number(offset as u32), 0),
        };
        self.emit(transfer.at(address));
    }
}
