import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { renderReport } from "../../../runtime/changes/report/html.ts";
import { series } from "../../database/loss/support.ts";
import { cleanEnv } from "../../support/programs.ts";
import { sql } from "../../support/runs.ts";
import { lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { sql as runSql } from "../../support/statebox.ts";
import { realDiff, shopDiff } from "./example.ts";

const executablePath = ["chromium", "chromium-browser", "google-chrome"].map((name) => Bun.which(name)).find(Boolean);
const MARKUP = `"'><img src=x onerror=alert(1)><script>alert(2)<\\script>&amp;`;
const PHONE = { viewport: { width: 360, height: 740 } };

describe.skipIf(lacks(executablePath, "Chromium"))("the page in a browser", () => {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, env: cleanEnv(), timeout: 100_000 });
  });
  afterAll(() => browser?.close());

  /** `trouble` collects every dialog, console message and request for anything else. */
  async function open(input, options = {}) {
    const path = join(scratch(), "report.html");
    writeFileSync(path, typeof input === "string" ? input : await renderReport(input));
    const url = pathToFileURL(path).href;
    const page = await browser.newPage({ offline: true, ...options });
    const trouble = [];
    page.on("dialog", (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
    page.on("console", (message) => trouble.push(message.text()));
    page.on("request", (request) => request.url() === url || trouble.push(request.url()));
    page.setDefaultTimeout(100_000);
    await page.goto(url);
    return { page, trouble, texts: (selector) => page.locator(selector).allTextContents() };
  }

  test("outcome and counts come first, then warnings, files, schema and rows", async () => {
    const outcome = { exit_code: 0, command: ["claude", "-p", "Add loyalty tiers"] };
    const { page, texts, trouble } = await open(
      { ...(await shopDiff()), outcome },
      { viewport: { width: 1000, height: 700 } },
    );
    expect(await texts("header dd")).toEqual(["frozen at finalize", "0", "claude -p 'Add loyalty tiers'"]);
    expect(await texts("nav b")).toEqual(["2", "1", "4"]);
    expect(await texts("h2")).toEqual(["1 warning", "Files", "Schema", "Rows"]);
    expect(await texts("#files .hl-keyword")).toContain("ALTER TABLE");
    expect((await texts("#files ins")).join("")).toContain("tier");
    expect(await texts("td.changed")).toEqual(["gold", "NULL → hello@globex.example", "gold"]);
    expect(trouble).toEqual([]);
    if (process.env.TASUKU_TEST_SCREENSHOT)
      await page.screenshot({ path: process.env.TASUKU_TEST_SCREENSHOT, fullPage: true });
  });

  test("markup stays text wherever it is", async () => {
    const name = `"${MARKUP.replaceAll('"', '""')}"`;
    const line = `</td></tr></table></style>${MARKUP} {{prefix}} $& $1`;
    const input = await realDiff({
      head: { id: `</title>${MARKUP}`, state: MARKUP },
      files: { "a.html": `${line} old\n` },
      edit: { [MARKUP]: `${line}\n`, "a.html": `${line} new\n` },
      change: `CREATE TABLE ${name} (${name}); INSERT INTO ${name} VALUES ('${MARKUP.replaceAll("'", "''")}');`,
    });
    const outcome = { error: MARKUP, command: [MARKUP], base_commit: MARKUP };
    const { page, texts, trouble } = await open({ ...input, outcome, warnings: [{ code: MARKUP, message: MARKUP }] });
    expect(await texts(".name")).toEqual([MARKUP, "a.html", MARKUP, MARKUP]);
    expect(await texts("#files tr:not(.hunk) td:last-child")).toEqual([line, `${line} old`, `${line} new`]);
    expect(await texts(".rows thead th")).toEqual(["", MARKUP]);
    expect(await texts(".rows td")).toEqual([MARKUP]);
    expect(await page.locator("img, script, [onerror]").count()).toBe(0);
    expect(trouble).toEqual([]);
  });

  test("the policy would stop a script or a style that got in", async () => {
    const { page } = await open(await realDiff({}));
    const effects = await page.evaluate(() => {
      for (const [tag, text] of Object.entries({ script: "window.ran = true", style: "body { opacity: 0 }" })) {
        document.body.append(Object.assign(document.createElement(tag), { textContent: text }));
      }
      const { opacity, maxWidth } = getComputedStyle(document.body);
      return { ran: "ran" in window, opacity, styled: maxWidth !== "none" };
    });
    expect(effects).toEqual({ ran: false, opacity: "1", styled: true });
  });

  test.each(["light", "dark"])("all text has enough contrast in %s", async (colorScheme) => {
    const { page } = await open(await shopDiff(), { colorScheme });
    const { ground, worst } = await page.evaluate(() => {
      const luminance = (color) => {
        const [r, g, b] = color.match(/[\d.]+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
      };
      const behind = (element) => {
        const color = getComputedStyle(element).backgroundColor;
        return color.startsWith("rgba") ? behind(element.parentElement) : luminance(color);
      };
      const ratios = [...document.querySelectorAll("body *")].map((element) => {
        const ratio = luminance(getComputedStyle(element).color) / behind(element);
        return Math.max(ratio, 1 / ratio);
      });
      return { ground: behind(document.body), worst: Math.min(...ratios) };
    });
    expect(ground > 0.5).toBe(colorScheme === "light");
    expect(worst).toBeGreaterThanOrEqual(4.5);
  });

  test("on a phone only a wide table scrolls sideways, and the keyboard reaches it all", async () => {
    const columns = Array.from({ length: 30 }, (_, index) => `column_${index} DEFAULT 'a value'`);
    const input = await realDiff({
      edit: { [`${"long".repeat(40)}.ts`]: `${"x".repeat(500)}\n` },
      sql: `CREATE TABLE wide (${columns});`,
      change: "INSERT INTO wide DEFAULT VALUES;",
    });
    const { page } = await open({ ...input, outcome: { command: ["y".repeat(300)] } }, PHONE);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);

    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("Tab", "Enter", "Tab", "Enter");
    expect(await page.locator("#files table").isVisible()).toBe(false);
    await press("Tab", "Tab", "ArrowRight");
    await page.locator(".scroll:focus").waitFor();
    while ((await page.locator(".scroll").evaluate((element) => element.scrollLeft)) === 0) await Bun.sleep(20);
  });

  test("on a phone, a long page has an index, keeps headers and keys in view, and keeps the reader's place", async () => {
    const columns = Array.from({ length: 20 }, (_, index) => `column_${index} DEFAULT 'a value'`);
    const small = Array.from({ length: 8 }, (_, index) => [`z${index}.txt`, "line\n".repeat(60)]);
    const input = await realDiff({
      files: { אבג: "the same\n" },
      edit: (folder) => {
        renameSync(join(folder, "אבג"), join(folder, "דהו"));
        writeFiles(folder, { "a b": "1\n".repeat(200), "a  b": "2\n".repeat(500), ...Object.fromEntries(small) });
      },
      sql: `CREATE TABLE wide (shop, number, ${columns}, PRIMARY KEY (shop, number));`,
      change: `INSERT INTO wide (shop, number) SELECT 'north', n FROM ${series(60)};`,
      samples: 60,
    });
    const { page } = await open(input, PHONE);
    const box = (selector) => page.locator(selector).first().boundingBox();
    expect((await page.locator(".name").allInnerTexts()).slice(0, 2)).toEqual(["a  b", "a b"]);
    expect((await box(".name bdi:text('אבג')")).x).toBeLessThan((await box(".name bdi:text('דהו')")).x);

    const closed = page.locator("details").first();
    expect(await closed.locator("table").isVisible()).toBe(false);
    await page.locator("#index li a").first().click();
    await closed.locator("table").waitFor();

    await page.evaluate(() => scrollBy(0, 4000));
    await page.mouse.click(200, 15);
    await closed.locator("table").waitFor({ state: "hidden" });
    await page.waitForFunction(() => document.getAnimations().length === 0);
    const { y } = await closed.boundingBox();
    expect([y > -20, y < 100]).toEqual([true, true]);

    await page.locator("#index li a").last().click();
    await page.locator(".scroll").evaluate((element) => element.scrollTo(9000, 9000));
    const [frame, header, key] = await Promise.all(
      [".scroll", ".rows thead th:last-child", ".rows tbody tr:last-child th"].map(box),
    );
    expect([header.y - frame.y, key.x - frame.x].map(Math.round)).toEqual([0, 0]);
    expect([header.x < 360, key.width < 180]).toEqual([true, true]);
    expect(await page.locator(".rows tbody th").last().innerText()).toBe("+north, 60");
  });

  test("a server's report.html shows a loss, a rename and the changed part of a long text", async () => {
    await using server = await startServer();
    const path = join(scratch(), "shop.db");
    runSql(
      path,
      `CREATE TABLE terms (id INTEGER PRIMARY KEY, title, body, fax); CREATE TABLE users (id INTEGER PRIMARY KEY, name);
       INSERT INTO terms VALUES (1, 'Refunds', '${"Words. ".repeat(400)}Within 30 days.', '555');
       INSERT INTO users SELECT n, 'User ' || n FROM ${series(500)}`,
    );
    const database = { blob: await server.upload(path) };
    const reportOf = async (command) =>
      open(String(await server.artifact(await server.run(command, { database }), "report.html")));
    const { page, texts, trouble } = await reportOf(
      sql(`ALTER TABLE terms DROP fax; UPDATE terms SET body = replace(body, 30, 3);
        ALTER TABLE users RENAME TO people; DELETE FROM people WHERE id < 100`),
    );
    expect(await texts("#warnings li")).toEqual([
      "Column terms.fax is dropped, with its 1 value.",
      "Table users lost 99 of its 500 rows.",
      expect.stringContaining("table users (renamed to people), column terms.fax (dropped)"),
    ]);
    expect(await texts("#schema .bare")).toEqual(["renamedusers → peopletable"]);
    expect(await texts("nav b")).toEqual(["0", "2", "100"]);
    expect(await texts("td.changed :is(del, ins), td.soft")).toEqual(["30", "3", "Refunds"]);
    expect(await texts(".cut code")).toEqual(["sqldiff --primarykey --table people before.db sandbox.db"]);
    expect(trouble).toEqual([]);
    await page.close();

    const broken = await reportOf('echo garbage > "$SANDBOX_DB_PATH"');
    expect(await broken.texts("nav a")).toEqual([
      "? schema changesdatabase not compared",
      "? rowsdatabase not compared",
    ]);
  });

  test("of 2,000 files all are listed, few are laid out, and the page says what it cut", async () => {
    const body = (index) => `export const value = ${index};\n`.repeat(30);
    const edit = Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`src/${index}.ts`, body(index)]));
    const { page, texts } = await open(await realDiff({ edit }));
    expect(await page.locator(".name").count()).toBe(2000);
    expect(await page.locator("details[open]").count()).toBe(25);
    expect(await texts(".cut")).toEqual([expect.stringContaining("The lines of 1,700 files are not shown.")]);
  });
});
