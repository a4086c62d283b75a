//! The text of a project.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::model::{Board, File, Item, Kind, PACKAGES, Project, pick};

pub type Files = BTreeMap<String, String>;

pub const MANIFEST: &str = "app.fidproj";
const FOLDERS: [&str; PACKAGES] = ["base/", "drivers/", ""];

pub fn files(project: &Project) -> Files {
    let mut files = Files::new();
    let mut sources: [Vec<String>; PACKAGES] = Default::default();
    for (index, file) in project.files.iter().enumerate() {
        let name = format!("File{}.clef", file.path);
        files.insert(format!("{}{name}", FOLDERS[file.package]), source(file, &project.files[..index]));
        sources[file.package].push(name);
    }
    sources[PACKAGES - 1].push("Main.clef".to_owned());
    let [base, drivers, application] = sources.map(|sources| format!("[build]\nsources = {sources:?}\n"));
    let manifest = format!(
        "{application}output = \"image{}\"\n[platform]\nboard = \"{}\"\n[compilation]\nstack_size = {}\n\
         region_size = {}\nmemory_model = \"{}\"\n\
         [dependencies]\ndrivers = {{ path = \"drivers\" }}\n",
        project.output,
        if project.board.is_used { "MyBoard.clef" } else { "qemu-m33" },
        project.stack_size,
        project.region_size,
        if project.is_static { "static" } else { "region" },
    );
    let others = [
        ("base/base.fidproj", base),
        ("drivers/drivers.fidproj", format!("{drivers}[dependencies]\nbase = {{ path = \"../base\" }}\n")),
        (MANIFEST, manifest),
        ("MyBoard.clef", board(&project.board)),
        ("Main.clef", main(project)),
    ];
    files.extend(others.map(|(path, text)| (path.to_owned(), text)));
    files
}

fn board(board: &Board) -> String {
    let Board { core, flash_origin, ram_size, vectors, start, .. } = board;
    format!(
        "module MyBoard
open Board
let private start () = Mmio.write32 (Mmio.reg32 0x4000_0000u) {start}u
let board : Descriptor =
    {{ Qemu.m0 with
        Core = {core}
        Flash = {{ Origin = {flash_origin}u; Size = 1024 * 1024 }}
        Ram = {{ Origin = 0x2000_0000u; Size = {ram_size} }}
        HasFullVectors = true
        Interrupts = List.replicate {vectors} \"\"
        Start = start }}
"
    )
}

fn main(project: &Project) -> String {
    let mut text = format!("module Main\n{}[<EntryPoint>]\nlet main _ =\n", handler(project));
    text += "    let x = int (Mmio.read32 (Mmio.reg32 0x4000_0004u))\n";
    for (prefix, item) in exports(&project.files, false) {
        let mut rng = Rng::with_seed(project.main ^ u64::from(item.id));
        if rng.u32(..4) > 0 {
            text += &format!("    printfn \"%d\" {}\n", usage(&prefix, item, &mut rng));
        }
    }
    text + "    x\n"
}

/// What a handler touches changes the code of every function that touches it too.
fn handler(project: &Project) -> String {
    let mut text = "[<Interrupt(\"SysTick\")>]\nlet onTick () =\n    let x = 1\n".to_owned();
    for (prefix, item) in exports(&project.files, false) {
        let mut rng = Rng::with_seed(!project.main ^ item.body);
        if matches!(item.kind, Kind::Variable | Kind::Table) && rng.bool() {
            text +=
                &format!("    Mmio.write32 (Mmio.reg32 0x4000_0008u) (uint32 {})\n", usage(&prefix, item, &mut rng));
        }
    }
    if project.main.is_multiple_of(3) { String::new() } else { text + "    ignore x\n" }
}

/// Items, each with the qualifier that names it.
type Scope<'a> = Vec<(String, &'a Item)>;

fn exports(files: &[File], are_open: bool) -> Scope<'_> {
    let mut scope = Scope::new();
    for file in files {
        let prefix = if are_open { String::new() } else { format!("Module{}.", file.module) };
        scope.extend(file.items.iter().filter(|item| !item.is_private).map(|item| (prefix.clone(), item)));
    }
    scope
}

fn source(file: &File, earlier: &[File]) -> String {
    let mut text = format!("{}module Module{}\n", "// A comment.\n".repeat(file.comments), file.module);
    if file.opens_others {
        text.extend(earlier.iter().map(|other| format!("open Module{}\n", other.module)));
    }
    let mut scope = exports(earlier, file.opens_others);
    for item in &file.items {
        text += &definition(item, &scope);
        scope.push((String::new(), item));
    }
    text
}

fn definition(item: &Item, scope: &Scope) -> String {
    let mut rng = Rng::with_seed(item.body);
    let (name, ty, number) = (item.name, item.number_type, rng.u32(1..100));
    let access = if item.is_private { "private " } else { "" };
    let inline = if item.is_inline { "inline " } else { "" };
    let body = expression(item, scope, &mut rng);
    let definition = match item.kind {
        Kind::Function => {
            let parameters: String = (1..item.arity).map(|index| format!(" (p{index}: int)")).collect();
            let sum: String = (1..item.arity).map(|index| format!(" + p{index}")).collect();
            format!("let {inline}{access}f{name} (x: int){parameters} =\n    {ty} ({body}{sum})")
        }
        Kind::Generic => format!(
            "let {inline}{access}g{name} (step: 'T -> 'T) (value: 'T) (x: int) =\n    \
             if {body} > {number} then step value else value"
        ),
        Kind::Recursive => format!(
            "let rec {access}r{name} (x: int) = if x <= 0 then {ty} {number} else s{name} (x - 1)\n\
             and {access}s{name} (x: int) = r{name} (x - ({body} &&& 3))"
        ),
        Kind::Literal => format!("[<Literal>]\nlet {access}C{name} = {number}"),
        Kind::Value => format!("let {access}v{name} =\n    let x = {number}\n    {ty} ({body})"),
        Kind::Variable => format!("let mutable {access}m{name} = {ty} {}", number % 3),
        Kind::Table => format!("let {access}t{name} = Array.init {} (fun x -> {ty} ({body}))", 3 + item.arity),
        Kind::Record => {
            let mut fields = [format!("A{name}: {ty}"), format!("B{name}: int")];
            rng.shuffle(&mut fields);
            format!(
                "type R{name} = {{ {} }}\nlet {inline}{access}make{name} (x: int) = {{ A{name} = {ty} x; B{name} = {body} }}",
                fields.join("; ")
            )
        }
        Kind::Union => {
            let mut cases = [format!("Low{name}"), format!("High{name} of {ty}"), format!("Pair{name} of int * bool")];
            rng.shuffle(&mut cases);
            format!(
                "type U{name} = | {}\n\
                 let {inline}{access}pick{name} (x: int) = if x > {number} then High{name}({ty} ({body})) else Low{name}",
                cases.join(" | ")
            )
        }
        Kind::Closure => format!(
            "let {inline}{access}adder{name} (x: int) =\n    let offset = {body}\n    \
             if offset > {number} then (fun (y: int) -> {ty} (y + offset)) else (fun y -> {ty} y)"
        ),
        Kind::Holder => format!(
            "type H{name}<'T> = | Empty{name} | Full{name} of 'T[]\n\
             let {access}hold{name} (x: int) = if x <= 0 then Empty{name} else Full{name} [| {ty} ({body}) |]"
        ),
        Kind::Borrower => {
            let actions = [format!("kept{name} <- values"), "values.[0] <- x".to_owned(), "()".to_owned()];
            format!(
                "let mutable kept{name} = [| 1; 2 |]\nlet {inline}{access}take{name} (values: int[]) (x: int) =\n    \
                 {}\n    values.[x &&& 1] + kept{name}.[0] + {body}",
                actions[number as usize % 3]
            )
        }
        Kind::Tree => {
            let (rest, end) = if number % 2 == 0 {
                (format!("T{name}"), format!("Tip{name}"))
            } else {
                ("int list".to_owned(), "[ x ]".to_owned())
            };
            format!(
                "type T{name} = | Tip{name} | Fork{name} of {ty} * {rest}\nlet {access}grow{name} (x: int) = Fork{name}({ty} ({body}), {end})"
            )
        }
        Kind::Sequence => format!(
            "let {inline}{access}items{name} (x: int) = seq {{ for i in 0 .. {number} do if i > x then yield {ty} (i + {body}) }}"
        ),
        Kind::Members => format!(
            "type M{name} =\n    {{ N{name}: {ty} }}\n    \
             static member (+)(a: M{name}, b: M{name}) = {{ N{name} = a.N{name} + b.N{name} + {ty} {number} }}\n    \
             override this.ToString() = let x = int this.N{name} in string ({body})\n\
             let {access}wrap{name} (x: int) = {{ N{name} = {ty} x }}"
        ),
        Kind::Class => format!(
            "type K{name}(x: int) =\n    let mutable total: {ty} = {ty} {number}\n    \
             member _.Next() =\n        total <- total + {ty} ({body})\n        total"
        ),
        Kind::Pattern => format!(
            "let {inline}{access}(|P{name}|_|) (x: int) =\n    Result.toOption (result {{\n        \
             let! y = if x > {number} then Ok({body}) else Error x\n        return {ty} y }})"
        ),
        Kind::Measured => format!(
            "[<Measure>] type u{name}\nlet {inline}{access}scale{name} (x: int) = float32 ({body}) * {number}.5f<u{name}>"
        ),
        Kind::Task => {
            let (keyword, last) = match number % 2 {
                0 if !item.is_inline => {
                    ("rec ", format!("if x > 0 then return! task{name} (x - 1) else return {ty} kept.[0]"))
                }
                _ => (inline, format!("return {ty} kept.[x &&& 1]")),
            };
            let earlier = scope
                .iter()
                .filter(|(_, used)| matches!(used.kind, Kind::Task) && !(item.is_inline && used.is_private));
            let awaited: String =
                earlier.map(|(prefix, used)| format!("    let! _ = {prefix}task{} x\n", used.name)).collect();
            format!(
                "let {keyword}{access}task{name} (x: int) = async {{\n    let kept = [| {body}; x |]\n    \
         do! Async.Sleep {number}\n{awaited}    {last} }}"
            )
        }
        Kind::Enum => format!("type E{name} =\n    | Off = 0\n    | On = {number}"),
    };
    definition + "\n"
}

/// An `int`, from `x` and from what the item uses.
fn expression(item: &Item, scope: &Scope, rng: &mut Rng) -> String {
    let mut text = format!("(x {} {})", pick(rng, &["+", "*", "/", "^^^"]), rng.u32(1..1000));
    for (prefix, used) in scope.iter().filter(|(_, used)| item.uses.contains(&used.id)) {
        // As in F#, code that is copied into other files cannot name what they cannot.
        if !(item.is_inline && used.is_private) {
            text = format!("({text} {} {})", pick(rng, &["+", "-", "^^^"]), usage(prefix, used, rng));
        }
    }
    text
}

/// An `int` that uses an item. Its text does not name the item's type, so a change there arrives only through exports.
fn usage(prefix: &str, item: &Item, rng: &mut Rng) -> String {
    let name = item.name;
    let text = match (item.kind, rng.u32(..3) == 0) {
        (Kind::Function, _) => format!("{prefix}f{name}{}", " x".repeat(item.arity)),
        (Kind::Generic, true) => format!("fst ({prefix}g{name} (fun (a, b) -> (b, a)) (x, 2) x)"),
        (Kind::Generic, false) => format!("{prefix}g{name} (fun v -> v + uint8 x) 1uy x"),
        (Kind::Recursive, _) => format!("{prefix}r{name} (x % 4)"),
        (Kind::Literal, true) => format!("match x with | {prefix}C{name} -> 1 | _ -> 2"),
        (Kind::Literal, false) => format!("{prefix}C{name}"),
        (Kind::Value, _) => format!("{prefix}v{name}"),
        (Kind::Variable, true) => format!("{prefix}m{name} <- {prefix}m{name} + {prefix}m{name}; x"),
        (Kind::Variable, false) => format!("{prefix}m{name}"),
        (Kind::Table, true) => format!("{prefix}t{name}.[x &&& 3] <- {prefix}t{name}.[0]; x"),
        (Kind::Table, false) => format!("{prefix}t{name}.[x &&& 3]"),
        (Kind::Record, true) => format!("if {prefix}make{name} x = {prefix}make{name} 3 then 1 else 0"),
        (Kind::Record, false) => format!("({prefix}make{name} x).A{name}"),
        (Kind::Union, _) => format!("match {prefix}pick{name} x with | {prefix}High{name} v -> int v | _ -> 0"),
        (Kind::Closure, _) => format!("{prefix}adder{name} x 3"),
        (Kind::Holder, _) => format!("match {prefix}hold{name} x with | {prefix}Full{name} v -> int v.[0] | _ -> 0"),
        (Kind::Borrower, true) => format!("{prefix}take{name} [| 4; 5 |] x"),
        (Kind::Borrower, false) => format!("{prefix}take{name} [| x; 5 |] x"),
        (Kind::Tree, _) => format!("hash ({prefix}grow{name} x)"),
        (Kind::Sequence, _) => format!("{prefix}items{name} x |> Seq.map int |> Seq.fold (+) 0"),
        (Kind::Members, _) => format!("([ {prefix}wrap{name} x ] |> List.reduce (+) |> string).Length"),
        (Kind::Class, _) => format!("{prefix}K{name}(x).Next()"),
        (Kind::Pattern, _) => format!("match x with | {prefix}P{name} v -> int v | _ -> 0"),
        (Kind::Measured, _) => format!("sqrt ({prefix}scale{name} x * {prefix}scale{name} 2)"),
        (Kind::Task, true) => format!("Async.Start(Async.Ignore({prefix}task{name} x)); x"),
        (Kind::Task, false) => format!("{prefix}task{name} x |> Async.RunSynchronously"),
        (Kind::Enum, _) => format!("{prefix}E{name}.On"),
    };
    format!("(int ({text}))")
}
