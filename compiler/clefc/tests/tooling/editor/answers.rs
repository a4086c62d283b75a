//! What a snapshot answers. In each program, `‸` marks the place that is asked about.

use std::path::Path;

use clef_compiler::{Compiler, Completions, Location, MemoryHost, Options, Snapshot};

const MANIFEST: &str = "[platform]\nboard = \"qemu-m0\"\n[build]\nsources = [\"Shapes.clef\", \"Main.clef\"]\n";
const SHAPES: &str = "/// Things with an area.
module Shapes

[<Measure>]
type mm

/// A place in the plane.
type Point = { X: int; Y: int }

type Shape =
    /// It has a radius.
    | Circle of radius: int
    | Box of Point * Point
    | Nothing

[<RequireQualifiedAccess>]
type Mode =
    | Fast
    | Slow of int

type Counter(start: int) =
    let mutable count = start
    member _.Count = count
    member this.Add(amount: int, times: int) = count <- this.Count + amount * times
    member _.Add(amount: int) = count <- count + amount
    member private _.Secret = 1

/// The edge of the sheet.
let edge = 2 * 105<mm>

let origin = { X = 0; Y = -1 }
let private hidden = 1

/// Scales a point.
let scale factor point = { X = point.X * factor; Y = point.Y * factor + hidden }
";

pub struct Project {
    pub compiler: Compiler,
    pub text: String,
    pub offset: usize,
}

impl Project {
    pub fn new(marked: &str) -> Self {
        let (host, text) = (MemoryHost::default(), marked.replace('‸', ""));
        [("app.fidproj", MANIFEST), ("Shapes.clef", SHAPES), ("Main.clef", &text)]
            .into_iter()
            .for_each(|(path, text)| host.set(path, text));
        Self {
            compiler: Compiler::new(host, "app.fidproj", Options::default()),
            text,
            offset: marked.find('‸').unwrap_or(0),
        }
    }
}

pub fn main_file() -> &'static Path {
    Path::new("Main.clef")
}

fn ask<T>(marked: &str, question: impl FnOnce(Snapshot, usize) -> T) -> T {
    let mut project = Project::new(marked);
    question(project.compiler.snapshot(), project.offset)
}

fn shown(location: &Location) -> String {
    format!("{}:{} {}", location.file.display(), location.line_and_column().0, &location.text[location.range.clone()])
}

#[test]
fn hover_has_types_units_documentation_and_values() {
    let cases = [
        ("let a = Shapes.ed‸ge", "let edge: int<mm> = 210<mm> // 0xD2; The edge of the sheet."),
        ("let a = Shapes.‸origin", "let origin: Point = { X = 0; Y = -1 }; "),
        ("let a = Shapes.scale‸ 2", "let scale (factor: int) (point: Point) : Point; Scales a point."),
        ("let a = Sha‸pes.edge", "module Shapes; Things with an area."),
        ("open Shapes\nlet f (p: Po‸int) = p", "type Point = { X: int; Y: int }; A place in the plane."),
        ("open Shapes\nlet f p = p.‸X", "X: int; "),
        ("open Shapes\nlet f s = match s with Cir‸cle r -> r | _ -> 0", "Circle(radius: int); It has a radius."),
        ("let f () =\n    let twice g x = g (g x)\n    tw‸ice ((+) 1) 2", "let twice (g: 'a -> 'a) (x: 'a) : 'a; "),
        ("let f items = items |> List.map (fun it‸em -> item + 1.0f)", "item: float32; "),
        ("let ‸table = [| Some 1.5; None |]", "let table: Option<float>[] = [| Some(1.5); None |]; "),
        ("let mutable ‸level = 3uy", "let mutable level: byte; "),
        ("let f (c: Shapes.Counter) = c.Co‸unt", "member Count: int; "),
        ("let f (count: int) =\n    let é = co‸unt +\n", "count: int; "),
    ];
    for (program, expected) in cases {
        let hover = ask(program, |snapshot, offset| snapshot.hover(main_file(), offset)).unwrap().expect(program);
        let value = hover.value.map(|value| format!(" = {value}")).unwrap_or_default();
        assert_eq!(format!("{}{value}; {}", hover.description.signature, hover.description.documentation), expected);
    }
}

#[test]
fn definitions_lie_in_any_file_and_in_the_library() {
    let cases = [
        ("let a = Shapes.Mode.Sl‸ow 1", "Shapes.clef:19 Slow"),
        ("let a = Shapes.Mo‸de.Slow 1", "Shapes.clef:17 Mode"),
        ("open Shapes\nlet a = { origin with ‸Y = 2 }", "Shapes.clef:8 Y"),
        ("let a = 3<Shapes.m‸m>", "Shapes.clef:5 mm"),
        ("let a = Shapes.Cou‸nter(1)", "Shapes.clef:21 Counter"),
        ("let f x =\n    let x = x + 1\n    ‸x", "Main.clef:2 x"),
        (
            "let (|Even|Odd|) n = if n % 2 = 0 then Even else Odd\nlet f = function O‸dd -> 1 | Even -> 0",
            "Main.clef:1 Odd",
        ),
        ("let (+++) a b = a + b\nlet c = 1 +‸++ 2", "Main.clef:1 +++"),
        ("let a = Gpio.Pull.U‸p", "<library>/Gpio.clef:8 Up"),
    ];
    for (program, expected) in cases {
        let found = ask(program, |snapshot, offset| snapshot.definition(main_file(), offset)).unwrap();
        assert_eq!(shown(&found.expect(program)), expected);
    }
}

#[test]
fn completion_knows_modules_members_labels_and_cases_in_broken_code() {
    let cases = [
        ("let a = Shapes.‸", "Box Circle Nothing edge origin scale Counter Mode Point Shape mm"),
        ("let a = Shapes.Mode.‸\nlet b = 1", "Fast Slow"),
        ("let f (p: Shapes.Point) =\n    if (p.‸\n    0", "X Y"),
        ("let f () =\n    let points = [ Shapes.origin ]\n    let y = (List.head points).‸", "X Y"),
        ("let f () = [ Shapes.origin ] |> List.map (fun p -> p.‸)", "X Y"),
        ("let f (c: Shapes.Counter) =\n    c.‸\n    ()", "Add Count"),
        ("type A(n: int) =\n    member this.First = this.‸\n    member _.Second = n", "First Second"),
        ("let a: Shapes.Point = { ‸ }", "X Y"),
        ("open Shapes\nlet a = { X = 1; ‸ }", "Y"),
        ("let a = { Shapes.origin with ‸ }", "X Y"),
        ("open Shapes\nlet f (s: Shape) =\n    match s with\n    | ‸", "Box Circle Nothing Shape"),
        ("let f first =\n    let firstTwice = first * 2\n    fir‸\nlet firstLater = 1", "first firstTwice"),
        ("open Sh‸", "Shapes"),
        ("let f (p: Shapes.Po‸) = 0", "Point"),
        ("let a = List.tryHe‸", "tryHead"),
        ("let a = \"text\".Len‸", "Length"),
    ];
    for (program, expected) in cases {
        let found = ask(program, |snapshot, offset| snapshot.completions(main_file(), offset)).unwrap();
        let Project { mut compiler, offset, .. } = Project::new(program);
        assert_eq!(compiler.snapshot_before(main_file()).completions(main_file(), offset).as_ref(), Ok(&found));
        assert_eq!(completions_after_typing_the_word(program), found, "{program}");
        let names: Vec<&str> = found.items.iter().map(|item| item.name.as_str()).collect();
        assert!(format!("{} ", names.join(" ")).starts_with(&format!("{expected} ")), "{program}: {names:?}");
        assert!(!["hidden", "Secret", "firstLater"].iter().any(|name| names.contains(name)), "{program}: {names:?}");
    }
    for program in ["// Shapes.‸", "let a = \"Shapes.‸\"", "let a = 1.‸", "let na‸ = 1"] {
        assert_eq!(
            ask(program, |snapshot, offset| snapshot.completions(main_file(), offset)).unwrap().items,
            [],
            "{program}"
        );
    }
}

/// The last check has seen the text without the word before the cursor.
fn completions_after_typing_the_word(program: &str) -> Completions {
    let (before, after) = program.split_once('‸').unwrap();
    let stem = before.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '.');
    let Project { mut compiler, offset, .. } = Project::new(program);
    let text = compiler.snapshot().text(main_file()).unwrap().unwrap();
    compiler.set_overlay(main_file(), [&text[..offset - (before.len() - stem.len())], after].concat());
    compiler.snapshot();
    compiler.set_overlay(main_file(), text.clone());
    let found = compiler.completions(main_file(), offset).unwrap();
    assert_eq!(compiler.snapshot().text(main_file()), Ok(Some(text)));
    found
}

#[test]
fn completions_key_by_key_are_those_of_a_fresh_snapshot() {
    for mark in ["", "\u{feff}"] {
        let Project { mut compiler, .. } = Project::new("‸");
        let mut typed = "let f (``scale of`` : int) scaled =\n    ".to_owned();
        for key in "Shapes.scale (scal + List.sumB) Shapes.origin.X1".chars() {
            typed.push(key);
            compiler.set_overlay(main_file(), format!("{mark}{typed}\nlet last = 1\n"));
            let found = compiler.completions(main_file(), typed.len());
            assert_eq!(found, compiler.snapshot().completions(main_file(), typed.len()), "{typed}");
        }
    }
}

#[test]
fn completions_within_a_word_follow_an_edit_to_another_file() {
    let Project { mut compiler, .. } = Project::new("‸");
    let names_after = |compiler: &mut Compiler, typed: &str| -> Vec<String> {
        compiler.set_overlay(main_file(), typed);
        compiler.completions(main_file(), typed.len()).unwrap().items.into_iter().map(|item| item.name).collect()
    };
    assert_eq!(names_after(&mut compiler, "let a = Shapes.ori"), ["origin"]);
    compiler.set_overlay(Path::new("Shapes.clef"), "module Shapes\nlet original = 1\n");
    assert_eq!(names_after(&mut compiler, "let a = Shapes.orig"), ["original"]);
}

#[test]
fn signature_help_marks_the_argument_that_is_typed() {
    let cases = [
        ("let a = Shapes.scale ‸", "(factor: int)"),
        ("let a = Shapes.scale 2 ‸\nlet b = 1", "(point: Point)"),
        ("let a = Shapes.scale (1 + 2‸) Shapes.origin", "(factor: int)"),
        ("let f (c: Shapes.Counter) = c.Add(1, ‸", "times: int"),
        ("let a = Shapes.Counter(‸)", "start: int"),
        ("let a = Shapes.Circle(‸", "radius: int"),
    ];
    for (program, expected) in cases {
        let help =
            ask(program, |snapshot, offset| snapshot.signature_help(main_file(), offset)).unwrap().expect(program);
        let overload = &help.overloads[help.overload];
        assert_eq!(&overload.signature[overload.parameters[help.parameter].clone()], expected, "{program}");
    }
}

#[test]
fn references_follow_the_meaning_and_not_the_spelling() {
    let program = "open Shapes\ntype Other = { X: bool }\nlet f (p: Point) (o: Other) = o.X && p.‸X > 0\nlet g ({ X = X }: Point) = X";
    let found = ask(program, |snapshot, offset| snapshot.references(main_file(), offset)).unwrap();
    let places: Vec<String> = found.iter().map(|found| shown(&found.location)).collect();
    let expected = [
        "Shapes.clef:8 X",
        "Shapes.clef:31 X",
        "Shapes.clef:35 X",
        "Shapes.clef:35 X",
        "Main.clef:3 X",
        "Main.clef:4 X",
    ];
    assert_eq!(places, expected);
    assert_eq!(found.iter().filter(|found| found.is_declaration).count(), 1);
}

#[test]
fn a_rename_that_could_change_the_program_is_refused() {
    let cases = [
        ("let a = List.m‸ap id []", "b", "belongs to the library"),
        ("let ‸a = 1", "let", "is not a name"),
        ("let ‸a = 1", "1st", "is not a name"),
        ("let f ‸a =\n    let b = 1\n    a + b", "b", "`b` already means something else at Main.clef:2"),
        ("let ‸a = 1\nlet b = 2", "b", "already has a `b`"),
        ("let a = Shapes.Not‸hing", "none", "capital letter"),
        ("type ‸A = { X: int\n           Y: int }", "Longer", "alignment of the lines at Main.clef:2"),
        ("type B() =\n    member _.Ret‸urn a = a", "Give", "has a meaning in the language"),
        ("let ‸a = 1\nlet b = ) a", "c", "unclear what `a` means at Main.clef:2"),
    ];
    for (program, name, expected) in cases {
        let reason =
            ask(program, |snapshot, offset| snapshot.rename(main_file(), offset, name)).unwrap().expect_err(program);
        assert!(reason.contains(expected), "{program}: {reason}");
    }
}

#[test]
fn each_fix_leaves_a_program_without_diagnostics() {
    let todo = "failwith \"not written yet\"";
    let cases = [
        ("let a = Shapes.orign", "Change `orign` to `origin`", "let a = Shapes.origin".to_owned()),
        (
            "let f (c: Shapes.Counter) = c.Cuont",
            "Change `Cuont` to `Count`",
            "let f (c: Shapes.Counter) = c.Count".to_owned(),
        ),
        (
            "module Main\r\n\r\nlet a = origin",
            "Add `open Shapes`",
            "module Main\r\n\r\nopen Shapes\r\n\r\nlet a = origin".to_owned(),
        ),
        (
            "module Inner =\n    let f (p: Point) = p",
            "Add `open Shapes`",
            "module Inner =\n    open Shapes\n    let f (p: Point) = p".to_owned(),
        ),
        (
            "open Shapes\nlet f s =\n    match s with\n    | Nothing -> 0 // none\n",
            "Add the missing cases",
            format!(
                "open Shapes\nlet f s =\n    match s with\n    | Nothing -> 0 // none\n    | Circle _ -> {todo}\n    | Box _ -> {todo}\n"
            ),
        ),
        (
            "let f = function Shapes.Mode.Slow 1 -> 0",
            "Add the missing cases",
            format!(
                "let f = function Shapes.Mode.Slow 1 -> 0 | Shapes.Mode.Fast -> {todo} | Shapes.Mode.Slow _ -> {todo}"
            ),
        ),
    ];
    for (program, title, expected) in cases {
        let Project { mut compiler, mut text, .. } = Project::new(program);
        let fixes = compiler.snapshot().fixes(main_file(), 0..text.len()).unwrap();
        let fix = fixes.iter().find(|fix| fix.title == title).unwrap_or_else(|| panic!("{program}: {fixes:?}"));
        text.replace_range(fix.edit.range.clone(), &fix.edit.text);
        assert_eq!(text, expected);
        compiler.set_overlay(main_file(), text);
        assert_eq!(compiler.snapshot().diagnostics(main_file()).unwrap(), [], "{program}");
    }
}

#[test]
fn type_hints_stand_where_there_is_no_annotation() {
    let Project { mut compiler, mut text, .. } =
        Project::new("let n = 1u\nlet f a (b: int) =\n    let c, d = a + b, 'x'\n    [ c, d ]\n");
    for hint in compiler.snapshot().type_hints(main_file(), 0..text.len()).unwrap().into_iter().rev() {
        text.insert_str(hint.offset, &format!("«{}»", hint.ty));
    }
    assert_eq!(
        text,
        "let n«uint32» = 1u\nlet f a«int» (b: int)«(int * char) list» =\n    let c«int», d«char» = a + b, 'x'\n    [ c, d ]\n"
    );
}
