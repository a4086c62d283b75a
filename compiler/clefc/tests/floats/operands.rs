//! The bits of floats that are likely to show a fault.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Width {
    Single,
    Double,
}

pub fn case_count() -> usize {
    std::env::var("CLEFC_FLOAT_CASES").map_or(1000, |text| text.parse().unwrap())
}

pub fn seeded() -> Rng {
    Rng::with_seed(std::env::var("CLEFC_SEED").map_or(1, |text| text.parse().unwrap()))
}

impl Width {
    /// The nearest float. Every NaN has the bits that the target gives.
    pub fn bits(self, value: f64) -> u64 {
        match (self, value.is_nan()) {
            (Self::Single, true) => 0x7FC0 << 16,
            (Self::Double, true) => 0x7FF8 << 48,
            (Self::Single, false) => (value as f32).to_bits().into(),
            (Self::Double, false) => value.to_bits(),
        }
    }

    pub fn value(self, bits: u64) -> f64 {
        if self == Self::Single { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    fn fraction_bits(self) -> u32 {
        if self == Self::Single { 23 } else { 52 }
    }

    fn sign(self) -> u64 {
        self.bits(-0.0)
    }

    /// The ends of each range, their neighbours, and the limits of the integer types.
    pub fn edges(self) -> Vec<u64> {
        let limits =
            [self.fraction_bits(), self.fraction_bits() + 1, 31, 32, 63, 64].map(|power| f64::from(power).exp2());
        let values = [0.5, 1.0, 1.5, 2.5, 3.0, f64::INFINITY].into_iter().chain(limits).map(|value| self.bits(value));
        let centres = values.chain([1, 1 << self.fraction_bits()]);
        let magnitudes = centres.flat_map(|bits| [bits - 1, bits, bits + 1]).chain([self.bits(f64::NAN)]);
        magnitudes.flat_map(|bits| [bits, bits | self.sign()]).collect()
    }

    pub fn edge_pairs(self) -> Vec<[u64; 2]> {
        let edges = self.edges();
        edges.iter().flat_map(|&first| edges.iter().map(move |&second| [first, second])).collect()
    }

    /// Long runs of zeros and ones make ties and carries, which uniform bits almost never do.
    pub fn random(self, rng: &mut Rng) -> u64 {
        let (top, one) = (self.exponent(self.bits(f64::INFINITY)), self.exponent(self.bits(1.0)));
        let exponent = match rng.u32(..8) {
            0 => rng.u64(..3),
            1 => top - rng.u64(1..4),
            2..5 => rng.u64(..top),
            _ => rng.u64(one - 30..one + 66),
        };
        self.with_exponent(exponent, rng)
    }

    /// Half of the pairs are close enough in size for a sum to cancel or to round.
    pub fn random_pair(self, rng: &mut Rng) -> [u64; 2] {
        let first = self.random(rng);
        let distance = u64::from(rng.u32(..=self.fraction_bits())) + rng.u64(..4);
        let second = match rng.u32(..6) {
            0 => first ^ (rng.u64(..) >> rng.u32(41..64)) ^ (self.sign() & rng.u64(..)),
            1 | 2 => self.with_exponent(self.exponent(first).saturating_sub(distance), rng),
            _ => self.random(rng),
        };
        if rng.bool() { [first, second] } else { [second, first] }
    }

    fn exponent(self, bits: u64) -> u64 {
        (bits & !self.sign()) >> self.fraction_bits()
    }

    fn with_exponent(self, exponent: u64, rng: &mut Rng) -> u64 {
        let fraction = patterned(rng) >> (64 - self.fraction_bits());
        (self.sign() & rng.u64(..)) | exponent << self.fraction_bits() | fraction
    }
}

pub fn patterned(rng: &mut Rng) -> u64 {
    let run = (u64::MAX >> rng.u32(..64)) & (u64::MAX << (rng.u32(..64) * rng.u32(..2)));
    match rng.u32(..5) {
        0 => rng.u64(..) & !run,
        1 => rng.u64(..) | run,
        2 => run,
        _ => rng.u64(..),
    }
}
