//! Where the compiler was when it panicked. It is found out only then, so a build pays nothing for it.

use std::cell::Cell;

use clef_front::DefKey;
use clef_front::gateway::SourceFile;
use clef_ir::Symbol;
use clef_middle::InstanceKey;
use salsa::plumbing::FromId;
use salsa::{Database, Id};

thread_local! {
    static SUBJECT: Cell<Option<Symbol>> = const { Cell::new(None) };
}

pub struct ActiveQuery {
    pub name: String,
    /// The function or the file that it is about. A query over the whole program has none.
    pub subject: Option<String>,
}

/// The queries that this thread is in, innermost first. Call it from a panic hook.
pub fn active_queries() -> Vec<ActiveQuery> {
    let stack = salsa::Backtrace::capture().map(|stack| stack.to_string()).unwrap_or_default();
    let queries = salsa::with_attached_database(|db| stack.lines().filter_map(|line| query(db, line)).collect());
    queries.unwrap_or_default()
}

/// Names the subject of a query whose key does not show it, because it has several arguments.
pub(crate) fn about<T>(symbol: Symbol, work: impl FnOnce() -> T) -> T {
    SUBJECT.set(Some(symbol));
    let result = work();
    SUBJECT.set(None);
    result
}

/// Salsa gives its stack only as text, with lines such as `0: infer(Id(3c00))`.
fn query(db: &dyn Database, line: &str) -> Option<ActiveQuery> {
    let (name, key) = line.split_once(": ")?.1.strip_suffix("))")?.split_once("(Id(")?;
    let index = u64::from_str_radix(key, 16).ok();
    let subject = index.and_then(|index| subject(db, Id::try_from_bits(index + 1)?));
    Some(ActiveQuery { name: name.to_owned(), subject: subject.or(SUBJECT.get().map(|symbol| symbol.to_string())) })
}

fn subject(db: &dyn Database, key: Id) -> Option<String> {
    Some(match &*db.ingredient_debug_name(db.zalsa().ingredient_index(key)) {
        "InstanceKey" => InstanceKey::from_id(key).instance(db).to_string(),
        "DefKey" => DefKey::from_id(key).def(db).to_string(),
        "SourceFile" => SourceFile::from_id(key).id(db).path(),
        "DesignKey" => clef_fpga::DesignKey::from_id(key).def(db).to_string(),
        "UnitKey" => clef_fpga::function_of(db, key).to_string(),
        _ => return None,
    })
}
