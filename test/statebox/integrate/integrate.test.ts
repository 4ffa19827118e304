import { expect, test } from "bun:test";
import { chmodSync, existsSync, lstatSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { statebox } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { listing, makeApp, read } from "../../support/statebox.ts";

const changes = ({ files }) => files.map(({ change }) => change);

test("integrate reaches old and new sandboxes, shows in no diff, and --remove leaves no trace", async () => {
  const app = makeApp();
  const old = await app.sandbox("old");
  const traces = () => [app.git("status", "-s", "--ignored"), read(app.root, ".git/info/exclude")];
  const before = [traces(), app.git("status", "-s")];
  expect((await app.run("integrate", "claude")).stdout).toMatch(/Wrote the hooks.*Left for you to trust/s);
  expect((await app.json("integrate", "codex")).trust.join()).toContain("/hooks");
  expect(changes(await app.json("integrate", "claude"))).toEqual(["unchanged", "unchanged"]);
  expect(app.git("status", "-s")).toBe(before[1]);

  const sandboxes = [old, await app.sandbox("new")];
  for (const { id, worktree_path } of sandboxes) {
    expect(JSON.parse(read(worktree_path, ".mcp.json")).mcpServers.statebox.command).toBe(statebox);
    expect(Bun.TOML.parse(read(worktree_path, ".codex/config.toml")).mcp_servers.statebox.command).toBe(statebox);
    expect((await app.json("diff", id)).files).toEqual([]);
  }
  for (const agent of ["claude", "codex"]) {
    expect(changes(await app.json("integrate", agent, "--remove"))).toEqual(["removed", "removed"]);
  }
  expect(traces()).toEqual(before[0]);
  for (const folder of [app.root, ...sandboxes.map(({ worktree_path }) => worktree_path)]) {
    expect([".mcp.json", ".codex", ".claude"].filter((name) => existsSync(join(folder, name)))).toEqual([]);
  }

  // What Claude Code has added to its local file since stays, and stays out of git.
  await app.json("integrate", "claude");
  const local = ".claude/settings.local.json";
  writeFiles(app.root, { [local]: JSON.stringify({ ...JSON.parse(read(app.root, local)), model: "opus" }) });
  await app.json("integrate", "claude", "--remove");
  expect([read(app.root, local), app.git("status", "-s")]).toEqual(['{"model":"opus"}', before[1]]);
});

test("a user's files keep their mark, link and mode, and what would keep them from working is said", async () => {
  const servers = '\ufeff{\r\n  "mcpServers": { "other": { "command": "other" } }\r\n}\r\n';
  const rival = { hooks: { WorktreeCreate: [{ hooks: [{ type: "command", command: "mine" }] }] } };
  const app = makeApp({ files: { ".mcp.json": servers, ".claude/settings.json": JSON.stringify(rival) } });
  const [linked, link] = [join(scratch(), "settings.json"), join(app.root, ".claude/settings.local.json")];
  writeFileSync(linked, '// mine\n{ "model": "opus" }\n');
  chmodSync(linked, 0o600);
  symlinkSync(linked, link);

  const { warnings } = await app.json("integrate", "claude");
  expect(warnings.map(({ message }) => message).join("\n")).toMatch(/a comment.*another WorktreeCreate hook/s);
  expect(JSON.parse(read(app.root, ".mcp.json").slice(1)).mcpServers.statebox.command).toBe("statebox");
  expect([lstatSync(link).isSymbolicLink(), statSync(linked).mode & 0o777]).toEqual([true, 0o600]);
  await app.json("integrate", "claude", "--remove");
  expect([read(linked), read(app.root, ".mcp.json")]).toEqual(['// mine\n{ "model": "opus" }\n', servers]);

  writeFiles(app.root, { ".codex/config.toml": "model = \n" });
  writeFileSync(join(app.root, ".codex/hooks.json"), Buffer.from('\ufeff{"description": "é"}', "utf16le"));
  const files = listing(join(app.root, ".codex"));
  expect(await app.run("integrate", "codex")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("config.toml"),
  });
  expect(listing(join(app.root, ".codex"))).toEqual(files);
  writeFiles(app.root, { ".codex/config.toml": "" });
  await app.json("integrate", "codex");
  expect(JSON.parse(read(app.root, ".codex/hooks.json")).description).toBe("é");
  await app.json("integrate", "codex", "--remove");
  expect(read(app.root, ".codex/config.toml")).toBe("");
});
