import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { renderReport } from "../../../runtime/changes/report/html.ts";
import { cleanEnv } from "../../support/programs.ts";
import { lacks, scratch } from "../../support/scratch.ts";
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
    writeFileSync(path, await renderReport(input));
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

  test("of 2,000 files all are listed, few are laid out, and the page says what it cut", async () => {
    const body = (index) => `export const value = ${index};\n`.repeat(30);
    const edit = Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`src/${index}.ts`, body(index)]));
    const { page, texts } = await open(await realDiff({ edit }));
    expect(await page.locator(".name").count()).toBe(2000);
    expect(await page.locator("details[open]").count()).toBe(25);
    expect(await texts(".cut")).toEqual([expect.stringContaining("The lines of 1,700 files are not shown.")]);
  });
});
