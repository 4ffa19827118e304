import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { chromium } from "playwright-core";
import { cleanEnv } from "../support/programs.ts";
import { lacks, writeFiles } from "../support/scratch.ts";
import { makeApp, sql } from "../support/statebox.ts";
import { startUi } from "./support.ts";

const executablePath = ["chromium", "chromium-browser", "google-chrome"].map((name) => Bun.which(name)).find(Boolean);
const MARKUP = `"'><img src=x onerror=alert(1)>&amp;`;
const quoted = `"${MARKUP.replaceAll('"', '""')}"`;
const text = `'${MARKUP.replaceAll("'", "''")}'`;
const START = `CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, email TEXT, score INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
INSERT INTO users SELECT i, 'User ' || i, i || '@example.com', i FROM n;`;

describe.skipIf(lacks(executablePath, "Chromium"))("statebox ui in a browser", () => {
  let app;
  let first;
  let ui;
  let browser;
  let page;
  /** Every dialog, console message, script error and request to another server. */
  const trouble = [];
  const texts = async (selector) =>
    (await page.locator(selector).allInnerTexts()).map((one) => one.replace(/\s+/g, " ").trim());
  const following = (action) => Promise.all([page.waitForEvent("load"), action()]);
  const press = (key) => following(() => page.keyboard.press(key));
  const follow = (name) => following(() => page.getByRole("link", { name }).first().click());

  beforeAll(async () => {
    app = makeApp({ rows: START, config: "checks:\n  test: cat verdict; test ! -e verdict\n" });
    first = await app.sandbox("try-1", "UPDATE users SET score = score * 10");
    await app.json("checkpoint", "try-1", "-m", "Scale the scores");
    sql(first.db_path, "DELETE FROM users WHERE id > 490");
    await app.json("checkpoint", "try-1", "-m", "Tidy up");
    writeFiles(first.project_path, {
      "long.txt": Array.from({ length: 2500 }, (_, at) => `line ${at + 1}\n`).join(""),
    });
    const second = await app.sandbox("try-2", undefined, { [MARKUP]: MARKUP, verdict: MARKUP });
    sql(second.db_path, `CREATE TABLE ${quoted} (${quoted} TEXT PRIMARY KEY); INSERT INTO ${quoted} VALUES (${text})`);
    await app.json("checkpoint", "try-2", "-m", MARKUP);
    await Promise.all(["try-1", "try-2"].map((id) => app.run("check", id)));
    [ui, browser] = await Promise.all([
      startUi(app),
      chromium.launch({ executablePath, env: cleanEnv(), timeout: 100_000 }),
    ]);
    page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
    page.setDefaultTimeout(100_000);
    page.on("dialog", (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
    page.on("console", (message) => trouble.push(message.text()));
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("request", (request) => request.url().startsWith(ui.url.origin) || trouble.push(request.url()));
  });
  afterAll(async () => {
    await browser?.close();
    await ui?.stop();
  });

  test("rows are paged and filtered by keyboard, and the command for them works", async () => {
    await page.goto(ui.at("/sandboxes/try-1"));
    await follow("See every row");
    expect(await texts(".ui-choices a")).toEqual(["All 500", "Inserted 0", "Updated 490", "Deleted 10"]);
    await press("n");
    expect((await texts(".rows tbody tr"))[0]).toBe("~101 101 → 1010 User 101 101@example.com");
    await page.keyboard.press("/");
    await page.keyboard.type("49*");
    await press("Enter");
    expect(await texts(".ui-choices a")).toEqual(["All 11", "Inserted 0", "Updated 2", "Deleted 9"]);
    await follow(/^updated/i);
    await page.reload();
    expect(await texts(".rows tbody th")).toEqual(["~49", "~490"]);

    await page.getByRole("button", { name: "Copy" }).click();
    await page.getByText("Copied").waitFor();
    const command = await page.evaluate(() => navigator.clipboard.readText());
    expect(command).toBe("statebox diff try-1 --rows users --kind update --key '49*' --jsonl");
    const { stdout } = await app.run(...command.replaceAll("'", "").split(" ").slice(1));
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).key.id),
    ).toEqual([49, 490]);
  });

  test("a long file's diff is there to its last line", async () => {
    await page.goto(ui.at("/sandboxes/try-1/files", { path: "long.txt", page: 99 }));
    const lines = await texts(".code tr");
    expect([lines[1], lines.at(-1)]).toEqual(["2000 + line 2000", "2500 + line 2500"]);
    await press("j");
    expect(await texts(".ui-card .name")).toEqual(["migrations/002_try-1.sql"]);
  });

  test("the timeline marks the destructive step, and shows a step or a range", async () => {
    await press("4");
    expect(await texts(".ui-destructive a")).toEqual(["Tidy up"]);
    await follow("Tidy up");
    expect(await texts("nav .tally")).toEqual(["", "", "10 deleted"]);
    expect(await texts(".ui-commands code")).toContain("statebox rewind try-1 1");
    await page.getByLabel("Point 0").check();
    expect(await page.getByLabel("Point 1").isDisabled()).toBe(true);
    await following(() => page.getByRole("button", { name: "Show the ticked" }).click());
    expect(await texts("nav .tally")).toEqual(["+1", "", "490 updated 10 deleted"]);
    await follow("See every row");
    expect(await texts(".ui-notice span")).toEqual(["From point 0 to 2"]);
  });

  test("attempts are told apart side by side", async () => {
    await press("s");
    await follow("Compare the 2 attempts of try");
    const cells = (label) => texts(`.ui-compare tr:has(th:text-is("${label}"), th bdi:text-is("${label}")) td`);
    expect(await texts(".ui-compare thead th")).toEqual(["try-1", "try-2"]);
    expect(await cells("Check test")).toEqual(["✓ passed", "✕ failed"]);
    expect(await cells("Data lost")).toEqual([expect.stringContaining("users loses 10 rows"), "none"]);
    await follow("against try-1");
    expect(await texts(".ui-notice span")).toEqual(["Compared with try-1, in the place of its base"]);
  });

  test("what an agent wrote stays text, and no view is wider than a phone", async () => {
    await page.setViewportSize({ width: 360, height: 740 });
    await page.emulateMedia({ colorScheme: "dark" });
    const tabs = ["", "/files", "/rows", "/timeline", "/checks"].map((tab) =>
      ui.at(`/sandboxes/try-2${tab}`, { point: 1 }),
    );
    for (const url of [...tabs, ui.at("/compare", { id: "try" }), ui.url.href]) {
      await page.goto(url);
      if (url !== ui.url.href) expect(await page.locator("main").textContent()).toContain(MARKUP);
      expect(await page.locator("main img").count()).toBe(0);
      expect([url, await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([url, 360]);
    }
    expect(trouble).toEqual([]);
  });

  test("the list follows the work and keeps the reader's place, and a diff says that it is outdated", async () => {
    await page.getByLabel("Compare try-1").check();
    await app.sandbox("fresh", undefined, { "a.txt": "a\n" });
    await page.locator("tr", { hasText: "fresh" }).getByText("1 file").waitFor();
    expect(await page.evaluate(() => [document.activeElement.value, document.activeElement.checked])).toEqual([
      "try-1",
      true,
    ]);

    await page.goto(ui.at("/sandboxes/try-1/rows"));
    expect(await page.locator("#stale").isVisible()).toBe(false);
    sql(first.db_path, "INSERT INTO users (id) VALUES (1000)");
    await page.locator("#stale").waitFor();
    expect(await texts(".ui-tables .tally")).toEqual(["490 updated 10 deleted"]);
    await press("r");
    expect(await texts(".ui-tables .tally")).toEqual(["1 inserted 490 updated 10 deleted"]);
    expect(trouble).toEqual([]);

    await ui.stop();
    await page.getByText("statebox ui has stopped").waitFor();
  });
});
