//! The shapes that single optimisations look for, with their numbers at and next to those that they accept.

use fastrand::Rng;

use crate::types::Integer;

const STATEMENTS: usize = 5;

/// The function `idioms`, which gives a checksum of a state and a seed.
pub fn generate(seed: u64) -> String {
    let mut rng = Rng::with_seed(!seed);
    let element = Integer::random(&mut rng).name;
    let length = match rng.bool() {
        true => rng.u32(16..=40).to_string(),
        false => "(16 + (seed &&& 15))".to_owned(),
    };
    let mut text = format!(
        "let idioms (state: State) (seed: int) =
    let items = Array.init {length} (fun i -> {element} ((i + seed) * 1103515245 >>> i))
    let last = items.Length - 1\n"
    );
    for _ in 0..STATEMENTS {
        let statement = match rng.u32(..3) {
            0 => format!(
                "for item in items do\n    let x = int item + seed % {}\n    {}",
                limit(&mut rng),
                of_word(&mut rng)
            ),
            _ => of_array(&mut rng).replace("ELEMENT", element),
        };
        text.extend(statement.lines().map(|line| format!("    {line}\n")));
    }
    text + "    Array.fold (fun hash item -> hash * 31u + uint32 item) (state.Hash + uint32 state.Count) items\n"
}

/// A power of two, or next to one.
fn limit(rng: &mut Rng) -> i64 {
    (1 << rng.u32(1..31)) + rng.choice([-1, 0, 0, 1]).unwrap_or(0)
}

/// A statement on the word `x`.
fn of_word(rng: &mut Rng) -> String {
    let (limit, bit) = (limit(rng), 1u32 << rng.u32(..32));
    let comparison = rng.choice(["<", "<=", ">", ">="]).unwrap_or("<");
    let value = match rng.u32(..8) {
        0..3 => clamp(rng, limit - 1),
        3 => format!("if uint32 x {comparison} {limit}u then 3 else x"),
        4 => format!("if uint32 x &&& {bit}u = 0u then x + 1 else seed"),
        5 => format!("let gap = x - seed in (if gap {comparison} 0 then -gap else gap + 1)"),
        6 => "x / (((seed >>> x) ||| 2) &&& -2) + int (uint32 x % ((uint32 seed >>> x) ||| 1u))".to_owned(),
        _ => format!("int (uint64 (uint32 x) * {}UL / (uint64 (seed >>> x) ||| 1UL))", rng.u32(1..4)),
    };
    format!("note state (uint32 ({value}))")
}

fn clamp(rng: &mut Rng, high: i64) -> String {
    let low = rng.choice([0, 0, -high - 1, -high - 1, -high]).unwrap_or(0);
    let (above, below) = (high + rng.i64(-2..=1), low + rng.i64(-1..=2));
    match rng.u32(..4) {
        0 => format!("max ({low}) (min {high} x)"),
        1 => format!("if x < ({low}) then ({low}) elif x > {high} then {high} else x"),
        2 => format!("if x >= {high} then {high} elif x <= ({low}) then ({low}) else x"),
        _ => format!("if x > ({above}) then {high} elif x < ({below}) then ({low}) else x"),
    }
}

/// Statements on `items`, which has at least 16 elements.
fn of_array(rng: &mut Rng) -> String {
    let [near, far, other] = [(); 3].map(|()| rng.i32(-3..=3));
    let (mask, step) = ((1 << rng.u32(1..=4)) - 1, rng.choice([1, 2, 4]).unwrap_or(1));
    match rng.u32(..7) {
        0 => "for i in 1 .. last do
    let item = items.[i]
    let mutable at = i
    while at > 0 && items.[at - 1] > item do
        items.[at] <- items.[at - 1]
        at <- at - 1
    items.[at] <- item"
            .to_owned(),
        1 => format!(
            "state.Count <- int (uint32 state.Count % 16u)
for i in 0 .. int (state.Hash % 23u) do
    if (i * seed) &&& {step} = 0 then
        items.[state.Count] <- items.[state.Count] + ELEMENT i
        state.Count <- (state.Count + 1) &&& {mask}"
        ),
        2 => format!(
            "state.Count <- 3 + int (state.Hash % uint32 (last - 5))
let at = state.Count
items.[at + {near}] <- items.[at + {far}] + items.[at] - items.[at + {other}]"
        ),
        3 => format!(
            "let back = int (state.Hash % 9u)
for i in back .. {step} .. last - int (state.Hash % 3u) do
    items.[i] <- items.[i - back] + items.[last - i] + items.[back]"
        ),
        4 => format!(
            "for i in int (state.Hash % 13u) + 3 .. -{step} .. 3 do
    items.[i + {}] <- items.[i + {}] ^^^ ELEMENT state.Cells.[seed &&& 7]",
            -near.abs(),
            -far.abs()
        ),
        5 => format!(
            "for row in 0 .. (seed &&& 3) do
    state.Count <- state.Count + row
    for i in 0 .. {mask} do
        if items.[i] > items.[row] then state.Count <- state.Count * 3 + i
        state.Cells.[row + 1] <- state.Cells.[row] + state.Cells.[row + 1] + state.Count"
        ),
        _ => format!(
            "let mutable at = int (state.Hash % 16u)
while at > 0 && items.[at] <> items.[at / 2] do
    items.[at] <- items.[at / 2] + items.[seed &&& {mask}]
    at <- at / 2"
        ),
    }
}
