//! Turns the origins of a function's items into what debuggers read.

use clef_image::{CodeDebug, Fragment, Held, Storage, VariablePlaces};

use super::assemble::Origins;
use super::frame::Frame;
use crate::allocate::{Allocated, Location, track_variables};
use crate::mir::{FramePlace, Function, Word};

/// `order` is that of the blocks in `code`.
pub(super) fn describe(
    function: &Function,
    allocated: &Allocated,
    order: &[usize],
    origins: &Origins,
    frame: &Frame,
    code: &Fragment,
) -> CodeDebug {
    let mut lines: Vec<_> = origins.iter().map(|(offset, origin)| (*offset, origin.loc)).collect();
    lines.dedup_by_key(|line| line.1);
    let mut depths = vec![(0, 0)];
    for &(offset, origin) in origins {
        depths.push((offset, origin.depth));
        // A caller's frame is looked up by the last byte of its call, and the callee's counts from after the pop.
        depths.extend((origin.popped > 0).then(|| (offset + 1, origin.depth - origin.popped)));
    }
    depths.dedup_by_key(|depth| depth.1);
    depths.remove(0);

    let mut variables: Vec<VariablePlaces> = function
        .variables
        .iter()
        .map(|&(variable, scope)| VariablePlaces { variable, scope, held: Vec::new() })
        .collect();
    let offset_of = |step: u32| {
        origins.get(origins.partition_point(|(_, origin)| origin.step < step)).map_or(code.size, |found| found.0)
    };
    for stay in track_variables(function, allocated, order) {
        let storage = storage(stay.location, frame, code);
        let code = offset_of(stay.steps.start)..offset_of(stay.steps.end);
        let held = &mut variables[stay.piece.variable as usize].held;
        let Some(storage) = storage.filter(|_| !code.is_empty()) else { continue };
        match held.iter_mut().rfind(|earlier| earlier.word == stay.piece.word) {
            Some(earlier) if earlier.code.end == code.start && earlier.storage == storage => {
                earlier.code.end = code.end
            }
            _ => held.push(Held { word: stay.piece.word, code, storage }),
        }
    }
    CodeDebug { lines, depths, saved: frame.saved_registers(), variables }
}

fn storage(location: Location, frame: &Frame, code: &Fragment) -> Option<Storage> {
    Some(match location {
        Location::Register(reg) => Storage::Register(reg.0),
        Location::Slot(slot) => Storage::Stack(frame.size() - frame.slot(slot)),
        Location::Word(Word::Integer(number)) => Storage::Number(number),
        Location::Word(Word::Object(object)) => {
            Storage::StackAddress(frame.size() - frame.offset(FramePlace::Object(object, 0)))
        }
        // The image is sure to have only those symbols that the code uses.
        Location::Word(Word::Address(symbol)) => {
            Storage::Target(code.relocations.iter().position(|relocation| relocation.target == symbol)? as u32)
        }
    })
}
