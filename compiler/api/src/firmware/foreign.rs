//! Joins firmware to the C objects of `[link] objects`, in both directions.

use std::sync::Arc;

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::{Reader, View};
use clef_front::{Db, DefId, Loc, Name};
use clef_image::foreign::{Address, Fault, Objects};
use clef_image::{Field, Fragment, Linker, Relocation, RelocationKind};
use clef_ir::Symbol;
use clef_ir::foreign::Foreign;
use clef_middle::Context;
use rustc_hash::FxHashSet;

use super::{Failure, helpers};
use crate::board::Board;
use crate::project::Project;
use crate::report::{Problem, problem};

/// `ClefStartup` calls it.
const CONSTRUCTORS: &str = "clef_constructors";

const CONDITIONAL_REACH: u32 = 1 << 20;

type NamedFile = (String, Arc<[u8]>);

#[derive(Default)]
pub(super) struct ForeignCode {
    files: Vec<NamedFile>,
    objects: Objects,
    /// The functions that C can call.
    pub exports: Vec<Export>,
    constructors: Vec<Address>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Export {
    pub name: Name,
    pub def: DefId,
    pub symbol: Symbol,
}

impl ForeignCode {
    /// `contents` are those of the project's objects. Tells whether any name may stand for something else now.
    pub fn update(&mut self, db: &dyn Db, project: &Project, contents: &[Arc<[u8]>]) -> Result<bool, Failure> {
        let names = project.objects.iter().map(|(path, _)| path.to_string_lossy().into_owned());
        let files: Vec<_> = names.zip(contents.iter().cloned()).collect();
        let is_same =
            |(new, old): (&NamedFile, &NamedFile)| new.0 == old.0 && (Arc::ptr_eq(&new.1, &old.1) || new.1 == old.1);
        let has_new_files = files.len() != self.files.len() || !files.iter().zip(&self.files).all(is_same);
        let mut objects = Objects::default();
        for (index, (name, bytes)) in files.iter().enumerate().filter(|_| has_new_files) {
            objects.add(index, name, bytes).map_err(|fault| Failure::Other(vec![located(project, fault)]))?;
        }
        let exports = exports(db, if has_new_files { &objects } else { &self.objects })?;
        if has_new_files {
            (self.files, self.objects) = (files, objects);
        }
        // The constructors are found afresh, as one could otherwise keep its own archive member in the image.
        let had_constructors = !std::mem::take(&mut self.constructors).is_empty();
        Ok(std::mem::replace(&mut self.exports, exports) != self.exports || has_new_files || had_constructors)
    }

    pub fn has_objects(&self) -> bool {
        !self.files.is_empty()
    }

    /// The handler of this name in C. A weak one is a vendor's stand-in.
    pub fn handler(&self, name: &str) -> Option<Name> {
        self.objects.owner(name).map(|(member, _)| member)
    }

    fn outside(&self, name: &str) -> Option<(Address, bool)> {
        let export = self.exports.iter().find(|export| export.name.as_str() == name).map(|export| export.symbol);
        let own = export.or_else(|| (name == CONSTRUCTORS).then(|| helpers::own_section(name)));
        own.or_else(|| helpers::named(name)).map(|symbol| ((symbol, 1), own.is_some()))
    }

    /// The bytes of any symbol, with its imports resolved.
    pub fn fragment(&self, db: &dyn Db, symbol: Symbol) -> Arc<Fragment> {
        let fragment = match symbol {
            Symbol::Foreign(foreign) if let Foreign::Section { name, .. } = *foreign => {
                let linked = self.objects.fragment(symbol, &|name| self.outside(name));
                return Arc::new(linked.unwrap_or_else(|| self.own_code(name.as_str())));
            }
            _ => unlinked(db, symbol),
        };
        if !fragment.relocations.iter().any(|relocation| matches!(relocation.target, Symbol::Foreign(_))) {
            return fragment;
        }
        let mut linked = Fragment { relocations: Vec::new(), ..(*fragment).clone() };
        for &relocation in &fragment.relocations {
            match self.resolved(relocation) {
                Ok(relocation) => linked.relocations.push(relocation),
                Err(missing) => linked.diagnostics.push(*missing),
            }
        }
        Arc::new(linked)
    }

    fn resolved(&self, relocation: Relocation) -> Result<Relocation, Box<Diagnostic<Loc>>> {
        let Symbol::Foreign(foreign) = relocation.target else { return Ok(relocation) };
        let Foreign::Import(import) = *foreign else { return Ok(relocation) };
        let (field, found) =
            (relocation.kind.field(), self.objects.resolve(import.symbol.as_str(), &|name| self.outside(name)));
        let (target, distance) = found.filter(|&address| self.objects.can_reach(field, address)).ok_or_else(|| {
            let message = format!("no object of the program has the function `{}`", import.symbol);
            Diagnostic::new(
                Code::Link,
                import.declared_at,
                message,
                "list its object or archive as `objects` under `[link]`",
            )
        })?;
        Ok(Relocation { kind: RelocationKind::Into(field, distance), target, ..relocation })
    }

    fn own_code(&self, name: &str) -> Fragment {
        if name != CONSTRUCTORS {
            return helpers::switch(name);
        }
        let call = |(index, &(target, distance)): (u32, _)| Relocation {
            offset: 2 + 4 * index,
            kind: RelocationKind::Into(Field::Call, distance),
            target,
        };
        // push {r4, lr}; the calls; pop {r4, pc}
        let code = helpers::code(&[&[0xB510], &vec![0; 2 * self.constructors.len()][..], &[0xBD10]].concat());
        Fragment { relocations: (0..).zip(&self.constructors).map(call).collect(), ..code }
    }

    /// Tells whether the walk has come to members with more constructors.
    pub fn find_constructors(&mut self, linker: &Linker) -> bool {
        if !self.has_objects() {
            return false;
        }
        let found = self.objects.constructors(&reached(linker), &|name| self.outside(name));
        std::mem::replace(&mut self.constructors, found) != self.constructors
    }

    pub fn faults(&self, linker: &Linker, project: &Project, board: &Board) -> Vec<Problem> {
        let find =
            || self.objects.faults(&reached(linker), board.architecture, board.has_fpu, &|name| self.outside(name));
        self.has_objects().then(find).into_iter().flatten().map(|fault| located(project, fault)).collect()
    }
}

/// Clang may end a function with a conditional branch to another, and we add no veneers.
pub(super) fn check_reach(linker: &Linker, project: &Project, flash_size: u32) -> Result<(), Failure> {
    let is_short = |relocation: &Relocation| matches!(relocation.kind, RelocationKind::Into(Field::ConditionalJump, _));
    let find = || linker.walked().find(|(_, fragment)| fragment.relocations.iter().any(is_short));
    let Some((symbol, _)) = (flash_size >= CONDITIONAL_REACH).then(find).flatten() else { return Ok(()) };
    let message =
        format!("{symbol} has a conditional branch to another section, which cannot span an image of over 1 MB");
    Err(Failure::Other(vec![located(
        project,
        Fault { file: 0, message, hint: "compile it with `-fno-optimize-sibling-calls`" },
    )]))
}

/// The bytes of a symbol of Clef's, whose imports are still names.
pub(super) fn unlinked(db: &dyn Db, symbol: Symbol) -> Arc<Fragment> {
    match symbol {
        Symbol::Function(instance) => clef_thumb::code(db, instance).clone(),
        Symbol::Foreign(foreign) if let Foreign::Callback(function, signature) = *foreign => {
            Arc::new(clef_thumb::callback(db, function, &signature))
        }
        _ => Arc::new(clef_thumb::data(db, symbol)),
    }
}

fn reached(linker: &Linker) -> FxHashSet<Symbol> {
    linker.walked().map(|(symbol, _)| symbol).collect()
}

fn exports(db: &dyn Db, objects: &Objects) -> Result<Vec<Export>, Failure> {
    let mut exports: Vec<Export> = Vec::new();
    for &(name, def) in &View::new(db, Reader::Driver).program().exports {
        let in_clef = exports.iter().find(|earlier| earlier.name == name).map(|earlier| earlier.def.to_string());
        let in_c =
            objects.owner(name.as_str()).filter(|(_, is_archived)| !is_archived).map(|(member, _)| member.to_string());
        if let Some(other) = in_clef.or(in_c) {
            let message = format!("the symbol `{name}` is also defined by {other}");
            return Err(Failure::Code(vec![Diagnostic::new(
                Code::Link,
                Loc::head(def),
                message,
                "give one of them another name",
            )]));
        }
        let symbol = Context::new(db, def).callback(def).map_err(|found| Failure::Code(vec![*found]))?;
        exports.push(Export { name, def, symbol });
    }
    Ok(exports)
}

fn located(project: &Project, Fault { file, message, hint }: Fault) -> Problem {
    *problem(Code::Link, Some(project.objects[file].1.clone()), message, hint)
}
