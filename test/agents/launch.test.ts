import { expect, test } from "bun:test";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { planAgent } from "../../runtime/agents/launch.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const KEY = "sk-invented-for-this-test";
const KEYS = { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY };

async function plan(agent, { env = KEYS, worktree = scratch() } = {}) {
  const [home, codexHome] = [scratch(), scratch()];
  const planned = await planAgent({ prompt: "--help", ...agent }, { home, codexHome, worktree, env });
  const written = [home, join(home, ".claude"), codexHome]
    .filter((folder) => folder !== join(home, ".claude") || agent.name === "claude")
    .flatMap((folder) => readdirSync(folder, { withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"));
  return { ...planned, written };
}

test.each([
  ["claude", "ANTHROPIC_API_KEY"],
  ["codex", "CODEX_API_KEY"],
])("%s without a key is refused, naming %s", async (name, variable) => {
  const refusal = { code: "agent_key_missing", hint: expect.stringContaining(variable) };
  await expect(plan({ name }, { env: { [variable]: " " } })).rejects.toMatchObject(refusal);
});

test.each(["claude", "codex"])("%s gets its prompt on stdin, and no key or linked file is copied", async (name) => {
  const outside = writeFiles(scratch(), { private: "not for the run" });
  const worktree = scratch();
  for (const file of ["CLAUDE.md", "AGENTS.md"]) symlinkSync(join(outside, "private"), join(worktree, file));
  const planned = await plan({ name, output_schema: { type: "object" } }, { worktree });
  expect(planned.stdin).toBe("--help");
  expect(planned.argv).not.toContain("--help");
  expect(planned.written.length).toBeGreaterThan(0);
  expect(JSON.stringify(planned)).not.toContain(KEY);
  expect(JSON.stringify(planned)).not.toContain("not for the run");
});

test("Claude Code's base URL may end in /v1 or a slash", async () => {
  for (const ending of ["", "/", "/v1", "/v1/"]) {
    const { env } = await plan({ name: "claude", base_url: `https://example.com/models${ending}` });
    expect(env.ANTHROPIC_BASE_URL).toBe("https://example.com/models");
  }
});

test("Codex's configuration takes the preferred key, and a URL stays a value", async () => {
  const env = { OPENAI_API_KEY: KEY, CODEX_API_KEY: KEY };
  const { written } = await plan({ name: "codex", base_url: 'https://example.com/"\nnotify=["x"]' }, { env });
  const configuration = Bun.TOML.parse(written[0]);
  expect(configuration.notify).toBeUndefined();
  expect(configuration.model_providers.tasuku.env_key).toBe("CODEX_API_KEY");
  expect(new URL(configuration.model_providers.tasuku.base_url).host).toBe("example.com");
});

test("a schema that no argument can hold is refused", async () => {
  const output_schema = { description: "x".repeat(128 * 1024) };
  await expect(plan({ name: "claude", output_schema })).rejects.toMatchObject({ code: "agent_schema_too_large" });
});
