//! Location lists: where the words of a variable are, from one stretch of code to the next.

use clef_ir::Shape;
use gimli::write::{Address, Expression, Location, LocationList};
use gimli::{DW_OP_stack_value, Register};

use super::Placed;
use crate::objects::{offsets, size_of, stride};
use crate::{Held, Storage};

/// None for a variable that is never anywhere. `shape` is the object that the debugger puts together from the words.
pub(super) fn list(code: &Placed, shape: Shape, held: &[Held]) -> Option<LocationList> {
    let words: Vec<(u32, u32)> = offsets(shape)
        .zip(shape.fields().map(size_of))
        .flat_map(|(offset, size)| (0..size).step_by(4).map(move |within| (offset + within, size.min(4))))
        .collect();
    // A word leaves its place before it takes the next.
    let starts = held.iter().map(|held| (held.code.start, Some(held.storage), held.word));
    let mut changes: Vec<_> = starts.chain(held.iter().map(|held| (held.code.end, None, held.word))).collect();
    changes.sort_by_key(|&(offset, storage, _)| (offset, storage.is_some()));
    let mut current = vec![None; words.len()];
    let mut list = vec![Location::BaseAddress { address: code.at(0) }];
    for (&(begin, storage, word), &(end, ..)) in changes.iter().zip(changes.iter().skip(1)) {
        *current.get_mut(word as usize)? = storage;
        if begin < end && current.iter().any(Option::is_some) {
            let data = expression(code, &current, &words, stride(shape));
            list.push(Location::OffsetPair { begin: begin.into(), end: end.into(), data });
        }
    }
    (list.len() > 1).then_some(LocationList(list))
}

/// `words` has the offset and the size of each.
fn expression(code: &Placed, places: &[Option<Storage>], words: &[(u32, u32)], size: u32) -> Expression {
    let mut expression = Expression::new();
    if let [Some(only)] = places {
        locate(&mut expression, code, *only);
        return expression;
    }
    let mut described = 0;
    for (place, &(offset, width)) in places.iter().zip(words) {
        if offset > described {
            expression.op_piece((offset - described).into());
        }
        place.iter().for_each(|&storage| locate(&mut expression, code, storage));
        expression.op_piece(width.into());
        described = offset + width;
    }
    if size > described {
        expression.op_piece((size - described).into());
    }
    expression
}

fn locate(expression: &mut Expression, code: &Placed, storage: Storage) {
    match storage {
        Storage::Register(register) => expression.op_reg(Register(register as u16)),
        Storage::Stack(depth) => expression.op_fbreg(-i64::from(depth)),
        Storage::Number(number) => {
            expression.op_constu(number.into());
            expression.op(DW_OP_stack_value);
        }
        Storage::Target(index) => {
            expression.op_addr(Address::Symbol { symbol: code.targets[index as usize] as usize, addend: 0 });
            expression.op(DW_OP_stack_value);
        }
        Storage::StackAddress(depth) => {
            expression.op_fbreg(-i64::from(depth));
            expression.op(DW_OP_stack_value);
        }
    }
}
