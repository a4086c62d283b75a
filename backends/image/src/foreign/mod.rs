//! C objects and archives. Each section is a symbol of the image, so one that nothing reaches is left out.

mod attributes;
mod fields;
mod member;
mod relocatable;

use std::collections::hash_map::Entry;

use clef_front::Name;
use clef_ir::Symbol;
use clef_ir::foreign::Foreign;
use object::read::archive::ArchiveFile;
use rustc_hash::{FxHashMap, FxHashSet};

use self::member::{Location, Member, Reference, Section, Target};
pub use self::relocatable::relocatable;
use crate::{Architecture, Field, Fragment, Relocation, RelocationKind};

/// What a name stands for: a symbol, and a distance into it that is odd for code.
pub type Address = (Symbol, i32);

/// Looks a name up outside the objects, and says whether its answer comes before a strong one of theirs.
pub type Outside<'a> = &'a dyn Fn(&str) -> Option<(Address, bool)>;

#[derive(Default)]
pub struct Objects {
    members: Vec<Member>,
    by_name: FxHashMap<Name, usize>,
    globals: FxHashMap<String, Definition>,
}

#[derive(Clone, Copy)]
struct Definition {
    member: usize,
    location: Location,
    is_weak: bool,
}

/// Something wrong with one of the linked files.
pub struct Fault {
    pub file: usize,
    pub message: String,
    pub hint: &'static str,
}

impl Objects {
    /// Adds the `file`th object or archive.
    pub fn add(&mut self, file: usize, name: &str, bytes: &[u8]) -> Result<(), Fault> {
        let unreadable = |name: &str, fault: &dyn std::fmt::Display| Fault {
            file,
            message: format!("cannot link {name}: {fault}"),
            hint: "compile it with `arm-none-eabi-gcc -c`, or Clang for the board's core",
        };
        let Ok(archive) = ArchiveFile::parse(bytes) else {
            return self
                .insert(Member::read(Name::new(name), file, false, bytes).map_err(|fault| unreadable(name, &fault))?);
        };
        for member in archive.members() {
            let (own, bytes) = member
                .and_then(|member| Ok((member.name(), member.data(bytes)?)))
                .map_err(|fault| unreadable(name, &fault))?;
            let mut name = format!("{name}:{}", String::from_utf8_lossy(own));
            while self.by_name.contains_key(&Name::new(&name)) {
                name.push('+');
            }
            self.insert(Member::read(Name::new(&name), file, true, bytes).map_err(|fault| unreadable(&name, &fault))?)?;
        }
        Ok(())
    }

    /// A strong symbol replaces a weak one, and an object's one of an archive. Among archives the first holds.
    fn insert(&mut self, mut member: Member) -> Result<(), Fault> {
        let index = self.members.len();
        for (name, location, is_weak) in std::mem::take(&mut member.globals) {
            let definition = Definition { member: index, location, is_weak };
            let mut entry = match self.globals.entry(name) {
                Entry::Occupied(entry) => entry,
                Entry::Vacant(entry) => {
                    entry.insert(definition);
                    continue;
                }
            };
            let earlier = self.members.get(entry.get().member).unwrap_or(&member);
            if !is_weak && (entry.get().is_weak || earlier.is_archived && !member.is_archived) {
                entry.insert(definition);
            } else if !is_weak && !member.is_archived {
                let message = format!("`{}` is defined in both {} and {}", entry.key(), earlier.name, member.name);
                return Err(Fault { file: member.file, message, hint: "remove one of them, or make it weak" });
            }
        }
        self.by_name.insert(member.name, index);
        self.members.push(member);
        Ok(())
    }

    /// The member that has a strong definition of a name, and whether that is in an archive.
    pub fn owner(&self, name: &str) -> Option<(Name, bool)> {
        let member = &self.members[self.globals.get(name).filter(|found| !found.is_weak)?.member];
        Some((member.name, member.is_archived))
    }

    pub fn resolve(&self, name: &str, outside: Outside) -> Option<Address> {
        let own = self.globals.get(name).and_then(|found| self.locate(found.member, found.location));
        match outside(name) {
            Some((address, true)) => Some(address),
            other => own.or(other.map(|(address, _)| address)),
        }
    }

    fn locate(&self, member: usize, (section, distance): Location) -> Option<Address> {
        Some((self.members[member].sections.get(&section)?.symbol, distance))
    }

    fn follow(&self, member: usize, reference: &Reference, outside: Outside) -> Option<Address> {
        let (symbol, distance) = match &reference.target {
            Target::Local(location) => self.locate(member, *location)?,
            Target::Global { name, .. } => self.resolve(name, outside)?,
        };
        Some((symbol, distance.wrapping_add(reference.addend)))
    }

    fn section(&self, symbol: Symbol) -> Option<(usize, &Section)> {
        let Symbol::Foreign(foreign) = symbol else { return None };
        let Foreign::Section { object, index, .. } = *foreign else { return None };
        let member = *self.by_name.get(&object)?;
        Some((member, self.members[member].sections.get(&index)?))
    }

    /// Whether a field can point to an address. Only code in flash is within a branch's reach.
    pub fn can_reach(&self, field: Field, (symbol, distance): Address) -> bool {
        let is_code = match self.section(symbol) {
            Some((_, Section { fragment, .. })) => fragment.is_code && (distance as u32) < fragment.size,
            // The low bit marks Thumb code.
            None => distance & !1 == 0,
        };
        is_code || !matches!(field, Field::Call | Field::Jump | Field::ConditionalJump)
    }

    /// None unless the symbol is a section. A reference that leads nowhere is one of the [`Self::faults`].
    pub fn fragment(&self, symbol: Symbol, outside: Outside) -> Option<Fragment> {
        let (member, section) = self.section(symbol)?;
        let mut fragment = section.fragment.clone();
        fragment.written.extend(fragment.is_mutable.then_some((symbol, false)));
        for reference @ &Reference { offset, field, addend, .. } in &section.references {
            match self.follow(member, reference, outside) {
                Some((target, distance)) => fragment.relocations.push(Relocation {
                    offset,
                    kind: RelocationKind::Into(field, distance),
                    target,
                }),
                None => {
                    let word = fragment.bytes[offset as usize..].first_chunk_mut()?;
                    *word = field.without_target(u32::from_le_bytes(*word), addend).to_le_bytes();
                }
            }
        }
        Some(fragment)
    }

    /// The members that are linked, in their order: every object, and those of archives that are reached.
    fn linked(&self, reached: &FxHashSet<Symbol>) -> impl Iterator<Item = (usize, &Member)> {
        let is_linked = |member: &Member| {
            !member.is_archived || member.sections.values().any(|section| reached.contains(&section.symbol))
        };
        self.members.iter().enumerate().filter(move |(_, member)| is_linked(member))
    }

    /// In the order in which they have to run.
    pub fn constructors(&self, reached: &FxHashSet<Symbol>, outside: Outside) -> Vec<Address> {
        let all = self
            .linked(reached)
            .flat_map(|(index, member)| member.constructors.iter().map(move |constructor| (index, constructor)));
        let mut all: Vec<_> = all.collect();
        all.sort_by_key(|(_, (priority, _))| *priority);
        let addresses = all.into_iter().filter_map(|(member, (_, reference))| self.follow(member, reference, outside));
        addresses.filter(|&address| self.can_reach(Field::Call, address)).collect()
    }

    pub fn faults(
        &self,
        reached: &FxHashSet<Symbol>,
        core: Architecture,
        has_fpu: bool,
        outside: Outside,
    ) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (index, member) in self.linked(reached) {
            let mut sections: Vec<_> =
                member.sections.iter().filter(|(_, section)| reached.contains(&section.symbol)).collect();
            sections.sort_by_key(|(index, _)| **index);
            let mismatch = member.attributes.mismatch(core, has_fpu);
            let mut found = Vec::from_iter(mismatch.map(|fault| {
                (fault.to_owned(), "compile it with the board's `-mcpu`, and `-mfloat-abi=soft` or `softfp`")
            }));
            for (_, section) in sections {
                found.extend(section.fault.iter().map(|fault| {
                    (format!("cannot be linked: {fault}"), "compile it without `-fPIC` and `-mpure-code`")
                }));
                found
                    .extend(section.references.iter().filter_map(|reference| self.fault_in(index, reference, outside)));
            }
            let mut seen = FxHashSet::default();
            let new = found.into_iter().filter(|(text, _)| seen.insert(text.clone()));
            faults.extend(new.map(|(text, hint)| Fault {
                file: member.file,
                message: format!("{} {text}", member.name),
                hint,
            }));
        }
        faults
    }

    fn fault_in(&self, member: usize, reference: &Reference, outside: Outside) -> Option<(String, &'static str)> {
        match (self.follow(member, reference, outside), &reference.target) {
            (Some(address), _) if self.can_reach(reference.field, address) => None,
            (Some((target, _)), _) => Some((
                format!("calls into {target}, where there is no code in flash"),
                "keep every function in a code section",
            )),
            (None, Target::Global { is_weak: true, .. }) => None,
            (None, Target::Global { name, .. }) => Some((
                format!("needs `{name}`, and nothing defines it"),
                "add the object or the archive that has it, such as libgcc.a, or mark a Clef function `[<Export>]`",
            )),
            (None, Target::Local(_)) => {
                Some(("refers to a section that is not loaded".to_owned(), "compile it with `-fno-exceptions`"))
            }
        }
    }
}
