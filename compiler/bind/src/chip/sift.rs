//! Takes out of a chip what cannot be bound without a guess.

use std::collections::HashMap;

use super::{Access, Chip, Item, Kind, Register, mask};

pub(super) fn keep_unambiguous(chip: &mut Chip) {
    let left_out = &mut chip.left_out;
    drop_repeated(&mut chip.peripherals, |peripheral| (&peripheral.name, peripheral.origin), "", left_out);
    for peripheral in &mut chip.peripherals {
        sift_items(&mut peripheral.items, peripheral.origin.into(), 0, &format!("{}.", peripheral.name), left_out);
    }
    let empty = chip.peripherals.extract_if(.., |peripheral| peripheral.items.is_empty());
    left_out.extend(empty.map(|peripheral| format!("{}: it has no registers", peripheral.name)));
}

/// A name that stands twice for one thing is kept once. One that stands for different things is dropped.
fn drop_repeated<T, Place: PartialEq>(
    all: &mut Vec<T>,
    identity: impl Fn(&T) -> (&String, Place),
    path: &str,
    left_out: &mut Vec<String>,
) {
    let mut first_of: HashMap<String, (usize, Place, bool)> = HashMap::new();
    for (index, (name, place)) in all.iter().map(&identity).enumerate() {
        match first_of.get_mut(name) {
            Some((_, first, is_ambiguous)) => *is_ambiguous |= *first != place,
            None => _ = first_of.insert(name.clone(), (index, place, false)),
        }
    }
    let mut indexes = 0..;
    all.retain(|item| {
        let name = identity(item).0;
        let (first, _, is_ambiguous) = first_of[name];
        let is_first = indexes.next() == Some(first);
        left_out
            .extend((is_first && is_ambiguous).then(|| format!("{path}{name}: the name stands for several things")));
        is_first && !is_ambiguous
    });
}

/// `strides` has the bits of the strides of the arrays around these.
fn sift_items(items: &mut Vec<Item>, origin: u64, strides: u32, path: &str, left_out: &mut Vec<String>) {
    drop_repeated(items, |item| (&item.name, item.offset), path, left_out);
    items.retain_mut(|item| {
        let (address, path) = (origin + u64::from(item.offset), format!("{path}{}", item.name));
        let (count, stride) = item.array.unwrap_or((1, 0));
        let fault = match &mut item.kind {
            _ if address + u64::from(count - 1) * u64::from(stride) > u32::MAX.into() => Some("it lies above 4 GB"),
            Kind::Cluster(inner) => {
                sift_items(inner, address, strides | stride, &format!("{path}."), left_out);
                inner.is_empty().then_some("it has no registers")
            }
            Kind::Register(register) => sift_register(register, address as u32 | strides | stride, &path, left_out),
        };
        left_out.extend(fault.map(|fault| format!("{path}: {fault}")));
        fault.is_none()
    });
    items.iter_mut().for_each(absorb_namesake);
}

/// Some descriptions give every plain register one field that fills it and has its name, which says nothing more.
fn absorb_namesake(item: &mut Item) {
    let Kind::Register(register) = &mut item.kind else { return };
    let [field] = &register.fields[..] else { return };
    if field.name == item.name && field.width == register.bits && field.values.is_empty() {
        if register.access == Access::ReadWrite {
            register.access = field.access;
        }
        if field.description != item.description {
            item.description = format!("{} {}", item.description, field.description);
        }
        register.fields.clear();
    }
}

/// Gives why it has to go, if it does.
fn sift_register(
    register: &mut Register,
    alignment: u32,
    path: &str,
    left_out: &mut Vec<String>,
) -> Option<&'static str> {
    if !(1..=32).contains(&register.bits) {
        return Some("one access cannot have its size");
    }
    register.bits = register.bits.next_power_of_two().max(8);
    if !alignment.is_multiple_of(register.bits / 8) {
        return Some("its address is no multiple of its size");
    }
    register.fields.retain(|field| !field.name.to_lowercase().starts_with("reserved"));
    drop_repeated(
        &mut register.fields,
        |field| (&field.name, (field.lowest, field.width)),
        &format!("{path}."),
        left_out,
    );
    let outside = register
        .fields
        .extract_if(.., |field| field.width == 0 || field.lowest.saturating_add(field.width) > register.bits);
    left_out.extend(outside.map(|field| format!("{path}.{}: it does not lie within its register", field.name)));
    for field in &mut register.fields {
        let path = format!("{path}.{}.", field.name);
        drop_repeated(&mut field.values, |named| (&named.name, named.value), &path, left_out);
        let large = field.values.extract_if(.., |named| named.value > mask(0, field.width));
        left_out.extend(large.map(|named| format!("{path}{}: it does not fit its field", named.name)));
    }
    None
}
