//! The elementary functions stay within a few floats of the host's, and agree with it on what is not finite.

use fastrand::Rng;

use crate::operands::{Width, case_count, seeded};
use crate::target::{SOFT, Target, WITH_FPU};

/// An expression, the same on the host, and how many floats apart two `float` results may be. The host errs too.
type Function = (&'static str, fn(f64, f64) -> f64, u64);

const OF_ONE: [Function; 13] = [
    ("exp x", |x, _| x.exp(), 1),
    ("log x", |x, _| x.ln(), 1),
    ("log10 x", |x, _| x.log10(), 2),
    ("log2 x", |x, _| x.log2(), 1),
    ("sin x", |x, _| x.sin(), 1),
    ("cos x", |x, _| x.cos(), 1),
    ("tan x", |x, _| x.tan(), 1),
    ("asin x", |x, _| x.asin(), 1),
    ("acos x", |x, _| x.acos(), 1),
    ("atan x", |x, _| x.atan(), 1),
    ("sinh x", |x, _| x.sinh(), 2),
    ("cosh x", |x, _| x.cosh(), 2),
    ("tanh x", |x, _| x.tanh(), 2),
];

const OF_TWO: [Function; 2] = [("x ** y", f64::powf, 4), ("atan2 x y", f64::atan2, 1)];

#[test]
fn float32_functions_are_near_the_hosts() {
    measure(Width::Single);
}

#[test]
fn float_functions_are_near_the_hosts() {
    measure(Width::Double);
}

fn measure(width: Width) {
    let mut rng = seeded();
    let random: Vec<_> = std::iter::repeat_with(|| arguments(width, &mut rng)).take(case_count()).collect();
    let edges: Vec<_> = width.edges().into_iter().map(|edge| [edge, 0]).collect();
    for target in [SOFT[0], WITH_FPU[1]] {
        compare(target, width, &OF_ONE, &[&edges[..], &random].concat());
        compare(target, width, &OF_TWO, &[&width.edge_pairs()[..], &random].concat());
    }
}

/// Any floats, everyday ones, those beside a multiple of a quarter turn or one, and powers all over the range.
fn arguments(width: Width, rng: &mut Rng) -> [u64; 2] {
    let span = [1.0, 2.0, 10.0, 750.0][rng.usize(..4)];
    let [x, y] = [(); 2].map(|()| span * (2.0 * rng.f64() - 1.0));
    let greatest_log = if width == Width::Single { 104.0 } else { 745.0 };
    let values = match rng.u32(..8) {
        0 | 1 => return width.random_pair(rng),
        2 => [x.round() * std::f64::consts::FRAC_PI_2, y.round()],
        3 => [1.0 + x / span / f64::from(rng.u32(..40)).exp2(), y],
        4 => [x.abs(), greatest_log * y / span / x.abs().ln()],
        _ => [x, y],
    };
    values.map(|value| width.bits(value))
}

fn compare(target: Target, width: Width, functions: &[Function], pairs: &[[u64; 2]]) {
    let expressions: Vec<String> = functions.iter().map(|function| format!("bits ({})", function.0)).collect();
    let rows = target.evaluate(width, &expressions, pairs);
    for (column, &(expression, host, bound)) in functions.iter().enumerate() {
        let (mut worst, mut differing) = (0, 0);
        for (pair, row) in pairs.iter().zip(&rows) {
            let [x, y] = pair.map(|bits| width.value(bits));
            // Whether a signalling NaN is a NaN to `pow` depends on the host.
            let [x, y] = [x, y].map(|value| if value.is_nan() { f64::NAN } else { value });
            let (found, wanted) = (width.value(row[column]), width.value(width.bits(host(x, y))));
            let distance = row[column].abs_diff(width.bits(wanted));
            let allowed = if !wanted.is_finite() {
                0
            } else if width == Width::Single {
                1
            } else {
                bound
            };
            assert!(distance <= allowed, "{target:?}: {expression} of {x:e}, {y:e} is {found:e}, not {wanted:e}");
            worst = worst.max(distance);
            differing += usize::from(distance > 0);
        }
        println!("{target:?} {width:?} {expression}: {differing} of {} differ, by at most {worst}", pairs.len());
    }
}
