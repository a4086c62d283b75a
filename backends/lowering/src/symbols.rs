//! Symbols of the objects that go to another linker.

use object::write::{Symbol, SymbolSection};
use object::{SymbolFlags, SymbolKind, SymbolScope};

/// A function that another object defines. Every other kind is a variation of this.
pub fn undefined_symbol(name: &str) -> Symbol {
    Symbol {
        name: name.replace('\0', "").into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Text,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    }
}
