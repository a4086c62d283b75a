//! What does not fit a memory or a budget.

use clef_front::Loc;
use clef_front::diagnostic::{Code, Diagnostic, listed};
use clef_image::{Image, MemoryMap, Overflow};
use clef_ir::Symbol;

use super::Failure;
use crate::Size;
use crate::database::Database;
use crate::project::Project;
use crate::report::problem;

pub(super) fn does_not_fit(overflow: &Overflow, memory: MemoryMap) -> Diagnostic<()> {
    let Overflow { region, capacity, needed, reserved, largest } = overflow;
    let users = if memory.has_region { "the stack and the region" } else { "the stack" };
    let stack = if *reserved > 0 { format!(", {reserved} of them for {users},") } else { String::new() };
    let message = format!(
        "the program is {} bytes too large for {region}: it needs {needed}{stack} and the board has {capacity}",
        needed - u64::from(*capacity)
    );
    let sizes: Vec<String> = largest.iter().map(|(name, size)| format!("{name} ({size} bytes)")).collect();
    Diagnostic::new(Code::DoesNotFit, (), message, format!("the largest are {}", sizes.join(", ")))
        .labelled("the program starts here")
}

/// Such a frame could reach past the addresses below RAM that are sure to fault.
pub(super) fn frame_beyond_ram((size, symbol): (u32, Symbol), memory: MemoryMap) -> Option<Diagnostic<Loc>> {
    let def = symbol.owner().filter(|_| size > memory.ram.size)?;
    let message = format!("`{symbol}` needs {size} bytes of stack, and the board has {} of RAM", memory.ram.size);
    Some(Diagnostic::new(Code::DoesNotFit, Loc::head(def), message, "make its arrays smaller").labelled("its frame"))
}

/// The worst case may never happen, and an overflow faults before it does harm. So this is no error.
pub(super) fn may_overflow(db: &Database, image: &Image, size: Size) -> Option<Diagnostic<()>> {
    let bound = size.stack.filter(|&bound| bound > image.stack_room())?;
    let message = format!("the stack can need {bound} bytes, and has {}", image.stack_room());
    let steps = image.usage(db).deepest.into_iter();
    let steps: Vec<String> =
        steps.map(|step| format!("{} ({})", step.function.as_deref().unwrap_or("an interrupt"), step.bytes)).collect();
    let hint = format!("the deepest calls are {}", steps.join(" -> "));
    Some(Diagnostic::new(Code::MayOverflow, (), message, hint).labelled("the program starts here"))
}

pub(super) fn check_budgets(db: &Database, image: &Image, project: &Project, size: Size) -> Result<(), Failure> {
    let budgets = [
        ("flash", Some(size.flash), &project.flash_budget),
        ("RAM", Some(size.ram), &project.ram_budget),
        ("stack", size.stack, &project.stack_budget),
    ];
    for (memory, used, budget) in budgets {
        let Some((limit, place)) = budget else { continue };
        let message = match used {
            Some(used) if used <= *limit => continue,
            Some(used) => format!("the program is {} bytes over its {memory} budget: it takes {used}", used - limit),
            None if !image.usage(db).foreign_callers.is_empty() => {
                "the stack has a budget, and no bound covers C code".to_owned()
            }
            None => {
                let recursive = image.usage(db).recursion.concat();
                format!("the stack has a budget and no bound, because of recursion in {}", listed(recursive))
            }
        };
        let hint = "see what takes the room with `clefc size`";
        return Err(Failure::Other(vec![*problem(Code::DoesNotFit, Some(place.clone()), message, hint)]));
    }
    Ok(())
}
