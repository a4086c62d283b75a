//! `clefc test`: every test runs in a program of its own, so that a trap fails that one alone.

mod processes;
mod results;

use std::time::Duration;

use clef_compiler::{Emulator, Tests};

use self::results::{Results, Verdict};
use crate::arguments::TestArguments;
use crate::session::{Built, Job, Session};
use crate::watch::WatchedInputs;
use crate::{Failure, emulator};

pub fn test(mut arguments: TestArguments) -> Result<(), Failure> {
    arguments.take_filter_from_path();
    let TestArguments { build, filters, watch, timeout } = arguments;
    let mut runner = Runner { session: Session::open(build), filters, limit: Duration::from_secs(timeout.into()) };
    if !watch {
        return runner.run();
    }
    let mut inputs = WatchedInputs::start(&mut runner.session.compiler)?;
    if runner.run() == Err(Failure::Usage) {
        return Err(Failure::Usage);
    }
    loop {
        inputs.wait(&mut runner.session.compiler)?;
        // The outcome has been told.
        let _ = runner.run();
    }
}

struct Runner {
    session: Session,
    filters: Vec<String>,
    limit: Duration,
}

impl Runner {
    fn run(&mut self) -> Result<(), Failure> {
        let results = Results::start(self.session.format());
        let built = self.build(Tests::Matching(self.filters.clone()))?;
        if built.emulator == Some(Emulator::Host) {
            processes::run_all(&built, self.limit, &results)?;
        } else {
            built.tests.iter().try_for_each(|name| self.emulate(name).map(|verdict| results.add(name, verdict)))?;
        }
        results.finish()
    }

    /// An image for one test is small enough for any board, and takes a moment to make.
    fn emulate(&mut self, name: &str) -> Result<Verdict, Failure> {
        let built = self.build(Tests::Named(name.to_owned()))?;
        let (has_passed, output) = emulator::run_test(&built, self.limit)?;
        Ok(Verdict { has_passed, output })
    }

    fn build(&mut self, tests: Tests) -> Result<Built, Failure> {
        self.session.choose_tests(tests);
        self.session.run(Job::Test)
    }
}
