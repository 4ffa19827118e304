import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { NO_HELPER_THREADS } from "../../runtime/process/helper-threads.ts";
import { isLinux, lacks, projectRoot } from "../support/scratch.ts";

/** Keeps the collector and the compiler busy, and then names the threads that it has. */
const WORK = `
  let kept = [];
  for (let i = 0; i < 2e6; i++) if (kept.push({ i, text: "x" + i }) > 5e5) kept = [];
  JSON.stringify(Array.from({ length: 2e6 }, (_, i) => "text " + i));
  const fs = require("node:fs");
  for (const id of fs.readdirSync("/proc/self/task"))
    if (Number(id) !== process.pid) console.log(fs.readFileSync("/proc/self/task/" + id + "/comm", "utf8").trim());`;

async function helpersWith(env) {
  const child = Bun.spawn([process.execPath, "-e", WORK], { env });
  const output = await child.stdout.text();
  expect(await child.exited).toBe(0);
  // The allocator goes on without its thread if that can't start.
  return output.split("\n").filter((name) => name !== "" && name !== "mi-scavenger");
}

test.skipIf(lacks(isLinux, "Linux"))("with these settings, Bun starts no thread that it can't do without", async () => {
  expect(await helpersWith({})).toContain("JSCWarmUp");
  expect(await helpersWith(NO_HELPER_THREADS)).toEqual([]);
});

test("the image sets them, and the manual names them", () => {
  const read = (path) => readFileSync(join(projectRoot, path), "utf8");
  for (const [name, value] of Object.entries(NO_HELPER_THREADS)) {
    expect(read("Dockerfile")).toContain(`${name}=${value} `);
    expect(read("docs/deployment.md")).toContain(`\`${name}=${value}\``);
  }
});
