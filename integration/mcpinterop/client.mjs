// Drives the fixture server with the official TypeScript SDK's client, which
// validates listings and structured content. Run it through .ci/mcp.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, url] = process.argv.slice(2);
const transports = {
  stdio: () => new StdioClientTransport({ command }),
  http: () => new StreamableHTTPClientTransport(new URL(url)),
};

for (const [name, transport] of Object.entries(transports)) {
  describe(name, { timeout: 30_000 }, () => {
    const client = new Client({ name: "interop", version: "1.0.0" }, { capabilities: { elicitation: { form: {} } } });
    const asked = [];
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      asked.push(params.message);
      return params.message.includes("666") ? { action: "decline" } : { action: "accept", content: { confirm: true } };
    });
    const call = (name, args, _meta) => client.callTool({ name, arguments: args, _meta });
    const tally = async () => (await call("tally")).structuredContent;
    const code = (result) => result._meta["toolcontract/error"].code;

    let tools;
    before(async () => {
      await client.connect(transport());
      ({ tools } = await client.listTools());
    });
    after(() => client.close());

    it("takes the listing, with its annotations", () => {
      const pay = tools.find((tool) => tool.name === "pay");
      assert.deepEqual(pay.annotations, { readOnlyHint: false, destructiveHint: true, idempotentHint: false });
    });

    it("finds every shape of output valid, and equal to its text", async () => {
      for (const [tool, args, want] of [
        ["account", { id: 7 }, { id: 7 }],
        ["booleans", { any: [1] }, { any: [1] }],
        ["forest", {}, { result: [{ children: [{ children: [] }] }] }],
        ["word", {}, { result: "hello" }],
        ["nothing", {}, { result: null }],
      ]) {
        assert.ok(tools.find(({ name }) => name === tool).outputSchema, tool);
        const result = await call(tool, args);
        assert.deepEqual(result.structuredContent, want);
        assert.deepEqual(JSON.parse(result.content[0].text), want);
      }
    });

    it("reads a failure as a result, and an unknown tool as an error", async () => {
      const result = await call("account", { id: 0 });
      assert.equal(result.isError, true);
      assert.equal(code(result), "invalid_arguments");
      assert.deepEqual(JSON.parse(result.content[0].text).error, result._meta["toolcontract/error"]);
      await assert.rejects(call("absent"), { code: -32602 });
    });

    it("reads content of several types", async () => {
      const { content } = await call("test_multiple_content_types");
      assert.deepEqual(content.map(({ type }) => type), ["text", "text", "image", "resource", "resource_link"]);
    });

    it("hears progress, and cancels", async () => {
      const abort = new AbortController();
      await assert.rejects(client.callTool({ name: "wait" }, undefined, { signal: abort.signal, onprogress: () => abort.abort() }));
      for (let tries = 0; (await tally()).cancelled === 0; tries++) {
        assert.ok(tries < 500, "the handler was not cancelled");
        await sleep(10);
      }
    });

    it("pays once under a key, and once on a confirmation, however often it sends", async () => {
      for (const replayed of [undefined, true]) {
        assert.equal((await call("pay", { cents: 1 }, { "toolcontract/idempotencyKey": "k" }))._meta["toolcontract/replayed"], replayed);
        assert.equal((await call("pay", { cents: 500 }))._meta["toolcontract/replayed"], replayed);
      }
      assert.equal(asked.length, 1);
      assert.equal((await tally()).payments, 2);
    });

    it("pays nothing that is declined, or that needs a second person", async () => {
      assert.equal(code(await call("pay", { cents: 666 })), "approval_denied");
      assert.equal(code(await call("pay", { cents: 50_000 })), "approval_required");
      assert.equal(asked.length, 2);
      assert.equal((await tally()).payments, 2);
    });
  });
}
