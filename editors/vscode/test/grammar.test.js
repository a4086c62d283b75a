// The grammar on the fixtures, in the engine of VS Code, against what clefc's own lexer says over the protocol.

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");
const rpc = require("vscode-jsonrpc/node");

const FIXTURES = path.join(__dirname, "../../../fixtures/programs");
const LEXICAL = ["comment", "string", "number", "keyword"];
const KINDS = [
  [/^comment/, "comment"],
  [/^(string|constant\.character|constant\.other)/, "string"],
  [/^constant\.numeric/, "number"],
  [/^(keyword\.control|keyword\.other|constant\.language)/, "keyword"],
];

async function loadGrammar() {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({ onigLib: Promise.resolve(oniguruma), loadGrammar: async () => require("../clef.tmLanguage.json") });
  return registry.loadGrammar("source.clef");
}

function colour(grammar, text) {
  let state = textmate.INITIAL;
  return text.split("\n").map((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    return tokens;
  });
}

function kindAt(tokens, column) {
  const scope = tokens.find((token) => column < token.endIndex).scopes.at(-1);
  return KINDS.find(([pattern]) => pattern.test(scope))?.[1];
}

test("comments, strings, numbers and keywords are where the compiler has them", async (context) => {
  const server = spawn(process.env.CLEFC ?? "clefc", ["lsp"]);
  context.after(() => server.kill());
  const connection = rpc.createMessageConnection(server.stdout, server.stdin);
  connection.listen();
  const { capabilities } = await connection.sendRequest("initialize", { capabilities: {} });
  const textDocument = { uri: "untitled:fixture" };
  const grammar = await loadGrammar();
  const names = fs.readdirSync(FIXTURES).filter((name) => name.endsWith(".clef"));
  assert.ok(names.length > 100);

  for (const name of names) {
    const text = fs.readFileSync(path.join(FIXTURES, name), "utf8");
    await connection.sendNotification("textDocument/didOpen", { textDocument: { ...textDocument, text } });
    const { data } = await connection.sendRequest("textDocument/semanticTokens/full", { textDocument });
    const lines = colour(grammar, text);
    assert.ok(data.length > 0, name);
    for (let index = 0, line = 0, column = 0; index < data.length; index += 5) {
      const [down, right, length, type] = data.slice(index, index + 4);
      [line, column] = [line + down, down > 0 ? right : column + right];
      const expected = LEXICAL.find((kind) => kind === capabilities.semanticTokensProvider.legend.tokenTypes[type]);
      const found = [column, column + length - 1].map((edge) => kindAt(lines[line], edge));
      assert.deepEqual(found, [expected, expected], `${name}:${line + 1}:${column + 1}`);
    }
  }
});
