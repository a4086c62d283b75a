//! Location lists: where the words of a variable are, from one stretch of code to the next.

use clef_ir::Shape;
use gimli::constants::*;
use smallvec::{SmallVec, smallvec};

use super::Placed;
use crate::LAYOUT;
use crate::part::Part;
use crate::{Held, Storage};

/// Gives the list's offset, or None for a variable that is never anywhere. `shape` is the object that the debugger puts
/// together from the words.
pub(super) fn write(lists: &mut Part, code: &Placed, shape: Shape, held: &[Held]) -> Option<u32> {
    let words: SmallVec<[(u32, u32); 4]> = LAYOUT
        .offsets(shape)
        .zip(shape.fields().map(|scalar| LAYOUT.size_of(scalar)))
        .flat_map(|(offset, size)| (0..size).step_by(4).map(move |within| (offset + within, size.min(4))))
        .collect();
    if held.iter().any(|held| held.word as usize >= words.len()) {
        return None;
    }
    // A word leaves its place before it takes the next.
    let starts = held.iter().map(|held| (held.code.start, Some(held.storage), held.word));
    let mut changes: Vec<_> = starts.chain(held.iter().map(|held| (held.code.end, None, held.word))).collect();
    changes.sort_by_key(|&(offset, storage, _)| (offset, storage.is_some()));
    let mut current: SmallVec<[Option<Storage>; 4]> = smallvec![None; words.len()];
    let (list, mut expression) = (lists.offset(), Part::default());
    for (&(begin, storage, word), &(end, ..)) in changes.iter().zip(changes.iter().skip(1)) {
        current[word as usize] = storage;
        if begin == end || current.iter().all(Option::is_none) {
            continue;
        }
        if lists.offset() == list {
            lists.byte(DW_LLE_base_address.0);
            lists.address(code.id, 0);
        }
        lists.byte(DW_LLE_offset_pair.0);
        lists.unsigned(begin);
        lists.unsigned(end);
        expression.clear();
        assemble(&mut expression, code, &current, &words, LAYOUT.stride(shape));
        lists.expression(&expression);
    }
    (lists.offset() > list).then(|| {
        lists.byte(DW_LLE_end_of_list.0);
        list
    })
}

/// `words` has the offset and the size of each.
fn assemble(expression: &mut Part, code: &Placed, places: &[Option<Storage>], words: &[(u32, u32)], size: u32) {
    if let [Some(only)] = places {
        return locate(expression, code, *only);
    }
    let mut described = 0;
    for (place, &(offset, width)) in places.iter().zip(words) {
        if offset > described {
            operate(expression, DW_OP_piece, offset - described);
        }
        place.iter().for_each(|&storage| locate(expression, code, storage));
        operate(expression, DW_OP_piece, width);
        described = offset + width;
    }
    if size > described {
        operate(expression, DW_OP_piece, size - described);
    }
}

fn locate(expression: &mut Part, code: &Placed, storage: Storage) {
    match storage {
        Storage::Register(register @ ..32) => expression.byte(DW_OP_reg0.0 + register as u8),
        Storage::Register(register) => operate(expression, DW_OP_regx, register),
        Storage::Stack(depth) | Storage::StackAddress(depth) => {
            expression.byte(DW_OP_fbreg.0);
            expression.signed(-i64::from(depth));
        }
        Storage::Number(number @ ..32) => expression.byte(DW_OP_lit0.0 + number as u8),
        Storage::Number(number) => operate(expression, DW_OP_constu, number),
        Storage::Target(index) => {
            expression.byte(DW_OP_addr.0);
            expression.address(code.targets[index as usize], 0);
        }
    }
    if !matches!(storage, Storage::Register(_) | Storage::Stack(_)) {
        expression.byte(DW_OP_stack_value.0);
    }
}

fn operate(expression: &mut Part, operation: DwOp, operand: u32) {
    expression.byte(operation.0);
    expression.unsigned(operand);
}
