import { expect, test } from "bun:test";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { scratch, writeFiles } from "../../../support/scratch.ts";
import { makeApp, read, sql } from "../../../support/statebox.ts";

const manifest = (...names) => JSON.stringify({ dependencies: Object.fromEntries(names.map((name) => [name, "*"])) });
const nodePackage = (path, version) => ({
  [`node_modules/${path}/package.json`]: JSON.stringify({ version }),
  [`node_modules/${path}/v`]: `${version}\n`,
});

/** Its migration notes the versions of `used` that it sees. */
function nodeApp(used, ignored = nodePackage("old", "1")) {
  const seen = join(scratch(), "seen");
  const apply = `cd node_modules && cat ${used.map((name) => `${name}/v`).join(" ")} > ${seen}`;
  const app = makeApp({
    files: { "package.json": manifest("old") },
    ignored,
    config: `migrations:\n  apply: ${apply}\n`,
  });
  const promote = async () => {
    const { warnings } = await app.json("promote", "s", "--yes");
    return { seen: read(seen).trim().split("\n"), warnings: warnings.map(({ message }) => message) };
  };
  return { app, promote };
}

test("a migration has what the sandbox installed and what the checkout installed meanwhile", async () => {
  const { app, promote } = nodeApp(["old", "@s/new", "theirs"]);
  const files = { "package.json": manifest("old", "@s/new", "never"), ...nodePackage("old", "2") };
  await app.sandbox("s", undefined, { ...files, ...nodePackage("@s/new", "3") });
  // As pnpm lays a package out.
  writeFiles(app.root, nodePackage(".pnpm/theirs@4/node_modules/theirs", "4"));
  mkdirSync(join(app.root, "node_modules/.bin"));
  symlinkSync(".pnpm/theirs@4/node_modules/theirs", join(app.root, "node_modules/theirs"));
  expect(await promote()).toEqual({
    seen: ["2", "3", "4"],
    warnings: [
      expect.stringContaining("The checkout's node_modules lacks what s has: @s/new 3, old 2. Install"),
      expect.stringContaining("not installed: never."),
    ],
  });
  expect(existsSync(join(app.root, "node_modules/@s"))).toBe(false);
});

test("the checkout's upgrade wins over a sandbox that changed no list of packages", async () => {
  const { app, promote } = nodeApp(["old"]);
  await app.sandbox("s", undefined, { "app.txt": "two\n" });
  writeFiles(app.root, nodePackage("old", "5"));
  expect(await promote()).toEqual({ seen: ["5"], warnings: [] });
});

test("a sandbox may have the project's first packages", async () => {
  const { app, promote } = nodeApp(["old"], {});
  await app.sandbox("s", undefined, { "app.txt": "two\n", ...nodePackage("old", "1") });
  expect(await promote()).toEqual({ seen: ["1"], warnings: [expect.stringContaining("changed no list of packages")] });
});

test("for a remote run's packages, promote points to worktree.setup", async () => {
  const { app } = nodeApp(["new"]);
  await app.sandbox("s", undefined, { "package.json": manifest("old", "new") });
  sql(join(app.root, ".statebox/ledger.db"), "UPDATE sandboxes SET origin = 'remote'");
  const { code, stderr } = await app.run("promote", "s", "--yes");
  expect([code, stderr]).toEqual([3, expect.stringContaining("is not on this machine. Set worktree.setup")]);
});
