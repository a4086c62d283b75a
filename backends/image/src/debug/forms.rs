//! The kinds of entry, and their encoding. All units share the one table of abbreviations that lists them.

use gimli::constants::*;

use crate::part::Part;

type Attributes = &'static [(DwAt, DwForm)];

/// Declares each kind with its tag, whether it has children, and the attributes that its writer has to follow it with.
macro_rules! kinds {
    ($($kind:ident: $tag:ident, $children:ident, [$($attribute:expr),*];)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum Kind { $($kind),* }

        const KINDS: &[(DwTag, DwChildren, Attributes)] = &[$(($tag, $children, &[$($attribute),*])),*];
    };
}

const NAME: (DwAt, DwForm) = (DW_AT_name, DW_FORM_string);
const TYPE: (DwAt, DwForm) = (DW_AT_type, DW_FORM_ref4);
const SIZE: (DwAt, DwForm) = (DW_AT_byte_size, DW_FORM_udata);
const ENCODING: (DwAt, DwForm) = (DW_AT_encoding, DW_FORM_data1);
const EXTERNAL: (DwAt, DwForm) = (DW_AT_external, DW_FORM_flag_present);
const START: (DwAt, DwForm) = (DW_AT_low_pc, DW_FORM_addr);
const PLACES: (DwAt, DwForm) = (DW_AT_location, DW_FORM_sec_offset);
const PRODUCER: (DwAt, DwForm) = (DW_AT_producer, DW_FORM_string);
const LANGUAGE: (DwAt, DwForm) = (DW_AT_language, DW_FORM_data1);
const FOLDER: (DwAt, DwForm) = (DW_AT_comp_dir, DW_FORM_string);

kinds! {
    DataUnit: DW_TAG_compile_unit, DW_CHILDREN_yes, [PRODUCER, LANGUAGE, NAME, FOLDER];
    CodeUnit: DW_TAG_compile_unit, DW_CHILDREN_yes,
        [PRODUCER, LANGUAGE, NAME, FOLDER, START, (DW_AT_high_pc, DW_FORM_addr), (DW_AT_stmt_list, DW_FORM_sec_offset)];
    Function: DW_TAG_subprogram, DW_CHILDREN_yes,
        [NAME, EXTERNAL, START, (DW_AT_high_pc, DW_FORM_udata), (DW_AT_frame_base, DW_FORM_exprloc)];
    InlinedFunction: DW_TAG_subprogram, DW_CHILDREN_no, [NAME, (DW_AT_inline, DW_FORM_data1)];
    InlinedCall: DW_TAG_inlined_subroutine, DW_CHILDREN_yes, [
        (DW_AT_abstract_origin, DW_FORM_ref4), (DW_AT_ranges, DW_FORM_sec_offset),
        (DW_AT_call_file, DW_FORM_data4), (DW_AT_call_line, DW_FORM_data4)
    ];
    Parameter: DW_TAG_formal_parameter, DW_CHILDREN_no, [NAME, TYPE, PLACES];
    LostParameter: DW_TAG_formal_parameter, DW_CHILDREN_no, [NAME, TYPE];
    Local: DW_TAG_variable, DW_CHILDREN_no, [NAME, TYPE, PLACES];
    LostLocal: DW_TAG_variable, DW_CHILDREN_no, [NAME, TYPE];
    Global: DW_TAG_variable, DW_CHILDREN_no, [NAME, EXTERNAL, TYPE, (DW_AT_location, DW_FORM_exprloc)];
    Number: DW_TAG_base_type, DW_CHILDREN_no, [NAME, SIZE, ENCODING];
    Enumeration: DW_TAG_enumeration_type, DW_CHILDREN_yes, [NAME, SIZE, ENCODING];
    CaseNames: DW_TAG_enumeration_type, DW_CHILDREN_yes, [SIZE];
    Enumerator: DW_TAG_enumerator, DW_CHILDREN_no, [NAME, (DW_AT_const_value, DW_FORM_sdata)];
    Structure: DW_TAG_structure_type, DW_CHILDREN_yes, [NAME, SIZE];
    CaseFields: DW_TAG_structure_type, DW_CHILDREN_yes, [SIZE];
    Member: DW_TAG_member, DW_CHILDREN_no, [NAME, TYPE, (DW_AT_data_member_location, DW_FORM_udata)];
    Variants: DW_TAG_variant_part, DW_CHILDREN_yes, [(DW_AT_discr, DW_FORM_ref4)];
    Variant: DW_TAG_variant, DW_CHILDREN_yes, [(DW_AT_discr_value, DW_FORM_udata)];
    Pointer: DW_TAG_pointer_type, DW_CHILDREN_no, [SIZE, TYPE];
    OpaquePointer: DW_TAG_pointer_type, DW_CHILDREN_no, [SIZE];
    Array: DW_TAG_array_type, DW_CHILDREN_yes, [TYPE];
    Count: DW_TAG_subrange_type, DW_CHILDREN_no, [(DW_AT_count, DW_FORM_udata)];
}

/// The contents of `.debug_abbrev`.
pub(crate) fn abbreviations() -> Vec<u8> {
    let mut table = Part::default();
    for (code, &(tag, children, attributes)) in (1..).zip(KINDS) {
        table.unsigned(code);
        table.unsigned(tag.0.into());
        table.byte(children.0);
        for &(attribute, form) in attributes {
            table.unsigned(attribute.0.into());
            table.unsigned(form.0.into());
        }
        table.bytes.extend([0, 0]);
    }
    table.byte(0);
    table.bytes
}

impl Part {
    pub(super) fn entry(&mut self, kind: Kind) {
        self.byte(kind as u8 + 1);
    }

    pub(super) fn named_entry(&mut self, kind: Kind, name: &str) {
        self.entry(kind);
        self.text(name);
    }

    pub(super) fn end_children(&mut self) {
        self.byte(0);
    }

    pub(super) fn expression(&mut self, expression: &Part) {
        self.unsigned(expression.offset());
        self.append(expression, &Default::default());
    }
}
