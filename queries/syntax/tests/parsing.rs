//! What parses, into which shape, and that nothing breaks the parser.

use clef_syntax::{MAX_NESTING, Node, SyntaxKind, parse};

const WHOLE_LANGUAGE: &str = include_str!("whole_language.clef");

fn cases() -> impl Iterator<Item = &'static str> {
    WHOLE_LANGUAGE.split("// ----\n")
}

#[test]
fn the_whole_language_parses() {
    let mut failures = Vec::new();
    for case in cases() {
        for error in parse(case).errors {
            let rest_of_line = case[error.range.start().into()..].lines().next().unwrap_or_default();
            failures.push(format!("{}: {rest_of_line}", error.message));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_way_a_file_is_saved_changes_no_tree() {
    for case in cases() {
        let saved_on_windows = format!("\u{feff}{}", case.trim_end().replace('\n', "\r\n"));
        assert_eq!(parse(&saved_on_windows).root().dump(), parse(case).root().dump());
    }
}

#[test]
fn operators_and_layout_group_as_in_fsharp() {
    let expectations = [
        ("a + b * c - d", "{{a + {b * c}} - d}"),
        ("a :: b :: c", "{a :: {b :: c}}"),
        ("a || b && c = d", "{a || {b && {c = d}}}"),
        ("a &&& b <<< c = d", "{{{a &&& b} <<< c} = d}"),
        ("f -1", "{f {- 1}}"),
        ("f - 1", "{f - 1}"),
        ("f x.[0] y", "{f {x . [ 0 ]} y}"),
        ("f x [0]", "{f x {[ 0 ]}}"),
        ("a<b && c>d", "{{a < b} && {c > d}}"),
        ("x <- a, b", "{x <- {a , b}}"),
        ("f\n  a\n|> g", "{{f a} |> g}"),
        ("if a then\n  if b then c\nelse d", "{if a then {if b then c} else d}"),
        ("if a then\n  if b then c\n  else d", "{if a then {if b then c else d}}"),
    ];
    for (text, expected) in expectations {
        let parsed = parse(text);
        assert_eq!(parsed.errors, [], "{text}");
        assert_eq!(grouping(parsed.root()), expected, "{text}");
    }
}

/// The tokens, with braces around each node of several parts.
fn grouping(node: Node) -> String {
    let nodes = node.nodes().map(|child| (child.range().start(), grouping(child)));
    let tokens = node.tokens().map(|token| (token.range().start(), token.text().to_owned()));
    let mut parts: Vec<_> = nodes.chain(tokens).collect();
    parts.sort();
    let texts: Vec<_> = parts.into_iter().map(|(_, text)| text).collect();
    if texts.len() == 1 { texts.concat() } else { format!("{{{}}}", texts.join(" ")) }
}

#[test]
fn a_broken_declaration_leaves_its_neighbours_whole() {
    let parsed = parse("let a = (1 +\nlet b = 2\ntype = 3\nlet c = 4\n");
    assert_eq!(parsed.errors.len(), 2);
    let groups: Vec<String> = parsed.root().nodes_of(SyntaxKind::LetGroup).map(Node::text).collect();
    assert_eq!(groups[1..], ["let b = 2", "let c = 4"]);
}

#[test]
fn any_text_parses_to_a_tree_of_all_its_bytes() {
    const MARKS: &[&str] = &[
        "\"", "\"\"\"", "$\"", "@\"", "'", "``", "(*", "*)", "//", "{", "}", "(", ")", "[|", "[<", "<", ">", "\\", "#",
        "#else", "\n", "\n    ", "\t", "\r", "é", "\u{feff}", "\0", "0x", "1e", ".", ":",
    ];
    let words: Vec<&str> = WHOLE_LANGUAGE.split_inclusive([' ', '\n']).collect();
    let cases: Vec<&str> = cases().collect();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..20_000 {
        let mut text = if round % 4 == 0 { String::new() } else { random.choice(&cases).unwrap().to_string() };
        for _ in 0..random.usize(1..30) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(..3) * random.usize(..8));
            let pool = if random.bool() { MARKS } else { &words };
            text.replace_range(start..end, random.choice(pool).unwrap());
        }
        let parsed = parse(&text);
        assert_eq!(parsed.root().text(), text);
        for error in parsed.errors {
            assert!(text.get(std::ops::Range::<usize>::from(error.range)).is_some(), "{error:?} in {text:?}");
        }
    }
}

#[test]
fn nesting_past_the_limit_is_one_error() {
    const STACK_BYTES: usize = 256 << 20;
    let repeated = [
        ("let x = ", "("),
        ("let x = ", "[| "),
        ("let x = ", "{ A = "),
        ("let x = ", "1 + "),
        ("let x = ", "- "),
        ("let x = ", "$\"{"),
        ("let x = a", ".b"),
        ("let x = ", "fun a -> "),
        ("let x = ", "if a then b else "),
        ("let x = ", "match a with _ -> "),
        ("let x = ", "let y = "),
        ("let f ", "("),
        ("let x: ", "int -> "),
        ("let x: int", " option"),
        ("", "module M = "),
    ];
    let check = move || {
        for (start, link) in repeated {
            let errors = parse(&format!("{start}{}", link.repeat(10 * MAX_NESTING as usize))).errors;
            assert_eq!(errors.len(), 1, "{link}: {errors:?}");
        }
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(check).unwrap().join().unwrap();
}

#[test]
fn reparsing_is_the_same_after_any_earlier_text() {
    const INSERTED: &[&str] = &["\n", "let ", "\nlet x = ", "\ntype T = ", "[<A>]", "[<A>]\n", "(", "{", "é", ""];
    let mut random = fastrand::Rng::with_seed(2);
    let mut reparser = clef_syntax::Reparser::default();
    let mut text = String::new();
    for round in 0..3_000 {
        if round % 3 == 0 {
            text = "[<Literal>]\nlet a = 1\nlet f x =\n    x + a\n\n/// Doc\ntype R = { A: int }\n".repeat(3);
        }
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..2) * random.usize(..12));
        text.replace_range(start..end, random.choice(INSERTED).unwrap());
        let (again, whole) = (reparser.parse(&text.as_str().into()), parse(&text));
        assert!(again.green == whole.green && again.errors == whole.errors, "{text}");
    }
}

#[test]
fn reparsing_gives_what_a_whole_parse_gives() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/programs");
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let programs = files.filter(|path| path.extension().is_some_and(|extension| extension == "clef"));
    let cut_in_the_middle = [
        "let a = \"\"\"\nlet b = 1\n\"\"\"\n",
        "(*\nlet a = 1\n*)\n",
        "[<Literal>]\n\nlet a = 1",
        "let a =\nlet b = 1",
    ];
    let mut reparser = clef_syntax::Reparser::default();
    for text in programs.map(|path| std::fs::read_to_string(path).unwrap()).chain(cut_in_the_middle.map(str::to_owned))
    {
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        for dropped in (0..=lines.len()).rev().step_by(11) {
            let line = lines.get(dropped).unwrap_or(&"");
            let half_typed = format!("{}\n", &line[..line.floor_char_boundary(line.len() * 2 / 3)]);
            for rest in ["", &half_typed] {
                let edited =
                    [&lines[..dropped], &[rest], lines.get(dropped + 1..).unwrap_or_default()].concat().concat();
                let (again, whole) = (reparser.parse(&edited.as_str().into()), clef_syntax::parse(&edited));
                assert!(again.green == whole.green && again.errors == whole.errors, "{edited}");
            }
        }
    }
}
