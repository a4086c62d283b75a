//! Every operation and conversion agrees with the host bit for bit.

use crate::operands::{Width, case_count, patterned, seeded};
use crate::target::{SOFT, Target, WITH_FPU};

/// An expression, and the same on the host, with the operands' bits.
type Operation = (&'static str, fn(u64, u64) -> u64);

/// The same operations for each width, computed in the host's own type of that width.
macro_rules! operations {
    ($float:ident, $width:expr, $other:ident, $other_width:expr, $resize:literal) => {{
        fn read(bits: u64) -> $float {
            $float::from_bits(bits as _)
        }
        fn bits(value: $float) -> u64 {
            $width.bits(value.into())
        }
        let operations: &[Operation] = &[
            ("bits (x + y)", |x, y| bits(read(x) + read(y))),
            ("bits (x - y)", |x, y| bits(read(x) - read(y))),
            ("bits (x * y)", |x, y| bits(read(x) * read(y))),
            ("bits (x / y)", |x, y| bits(read(x) / read(y))),
            ("bits (x % y)", |x, y| bits(read(x) % read(y))),
            ("bits (sqrt x)", |x, _| bits(read(x).sqrt())),
            ("bits ((x * x - y * y) / (y - (x + x)))", |x, y| {
                let (x, y) = (read(x), read(y));
                bits((x * x - y * y) / (y - (x + x)))
            }),
            ("if x = y then 1UL elif x < y then 2UL elif x > y then 3UL else 0UL", |x, y| {
                read(x).partial_cmp(&read(y)).map_or(0, |order| [2, 1, 3][(order as i8 + 1) as usize])
            }),
            ("(if x <= y then 1UL else 0UL) + (if x >= y then 2UL else 0UL)", |x, y| {
                u64::from(read(x) <= read(y)) + 2 * u64::from(read(x) >= read(y))
            }),
            ("if x <> x then 0UL else bits (floor x)", |x, _| unless_nan(read(x), $float::floor)),
            ("if x <> x then 0UL else bits (ceil x)", |x, _| unless_nan(read(x), $float::ceil)),
            ("if x <> x then 0UL else bits (truncate x)", |x, _| unless_nan(read(x), $float::trunc)),
            ("if x <> x then 0UL else bits (round x)", |x, _| unless_nan(read(x), $float::round_ties_even)),
            ($resize, |x, _| $other_width.bits((read(x) as $other).into())),
            ("uint64 (int x)", |x, _| read(x) as i32 as u64),
            ("uint64 (uint32 x)", |x, _| (read(x) as u32).into()),
            ("uint64 (int64 x)", |x, _| read(x) as i64 as u64),
            ("uint64 x", |x, _| read(x) as u64),
        ];
        fn unless_nan(value: $float, round: fn($float) -> $float) -> u64 {
            if value.is_nan() { 0 } else { bits(round(value)) }
        }
        operations
    }};
}

#[test]
fn float32_agrees_with_the_host() {
    let operations =
        operations!(f32, Width::Single, f64, Width::Double, "System.BitConverter.DoubleToUInt64Bits (float x)");
    compare(Width::Single, operations, &float_pairs(Width::Single));
}

#[test]
fn float_agrees_with_the_host() {
    let operations = operations!(
        f64,
        Width::Double,
        f32,
        Width::Single,
        "uint64 (System.BitConverter.SingleToUInt32Bits (float32 x))"
    );
    compare(Width::Double, operations, &float_pairs(Width::Double));
}

#[test]
fn integers_convert_as_on_the_host() {
    let mut rng = seeded();
    let edges = (0..64).flat_map(|power| [-1, 0, 1].map(|step| (1u64 << power).wrapping_add_signed(step)));
    let random = std::iter::repeat_with(|| patterned(&mut rng) >> rng.u32(..64)).take(case_count());
    let pairs: Vec<_> = edges.chain(random).map(|number| [number, number.wrapping_neg()]).collect();
    let singles: [Operation; 6] = [
        ("bits (float32 (int first))", |first, _| (first as i32 as f32).to_bits().into()),
        ("bits (float32 (int16 first))", |first, _| f32::from(first as i16).to_bits().into()),
        ("bits (float32 (uint32 first))", |first, _| (first as u32 as f32).to_bits().into()),
        ("bits (float32 first)", |first, _| (first as f32).to_bits().into()),
        ("bits (float32 (int64 first))", |first, _| (first as i64 as f32).to_bits().into()),
        ("bits (float32 (int64 second))", |_, second| (second as i64 as f32).to_bits().into()),
    ];
    let doubles: [Operation; 5] = [
        ("bits (float (int first))", |first, _| f64::from(first as i32).to_bits()),
        ("bits (float (uint32 first))", |first, _| f64::from(first as u32).to_bits()),
        ("bits (float first)", |first, _| (first as f64).to_bits()),
        ("bits (float (int64 first))", |first, _| (first as i64 as f64).to_bits()),
        ("bits (float (int64 second))", |_, second| (second as i64 as f64).to_bits()),
    ];
    compare(Width::Single, &singles, &pairs);
    compare(Width::Double, &doubles, &pairs);
}

fn float_pairs(width: Width) -> Vec<[u64; 2]> {
    let mut rng = seeded();
    let random = std::iter::repeat_with(|| width.random_pair(&mut rng)).take(case_count());
    width.edge_pairs().into_iter().chain(random).collect()
}

fn compare(width: Width, operations: &[Operation], pairs: &[[u64; 2]]) {
    let expressions: Vec<String> = operations.iter().map(|operation| operation.0.to_owned()).collect();
    let check = |target: Target| {
        for (&[first, second], row) in pairs.iter().zip(target.evaluate(width, &expressions, pairs)) {
            for ((expression, host), found) in operations.iter().zip(row) {
                let wanted = host(first, second);
                assert!(
                    found == wanted,
                    "{target:?}: {expression} of {first:#x}, {second:#x}: {found:#x}, not {wanted:#x}"
                );
            }
        }
    };
    SOFT.into_iter().chain(WITH_FPU).for_each(check);
}
