//! Reads a CMSIS device header. A macro that casts an address to a struct is a peripheral.
//!
//! A register's fields are the bit fields of a struct in one union with it, as Renesas has them, or else macros that end in
//! `_Msk`, as ST has them.

use std::collections::BTreeMap;
use std::path::Path;

use clang::{Entity, EntityKind, Type, TypeKind};

use super::board::core_named;
use super::{Access, Chip, Field, Item, Kind, Peripheral, Register, mask};
use crate::c::{self, Constant};
use crate::{Error, HeaderOptions};

struct Reader {
    /// The value of each macro that ends in `_Msk`, by what comes before that.
    masks: BTreeMap<String, u32>,
    left_out: Vec<String>,
}

pub(crate) fn read(path: &Path, options: &HeaderOptions) -> Result<Chip, Error> {
    let arguments = ["--target=thumbv7m-none-eabi", "-ffreestanding"].map(String::from).into();
    let is_wanted =
        |entity: &Entity| c::file_of(entity).is_some() && entity.get_name().is_some_and(|name| !name.ends_with("_Pos"));
    let mut chip = c::read(&[c::included(path)?], arguments, options, is_wanted, |entities, constants| {
        Ok(chip(&entities, &constants))
    })?;
    if chip.peripherals.is_empty() {
        let message = format!("{} has no macro that casts an address to a struct", path.display());
        return Err(Error::new(
            message,
            "name the chip's own header; a library's functions are bound through a .pilot.toml",
        ));
    }
    chip.name = path.file_stem().unwrap_or_default().to_string_lossy().to_uppercase();
    Ok(chip)
}

fn chip(entities: &[Entity], constants: &[Constant]) -> Chip {
    let word = |constant: &Constant| u32::try_from(c::integer(&constant.value)?).ok();
    let masks =
        constants.iter().filter_map(|constant| Some((constant.name.strip_suffix("_Msk")?.to_owned(), word(constant)?)));
    let mut reader = Reader { masks: masks.collect(), left_out: Vec::new() };
    let mut peripheral = |constant: &Constant| {
        let block = constant.ty.get_pointee_type().filter(|block| block.get_kind() == TypeKind::Record)?;
        let group = kind_of(block);
        Some(Peripheral {
            name: constant.name.clone(),
            description: block.get_declaration()?.get_comment_brief().unwrap_or_default(),
            origin: word(constant)?,
            items: reader.items(block, 0, &group),
            group: Some(group),
        })
    };
    let peripherals = constants.iter().filter_map(&mut peripheral).collect();
    let has_fpu = constants.iter().any(|constant| constant.name == "__FPU_PRESENT" && word(constant) == Some(1));
    let included = entities.iter().filter(|entity| entity.get_kind() == EntityKind::InclusionDirective);
    let core = included.filter_map(Entity::get_name).find_map(|name| core_named(name.strip_suffix(".h")?, has_fpu));
    let cases =
        entities.iter().filter(|entity| entity.get_kind() == EntityKind::EnumDecl).flat_map(Entity::get_children);
    let interrupt = |case: Entity| {
        Some((case.get_enum_constant_value()?.0.try_into().ok()?, case.get_name()?.strip_suffix("_IRQn")?.to_owned()))
    };
    reader.left_out.dedup();
    Chip {
        core,
        interrupts: cases.filter_map(interrupt).collect(),
        peripherals,
        left_out: reader.left_out,
        ..Chip::default()
    }
}

/// `GPIO` for `GPIO_TypeDef`.
fn kind_of(block: Type) -> String {
    let name = block.get_display_name();
    let name = name.rsplit(' ').next().unwrap_or_default();
    ["_TypeDef", "_Type", "_t"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name).to_owned()
}

impl Reader {
    /// The members of a struct or a union, and of those without a name in it. `prefix` starts the names of their masks.
    fn items(&mut self, block: Type, start: u32, prefix: &str) -> Vec<Item> {
        let (members, mut items) = (block.get_fields().unwrap_or_default(), Vec::new());
        for member in &members {
            let (Some(ty), Ok(bits)) = (member.get_type(), member.get_offset_of_field()) else { continue };
            let (name, offset) = (member.get_name().unwrap_or_default(), start + bits as u32 / 8);
            let is_unnamed = ty.get_declaration().is_some_and(|declared| declared.is_anonymous_record_decl());
            if is_unnamed {
                items.extend(self.items(ty, offset, prefix));
            } else if !name.to_lowercase().trim_start_matches('_').starts_with("reserved")
                && !is_view_of_bits(member, &members)
            {
                match self.kind(member, &members, prefix) {
                    Some((kind, array)) => items.push(Item {
                        name,
                        description: member.get_comment_brief().unwrap_or_default(),
                        offset,
                        array,
                        kind,
                    }),
                    None => self.left_out.push(format!("{prefix}.{name}: it is no integer, struct, or array of those")),
                }
            }
        }
        items
    }

    fn kind(&mut self, member: &Entity, siblings: &[Entity], prefix: &str) -> Option<(Kind, Option<(u32, u32)>)> {
        let whole = member.get_type().filter(|_| !member.is_bit_field())?.get_canonical_type();
        let ty = whole.get_element_type().unwrap_or(whole);
        let size = ty.get_sizeof().ok()? as u32;
        let array = whole.get_size().filter(|&count| count > 0).map(|count| (count as u32, size));
        if ty.get_kind() == TypeKind::Record {
            return Some((Kind::Cluster(self.items(ty, 0, &kind_of(ty))), array));
        }
        let (name, access) = (member.get_name()?, access(member, whole));
        let view = siblings.iter().find(|other| other.get_name() == Some(format!("{name}_b")));
        let fields = view.map_or_else(|| self.masked(&format!("{prefix}_{name}_"), access), bit_fields);
        let register = Register { bits: 8 * size, access, reset: None, fields, one_acts: 0, zero_acts: 0 };
        ty.is_integer().then_some((Kind::Register(register), array))
    }

    fn masked(&self, prefix: &str, access: Access) -> Vec<Field> {
        let masks =
            self.masks.range(prefix.to_owned()..).map_while(|(name, &bits)| Some((name.strip_prefix(prefix)?, bits)));
        let field = |(name, bits): (&str, u32)| {
            let (lowest, width) = (bits.trailing_zeros(), bits.count_ones());
            let field =
                Field { name: name.to_owned(), description: String::new(), lowest, width, access, values: Vec::new() };
            (mask(lowest, width) == bits).then_some(field)
        };
        let mut fields: Vec<Field> = masks.filter_map(field).collect();
        fields.sort_by_key(|field| field.lowest);
        fields
    }
}

/// Whether it is the `X_b` beside a register `X`.
fn is_view_of_bits(member: &Entity, siblings: &[Entity]) -> bool {
    let name = member.get_name().unwrap_or_default();
    name.strip_suffix("_b")
        .is_some_and(|register| siblings.iter().any(|other| other.get_name().as_deref() == Some(register)))
}

fn bit_fields(view: &Entity) -> Vec<Field> {
    let ty = view.get_type().map(|ty| ty.get_canonical_type()).map(|ty| ty.get_element_type().unwrap_or(ty));
    let field = |member: Entity| {
        Some(Field {
            name: member.get_name().filter(|name| !name.is_empty())?,
            description: member.get_comment_brief().unwrap_or_default(),
            lowest: member.get_offset_of_field().ok()? as u32,
            width: member.get_bit_field_width()? as u32,
            access: access(&member, member.get_type()?),
            values: Vec::new(),
        })
    };
    ty.and_then(|ty| ty.get_fields()).into_iter().flatten().filter_map(field).collect()
}

/// `__O` and `__IO` are the same type, so only the source tells them apart.
fn access(member: &Entity, ty: Type) -> Access {
    let first = member.get_range().and_then(|range| {
        let (start, end) = (range.get_start().get_expansion_location(), range.get_end().get_expansion_location());
        let at = |offset| Some(start.file?.get_offset_location(offset));
        clang::source::SourceRange::new(at(start.offset)?, at(end.offset)?)
            .tokenize()
            .first()
            .map(|token| token.get_spelling())
    });
    match first.as_deref() {
        Some("__O" | "__OM") => Access::WriteOnly,
        _ if ty.is_const_qualified() => Access::ReadOnly,
        _ => Access::ReadWrite,
    }
}
