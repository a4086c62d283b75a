//! `clefc doc`.

use crate::folder::Folder;

const PACKAGE: &str = "/// Talks to `sensors`. <script>alert(1)</script>
module Main

/// One [reading](javascript:alert(2)).
type Reading = private { Raw: int }

module Units =
    /// In tenths of a degree.
    let tenths (reading: Reading) = reading.Raw

    let private secretHelper = 1
";

#[test]
fn a_package_gets_pages_for_what_is_public_and_its_comments_stay_text() {
    let folder = Folder::with_program(PACKAGE);
    folder.clefc("doc").succeeds().says("targets/doc/index.html");
    assert_eq!(
        folder.list("targets/doc"),
        ["Main.Units.html", "Main.html", "entries.js", "index.html", "search.js", "style.css"]
    );
    let (outer, inner) = (folder.text("targets/doc/Main.html"), folder.text("targets/doc/Main.Units.html"));
    assert!(inner.contains("<b>let</b> tenths (reading: <a href=\"Main.html#Reading\">Reading</a>) : int"), "{inner}");
    assert!(outer.contains("<code>sensors</code>. &lt;script&gt;") && !outer.contains("javascript:"), "{outer}");
    assert!(!outer.contains("Raw") && !inner.contains("secretHelper"));
    assert!(
        folder
            .text("targets/doc/entries.js")
            .contains(r#"["Main.Units.tenths","Main.Units.html#tenths","In tenths of a degree."]"#)
    );

    folder.write("src/Main.clef", "let a = missing");
    folder.clefc("doc").exits(1).says("there is no name `missing`");
}

#[test]
fn every_link_in_the_librarys_reference_leads_somewhere() {
    let folder = Folder::with(&[]);
    folder.clefc("doc --library --out .").succeeds();
    let pages: std::collections::HashMap<String, String> =
        folder.list("").into_iter().map(|name| (name.clone(), folder.text(&name))).collect();
    assert!(pages["Gpio.html"].contains("id=\"toggle\"") && !pages.contains_key("ClefRegion.html"));
    for (name, page) in &pages {
        for link in page.split("href=\"").skip(1).filter_map(|rest| rest.split('"').next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = pages.get(if file.is_empty() { name.as_str() } else { file });
            assert!(
                target.is_some_and(|target| anchor.is_empty() || target.contains(&format!("id=\"{anchor}\""))),
                "{name}: {link}"
            );
        }
    }
}
