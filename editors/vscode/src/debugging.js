// From a launch configuration of ours to one of Cortex-Debug, which drives GDB.

const { execFile } = require("node:child_process");
const fs = require("node:fs/promises");
const path = require("node:path");
const { promisify } = require("node:util");
const { words } = require("./commands");

/** @type {Record<string, { machine: string, cpu: string } | undefined>} */
const MACHINES = {
  "qemu-m0": { machine: "microbit", cpu: "cortex-m0" },
  "qemu-m4": { machine: "netduinoplus2", cpu: "cortex-m4" },
  "qemu-m33": { machine: "mps2-an505", cpu: "cortex-m33" },
};

/**
 * Builds into a folder of its own, so that the one image there is this build's.
 * @param {string} project
 * @param {import("./commands").Settings} settings
 */
async function build(project, settings) {
  const cwd = (await fs.stat(project)).isDirectory() ? project : path.dirname(project);
  const out = path.join(cwd, "targets", "debug-session");
  await fs.rm(out, { recursive: true, force: true });
  await promisify(execFile)(settings.path, [...words("build", project, settings), `--out=${out}`]);
  const image = (await fs.readdir(out)).find((name) => name.endsWith(".elf"));
  if (!image) throw new Error("This project is no firmware: name a microcontroller's board");
  return { cwd, executable: path.join(out, image) };
}

/**
 * @param {{ name?: string, gdbTarget?: string, gdbPath?: string }} launch
 * @param {{ cwd: string, executable: string }} built The paths in an image count from its project's folder.
 * @param {string} board
 */
function cortexDebug({ name = "Clef firmware", gdbTarget, gdbPath = "gdb-multiarch" }, built, board) {
  const common = { type: "cortex-debug", request: "launch", name, gdbPath, ...built };
  if (gdbTarget) return { ...common, servertype: "external", gdbTarget };
  if (MACHINES[board]) return { ...common, servertype: "qemu", ...MACHINES[board] };
  throw new Error(`Set "gdbTarget" to a probe's GDB server, or "board" to one of ${Object.keys(MACHINES).join(", ")}`);
}

module.exports = { build, cortexDebug };
