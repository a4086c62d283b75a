//! Random hardware designs give the same outputs under Icarus as in the evaluator, in every cycle.
//!
//! `CLEFC_RANDOM_DESIGNS=500` runs more, and `CLEFC_RANDOM_SEED` starts elsewhere.

use crate::bench::{Bench, verify_mlir};
use crate::{machines, program, setting};

/// One design in this many is a program of the firmware tests, with wide arithmetic, loops, lists and closures.
const PROGRAM_EVERY: u64 = 5;

#[test]
fn random_designs_agree_with_the_evaluator() {
    let first = setting("CLEFC_RANDOM_SEED", 0);
    let seeds: Vec<u64> = (first..first + setting("CLEFC_RANDOM_DESIGNS", 10)).collect();
    for batch in seeds.chunks(25) {
        verify_mlir(&batch.iter().map(|&seed| check(seed)).collect::<Vec<_>>());
    }
}

fn check(seed: u64) -> Bench {
    let (source, cycles) = match seed % PROGRAM_EVERY {
        0 => (program::generate_design(seed), 12),
        _ => (machines::generate(seed), 300),
    };
    let pipeline = seed.is_multiple_of(3).then_some(seed as u32 % 7 + 1);
    let run = |mut bench: Bench| bench.run(&bench.random_inputs(seed, cycles, 40)).map(|_| bench);
    Bench::new(&source, pipeline)
        .and_then(run)
        .unwrap_or_else(|fault| panic!("{source}\nseed {seed}, pipeline {pipeline:?}: {fault}"))
}
