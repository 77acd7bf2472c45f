// Runs the gateway in front of the real filesystem and memory servers, with the TypeScript client.
// Usage, in a folder whose node_modules has all three: node gateway.mjs GATEWAY_PROGRAM
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const ledger = resolve("workspace/ledger.txt");
mkdirSync("workspace");
writeFileSync(ledger, "end\n");
const server = (name) => `node node_modules/@modelcontextprotocol/server-${name}/dist/index.js`;
writeFileSync("gateway.yaml", `
listen: 127.0.0.1:0
upstreams:
  files:
    command: [sh, -c, 'echo $$ >files.pid; exec ${server("filesystem")} workspace']
    tools: {read_text_file: {class: read_only}, write_file: {class: reversible, overwrites: true}, edit_file: {class: irreversible}}
  memory:
    command: [sh, -c, 'MEMORY_FILE_PATH=$PWD/memory.jsonl exec ${server("memory")}']
    tools: {read_graph: {class: read_only}, search_nodes: {class: read_only}, create_entities: {class: reversible}}
roles:
  assistant: {tools: [memory_read_graph], searchable: [files_*, memory_search_nodes, memory_create_entities]}
users:
  ann: {role: assistant, token: "\${TOKEN}"}
  bob: {password: "\${PASSWORD}", scopes: ["approve:files_*", "audit:*"]}
`);
const secrets = { TOKEN: "the-token-of-ann-0001", PASSWORD: "the-password-of-bob-2" };
const gateway = spawn(process.argv[2], [], { env: { ...process.env, ...secrets }, stdio: ["ignore", "pipe", "ignore"] });
const url = new URL(String(await once(gateway.stdout, "data")).match(/http:\S+/)[0]);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers: { Authorization: `Bearer ${secrets.TOKEN}` } } }));
after(async () => {
  await client.close();
  gateway.kill();
  await once(gateway, "exit");
});

async function eventually(what, isSo) {
  for (let i = 0; !(await isSo()); i++) {
    assert.ok(i < 300, what);
    await sleep(100);
  }
}
const listed = async () => (await client.listTools()).tools.map((t) => t.name);
const through = (effect, name, args) => client.callTool({ name: `call_${effect}_tool`, arguments: { name, arguments: args } });
const failure = (result) => (result.isError ? JSON.parse(result.content[0].text).error : {});
const read = () => through("read_only", "files_read_text_file", { path: ledger });
const append = (line) => through("irreversible", "files_edit_file", { path: ledger, edits: [{ oldText: "end", newText: `${line}\nend` }] });
const upstream = () => Number(readFileSync("files.pid", "utf8"));
const inConsole = (path, options) => fetch(new URL(`/console/${path}`, url), { headers: { Authorization: `Basic ${btoa(`bob:${secrets.PASSWORD}`)}` }, ...options });

async function approve(result) {
  assert.equal(failure(result).code, "approval_required");
  assert.ok((await inConsole(`requests/${failure(result).approval}/approve`, { method: "POST", body: new URLSearchParams({ seen: "pending" }) })).ok);
}

test("it lists a few tools, and finds the rest by search", async () => {
  await eventually("both servers are imported", async () => (await listed()).length === 5);
  assert.deepEqual(await listed(), ["call_irreversible_tool", "call_read_only_tool", "call_reversible_tool", "memory_read_graph", "search_tools"]);
  const [found] = (await client.callTool({ name: "search_tools", arguments: { query: "create new entities" } })).structuredContent.tools;
  assert.equal(found.name, "memory_create_entities");
  const entities = { entities: [{ name: "Ada", entityType: "person", observations: [] }] };
  assert.match(failure(await through("read_only", found.name, entities)).message, /call_reversible_tool/);
  assert.ok(!(await through(found.effect, found.name, entities)).isError);
  assert.match(JSON.stringify(await client.callTool({ name: "memory_read_graph", arguments: {} })), /Ada/);
});

test("a write waits for its approval in the console", async () => {
  await approve(await append("first"));
  assert.ok(!(await append("first")).isError);
  assert.equal(readFileSync(ledger, "utf8"), "first\nend\n");
});

test("a killed upstream comes back, and nothing has a second effect", async () => {
  await approve(await append("second"));
  const pid = upstream();
  process.kill(pid, "SIGSTOP");
  const cutOff = append("second");
  await eventually("the call is claimed", async () => /started.*second/.test(await (await inConsole("history.csv")).text()));
  await sleep(300);
  process.kill(pid, "SIGKILL");
  assert.equal(failure(await cutOff).kind, "unknown");
  await eventually("the server is back", async () => !(await read()).isError);
  assert.notEqual(upstream(), pid);
  assert.equal(failure(await append("second")).code, "outcome_unknown");
  assert.ok((await append("first"))._meta["toolcontract/replayed"]);
  assert.equal(readFileSync(ledger, "utf8"), "first\nend\n");
});
