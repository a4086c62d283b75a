const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");
const { words } = require("./commands");
const { build, cortexDebug } = require("./debugging");

const COMMANDS = ["build", "run", "test", "flash", "size"];
const CORTEX_DEBUG = "marus25.cortex-debug";

/** @returns {import("./commands").Settings} */
function settings() {
  const own = vscode.workspace.getConfiguration("clef");
  return { path: own.get("path", "clefc"), board: own.get("board", ""), opt: own.get("opt", "size") };
}

/** @param {vscode.ExtensionContext} context */
async function activate(context) {
  const client = new LanguageClient("clef", "Clef", { command: settings().path, args: ["lsp"] }, {
    documentSelector: [{ language: "clef" }, { scheme: "file", pattern: "**/*.fidproj" }],
    initializationOptions: settings,
    synchronize: { configurationSection: "clef" },
  });
  context.subscriptions.push(
    client,
    vscode.tasks.registerTaskProvider("clef", { provideTasks, resolveTask: ({ definition, scope }) => task(definition, scope) }),
    vscode.debug.registerDebugConfigurationProvider("clef", { resolveDebugConfigurationWithSubstitutedVariables: debug }),
    vscode.commands.registerTextEditorCommand("clef.showDisassembly", ({ document, selection }) => {
      const { line, character } = selection.active;
      return vscode.commands.executeCommand("clef.disassemble", document.uri.toString(), { line, character });
    }),
  );
  await client.start();
}

async function provideTasks() {
  const manifests = await vscode.workspace.findFiles("**/*.fidproj");
  return manifests.flatMap((manifest) => {
    const folder = vscode.workspace.getWorkspaceFolder(manifest);
    const project = path.relative(folder?.uri.fsPath ?? "", manifest.fsPath);
    return COMMANDS.map((command) => task({ type: "clef", command, project }, folder));
  });
}

/**
 * @param {vscode.TaskDefinition} definition
 * @param {vscode.Task["scope"]} scope
 */
function task(definition, scope = vscode.TaskScope.Workspace) {
  const { command, project = "." } = definition;
  const execution = new vscode.ProcessExecution(settings().path, words(command, project, settings()));
  const made = new vscode.Task(definition, scope, `${command} ${project}`, "clef", execution, "$clefc");
  made.group = command === "build" ? vscode.TaskGroup.Build : command === "test" ? vscode.TaskGroup.Test : undefined;
  return made;
}

/**
 * Builds, and starts a session of Cortex-Debug in place of this one.
 * @param {vscode.WorkspaceFolder | undefined} folder
 * @param {vscode.DebugConfiguration} launch
 */
async function debug(folder, launch) {
  try {
    if (!vscode.extensions.getExtension(CORTEX_DEBUG)) throw new Error(`Debugging needs the extension ${CORTEX_DEBUG}`);
    const project = path.resolve(folder?.uri.fsPath ?? "", launch.project ?? ".");
    const chosen = { ...settings(), board: launch.board ?? settings().board };
    await vscode.workspace.saveAll();
    await vscode.debug.startDebugging(folder, cortexDebug(launch, await build(project, chosen), chosen.board));
  } catch (error) {
    vscode.window.showErrorMessage(error instanceof Error ? error.message : String(error));
  }
  return undefined;
}

module.exports = { activate };
