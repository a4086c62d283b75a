//! Each part of the language that has a constant bound becomes logic that computes what the evaluator does.

use super::bench::Bench;
use super::design;

const DECLARATIONS: &str = "type Level = Low = 1uy | High = 200uy
[<Measure>] type ms
type Tree = Leaf of int | Node of Tree * Tree
let rec total t = match t with Leaf n -> n | Node(a, b) -> total a + total b
let rec power (x: int) n = if n = 0 then 1 else x * power x (n - 1)
let (|Even|Odd|) n = if n % 2 = 0 then Even else Odd
let names = Map.ofList [ 1, 10; 2, 20; 5, 50 ]
let doubled = Array.map ((*) 2) (Array.init 8 id)
let squares = Array.map (fun n -> n * n) doubled
let ops = [| (+); (-); max; fun a b -> a * b |]
type Box() =
    let mutable held = 0
    member _.Add(n: int) = held <- held + n
    member _.Held = held
type Config = { Bits: int; Seed: int }
let bits (config: Config) = config.Bits + 1
";

/// Of a counter `n` from 0 to 9, and an input `x` from 0 to 255.
const EXPRESSIONS: [&str; 29] = [
    "if x > 3 then Level.High else Level.Low",
    "x * 1<ms> / 3",
    "total (if x > n then Node(Leaf x, Leaf n) else Leaf 4)",
    "power x 3, power 3 (x % 4)",
    "match x with Even -> n | Odd -> -n",
    "Map.tryFind x names, Set.contains x (set [ 1; 5; 9 ])",
    "squares.[x % 8]",
    "ops.[x % 4] x n",
    "let box = Box() in box.Add x; (if n > 3 then box.Add n); box.Held",
    "List.filter (fun v -> v > n) [ x; 3; x / 2; 8 ] |> List.fold (fun sum v -> sum * 3 + v) 0",
    "List.choose (fun v -> if v % 2 = 0 then Some(v / 2) else None) [ x; n; x + n ] |> List.tryHead",
    "List.sort [ x; n; 5 ] |> List.head",
    "(Array.sort [| x; n; 5; 9 |]).[1]",
    "Seq.sum (Seq.map (fun v -> v * x) (seq { 1 .. 4 }))",
    "\"hello\".[x % 5], (if x > 4 then \"on\" else \"off\").Length",
    "let late = lazy (x * n) in if n > 2 then late.Value else 0",
    "int64 x * 1000000007L / int64 (n + 1)",
    "uint64 (x * 257 + n) * 0x1234567890ABCDEFUL % 1000000007UL",
    "abs (x - 100), sign (n - 5), pown x 2",
    "(x, n) < (n, x), hash x, Some x = Some n",
    "if x > 1 then Ok x else Error(n > 2)",
    "Array.init 4 ((+) x) |> Array.rev |> Array.tryFindIndex (fun v -> v % 3 = 0)",
    "Array.exists ((=) n) [| x; x / 2; x / 4; x / 8; x / 16; x / 32 |]",
    "let mutable sum = 0 in (for i in 0 .. bits { Bits = 3; Seed = x } do sum <- sum + (x >>> i)); sum",
    "let mutable sum = 0 in (for i in 0 .. x % 5 do sum <- sum + i * n); sum",
    "let mutable left = x in (while left > 9 do left <- left / 3); left",
    "let rec ones left count = (if left = 0 then count else ones (left >>> 1) (count + (left &&& 1))) in ones x 0",
    "let cells = Array.zeroCreate 4 in cells.[x % 4] <- n; cells.[n % 4] <- x; cells.[1]",
    "nativeint x + 1n, char x",
];

#[test]
fn every_bounded_construct_becomes_logic() {
    let fields: Vec<String> =
        EXPRESSIONS.iter().enumerate().map(|(index, text)| format!("F{index} = ({text})")).collect();
    let step = format!("fun (n: int) (b: byte) -> let x = int b in (n + 1) % 10, {{| {} |}}", fields.join("; "));
    let mut bench = Bench::new(&design(DECLARATIONS, "0", &step), None).unwrap();
    bench.run(&(0..=255).chain(0..20).map(|x| vec![x]).collect()).unwrap();
}
