//! Runs a design in the evaluator, and writes its waves as a VCD with the source's names.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::Path;

use clef_fpga::{Analysis, DesignKey, Signal, Simulator};
use clef_front::Db;
use vcd::{IdCode, TimescaleUnit, Value};

use super::stimulus::Stimulus;
use crate::report::{Problem, located};
use crate::{Host, project};

/// Without a stimulus or a count.
const DEFAULT_CYCLES: u64 = 1000;

pub struct Simulation<'a> {
    /// A file for the host to read. Without one, all inputs are zero.
    pub stimulus: Option<&'a Path>,
    /// The default is up to the stimulus's last cycle.
    pub cycles: Option<u64>,
    pub vcd: &'a mut dyn Write,
}

/// Gives how many cycles have been written. A trap ends them early, and is a problem.
pub(crate) fn simulate(
    db: &dyn Db,
    host: &dyn Host,
    design: DesignKey,
    simulation: Simulation,
    problems: &mut Vec<Problem>,
) -> io::Result<u64> {
    let Ok(analysis) = clef_fpga::analyse(db, design) else { return Ok(0) };
    let read = |path: &Path| {
        let shown = host.identity(path);
        Stimulus::parse(&shown, &project::read_text(host, path, &shown, None)?, &analysis)
    };
    let Ok(stimulus) = simulation.stimulus.map(read).transpose().map_err(|problem| problems.push(*problem)) else {
        return Ok(0);
    };
    let Stimulus { changes, last_cycle } = stimulus.unwrap_or_default();
    let cycles = simulation.cycles.or(last_cycle.map(|last| last + 1)).unwrap_or(DEFAULT_CYCLES);

    let mut simulator = Simulator::new(db, design);
    let mut waves = Waves::start(simulation.vcd, &analysis, simulator.registers().collect())?;
    let (mut changes, mut inputs) = (changes.iter().peekable(), vec![0; analysis.inputs.len()]);
    let mut on_their_way = VecDeque::from(vec![Vec::new(); design.latency(db) as usize]);
    for cycle in 0..cycles {
        while let Some(change) = changes.next_if(|change| change.cycle == cycle) {
            inputs[change.signal] = inputs[change.signal] & !change.mask | change.bits;
        }
        let values = match simulator.step(&inputs) {
            Ok(values) => values,
            Err(mut trap) => {
                trap.message += &format!(" in cycle {cycle}");
                problems.push(located(db, *trap));
                return waves.finish(cycle);
            }
        };
        on_their_way.push_back(values.outputs);
        waves
            .cycle(cycle, &[&inputs[..], &values.registers, &on_their_way.pop_front().unwrap_or_default()].concat())?;
    }
    waves.finish(cycles)
}

struct Waves<'a> {
    writer: vcd::Writer<&'a mut dyn Write>,
    clock: IdCode,
    hertz: u64,
    /// The inputs, the state and the outputs, each with its width and its last value.
    variables: Vec<(IdCode, u32, Option<i64>)>,
}

impl<'a> Waves<'a> {
    fn start(out: &'a mut dyn Write, design: &Analysis, state: Vec<&Signal>) -> io::Result<Self> {
        let mut writer = vcd::Writer::new(out);
        writer.timescale(1, TimescaleUnit::PS)?;
        writer.add_module(design.top_module)?;
        let clock = writer.add_wire(1, design.clock_port)?;
        let mut variables = Vec::new();
        let (inputs, outputs) = (design.inputs.iter().collect(), design.outputs.iter().collect());
        for (scope, signals) in [("inputs", inputs), ("state", state), ("outputs", outputs)] {
            writer.add_module(scope)?;
            for signal in signals {
                let name = signal.name.replace(|letter: char| letter.is_whitespace() || letter == '$', "_");
                variables.push((writer.add_wire(signal.width, &name)?, signal.width, None));
            }
            writer.upscope()?;
        }
        writer.upscope()?;
        writer.enddefinitions()?;
        Ok(Self { writer, clock, hertz: design.hertz, variables })
    }

    fn edge(&mut self, half_cycles: u64) -> io::Result<()> {
        self.writer.timestamp((u128::from(half_cycles) * 500_000_000_000 / u128::from(self.hertz)) as u64)?;
        self.writer.change_scalar(self.clock, half_cycles.is_multiple_of(2))
    }

    /// Outputs that have not arrived yet are left out, and so are unknown.
    fn cycle(&mut self, cycle: u64, values: &[i64]) -> io::Result<()> {
        self.edge(2 * cycle)?;
        for ((id, width, last), &value) in self.variables.iter_mut().zip(values) {
            match *width {
                _ if last.replace(value) == Some(value) => {}
                1 => self.writer.change_scalar(*id, value & 1 == 1)?,
                _ => self.writer.change_vector(*id, (0..*width).rev().map(|bit| Value::from(value >> bit & 1 == 1)))?,
            }
        }
        self.edge(2 * cycle + 1)
    }

    fn finish(mut self, cycles: u64) -> io::Result<u64> {
        self.edge(2 * cycles)?;
        self.writer.flush().map(|()| cycles)
    }
}
