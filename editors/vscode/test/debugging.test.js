const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { words } = require("../src/commands");
const { build, cortexDebug } = require("../src/debugging");

function project(context, text) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "clef é "));
  context.after(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(path.join(folder, "Main.clef"), text);
  return path.join(folder, "Main.clef");
}

const settings = (board) => ({ path: process.env.CLEFC ?? "clefc", board, opt: "size" });

test("each emulated board gets a machine that runs its image", async (context) => {
  const source = project(context, 'printfn "hello"');
  for (const board of ["qemu-m0", "qemu-m4", "qemu-m33"]) {
    const { cpu, machine, executable } = cortexDebug({}, await build(source, settings(board)), board);
    const options = ["-cpu", cpu, "-machine", machine, "-nographic", "-semihosting", "-kernel", executable];
    assert.equal(execFileSync("qemu-system-arm", options, { encoding: "utf8", timeout: 60000 }), "hello\n");
  }
  assert.throws(() => cortexDebug({}, {}, "pico"), /gdbTarget/);
});

test("the task `run` runs the project that it names", (context) => {
  const cwd = path.dirname(project(context, 'printfn "hello"'));
  fs.renameSync(path.join(cwd, "Main.clef"), path.join(cwd, "-odd.clef"));
  for (const board of ["", "qemu-m0"]) {
    const chosen = settings(board);
    assert.equal(execFileSync(chosen.path, words("run", "-odd.clef", chosen), { cwd, encoding: "utf8", timeout: 60000 }), "hello\n");
  }
});

test("the problem matcher reads the compiler's messages", async (context) => {
  const source = project(context, "let a = 1\nlet b = missing");
  const { stderr } = await build(source, settings("pico")).catch((error) => error);
  const [first, second] = require("../package.json").contributes.problemMatchers[0].pattern;
  const [title, place] = stderr.split("\n");
  assert.deepEqual(title.match(first.regexp).slice(1), ["error", "E0101", "there is no name `missing`"]);
  assert.deepEqual(place.match(second.regexp).slice(1), [source, "2", "9"]);
});
