//! Coarse facts about a definition that most edits to its body leave alone.
//!
//! A caller in another file reads these first, and looks at the callee's code only if they give it a reason. That
//! keeps a body edit from reaching its callers.

use crate::gateway::{Reader, View};
use crate::hir::{self, DefinitionKind};
use crate::items::def_source;
use crate::{Db, DefId, DefKey, Name, infer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// The first member of its `let rec` group, if it is in one.
    pub group: Option<DefId>,
    pub is_inline: bool,
    pub is_never_inlined: bool,
    /// So short that its code may be no larger than a call.
    pub is_tiny: bool,
    /// It is mentioned once, and no other file can add a mention.
    pub has_one_use: bool,
    /// It or a function that it calls applies a function value, so a tail call to it may come back to the caller.
    pub applies_value: bool,
    /// It or a function that it calls creates an object.
    pub allocates: bool,
    /// It is a member of a user's type, which generic code may call without naming it.
    pub is_dispatched: bool,
    /// Every call of it has constant arguments, and is replaced by its result.
    pub is_compile_time: bool,
    /// The field of the board's descriptor that it stands for.
    pub board_path: Option<Name>,
    /// It or what it mentions has a `board_path`, and so calls code that its source does not show.
    pub uses_board: bool,
    /// The library and the symbol of an extern.
    pub foreign: Option<(Name, Name)>,
}

const TINY_EXPRESSIONS: u32 = 10;

#[salsa::tracked(returns(copy))]
pub(crate) fn traits<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Traits {
    let _span = tracing::info_span!("traits").entered();
    let def = key.def(db);
    let (Some(source), Some(inferred)) = (def_source(db, key), infer::inferred(db, def)) else {
        return Traits::default();
    };
    let view = View::new(db, Reader::File(def.file));
    let DefinitionKind::Value(binding, marks) = &hir::definition(db, key).kind else { return Traits::default() };
    let mut traits = Traits {
        is_compile_time: marks.is_compile_time,
        is_never_inlined: marks.is_never_inlined,
        board_path: marks.board_path,
        foreign: marks.foreign,
        uses_board: marks.board_path.is_some(),
        group: source.recursive_group.first().copied(),
        is_inline: binding.is_inline || marks.board_path.is_some(),
        is_tiny: inferred.body.facts.expressions <= TINY_EXPRESSIONS,
        is_dispatched: !def.file.is_library() && matches!(source.role, crate::items::Role::Member(_)),
        ..Traits::default()
    };
    let group = if source.recursive_group.is_empty() { &[def] } else { &source.recursive_group[..] };
    // The first member finds out what holds for them all.
    if let Some(&first) =
        group.iter().find(|&&member| infer::inferred(db, member).is_some()).filter(|&&first| first != def)
    {
        let Traits { applies_value, allocates, uses_board, .. } = view.traits(first);
        return Traits { applies_value, allocates, uses_board, ..traits };
    }
    let members: rustc_hash::FxHashSet<DefId> = group.iter().copied().collect();
    for member in group.iter().filter_map(|&member| infer::inferred(db, member)) {
        traits.applies_value |= member.body.facts.applies_value;
        traits.allocates |= member.body.facts.allocates;
        for &callee in member.body.references.iter().filter(|callee| !members.contains(callee)) {
            let is_function = view.signature(callee).is_some_and(|signature| !signature.is_stored());
            let callee = view.traits(callee);
            traits.uses_board |= callee.uses_board;
            if is_function {
                traits.applies_value |= callee.applies_value;
                traits.allocates |= callee.allocates;
            }
        }
    }
    traits
}
