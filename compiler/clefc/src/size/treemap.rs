//! A page with a treemap of the flash and one of the RAM. It has no script and loads nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clef_compiler::{Size, SymbolUsage, Usage};
use html_escape::encode_quoted_attribute as escape;
use streemap::Rect;

const TEMPLATE: &str = include_str!("../../templates/treemap.html");
/// Tiles are laid out in this shape, which the page scales.
const WHOLE: Rect<f64> = Rect { x: 0.0, y: 0.0, w: 200.0, h: 100.0 };

pub fn treemap(name: &str, size: Size, usage: &Usage) -> String {
    let reserved = |name: &str, ram| SymbolUsage { name: name.to_owned(), file: None, flash: 0, ram, stack: None };
    let stack = size.stack.unwrap_or(size.stack_room);
    let in_ram = [&usage.symbols[..], &[reserved("the stack", stack), reserved("the region", size.region)]].concat();
    let summary = [super::totals(size, usage), super::chain(usage)].join("\n\n");
    let body = format!(
        "<h1>{}</h1>\n<pre>{}</pre>\n<h2>Flash</h2>\n<div class=\"map\">\n{}</div>\n<h2>RAM</h2>\n<div class=\"map\">\n{}</div>",
        escape(name),
        escape(&summary),
        tiles(&usage.symbols, |symbol| symbol.flash),
        tiles(&in_ram, |symbol| symbol.ram),
    );
    TEMPLATE.replace("<!-- body -->", &body)
}

/// The symbols of one file lie together, and share a colour.
fn tiles(symbols: &[SymbolUsage], bytes: fn(&SymbolUsage) -> u32) -> String {
    /// The golden angle keeps neighbouring hues apart.
    const HUE_STEP: usize = 137;
    let mut files: BTreeMap<&str, Vec<&SymbolUsage>> = BTreeMap::new();
    for symbol in symbols.iter().filter(|symbol| bytes(symbol) > 0) {
        files.entry(symbol.file.as_deref().unwrap_or("other")).or_default().push(symbol);
    }
    let total = |(_, symbols): &(&str, Vec<&SymbolUsage>)| symbols.iter().map(|symbol| bytes(symbol)).sum();
    let mut html = String::new();
    for (index, ((file, symbols), area)) in divide(WHOLE, files, total).into_iter().enumerate() {
        for (symbol, Rect { x, y, w, h }) in divide(area, symbols, |symbol| bytes(symbol)) {
            let (name, size, hue) = (escape(&symbol.name), bytes(symbol), (210 + index * HUE_STEP) % 360);
            let [left, top, width, height] =
                [x / WHOLE.w, y / WHOLE.h, w / WHOLE.w, h / WHOLE.h].map(|part| 100.0 * part);
            let style = format!("left:{left:.3}%;top:{top:.3}%;width:{width:.3}%;height:{height:.3}%;--hue:{hue}");
            let title = format!("{name}: {size} bytes, {}", escape(file));
            html += &format!("<div style=\"{style}\" title=\"{title}\"><p>{name}<br>{size}</p></div>\n");
        }
    }
    html
}

fn divide<Item>(
    area: Rect<f64>,
    items: impl IntoIterator<Item = Item>,
    bytes: impl Fn(&Item) -> u32,
) -> Vec<(Item, Rect<f64>)> {
    let mut tiles: Vec<_> = items.into_iter().map(|item| (item, area)).collect();
    tiles.sort_by_key(|tile| Reverse(bytes(&tile.0)));
    streemap::squarify(area, &mut tiles, |tile| bytes(&tile.0).into(), |tile, place| tile.1 = place);
    tiles
}
