//! Digits are exact in both directions. The fixtures check, against F#, how they are laid out.

use crate::operands::{Width, case_count, seeded};
use crate::target::SOFT;

/// Text of extreme numbers takes long to make, so there are fewer of these cases.
fn finite_magnitudes(width: Width) -> Vec<f64> {
    let mut rng = seeded();
    let random = std::iter::repeat_with(|| width.random(&mut rng)).take(case_count() / 5);
    let values = width.edges().into_iter().chain(random).map(|bits| width.value(bits).abs());
    values.filter(|value| value.is_finite()).collect()
}

#[test]
fn floats_print_the_digits_that_the_host_prints() {
    let values = finite_magnitudes(Width::Double);
    let check = r#"let check (x: float) = printf "%s %s %.3f %.20e" (string x) (string (float32 x)) x x"#;
    let cases: Vec<String> = values.iter().map(|value| format!("{value:e}")).collect();
    for (value, line) in values.iter().zip(SOFT[0].lines(check, &cases)) {
        let [double, single, fixed, scientific] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        assert_eq!(double.parse(), Ok(*value));
        assert_eq!(single.parse(), Ok(*value as f32));
        assert_eq!(digits(double).len(), digits(&format!("{value:e}")).len(), "{double}");
        if (*value as f32).is_finite() {
            assert_eq!(digits(single).len(), digits(&format!("{:e}", *value as f32)).len(), "{single}");
        }
        assert_eq!(fixed, format!("{value:.3}"));
        assert_eq!(digits(scientific), digits(&format!("{value:.20e}")));
    }
}

#[test]
fn text_reads_as_on_the_host() {
    let mut rng = seeded();
    let mut texts: Vec<String> =
        finite_magnitudes(Width::Double).iter().map(|value| format!("{value:.*e}", rng.usize(..22))).collect();
    // Halfway between two floats and just beyond that, only the last digit decides.
    for value in finite_magnitudes(Width::Single).into_iter().filter(|&value| value < f32::MAX.into()).take(400) {
        let halfway = format!("{:.160}", value.midpoint((value as f32).next_up().into()));
        let odd = ((1u128 << 53) + u128::from(rng.u64(..1 << 53) | 1)) << rng.u32(..70);
        texts.extend([format!("{halfway}1"), halfway, format!("{odd}"), format!("{odd}.0000000000001")]);
    }
    let check = r#"open System
let check (text: string) =
    printf "%x %x" (BitConverter.DoubleToUInt64Bits (float text)) (BitConverter.SingleToUInt32Bits (float32 text))"#;
    let cases: Vec<String> = texts.iter().map(|text| format!("{text:?}")).collect();
    for (text, line) in texts.iter().zip(SOFT[0].lines(check, &cases)) {
        let (double, single) = (text.parse::<f64>().unwrap(), text.parse::<f32>().unwrap());
        assert_eq!(line, format!("{:x} {:x}", double.to_bits(), single.to_bits()), "{text}");
    }
}

/// The significant ones.
fn digits(text: &str) -> String {
    text.split(['e', 'E']).next().unwrap().replace('.', "").trim_matches('0').to_owned()
}
