// More builds, on top of the one that run.ts made.
import { afterAll, expect, test } from "bun:test";
import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { exec } from "../../support/programs.ts";
import { projectRoot, scratch } from "../../support/scratch.ts";
import { buildCommand } from "./build.ts";
import { engine, image } from "./container.ts";
import { must } from "./engine.ts";

const tag = `${image.tag}-variant`;
afterAll(() => engine.attempt("rmi", tag));

function command(args, more = {}) {
  const usual = { AGENT_TOOLCHAIN_PROFILE: image.profile, INCLUDE_CLAUDE_CODE: image.withClaudeCode };
  return buildCommand(engine, { tag, args: { ...usual, ...args }, standIns: image.standIns, ...more });
}

const layersOf = async (name) => (await engine.inspect("image", name)).RootFS.Layers;

if (image.profile === "review") {
  test("review takes 1.2 GB at most", async () => {
    expect((await engine.inspect("image", image.tag)).Size).toBeLessThanOrEqual(1.2e9);
  });
}

test("a change to the source replaces only the last layer", async () => {
  const context = scratch("context");
  const allowed = readFileSync(join(projectRoot, ".dockerignore"), "utf8").match(/(?<=^!).*/gm);
  for (const path of ["Dockerfile", ...allowed]) {
    cpSync(join(projectRoot, path), join(context, path), { recursive: true, preserveTimestamps: true });
  }
  appendFileSync(join(context, "runtime/protocol/version.ts"), "globalThis.changed = true;\n");
  await must(command({}, { context }));
  const [before, after] = [await layersOf(image.tag), await layersOf(tag)];
  expect(after.slice(0, -1)).toEqual(before.slice(0, -1));
  expect(after.at(-1)).not.toBe(before.at(-1));
});

if (image.profile !== "review") {
  test("the image starts with the layers of review's toolchain", async () => {
    await must(command({ AGENT_TOOLCHAIN_PROFILE: "review" }, { target: "profile-review" }));
    const shared = await layersOf(tag);
    expect((await layersOf(image.tag)).slice(0, shared.length)).toEqual(shared);
  });
}

test("INCLUDE_CLAUDE_CODE=false leaves Claude Code out, and Codex in", async () => {
  await must(command({ AGENT_TOOLCHAIN_PROFILE: "review", INCLUDE_CLAUDE_CODE: false }));
  const find = ["find", "/usr/local", "-name", "claude", "-o", "-name", "@anthropic-ai", "-o", "-name", "@openai"];
  const found = await engine.call(["run", "--rm", ...engine.limits, tag, ...find]);
  expect([...new Set(found.split("\n").map((path) => path.split("/").at(-1)))]).toEqual(["@openai"]);
});

test.each([
  [{ AGENT_TOOLCHAIN_PROFILE: "python" }, /"python" is not a toolchain profile|profile-python/],
  [{ INCLUDE_CLAUDE_CODE: "no" }, /INCLUDE_CLAUDE_CODE must be true or false/],
])("%j fails the build", async (args, message) => {
  const { code, stdout, stderr } = await exec(command(args), { env: process.env });
  expect(code).not.toBe(0);
  expect(stdout + stderr).toMatch(message);
});
