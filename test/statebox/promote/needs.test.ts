// What a promote leaves out, and that it does so only where the result is the same.
import { expect, test } from "bun:test";
import { chmodSync, existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { mergeIfDisjoint } from "../../../runtime/git/disjoint.ts";
import { git, makeRepository } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, columnsOf, makeApp, SCHEMA, sql } from "../../support/statebox.ts";

test("a merge in the index alone gives git's own result, or leaves it to git", async () => {
  const worktree = makeRepository({ "a/one": "1\n", "b/two": "2\n", top: "3\n" });
  const base = git(worktree, "rev-parse", "HEAD");
  const sides = [
    "echo x > top",
    "echo x > a/new",
    "git mv a c",
    "git mv top b/top",
    "rm top",
    "echo x > c",
    "chmod +x b/two",
  ];
  const commits = sides.map((script) => {
    git(worktree, "checkout", "-q", "--detach", base);
    Bun.spawnSync(["sh", "-c", script], { cwd: worktree });
    git(worktree, "add", "-A");
    git(worktree, "commit", "-qm", script);
    return git(worktree, "rev-parse", "HEAD");
  });
  const gitDir = join(worktree, ".git");
  const leftToGit = [];
  for (const [one, ours] of commits.entries()) {
    for (const [other, theirs] of [...commits.entries()].slice(one + 1)) {
      rmSync(join(gitDir, "index"), { force: true });
      if (!(await mergeIfDisjoint({ worktree, gitDir }, { base, ours, theirs }))) {
        leftToGit.push(`${sides[one]} | ${sides[other]}`);
        continue;
      }
      const tree = git(worktree, "write-tree");
      git(worktree, "checkout", "-qf", "--detach", ours);
      git(worktree, "clean", "-qfd");
      git(worktree, "merge", "-q", "--no-edit", theirs);
      expect(tree).toBe(git(worktree, "rev-parse", "HEAD^{tree}"));
    }
  }
  expect(leftToGit).toEqual([
    "echo x > top | git mv top b/top",
    "echo x > top | rm top",
    "echo x > a/new | git mv a c",
    "git mv a c | echo x > c",
    "git mv top b/top | rm top",
  ]);
});

test("plain SQL checks out only the migrations, unless one of them is a link", async () => {
  const log = join(scratch(), "checked-out");
  const app = makeApp({ files: { ".gitattributes": "app.txt filter=spy\n" } });
  await app.sandbox("foo", ADD_AGE);
  const bar = await app.sandbox("bar", undefined, { "elsewhere.sql": "CREATE TABLE linked (a);" });
  app.commit({ "later.txt": "" });
  app.git("config", "filter.spy.smudge", `touch ${log}; cat`);
  await app.json("promote", "foo", "--yes");
  expect(columnsOf(app.db, "users")).toContain("age");
  await app.json("undo", "foo", "--yes");
  expect(existsSync(log)).toBe(false);
  symlinkSync("../elsewhere.sql", join(bar.worktree_path, "migrations/002_linked.sql"));
  await app.json("promote", "bar", "--yes");
  expect([existsSync(log), columnsOf(app.db, "linked")]).toEqual([true, ["a"]]);
});

test("the tool is left out only for documents, and only if its history has every migration", async () => {
  const history = "CREATE TABLE knex_migrations (name TEXT);";
  const app = makeApp({ files: { "migrations/1_a.js": "" }, config: "adapter: knex\n", rows: SCHEMA + history });
  // It stands where knex would be started, and fails, so that a refusal shows that it was run.
  const bin = join(scratch(), "bin");
  mkdirSync(bin);
  writeFiles(bin, { npx: "#!/bin/sh\nexit 1\n" });
  chmodSync(join(bin, "npx"), 0o755);
  app.env.PATH = `${bin}:${app.env.PATH}`;
  await app.sandbox("text", undefined, { "README.md": "Hello" });
  await app.sandbox("code", undefined, { "README.md": "Hello", "settings.js": "" });
  await app.refused("migration_failed", "promote", "text", "--yes");
  sql(app.db, "INSERT INTO knex_migrations VALUES ('1_a.js')");
  await app.refused("migration_failed", "promote", "code", "--yes");
  expect(await app.json("promote", "text", "--yes")).toMatchObject({ outcome: "promoted", migration_command: null });
});
