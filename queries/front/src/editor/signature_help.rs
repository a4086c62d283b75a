//! The function whose arguments are being typed.

use clef_syntax::SyntaxKind::*;
use clef_syntax::{Node, TextRange, TextSize};

use super::completion::is_in_word;
use super::description::describe_entity;
use super::{Description, Draft, Entity};
use crate::items::items;
use crate::{Db, DefId, FileId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signatures {
    /// One, or the overloads of a method.
    pub overloads: Vec<Description>,
    /// The index of the first overload that has the parameter, and that of the parameter.
    pub overload: usize,
    pub parameter: usize,
}

pub fn signature_help(db: &dyn Db, file: FileId, offset: TextSize) -> Option<Signatures> {
    let text = db.gateway().source(db, file)?.text(db);
    let (before, after) = text.split_at_checked(offset.into())?;
    // An argument that is not there yet gets a stand-in.
    let (draft, offset) = match before.ends_with([' ', '(', ',', '\n']) {
        true if !after.starts_with(is_in_word) => {
            (Draft::with_cursor(db, file, text, TextRange::empty(offset), " ")?, offset)
        }
        true => (Draft::of(db, file)?, offset),
        false => (Draft::of(db, file)?, offset.checked_sub(TextSize::new(1))?),
    };
    let is_in_arguments =
        |node: &Node| node.kind() == ApplyExpr && node.first().is_some_and(|head| head.range().end() <= offset);
    let call = draft.root().path_to(offset).into_iter().rfind(is_in_arguments)?;
    let head =
        call.first().map(|head| if head.kind() == TypeApplyExpr { head.first().unwrap_or(head) } else { head })?;
    let found = draft.occurrence_at(head.range().end().checked_sub(TextSize::new(1))?)?;
    let entities = match found.entity {
        Entity::Def(def) => overloads(db, def).into_iter().map(Entity::Def).collect(),
        entity => vec![entity],
    };
    let mut overloads: Vec<Description> =
        entities.into_iter().filter_map(|entity| describe_entity(db, entity, found.ty, file)).collect();
    overloads.retain(|overload| !overload.parameters.is_empty());

    let (position, argument) =
        call.nodes().skip(1).enumerate().filter(|(_, argument)| argument.range().start() <= offset).last()?;
    let tuple = argument.node(Block).and_then(|block| block.node(TupleExpr));
    let commas = tuple.into_iter().flat_map(Node::tokens).filter(|comma| comma.range().start() <= offset).count();
    let is_curried = overloads.first()?.signature[overloads[0].parameters[0].clone()].starts_with('(');
    let parameter = if is_curried { position } else { commas };
    let overload = overloads.iter().position(|overload| parameter < overload.parameters.len()).unwrap_or(0);
    Some(Signatures { overloads, overload, parameter })
}

/// Those of a type are its constructors.
fn overloads(db: &dyn Db, def: DefId) -> Vec<DefId> {
    let defs = db.gateway().source(db, def.file).into_iter().flat_map(|file| items(db, file).defs.keys().copied());
    match def.is_type {
        true => defs.filter(|other| other.is_constructor() && other.module == def.module.child(def.name)).collect(),
        false => {
            defs.filter(|other| (other.module, other.name, other.is_type) == (def.module, def.name, false)).collect()
        }
    }
}
