import { expect, test } from "bun:test";
import { createProgress } from "../../../runtime/cli/terminal/progress.ts";
import { formatBytes, visible } from "../../../runtime/cli/terminal/style.ts";
import { renderTable } from "../../../runtime/cli/terminal/table.ts";
import { cleanEnv, exec } from "../../support/programs.ts";
import { eventually, projectRoot } from "../../support/scratch.ts";

const run = (script, env = {}) => exec([process.execPath, "-e", script], { cwd: projectRoot, env: cleanEnv(env) });

test.each([
  [{}, "true false"],
  [{ NO_COLOR: "1" }, "false false"],
  [{ NO_COLOR: "" }, "true false"],
  [{ TERM: "dumb" }, "false false"],
  [{ CI: "1" }, "true false"],
  [{ FORCE_COLOR: "1" }, "true true"],
  [{ FORCE_COLOR: "0" }, "false false"],
])("with %j, colour on a terminal and in a pipe is %s", async (env, expected) => {
  const script = `import { colors } from "./runtime/cli/terminal/style.ts";
    process.stdout.write([{ isTTY: true }, process.stdout].map((stream) => colors(stream).isColorSupported).join(" "));`;
  expect((await run(script, env)).stdout).toBe(expected);
});

test("visible spells out what would be obeyed, and leaves writing alone", () => {
  expect(visible("\0\t\n\x1b\x7f\x85\u2028\u202e\u2066\u200b")).toBe(
    "\\x00\\t\\n\\x1b\\x7f\\x85\\u2028\\u202e\\u2066\\u200b",
  );
  expect(visible("żółć 日本語 שלום 👩‍💻")).toBe("żółć 日本語 שלום 👩‍💻");
});

test("columns align by display width", () => {
  const rows = [
    ["日本", "1", ""],
    ["\x1b[31ma\x1b[39m", "200", "x"],
  ];
  expect(renderTable(rows, { align: ["left", "right"] })).toBe("日本    1\n\x1b[31ma\x1b[39m     200  x");
});

test("sizes are short", () => {
  expect([0, 999, 1000, 999_999, 312e6].map(formatBytes)).toEqual(["0 B", "999 B", "1.0 kB", "1.0 MB", "312 MB"]);
});

function report(error, options = "{}") {
  return run(`import { reportError } from "./runtime/cli/terminal/errors.ts";
    import { TasukuError } from "./runtime/protocol/errors.ts";
    process.exitCode = reportError(${error}, ${options});`);
}

test("an error gives its cause and hint on stderr, and its kind as the exit status", async () => {
  expect(await report('new TasukuError("busy", "Locked\\x1b[2J\\nby 7.", { hint: "Wait.", kind: "refused" })')).toEqual(
    {
      code: 3,
      stdout: "",
      stderr: "refused: Locked\\x1b[2J\nby 7.\nhint: Wait.\n",
    },
  );
  const usage = await report(
    'new TasukuError("bad", "No.", { kind: "usage", errors: [{ path: "/a", message: "is odd" }] })',
  );
  expect(usage).toMatchObject({ code: 2, stderr: "error: No.\n  /a is odd\n" });
});

test("with json, stdout holds one value, whatever was thrown", async () => {
  const { code, stdout, stderr } = await report('"boom"', "{ json: true }");
  expect([code, stderr]).toEqual([1, "error: boom\n"]);
  expect(JSON.parse(stdout)).toEqual({ error: { code: "internal_error", message: "boom", hint: null } });
});

function recorder(fields) {
  const writes = [];
  return { writes, stream: { ...fields, write: (text) => writes.push(text) } };
}

test("quick work shows no progress, then or later", async () => {
  const [quick, slow] = [recorder({ isTTY: true }), recorder({ isTTY: true })];
  createProgress("Copying", quick.stream).finish();
  createProgress("Copying", slow.stream);
  await eventually(() => slow.writes.length);
  expect(quick.writes).toEqual([]);
});

test.each([80, 20])("slow work has a line that fits %i columns, and is erased", async (columns) => {
  process.env.TERM = "xterm";
  const { writes, stream } = recorder({ isTTY: true, columns });
  const progress = createProgress("Copying", stream);
  progress.update(150e6, 300e6);
  await eventually(() => writes.length);
  progress.finish();
  expect(writes).toEqual([expect.stringMatching(/Copying.* 50%/), "\r\x1b[K"]);
  expect(Bun.stringWidth(writes[0])).toBeLessThan(columns);
});

test("a log gets one plain line, also from work that blocks the thread", () => {
  const { writes, stream } = recorder({ isTTY: false });
  const progress = createProgress("Copying", stream);
  for (const done of [1, 2, 3]) {
    Bun.sleepSync(250);
    progress.update(done, 300e6);
  }
  progress.finish();
  expect(writes).toEqual(["Copying (300 MB)…\n"]);
});
