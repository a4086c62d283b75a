//! Units of measure in normal form.

use std::fmt;

use crate::types::{Ty, TyKind};

/// Base units and variables, each once and with a power that is not zero.
#[derive(Clone, Default)]
pub(crate) struct Product(Vec<(Ty, i32)>);

impl Product {
    pub fn of(measure: Ty) -> Self {
        let mut product = Self::default();
        product.multiply(measure, 1);
        product
    }

    pub fn multiply(&mut self, factor: Ty, power: i32) {
        match factor.kind() {
            TyKind::Measure(factors, powers) => {
                factors.iter().zip(powers).for_each(|(&inner, own)| self.multiply(inner, own.wrapping_mul(power)));
            }
            // A variable that nothing decided has become `unit`.
            _ if factor == Ty::unit() => {}
            _ => match self.0.iter_mut().find(|entry| entry.0 == factor) {
                Some(entry) => entry.1 = entry.1.wrapping_add(power),
                None => self.0.push((factor, power)),
            },
        }
        self.0.retain(|entry| entry.1 != 0);
    }

    pub fn is_one(&self) -> bool {
        self.0.is_empty()
    }

    pub fn ty(&self) -> Ty {
        let (factors, powers) = self.0.iter().copied().unzip();
        Ty::new(TyKind::Measure(factors, powers))
    }

    /// The youngest of the variables with the least power, that power, and the other factors.
    pub fn without_simplest_variable(&self) -> Option<(u32, i32, Self)> {
        let variables = self.0.iter().filter_map(|&(factor, power)| match *factor.kind() {
            TyKind::Variable(variable) => Some((variable, power, factor)),
            _ => None,
        });
        let (variable, power, factor) =
            variables.min_by_key(|entry| (entry.1.unsigned_abs(), std::cmp::Reverse(entry.0)))?;
        Some((variable, power, Self(self.0.iter().copied().filter(|entry| entry.0 != factor).collect())))
    }

    pub fn is_divisible_by(&self, divisor: i32) -> bool {
        self.0.iter().all(|entry| entry.1.wrapping_rem(divisor) == 0)
    }

    /// Each power divided by `degree`, rounded towards zero.
    pub fn root(&self, degree: i32) -> Self {
        Self(
            self.0
                .iter()
                .map(|&(factor, power)| (factor, power.wrapping_div(degree)))
                .filter(|entry| entry.1 != 0)
                .collect(),
        )
    }
}

impl fmt::Display for Product {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |sign: i32| {
            let factor = |&(factor, power): &(Ty, i32)| match power.unsigned_abs() {
                1 => factor.render(false),
                power => format!("{}^{power}", factor.render(false)),
            };
            let mut factors: Vec<String> = self.0.iter().filter(|entry| entry.1.signum() == sign).map(factor).collect();
            factors.sort();
            factors.join(" ")
        };
        let (above, below) = (side(1), side(-1));
        formatter.write_str(if above.is_empty() { "1" } else { &above })?;
        if below.is_empty() { Ok(()) } else { write!(formatter, "/{below}") }
    }
}
