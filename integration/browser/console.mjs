// Takes the console through every action in headless Chromium, against "examples/support -serve".
// Usage: node console.mjs SUPPORT_PROGRAM CHROMIUM [SCREENSHOT_FOLDER]
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";

const [program, executablePath, shots] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--no-first-run"] });
after(() => browser.close());

// shop starts one of its own for a test, and returns a function that opens a page as someone.
async function shop(t, options = {}) {
  const server = spawn(program, ["-serve"], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => server.kill());
  const baseURL = String(await once(server.stdout, "data")).match(/http:\S+\//)[0];
  return async (person) => {
    const context = await browser.newContext({ baseURL, timezoneId: "UTC", ...options });
    t.after(() => context.close());
    const page = await context.newPage();
    page.on("request", (r) => assert.ok(r.url().startsWith(baseURL), r.url()));
    page.on("console", (m) => assert.doesNotMatch(m.text(), /Content Security Policy/));
    page.on("pageerror", (e) => assert.fail(e));
    await page.goto("/");
    await press(page, "button", person);
    return page;
  };
}

// tabTo reaches a control with the Tab key alone.
async function tabTo(page, locator) {
  await locator.waitFor();
  for (let i = 0; i < 200; i++) {
    if (await locator.and(page.locator(":focus")).count()) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab does not reach ${locator}`);
}

async function press(page, role, name) {
  await tabTo(page, page.getByRole(role, { name, exact: typeof name === "string" }).first());
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

async function unfold(page, text) {
  await tabTo(page, page.locator("summary", { hasText: text }).first());
  await page.keyboard.press("Enter");
}

async function type(page, label, text) {
  await tabTo(page, page.getByLabel(label).first());
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.type(text);
}

async function tick(page, label) {
  await tabTo(page, page.getByLabel(label));
  await page.keyboard.press("Space");
}

const says = async (page, pattern) => assert.match(await page.locator("main").innerText(), pattern);

async function eventually(page, path, pattern) {
  for (let i = 0; i < 150; i++) {
    await page.goto(path);
    if (pattern.test(await page.locator("main").innerText())) return;
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
  await says(page, pattern);
}

test("every action works by keyboard, without JavaScript", async (t) => {
  const as = await shop(t, { javaScriptEnabled: false });
  const [sue, max, operator] = [await as("sue"), await as("max"), await as("operator")];

  await press(max, "link", /Refund 1500/);
  await press(sue, "link", /Refund 1500/);
  await unfold(sue, "Change it first");
  await type(sue, "Euros", "1600");
  await press(sue, "button", "Save the change");
  await says(sue, /can only be lowered/);
  await type(sue, "Euros", "1.200");
  await press(sue, "button", "Save the change");
  await says(sue, /digits alone, such as 1200/);
  await type(sue, "Euros", "1200");
  await press(sue, "button", "Save the change");
  await says(sue, /First asked\s+1500\s+Now\s+1200/);
  await press(sue, "button", "Approve");
  await says(sue, /waits for someone else/);
  await press(max, "button", "Approve");
  await says(max, /has changed since you opened it, so nothing was done/);
  await press(max, "link", "Open that one");
  await press(max, "button", "Approve");
  await eventually(operator, "/console/history?subject=ada&tool=order_label", /underway/);
  await sue.goto("/");
  await press(sue, "button", /carrier/);
  await eventually(sue, "/", /We refunded 1200 euros. The return label/);

  await sue.goto("/console/");
  await press(sue, "link", /archive@example.net/);
  await says(sue, /Nobody vouched for/);
  await type(sue, "Reason", "Not her address.");
  await press(sue, "button", "Deny");
  await says(sue, /The request is denied/);

  await press(sue, "link", "Inbox");
  await press(sue, "link", /Refund 80/);
  await unfold(sue, "allow more like it");
  await says(sue, /They may have any order_id/);
  await press(sue, "button", "Approve and grant");
  await press(sue, "link", "Limits");
  await says(sue, /3 of 3 calls left/);
  await press(sue, "button", "Revoke");
  await says(sue, /is no longer in force[^]*No grant/);
  await type(sue, "Subject", "eli");
  await press(sue, "button", "Look up");
  await says(sue, /1170 left for eli/);

  await press(operator, "link", "Unknown outcomes");
  await press(operator, "link", /refund_order/);
  await press(operator, "button", "Ask the tool");
  await says(operator, /cannot tell/);
  await unfold(operator, "It took effect");
  await type(operator, "How you know that it did", "It is on the statement.");
  await press(operator, "button", "Record as done");
  await says(operator, /The operation is settled. The call took effect/);

  await press(operator, "link", "History");
  await type(operator, "Subject", "ada");
  await type(operator, "Tool", "refund_order");
  await press(operator, "button", "Filter");
  await tabTo(operator, operator.getByRole("button", { name: "Download CSV" }));
  const [download] = await Promise.all([operator.waitForEvent("download"), operator.keyboard.press("Enter")]);
  assert.match(await readFile(await download.path(), "utf8"), /,amended,refund_order,billing,billing,ada,/);
  await press(operator, "link", /UTC/);
  await says(operator, /requested[^]*1500[^]*amended sue[^]*voted sue[^]*approved max[^]*unknown[^]*done/);

  await operator.goto("/console/history?subject=ada&tool=order_label");
  await press(operator, "link", /UTC/);
  await tick(operator, "Take this operation back");
  await press(operator, "button", "Undo");
  await says(operator, /The operation is undone[^]*undone operator/);
});

test("a release warns, and lets the call run again", async (t) => {
  const operator = await (await shop(t))("operator");
  await press(operator, "link", "Unknown outcomes");
  await press(operator, "link", /refund_order/);
  await unfold(operator, "It had no effect");
  await says(operator, /A wrong release pays twice/);
  await type(operator, "How you know that it did not", "The gateway's staff say so.");
  await tick(operator, "and never will");
  await press(operator, "button", "Release");
  // The agent runs the call again at once, so the next page may come before that or after it.
  await says(operator, /The call had no effect, and may run again|was released, and the call has run again/);
  await eventually(operator, operator.url(), /has run again since. What you found out about that attempt says nothing of this one/);
});

test("new requests appear without a reload, and what is typed stays", async (t) => {
  const as = await shop(t);
  const [sue, max] = [await as("sue"), await as("max")];
  await unfold(sue, "Deny from here");
  await type(sue, "Reason", "Half a thou");
  await max.goto("/");
  await press(max, "button", "Receive another ticket");
  await sue.getByRole("link", { name: /order 2005/ }).waitFor();
  await sue.keyboard.type("ght");
  assert.equal(await sue.getByLabel("Reason").first().inputValue(), "Half a thought");
  await sue.getByRole("link", { name: "1 new request" }).waitFor();

  // Another row is decided, in its place.
  const other = sue.locator("article").nth(1);
  await other.locator("summary").click();
  await other.getByLabel("Reason").fill("No.");
  await other.getByRole("button", { name: "Deny" }).click();
  await sue.locator("article:nth-child(2):target .badge.denied").waitFor();
  await sue.waitForLoadState();
  assert.equal(await sue.getByLabel("Reason").first().inputValue(), "Half a thought");

  await type(sue, "Subject", "bob");
  await press(sue, "button", "Filter");
  const rows = await sue.locator("article").allInnerTexts();
  assert.ok(rows.length > 0 && rows.every((row) => row.includes("for bob")));
  await says(sue, new RegExp(`${rows.length} waiting`));
});

for (const javaScriptEnabled of [true, false]) {
  test(`an unsaved change is not approved past, ${javaScriptEnabled ? "with" : "without"} JavaScript`, async (t) => {
    const sue = await (await shop(t, { javaScriptEnabled }))("sue");
    await press(sue, "link", /Refund 80/);
    await unfold(sue, "Change it first");
    await type(sue, "Euros", "40");
    await press(sue, "button", "Approve");
    await says(sue, /Nothing was approved, because your change to Euros is not saved/);
    assert.equal(await sue.getByLabel("Euros").inputValue(), "40");

    // Enter in the field saves, and does not approve.
    await tabTo(sue, sue.getByLabel("Euros"));
    await Promise.all([sue.waitForEvent("load"), sue.keyboard.press("Enter")]);
    await says(sue, /nothing is approved yet[^]*First asked\s+80\s+Now\s+40/);
  });
}

// clickTwice lets the first click reach the server, and holds its answer back, as a slow link does.
async function clickTwice(page, name) {
  const button = page.getByRole("button", { name, exact: true });
  let first;
  await page.route("**/requests/*/*", async (route) => {
    if (first) return first.then(() => route.continue());
    first = route.request().allHeaders().then((headers) => route.fetch({ maxRedirects: 0, headers }));
  });
  const loaded = page.waitForEvent("load");
  await button.evaluate((b) => {
    b.click();
    setTimeout(() => b.click(), 1500);
  });
  await loaded;
  await page.unrouteAll();
  assert.equal((await first).status(), 303);
  assert.equal(await page.getByRole("alert").count(), 0);
}

test("a second click is told of the success", async (t) => {
  const sue = await (await shop(t))("sue");
  await press(sue, "link", /Refund 1500/);
  await unfold(sue, "Change it first");
  await type(sue, "Euros", "1200");
  await clickTwice(sue, "Save the change");
  await says(sue, /The change is saved/);
  await type(sue, "Reason", "No.");
  await clickTwice(sue, "Deny");
  await says(sue, /The request is denied, by sue/);

  await press(sue, "link", "Inbox");
  await press(sue, "link", /Refund 80/);
  await unfold(sue, "allow more like it");
  await clickTwice(sue, "Approve and grant");
  await says(sue, /sue lets 3 further calls/);
});

test("times are in the reader's zone", async (t) => {
  const operator = await (await shop(t, { timezoneId: "Asia/Kolkata" }))("operator");
  await press(operator, "link", "History");
  const time = operator.locator("time").first();
  const utc = new Date(await time.getAttribute("datetime"));
  const local = new Date(utc.getTime() + 330 * 60000).toISOString();
  assert.equal(await time.innerText(), `${local.slice(0, 10)} ${local.slice(11, 19)} GMT+5:30`);

  await operator.getByLabel("From (your time)").fill(local.slice(0, 16));
  await press(operator, "button", "Filter");
  assert.equal(new URL(operator.url()).searchParams.get("from"), utc.toISOString().slice(0, 16));
  assert.equal(await operator.getByLabel("From (your time)").inputValue(), local.slice(0, 16));
});

for (const width of [375, 1280]) {
  for (const colorScheme of ["light", "dark"]) {
    test(`every page is sound at ${width} pixels, in ${colorScheme}`, async (t) => {
      const as = await shop(t, { colorScheme, viewport: { width, height: 760 } });
      const [sue, operator] = [await as("sue"), await as("operator")];
      const check = async (page, name, unfolded = true) => {
        if (unfolded) await page.evaluate(() => document.querySelectorAll(".actions details, section:first-of-type .row details").forEach((d) => (d.open = true)));
        await page.evaluate(axe.source);
        const { violations } = await page.evaluate(() => window.axe.run());
        assert.deepEqual(violations.map((v) => `${name}: ${v.id} at ${v.nodes[0].target}`), []);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} scrolls sideways`);
        if (shots) await page.screenshot({ path: `${shots}/${name}-${width}-${colorScheme}.png`, fullPage: name !== "history" });
      };
      await check(sue, "inbox");
      await press(sue, "link", /Refund 80/);
      await check(sue, "request");
      await press(sue, "button", "Approve and grant");
      await check(sue, "granted");
      await press(sue, "link", "Back to the inbox");
      await check(sue, "decided");
      await sue.goto("/console/limits?subject=eli");
      await check(sue, "limits");
      await press(sue, "link", "Inbox");
      await press(sue, "link", /Refund 1500/);
      await unfold(sue, "Change it first");
      await type(sue, "Euros", "1200");
      await press(sue, "button", "Save the change");
      await check(sue, "amended", false);

      await check(operator, "empty");
      await press(operator, "link", "Unknown outcomes");
      await check(operator, "unknowns");
      await press(operator, "link", /refund_order/);
      await check(operator, "unknown");
      await press(operator, "link", "Timeline");
      await check(operator, "timeline");
      await press(operator, "link", "History");
      await check(operator, "history");
      await press(operator, "link", "Tools");
      await check(operator, "tools");
      await operator.goto("/console/nowhere");
      await check(operator, "problem");
    });
  }
}
