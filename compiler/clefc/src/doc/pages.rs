//! The reference as HTML. It works from a folder, without a server.

use std::collections::{HashMap, HashSet};

use clef_compiler::{Artifact, Kind, Symbol};
use html_escape::encode_quoted_attribute as escape;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;

use super::{Module, Modules};

const PAGE: &str = include_str!("../../templates/doc/page.html");
const FIXED_FILES: [(&str, &str); 2] = [
    ("style.css", include_str!("../../templates/doc/style.css")),
    ("search.js", include_str!("../../templates/doc/search.js")),
];
const KEYWORDS: [&str; 9] = ["let", "mutable", "member", "static", "new", "type", "and", "of", "with"];

pub(super) fn site(title: &str, modules: &Modules) -> Vec<Artifact> {
    let mut names = Names(HashSet::from(["index".to_owned()]));
    let files = modules.keys().map(|name| (name.as_str(), names.unique(name) + ".html")).collect();
    let mut site = Site { title, modules, files, types: HashMap::new() };
    let mut entries = Vec::new();
    for (name, module) in modules {
        let file = site.files[name.as_str()].clone();
        entries.push(json!([name, file, summary(&module.documentation)]));
        for (item, owner, anchor) in anchored(module) {
            let address = format!("{file}#{anchor}");
            let path =
                [name.as_str()].into_iter().chain(owner.map(|owner| owner.name.as_str())).chain([item.name.as_str()]);
            entries.push(json!([path.collect::<Vec<_>>().join("."), address, summary(documentation(item))]));
            if is_type(item) {
                site.types.entry(&item.name).or_default().push((name, address));
            }
        }
    }
    // One row does for a member's overloads.
    entries.dedup_by(|next, first| next[0] == first[0]);
    let pages = modules.iter().map(|(name, module)| (site.files[name.as_str()].clone(), site.module(name, module)));
    let index = [
        ("index.html".to_owned(), site.index()),
        ("entries.js".to_owned(), format!("var entries = {};\n", json!(entries))),
    ];
    let fixed = FIXED_FILES.map(|(name, text)| (name.to_owned(), text.to_owned()));
    index.into_iter().chain(pages).chain(fixed).map(|(name, text)| Artifact { name, bytes: text.into() }).collect()
}

/// Those that are taken, in small letters, as some file systems ignore case.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    /// One that is safe in a file's name and in an address.
    fn unique(&mut self, name: &str) -> String {
        let plain = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "_");
        let numbered = (2..).map(|number| format!("{plain}-{number}"));
        [plain.clone()].into_iter().chain(numbered).find(|name| self.0.insert(name.to_lowercase())).unwrap_or_default()
    }
}

/// The public declarations of a module in the order of the source, each with the type that it is part of and its anchor.
fn anchored(module: &Module) -> Vec<(&Symbol, Option<&Symbol>, String)> {
    let (mut anchors, mut all) = (Names::default(), Vec::new());
    for item in &module.items {
        all.push((item, None, anchors.unique(&item.name)));
        let parts = item.children.iter().filter(|part| part.is_public);
        all.extend(parts.map(|part| (part, Some(item), anchors.unique(&format!("{}.{}", item.name, part.name)))));
    }
    all
}

struct Site<'a> {
    title: &'a str,
    modules: &'a Modules,
    files: HashMap<&'a str, String>,
    /// By a type's name: the modules that have one, each with its address.
    types: HashMap<&'a str, Vec<(&'a str, String)>>,
}

impl Site<'_> {
    fn index(&self) -> String {
        self.page(self.title, &format!("<h1>{}</h1>\n{}", escape(self.title), self.table(|_| true)), "")
    }

    fn table(&self, is_listed: impl Fn(&str) -> bool) -> String {
        let row = |(name, module): (&String, &Module)| {
            let link = format!("<a href=\"{}\">{}</a>", self.files[name.as_str()], escape(name));
            format!("<tr><td>{link}</td><td>{}</td></tr>\n", markdown(&summary(&module.documentation)))
        };
        let rows: String = self.modules.iter().filter(|(name, _)| is_listed(name)).map(row).collect();
        if rows.is_empty() { rows } else { format!("<table>\n{rows}</table>\n") }
    }

    fn module(&self, name: &str, module: &Module) -> String {
        let mut body = format!("<h1><small>module</small> {}</h1>\n{}", escape(name), markdown(&module.documentation));
        body += &self.table(|other| other.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')));
        let mut contents = String::new();
        for (item, owner, anchor) in anchored(module) {
            let signature = item.description.as_ref().map_or(&item.name, |description| &description.signature);
            // The type's own text has its cases and fields already.
            if matches!(item.kind, Kind::Case | Kind::Field) && documentation(item).is_empty() {
                body += &format!("<span id=\"{anchor}\" class=\"mark\"></span>\n");
                continue;
            }
            let (class, code) = (if owner.is_some() { "part" } else { "item" }, self.linked(signature, name));
            body += &format!(
                "<section id=\"{anchor}\" class=\"{class}\">\n<pre>{code}</pre>\n{}</section>\n",
                markdown(documentation(item))
            );
            contents.extend(owner.is_none().then(|| format!("<a href=\"#{anchor}\">{}</a>\n", escape(&item.name))));
        }
        self.page(&format!("{name} - {}", self.title), &body, &contents)
    }

    /// A name links to its type where there is no doubt which that is.
    fn linked(&self, signature: &str, module: &str) -> String {
        let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '\'';
        let word = |piece: &str| {
            let (word, rest) = piece.split_at(piece.trim_end_matches(|letter| !is_in_word(letter)).len());
            let types = self.types.get(word).filter(|_| !rest.starts_with(':')).map_or(&[][..], Vec::as_slice);
            let in_this_module = types.iter().find(|found| found.0 == module);
            let only_one = types.first().filter(|_| types.len() == 1);
            let shown = match in_this_module.or(only_one) {
                _ if KEYWORDS.contains(&word) => format!("<b>{word}</b>"),
                Some((_, address)) => format!("<a href=\"{address}\">{}</a>", escape(word)),
                None => escape(word).into_owned(),
            };
            shown + &escape(rest)
        };
        signature.split_inclusive(|letter| !is_in_word(letter)).map(word).collect()
    }

    fn page(&self, title: &str, body: &str, contents: &str) -> String {
        let fill = |piece| match piece {
            "title" => escape(title),
            "package" => escape(self.title),
            "contents" => contents.into(),
            "body" => body.into(),
            _ => piece.into(),
        };
        PAGE.split("@@").map(fill).collect()
    }
}

fn is_type(symbol: &Symbol) -> bool {
    let is_extension = symbol.description.as_ref().is_some_and(|description| description.signature.ends_with(" with"));
    matches!(symbol.kind, Kind::Record | Kind::Union | Kind::Enum | Kind::Class | Kind::Type) && !is_extension
}

fn documentation(symbol: &Symbol) -> &str {
    symbol.description.as_ref().map_or("", |description| &description.documentation)
}

/// The first sentence.
fn summary(documentation: &str) -> String {
    let paragraph = documentation.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    paragraph.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}

/// HTML in a comment stays text, and a link cannot run a script.
fn markdown(text: &str) -> String {
    let is_safe =
        |address: &str| address.split_once(':').is_none_or(|(scheme, _)| ["http", "https", "mailto"].contains(&scheme));
    let events = Parser::new(text).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::Link { link_type, dest_url, title, id }) if !is_safe(&dest_url) => {
            Event::Start(Tag::Link { link_type, dest_url: "".into(), title, id })
        }
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
