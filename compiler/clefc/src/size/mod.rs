//! `clefc size`: what takes the flash, the RAM and the stack.

mod treemap;

use std::cmp::Reverse;

use clef_compiler::{Size, StackStep, SymbolUsage, Usage};
use serde_json::json;

pub use self::treemap::treemap;
use crate::arguments::MessageFormat;
use crate::messages::print_line;

pub fn print(size: Size, usage: &Usage, format: MessageFormat) {
    let mut symbols: Vec<&SymbolUsage> = usage.symbols.iter().collect();
    symbols.sort_by_key(|symbol| Reverse(symbol.flash.max(symbol.ram)));
    match format {
        MessageFormat::Json => print_line(&as_json(size, usage, &symbols)),
        MessageFormat::Human => print_line(&[table(&symbols), chain(usage), totals(size, usage)].join("\n\n")),
    }
}

fn table(symbols: &[&SymbolUsage]) -> String {
    let row = |symbol: &&SymbolUsage| {
        let [flash, ram] =
            [symbol.flash, symbol.ram].map(|bytes| if bytes == 0 { String::new() } else { bytes.to_string() });
        let (frame, deepest) =
            symbol.stack.map(|(frame, deepest)| (frame.to_string(), bound(deepest))).unwrap_or_default();
        format!("\n{flash:>8} {ram:>8} {frame:>6} {deepest:>9}  {}", symbol.name)
    };
    format!("   Flash      RAM  Frame     Stack  Name{}", symbols.iter().map(row).collect::<String>())
}

fn chain(usage: &Usage) -> String {
    let title = match (usage.recursion.is_empty(), usage.foreign_callers.is_empty()) {
        (true, true) => "The deepest calls:",
        (true, false) => "Calls that lead to C:",
        (false, _) => "Calls that lead to recursion:",
    };
    let row = |step: &StackStep| {
        format!("\n{:>8}  {}", step.bytes, step.function.as_deref().unwrap_or("(registers that an interrupt saves)"))
    };
    format!("{title}{}", usage.deepest.iter().map(row).collect::<String>())
}

fn totals(size: Size, usage: &Usage) -> String {
    let region = if size.region > 0 { format!(", and {} of region", size.region) } else { String::new() };
    let stack = size.stack.map_or("no bound".to_owned(), |bound| format!("at most {bound} bytes"));
    let recursion = usage.recursion.iter().map(|group| format!("\n       recursion in {}", group.join(", ")));
    let recursion = recursion.chain(
        usage.foreign_callers.iter().map(|caller| format!("\n       no bound covers the C code that {caller} calls")),
    );
    format!(
        "Flash  {} bytes\nRAM    {} bytes of variables{region}\nStack  {stack}, with room for {}{}",
        size.flash,
        size.ram,
        size.stack_room,
        recursion.collect::<String>()
    )
}

fn bound(bytes: Option<u32>) -> String {
    bytes.map_or("unbounded".to_owned(), |bytes| bytes.to_string())
}

fn as_json(size: Size, usage: &Usage, symbols: &[&SymbolUsage]) -> serde_json::Value {
    let symbol = |symbol: &&SymbolUsage| {
        let (frame, stack) = symbol.stack.unzip();
        json!({
            "name": symbol.name,
            "file": symbol.file,
            "flash": symbol.flash,
            "ram": symbol.ram,
            "frame": frame,
            "stack": stack,
        })
    };
    let step = |step: &StackStep| json!({ "function": step.function, "bytes": step.bytes });
    json!({
        "event": "size",
        "flash": size.flash,
        "ram": size.ram,
        "stack": size.stack,
        "region": size.region,
        "stack_room": size.stack_room,
        "deepest": usage.deepest.iter().map(step).collect::<Vec<_>>(),
        "recursion": usage.recursion,
        "foreign": usage.foreign_callers,
        "symbols": symbols.iter().map(symbol).collect::<Vec<_>>(),
    })
}
