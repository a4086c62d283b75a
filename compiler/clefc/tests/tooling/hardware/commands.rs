//! `new`, `build`, `size`, `sim` and `synth` on hardware designs.

use super::bench::waves;
use super::{design, example};
use crate::folder::{CLEFC, Folder};

const PRELUDE_DESIGN: &str = "module Demo.Program
open Fidelity.Platform.FPGA.Xilinx.Artix7.ArtyA7_100T.Prelude
let square (x: int) = x * x
let step (count: int) (inputs: Inputs) : int * Outputs<int> =
    let cube = square count * count
    let on = inputs.Sw0 && square cube > count
    let rgb = colorToRgbBits Cyan on
    (count + 1) % 100_000,
    { Leds = { Led0 = on; Led1 = on; Led2 = on; Led3 = on; Rgb0 = rgb; Rgb1 = rgb; Rgb2 = rgb; Rgb3 = rgb }
      UartReport = ValueNone }
[<HardwareModule>]
let top : Design<int, int> = { InitialState = 0; Step = step; Clock = Endpoints.clock }
";

const UPSTREAM_MANIFEST: &str = r#"[compilation]
target = "fpga"
[dependencies]
platform = { path = "/elsewhere/ArtyA7_100T/Fidelity.Platform.fidproj" }
[build]
sources = ["Program.clef"]
"#;

fn arty_project() -> Folder {
    Folder::with(&[("demo.fidproj", UPSTREAM_MANIFEST), ("Program.clef", PRELUDE_DESIGN)])
}

#[test]
fn a_new_project_for_each_fpga_board_builds_and_simulates() {
    for (board, constraints, line) in
        [("icebreaker", "pcf", "set_io LEDG_N 37"), ("arty-a7-100t", "xdc", "PACKAGE_PIN H5")]
    {
        let folder = Folder::with(&[]);
        folder.clefc(&format!("new blink --board {board}")).succeeds();
        folder.clefc("build blink --warnaserror").succeeds();
        let text = folder.text(&format!("blink/targets/blink.{constraints}"));
        assert!(text.contains(line) && text.lines().count() == 4, "{text}");
        folder.clefc("sim blink").succeeds().says("Wrote 1000 cycles");
        folder.clefc("run blink").exits(2).says("clefc sim");
    }
}

#[test]
fn a_manifest_of_an_existing_project_gives_the_artys_ports_in_field_order() {
    let folder = arty_project();
    folder.clefc("build").succeeds();
    let text = folder.text("targets/demo.sv");
    let ports = text.split_once("module Program_top (").and_then(|rest| rest.1.split_once(");")).unwrap().0;
    let names: Vec<&str> = ports.split(',').filter_map(|port| port.split_whitespace().last()).collect();
    assert_eq!((names.len(), &names[..2], names[9], names[24]), (25, &["sys_clk", "sw_0"][..], "led_0", "led3_b"));
    assert!(folder.text("targets/demo.xdc").contains("create_clock -name sys_clk -period 10.000"));
    assert!(folder.text("targets/demo.tcl").contains("-top Program_top -part xc7a100tcsg324-1"));
}

#[test]
fn a_slow_path_is_reported_through_lets_and_calls_and_can_fail_the_build() {
    let folder = arty_project();
    let outcome = folder.clefc("build --warnaserror").exits(1).says("W0020").says("its clock is 100 MHz");
    let lines: Vec<&str> = outcome.stderr.split("ns  Program.clef:").skip(1).map(|rest| &rest[..1]).collect();
    assert_eq!(lines[..4], ["3", "5", "3", "6"], "{}", outcome.stderr);
    assert_eq!(folder.list("targets"), [""; 0]);
    for key in ["clock_mhz = 25", "clock_mhz = 60\npipeline = 6"] {
        folder.write("demo.fidproj", UPSTREAM_MANIFEST.replace("[dependencies]", &format!("{key}\n[dependencies]")));
        folder.clefc("build --warnaserror").succeeds();
    }
}

#[test]
fn size_shows_each_register_with_its_range_and_line() {
    let folder = arty_project();
    let text = folder.clefc("size").succeeds().stdout;
    assert!(text.contains("state       17  0 .. 99999  Program.clef:8: (count + 1) % 100_000,"), "{text}");
    let events = folder.clefc("size --message-format json").succeeds().events();
    assert_eq!(events.iter().find(|event| event["event"] == "design").unwrap()["registers"][0]["width"], 17);
}

#[test]
fn sim_follows_a_stimulus_and_writes_the_sources_names() {
    let stimulus = "\u{feff}# Two in, one out.\r\n0 Item=0x9 BTN1=true\r\n1 P1A1=0\r\n2 Pushes=0 Pops=1\r\n3";
    let folder = Folder::with(&[("fifo.clef", &example("fifo")), ("in.txt", stimulus)]);
    folder.clefc("sim fifo.clef --board icebreaker --stimulus in.txt").succeeds();
    let column = |scope, name: &str| {
        waves(&folder.read("targets/fifo.vcd"), scope).iter().map(|cycle| cycle[name]).collect::<Vec<_>>()
    };
    assert_eq!((column("outputs", "Popped"), column("state", "Used")), (vec![0, 0, 9, 8], vec![0, 1, 2, 1]));
    assert_eq!(column("state", "Slots[1]"), [0, 0, 8, 8]);

    for (line, message) in
        [("0 Itme=1", "did you mean `Item`"), ("0 Item=16", "0 to 15"), ("x", "number of a cycle"), ("2\n1", "before")]
    {
        folder.write("in.txt", line);
        folder.clefc("sim fifo.clef --board icebreaker --stimulus in.txt").exits(1).says("E0520").says(message);
    }
}

#[test]
fn sim_stops_at_a_trap_and_keeps_the_waves_before_it() {
    let folder = Folder::with(&[("app.clef", &design("let f (n: int) = 100 / n", "3", "fun n () -> n - 1, f n"))]);
    folder.clefc("sim app.clef --board icebreaker").exits(1).says("traps in cycle 3").says("app.clef:2");
    assert_eq!(waves(&folder.read("targets/app.vcd"), "outputs").len(), 3);
}

#[test]
fn a_test_drives_the_step_on_the_host() {
    let test = "[<Test>]\nlet holds () =\n    let queue, _ = fifo.Step fifo.InitialState { Item = 9; Pushes = true; Pops = false }\n    \
                assert ((snd (fifo.Step queue { Item = 0; Pushes = false; Pops = true })).Popped = 9)\n";
    let manifest = "[platform]\nboard = \"icebreaker\"\n[build]\nsources = [\"fifo.clef\"]\n";
    let folder = Folder::with(&[("app.fidproj", manifest), ("fifo.clef", &(example("fifo") + test))]);
    folder.clefc("test").succeeds();
    folder.clefc("build").succeeds();
    folder.write("fifo.clef", example("fifo") + &test.replace("= 9)", "= 8)"));
    folder.clefc("test").exits(1);
}

/// The tools here only note their arguments. The manual's commands run the real ones.
#[test]
fn synth_runs_the_open_flow_and_takes_its_report_as_the_authority() {
    let name = "-it's $(a) b";
    let folder = Folder::with(&[(&format!("{name}.clef"), &example("crc"))]);
    let synth = || {
        let path = format!("PATH={}", folder.path("bin").display());
        folder.tool("env", &[&path, CLEFC, "synth", "--board", "icebreaker", &format!("./{name}.clef")])
    };
    synth().exits(2).says("needs Yosys");
    ["yosys", "icepack"]
        .into_iter()
        .for_each(|tool| folder.write_script(&format!("bin/{tool}"), "printf '%s\\n' \"$@\" >>arguments"));
    for (megahertz, status, verdict) in [("31.50", 0, "meets"), ("11.99", 1, "MISSES")] {
        let rate = |megahertz| format!("Info: Max frequency for clock 'CLK': {megahertz} MHz (at 12.00 MHz)");
        let log = format!("{}\nInfo: Routing complete.\n{}", rate("20.00"), rate(megahertz));
        folder.write_script(
            "bin/nextpnr-ice40",
            &format!("while [ \"$1\" != --log ]; do shift; done\necho \"{log}\" >\"$2\""),
        );
        synth().exits(status).says(verdict).says(&format!("up to {megahertz} MHz"));
    }
    assert!(folder.text("targets/arguments").contains(&format!("./{name}.asc\n./{name}.bin\n")));
}

#[test]
fn synth_reads_the_slack_of_a_vivado_run() {
    let folder = arty_project();
    folder.write("timing.txt", "    WNS(ns)      TNS(ns)\n    -------      -------\n      2.000        0.000\n");
    folder.clefc("synth --report timing.txt").succeeds().says("up to 125.00 MHz");
    folder.write("vivado.log", "INFO: [Route 35-57] Estimated Timing Summary | WNS=-2.500 | TNS=-9.000|\n");
    folder.clefc("synth --report vivado.log").exits(1).says("up to 80.00 MHz");
    folder.clefc("synth --report demo.fidproj").exits(2).says("has no timing");
}
