"""Checks the FPGA leg with the vendors' pin files, with HelloArty, and by place and route. It does not run in CI.

It needs Yosys, nextpnr-ice40, IceStorm, Verilator and a C++ compiler.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parent.parent / "fixtures" / "hardware"
SEEDS = range(1, 6)
ROUTE_SECONDS = 120
DEVICES = {"hx8k": "ct256", "up5k": "sg48", "lp8k": "cm225"}
ARTY_TOP = "Program_helloArtyTop"
ARTY_INPUTS = [f"{kind}_{index}" for kind in ("sw", "btn") for index in range(4)]
ARTY_OUTPUTS = [f"led_{index}" for index in range(4)] + [f"led{index}_{part}" for index in range(4) for part in "rgb"]
# The vendor names the UART's lines as the computer sees them.
ARTY_ALIASES = {"sys_clk": "CLK100MHZ", "uart_tx": "uart_rxd_out", "uart_rx": "uart_txd_in"}

# Inputs change at random. A button is seldom pressed, so that the wave gets far between two presses.
COMPARISON = """
module bench;
  logic clock = 0;
  logic [7:0] in = 0;
  wire [15:0] ours, theirs;
  logic [15:0] history [0:31];
  // The first edge only ends the reset.
  int cycle = -1, changes = 0;
  {ours}
  {theirs}
  always #1 clock = !clock;
  always @(posedge clock) begin
    if ($urandom % 300 == 0) in[3:0] <= 4'($urandom | $urandom & 8);
    if ($urandom % 100 == 0) in[7:4] <= $urandom % 400 == 0 ? 4'($urandom) : 4'd0;
    history[cycle & 31] = theirs;
    if (cycle >= {latency} && ours != history[(cycle - {latency}) & 31]) $fatal(1, "they differ in cycle %0d", cycle);
    if (cycle > 0 && theirs != history[(cycle - 1) & 31]) changes++;
    cycle++;
    if (cycle == {cycles} + {latency}) begin
      $display("equal for {cycles} cycles, in which the outputs changed %0d times", changes);
      $finish;
    end
  end
endmodule
"""


def run(*command: str | Path, folder: Path | None = None, seconds: int | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=seconds, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def require(holds: bool, finding: str) -> bool:
    print(f"{'ok  ' if holds else 'FAIL'} {finding}", flush=True)
    return holds


def build(clefc: Path, project: Path, out: Path, *options: str | Path) -> Any:
    """Gives the `design` event."""
    run(clefc, "build", project, "--out", out, *options)
    events = map(json.loads, run(clefc, "size", project, "--message-format", "json", *options).splitlines())
    return next(event for event in events if event["event"] == "design")


def cells(verilog: Path, synthesis: str) -> dict[str, int]:
    script = f"{synthesis}; write_json netlist.json; tee -o cells.txt stat"
    run("yosys", "-q", "-f", "verilog -sv", "-p", script, verilog.name, folder=verilog.parent)
    counts = re.findall(r"^ +(\w+) +(\d+)$", (verilog.parent / "cells.txt").read_text(), re.MULTILINE)
    return {name: int(count) for name, count in counts}


def total(counts: dict[str, int], pattern: str) -> int:
    return sum(count for name, count in counts.items() if re.match(pattern, name))


def route(folder: Path, device: str, megahertz: float, seed: int) -> float:
    """The fastest clock in MHz, or 0 if routing does not end in time."""
    options = [f"--{device}", "--package", DEVICES[device], "--freq", str(megahertz), "--seed", str(seed)]
    try:
        files = ["--json", "netlist.json", "--log", "route.log", "--timing-allow-fail"]
        run("nextpnr-ice40", *options, *files, folder=folder, seconds=ROUTE_SECONDS)
    except subprocess.TimeoutExpired:
        return 0
    return float(re.findall(r"Max frequency for clock .*: ([\d.]+) MHz", (folder / "route.log").read_text())[-1])


def compare_with_published(verilog: Path, published: Path, cycles: int, latency: int) -> str:
    def instance(module: str, outputs: str) -> str:
        ports = [f".{name}(in[{bit}])" for bit, name in enumerate(ARTY_INPUTS)]
        ports += [f".{name}({outputs}[{bit}])" for bit, name in enumerate(ARTY_OUTPUTS)]
        return f"{module} u_{outputs} (.sys_clk(clock), {', '.join(ports)});"

    folder = verilog.parent
    (folder / "theirs.sv").write_text(re.sub(r"\b(Behavior|Prelude|Program)_", r"Their\1_", published.read_text()))
    ours, theirs = instance(ARTY_TOP, "ours"), instance(f"Their{ARTY_TOP}", "theirs")
    (folder / "bench.sv").write_text(COMPARISON.format(ours=ours, theirs=theirs, cycles=cycles, latency=latency))
    files = ["bench.sv", "theirs.sv", verilog.name]
    run("verilator", "--binary", "-Wno-fatal", "-Wno-lint", "--top-module", "bench", *files, folder=folder)
    return run(folder / "obj_dir" / "Vbench").splitlines()[0]


def check_hello_arty(clefc: Path, work: Path, checkout: Path, cycles: int, latency: int) -> bool:
    published, verilog = checkout / "docs" / "example_artifacts" / "helloarty.sv", work / "plain" / "helloarty.sv"
    widths = [register["width"] for register in build(clefc, checkout / "src" / "FPGA", verilog.parent)["registers"]]
    results = [require(widths == [30, 19, 10, 12], f"registers of {widths} bits")]
    print(f"ok   {compare_with_published(verilog, published, cycles, 0)}")
    ice40 = cells(verilog, f"synth_ice40 -top {ARTY_TOP}")
    results.append(require(ice40["SB_LUT4"] <= 1000, f"iCE40: {ice40}"))
    xc7 = cells(verilog, f"synth_xilinx -family xc7 -flatten -top {ARTY_TOP}")
    luts, blocks = total(xc7, "LUT|INV"), total(xc7, "DSP")
    results.append(require(luts <= 500 and blocks <= 16, f"xc7: {luts} LUTs and {blocks} DSPs, of {xc7}"))

    manifest = shutil.copytree(checkout / "src", work / "src") / "FPGA" / "HelloArty.fidproj"
    manifest.write_text(manifest.read_text().replace("[compilation]", f"[compilation]\npipeline = {latency}"))
    verilog = work / "pipelined" / "helloarty.sv"
    build(clefc, manifest, verilog.parent)
    print(f"ok   {latency} cycles late: {compare_with_published(verilog, published, cycles, latency)}")
    ice40 = cells(verilog, f"synth_ice40 -top {ARTY_TOP}")
    rates = [route(verilog.parent, "hx8k", 100, seed) for seed in SEEDS]
    return require(max(rates) >= 100, f"{latency} cycles late on the HX8K: {rates} MHz, with {ice40}") and all(results)


def our_pins(clefc: Path, work: Path, board: str, names: set[str]) -> dict[str, str]:
    """Builds a design for each pin, in whichever direction the board allows, and reads its constraints."""
    pins = {}
    for name in sorted(names):
        for step in ("fun (_: bool) (pins: Pins) -> pins.A", "fun on () -> not on, { A = on }"):
            (work / "pin.clef").write_text(
                f'type Pins = {{ [<Pin("{name}")>] A: bool }}\n'
                f"[<HardwareModule>]\nlet top = {{| InitialState = false; Step = ({step}) |}}\n"
            )
            command = [str(clefc), "build", "pin.clef", "--board", board, "--out", board]
            if subprocess.run(command, cwd=work, capture_output=True, check=False).returncode == 0:
                text = next(path for path in (work / board).iterdir() if path.suffix in (".xdc", ".pcf")).read_text()
                pins["clock"], pins[name] = re.findall(r"(?:PACKAGE_PIN|set_io \w+) (\w+)", text)
                break
    return pins


def check_pins(clefc: Path, work: Path, xdc: Path, pcf: Path) -> bool:
    pattern = r"PACKAGE_PIN (\w+) +IOSTANDARD LVCMOS33 *} \[get_ports { *(\S+) *}"
    ours_for = {theirs: ours for ours, theirs in ARTY_ALIASES.items()}
    arty = {ours_for.get(name, name): pin for pin, name in re.findall(pattern, xdc.read_text())}
    icebreaker = dict(re.findall(r"^set_io -nowarn (\w+) +(\w+)", pcf.read_text(), re.MULTILINE))
    results = []
    for board, vendor, clock in (("arty-a7-100t", arty, "sys_clk"), ("icebreaker", icebreaker, "CLK")):
        vendor["clock"] = vendor.pop(clock)
        ours = our_pins(clefc, work, board, set(vendor) - {"clock"})
        wrong = {name: pin for name, pin in ours.items() if vendor[name] != pin}
        # The error for an unknown pin lists all that the board has.
        (work / "pin.clef").write_text((work / "pin.clef").read_text().replace('Pin("', 'Pin("no such pin: '))
        command = [str(clefc), "check", "pin.clef", "--board", board]
        message = subprocess.run(command, cwd=work, capture_output=True, text=True, check=False).stderr
        unmatched = set(re.findall(r"`([^`]+)`", message.split("its pins are")[1])) - set(ours)
        finding = f"{board}: {len(ours)} pins agree of the vendor's {len(vendor)}; wrong {wrong}, unmatched {unmatched}"
        results.append(require(not wrong and not unmatched, finding))
    return all(results)


def check_timing(clefc: Path, work: Path, devices: list[str]) -> bool:
    """The estimate may be up to 30% above nextpnr's rate for the first seed that routes, and any amount below it."""
    results = []
    for example in sorted(EXAMPLES.glob("*.clef")):
        for device in devices:
            (work / "board.clef").write_text(f'let board = {{ Icebreaker.board with Device = "{device}" }}\n')
            design = build(clefc, example, work, "--board", work / "board.clef")
            counts = cells(work / f"{example.stem}.sv", f"synth_ice40 -top {design['top']}")
            estimate = design["between_registers"]["hertz"] / 1e6
            routed = next(filter(None, (route(work, device, 12, seed) for seed in SEEDS)), 0)
            area = f"{counts['SB_LUT4']:4} LUTs {total(counts, 'SB_DFF'):4} FFs"
            finding = f"{example.stem:10} {area} {device}: {estimate:6.1f} MHz estimated, {routed:6.1f} routed"
            results.append(require(estimate <= 1.3 * routed, f"{finding}, ratio {estimate / max(routed, 1):.2f}"))
    run(clefc, "synth", EXAMPLES / "uart_echo.clef", "--board", "icebreaker", "--out", work)
    run("iceunpack", work / "uart_echo.bin", work / "unpacked.asc")
    return require(".device 5k" in (work / "unpacked.asc").read_text(), "uart_echo gives a bitstream") and all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clefc", type=Path)
    checks = parser.add_subparsers(dest="check", required=True)
    arty = checks.add_parser("helloarty", help="widths, behaviour, area and speed of FidelityFramework/HelloArty")
    arty.add_argument("checkout", type=Path)
    arty.add_argument("--cycles", type=int, default=5_000_000)
    arty.add_argument("--pipeline", type=int, default=8, choices=range(1, 17), metavar="N")
    pins = checks.add_parser("pins", help="both boards against the vendors' files")
    pins.add_argument("xdc", type=Path)
    pins.add_argument("pcf", type=Path)
    timing = checks.add_parser("timing", help="the estimate against nextpnr, for each example")
    timing.add_argument("--devices", nargs="+", choices=DEVICES, default=["up5k", "hx8k"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clefc, work = given.clefc.resolve(), Path(folder)
        if given.check == "helloarty":
            is_ok = check_hello_arty(clefc, work, given.checkout, given.cycles, given.pipeline)
        elif given.check == "pins":
            is_ok = check_pins(clefc, work, given.xdc, given.pcf)
        else:
            is_ok = check_timing(clefc, work, given.devices)
    sys.exit(0 if is_ok else 1)


if __name__ == "__main__":
    main()
