//! Runs a design under Icarus and in the evaluator, and has Verilator and CIRCT judge its files.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use clef_compiler::{Compiler, Design, MemoryHost, Options, Port, Report, Severity, Simulation};
use fastrand::Rng;
use tempfile::TempDir;

/// The value of each port, in each cycle.
pub type Trace = Vec<Vec<u64>>;

pub struct Bench {
    pub design: Design,
    host: MemoryHost,
    compiler: Compiler,
    folder: TempDir,
}

impl Bench {
    /// Builds for the iCEBreaker. The error is the first message.
    pub fn new(source: &str, pipeline: Option<u32>) -> Result<Self, String> {
        let (host, folder) = (MemoryHost::default(), tempfile::tempdir().expect("a temporary folder"));
        let pipeline = pipeline.map_or(String::new(), |cycles| format!("pipeline = {cycles}"));
        host.set("design.fidproj", format!("[compilation]\n{pipeline}\n[build]\nsources = [\"design.clef\"]\n"));
        host.set("design.clef", source);
        let options = Options { board: Some("icebreaker".to_owned()), ..Options::default() };
        let mut compiler = Compiler::new(host.clone(), "design.fidproj", options);
        let report = without_errors(compiler.build())?;
        for artifact in report.artifacts {
            std::fs::write(folder.path().join(artifact.name), artifact.bytes).expect("the folder is writable");
        }
        Ok(Self { design: report.design.expect("it is a design"), host, compiler, folder })
    }

    /// Gives the outputs, once both simulators agree on them and Verilator has nothing to say.
    pub fn run(&mut self, inputs: &Trace) -> Result<Trace, String> {
        let (evaluated, simulated) = (self.evaluate(inputs)?, self.simulate(inputs)?);
        let mut cycles = self.design.latency as usize..inputs.len();
        if let Some(cycle) = cycles.find(|&cycle| evaluated[cycle] != simulated[cycle]) {
            let names: Vec<_> = self.design.outputs.iter().map(|port| &port.name).collect();
            return Err(format!(
                "in cycle {cycle}, {names:?} are {:?} and not {:?}",
                simulated[cycle], evaluated[cycle]
            ));
        }
        tool(self.folder.path(), "verilator", &["--lint-only", "-Wall", "design.sv"])?;
        Ok(simulated)
    }

    /// Each input holds a value for a while, and favours its extremes.
    pub fn random_inputs(&self, seed: u64, cycles: usize, longest_hold: usize) -> Trace {
        let mut rng = Rng::with_seed(seed);
        let mut held = vec![(0, 0); self.design.inputs.len()];
        let mut next = |(value, until): &mut (u64, usize), port: &Port, cycle: usize| {
            if cycle >= *until {
                let top = 1 << (port.width - 1);
                let choices = [rng.u64(..), rng.u64(..), rng.u64(..), rng.u64(..16), 0, u64::MAX, top, top - 1];
                let hold = if rng.bool() { 1 } else { rng.usize(1..=longest_hold) };
                (*value, *until) = (choices[rng.usize(..choices.len())] & mask(port.width), cycle + hold);
            }
            *value
        };
        let cycle =
            |cycle| held.iter_mut().zip(&self.design.inputs).map(|(held, port)| next(held, port, cycle)).collect();
        (0..cycles).map(cycle).collect()
    }

    fn evaluate(&mut self, inputs: &Trace) -> Result<Trace, String> {
        let mut stimulus = String::new();
        for (cycle, values) in inputs.iter().enumerate() {
            let changes = self.design.inputs.iter().zip(values).map(|(port, value)| format!(" {}={value}", port.name));
            let _ = writeln!(stimulus, "{cycle}{}", changes.collect::<String>());
        }
        self.host.set("stimulus.txt", stimulus);
        let mut vcd = Vec::new();
        let simulation = Simulation { stimulus: Some("stimulus.txt".as_ref()), cycles: None, vcd: &mut vcd };
        without_errors(self.compiler.simulate(simulation).expect("a vector takes every write").0)?;
        let bits = |signals: &BTreeMap<String, u64>, port: &Port| {
            signals.get(&port.signal.replace(' ', "_")).map_or(0, |value| value >> port.first_bit & mask(port.width))
        };
        let ports = |signals| self.design.outputs.iter().map(|port| bits(signals, port)).collect();
        Ok(waves(&vcd, "outputs").iter().map(ports).collect())
    }

    fn simulate(&self, inputs: &Trace) -> Result<Trace, String> {
        let folder = self.folder.path();
        let words: String = inputs.iter().flatten().chain([&0]).map(|value| format!("{value:x}\n")).collect();
        std::fs::write(folder.join("inputs.hex"), words).expect("the folder is writable");
        std::fs::write(folder.join("bench.sv"), self.test_bench(inputs.len())).expect("the folder is writable");
        tool(folder, "iverilog", &["-g2012", "-Wall", "-o", "bench", "bench.sv", "design.sv"])?;
        let number = |word| u64::from_str_radix(word, 16).map_err(|_| format!("an output is `{word}`"));
        tool(folder, "vvp", &["-n", "bench"])?
            .lines()
            .map(|line| line.split_whitespace().map(number).collect())
            .collect()
    }

    /// The first edge only ends the reset.
    fn test_bench(&self, cycles: usize) -> String {
        let Design { top_module, clock_port, inputs, outputs, .. } = &self.design;
        let each = |ports: &[Port], text: &dyn Fn(usize, &Port) -> String| -> String {
            ports.iter().enumerate().map(|(index, port)| text(index, port)).collect()
        };
        let count = inputs.len();
        let variables = each(inputs, &|index, port| format!("logic [{}:0] in{index} = 0;\n", port.width - 1))
            + &each(outputs, &|index, port| format!("wire [{}:0] out{index};\n", port.width - 1));
        let connections = each(inputs, &|index, port| format!(", .{}(in{index})", port.name))
            + &each(outputs, &|index, port| format!(", .{}(out{index})", port.name));
        let drive = each(inputs, &|index, _| format!("in{index} = words[cycle * {count} + {index}]; "));
        let (format, shown) = ("%h ".repeat(outputs.len()), each(outputs, &|index, _| format!(", out{index}")));
        format!(
            "module bench;\nlogic clock = 0;\nlogic [63:0] words [0:{}];\n{variables}\
             {top_module} top (.{clock_port}(clock){connections});\n\
             initial begin\n$readmemh(\"inputs.hex\", words);\n\
             for (int cycle = 0; cycle < {cycles}; cycle++) begin\n\
             #1 clock = 1; #1 clock = 0; {drive}#1 $display(\"{format}\"{shown});\nend\nend\nendmodule\n",
            cycles * count
        )
    }
}

/// CIRCT parses and verifies each design, and lowers it to Verilog.
pub fn verify_mlir(benches: &[Bench]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files: Vec<String> =
        benches.iter().map(|bench| bench.folder.path().join("design.mlir").display().to_string()).collect();
    let arguments: Vec<&str> =
        ["scripts/verify_circt.py"].into_iter().chain(files.iter().map(String::as_str)).collect();
    let python = root.join(".tools/python/bin/python").display().to_string();
    let verified = tool(&root, &python, &arguments).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(verified.lines().count(), benches.len());
}

/// The variables of one scope of a VCD, at each falling edge of the clock.
pub fn waves(text: &[u8], scope: &str) -> Vec<BTreeMap<String, u64>> {
    let mut parser = vcd::Parser::new(text);
    let header = parser.parse_header().expect("the header is a VCD's");
    let Some(vcd::ScopeItem::Scope(top)) = header.items.first() else { panic!("there is no top module") };
    let Some(vcd::ScopeItem::Var(clock)) = top.items.first() else { panic!("there is no clock") };
    let variables = header.find_scope(&[top.identifier.as_str(), scope]).into_iter().flat_map(|scope| &scope.items);
    let named = |item: &vcd::ScopeItem| match item {
        vcd::ScopeItem::Var(variable) => Some((variable.code, variable.reference.clone())),
        _ => None,
    };
    let names: BTreeMap<vcd::IdCode, String> = variables.filter_map(named).collect();
    let (mut now, mut cycles) = (BTreeMap::new(), Vec::new());
    for command in parser {
        let (code, bits) = match command.expect("each line is a VCD's") {
            vcd::Command::ChangeScalar(code, bit) => (code, vec![bit]),
            vcd::Command::ChangeVector(code, bits) => (code, bits.iter().collect()),
            _ => continue,
        };
        let value = bits.iter().fold(0, |value, &bit| value << 1 | u64::from(bit == vcd::Value::V1));
        now.extend(names.get(&code).map(|name| (name.clone(), value)));
        cycles.extend((code == clock.code && value == 0).then(|| now.clone()));
    }
    cycles
}

fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

fn without_errors(report: Report) -> Result<Report, String> {
    let Some(error) = report.diagnostics.iter().find(|found| found.severity == Severity::Error) else {
        return Ok(report);
    };
    Err(format!("{} at {:?}", error.message, error.location.as_ref().map(clef_compiler::Location::line_and_column)))
}

/// A warning is an error too.
fn tool(folder: &Path, program: &str, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new("timeout").arg("300").arg(program).args(arguments).current_dir(folder).output();
    let output = output.expect("`timeout` is installed");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() && stderr.is_empty() {
        Ok(stdout)
    } else {
        Err(format!("{program}: {}\n{stderr}", output.status))
    }
}
