//! The Clef for one kind of peripheral: a struct for each register with fields, and one for each block of registers.

use std::collections::HashMap;

use super::{Access, Field, Item, Kind, Register, mask};
use crate::source::{Names, Source, capitalised, word};

const BLOCK: &str = "Registers";
/// The members of every register's struct.
const OWN_MEMBERS: [&str; 5] = ["Address", "Read", "Write", "Modify", "AfterReset"];

struct Writer<'a> {
    source: Source,
    /// Those of the file's types and modules.
    names: Names,
    /// Registers and clusters that are alike share a type.
    types: HashMap<&'a Kind, String>,
}

pub(super) fn kind(module: &str, description: &str, items: &[Item]) -> String {
    let mut writer =
        Writer { source: Source::new(), names: Names::without(&[BLOCK, "Register"]), types: HashMap::new() };
    writer.source.doc(description);
    writer.source.line(format!("module {module}"));
    writer.block(BLOCK, "", items);
    writer.source.text
}

impl<'a> Writer<'a> {
    fn block(&mut self, name: &str, prefix: &str, items: &'a [Item]) {
        let makers: Vec<String> = items.iter().map(|item| self.maker(prefix, item)).collect();
        let mut members = Names::default();
        self.source.gap();
        self.source.line("[<Struct>]");
        self.source.nested(format!("type {name}(origin: uint32) ="), |source| {
            for (item, maker) in items.iter().zip(makers) {
                let (name, first) = (members.claim(&item.name), format!("(origin + {})", word(item.offset)));
                source.doc(&item.description);
                source.line(match item.array {
                    None => format!("member inline _.{name} = {maker}{first}"),
                    Some((count, stride)) => {
                        format!(
                            "member inline _.{name}(index: int) = {maker}(Register.element {first} {count} {} index)",
                            word(stride)
                        )
                    }
                });
            }
        });
    }

    /// What makes the item from its address. It writes the item's type first, if that is new.
    fn maker(&mut self, prefix: &str, item: &'a Item) -> String {
        if let Kind::Register(register) = &item.kind
            && is_plain(register)
        {
            let access = ["readOnly", "writeOnly", "readWrite"][register.access as usize];
            return format!("Register.{access}<uint{}> ", register.bits);
        } else if let Some(name) = self.types.get(&item.kind) {
            return name.clone();
        }
        let name = self.names.claim(&capitalised(&format!("{prefix}{}", item.name)));
        match &item.kind {
            Kind::Register(register) => self.register(&name, register),
            Kind::Cluster(items) => self.block(&name, &format!("{name}_"), items),
        }
        self.types.insert(&item.kind, name.clone());
        name
    }

    fn register(&mut self, name: &str, register: &Register) {
        let modules: Vec<Option<String>> = register.fields.iter().map(|field| self.values(name, field)).collect();
        let (ty, mut members) = (format!("uint{}", register.bits), Names::without(&OWN_MEMBERS));
        let (kept, forced) = neighbours(register);
        self.source.gap();
        self.source.line("[<Struct>]");
        self.source.nested(format!("type {name}(address: uint32) ="), |source| {
            source.line(format!("let whole = Register.withFields<{ty}> address {} {}", word(kept), word(forced)));
            source.line("member inline _.Address = whole.Address");
            if let Some(reset) = register.reset {
                source.line(format!("member inline _.AfterReset = {ty} {}", word(reset)));
            }
            if register.access != Access::WriteOnly {
                source.line("member inline _.Read() = whole.Read()");
            }
            if register.access != Access::ReadOnly {
                source.line(format!("member inline _.Write(value: {ty}) = whole.Write value"));
            }
            if register.access == Access::ReadWrite {
                source.line(format!("member inline _.Modify(change: {ty} -> {ty}) = whole.Modify change"));
            }
            for (field, module) in register.fields.iter().zip(modules) {
                source.doc(&field.description);
                source.doc(&module.map(|module| format!("Its values are in `{module}`.")).unwrap_or_default());
                let access = if register.access == Access::ReadWrite { field.access } else { register.access };
                let kind = ["ReadOnlyBits", "WriteOnlyBits", "Bits"][access as usize];
                source.line(format!(
                    "member inline _.{} = whole.{kind}({}, {})",
                    members.claim(&field.name),
                    field.lowest,
                    field.width
                ));
            }
        });
    }

    /// Gives the name of their module.
    fn values(&mut self, register: &str, field: &Field) -> Option<String> {
        field.values.first()?;
        let (module, mut names) = (self.names.claim(&format!("{register}_{}", field.name)), Names::default());
        self.source.gap();
        self.source.nested(format!("module {module} ="), |source| {
            for named in &field.values {
                source.doc(&named.description);
                source.line(format!("[<Literal>] let {} = {}", names.claim(&named.name), word(named.value)));
            }
        });
        Some(module)
    }
}

/// Whether a register of the library says all that there is to say.
fn is_plain(register: &Register) -> bool {
    register.fields.is_empty() && register.one_acts | register.zero_acts == 0 && register.reset.unwrap_or(0) == 0
}

/// Which bits a change of one field writes back as it read them, and which it sets. It clears the rest.
fn neighbours(register: &Register) -> (u32, u32) {
    let acting = register.one_acts | register.zero_acts;
    let unreadable = match register.access {
        Access::WriteOnly => u32::MAX,
        _ => {
            let bits = |wanted: fn(Access) -> bool| {
                let fields = register.fields.iter().filter(|field| wanted(field.access));
                fields.fold(0, |bits, field| bits | mask(field.lowest, field.width))
            };
            bits(|access| access == Access::WriteOnly) & !bits(|access| access == Access::ReadWrite)
        }
    };
    let all = mask(0, register.bits);
    (all & !(acting | unreadable), all & (register.zero_acts | register.reset.unwrap_or(0) & unreadable & !acting))
}
