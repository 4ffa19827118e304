// A sandbox made from a spare equals a fresh one, whatever changed in between, and whenever a warm, a create or a
// removal was killed. TASUKU_FAULTS=full runs many more rounds; TASUKU_FAULTS_SEED picks others.
import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { namesIn } from "../../../../runtime/files/missing.ts";
import { git } from "../../../support/programs.ts";
import { eventually, writeFiles } from "../../../support/scratch.ts";
import { column, makeApp, read, sql, worktreesOf } from "../../../support/statebox.ts";
import { randomFrom } from "./killer.ts";

const SEED = process.env.TASUKU_FAULTS_SEED ?? "1";
const IS_FULL = process.env.TASUKU_FAULTS === "full";
const LONG_MS = 600_000;

const numbered = (folder, count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${folder}/${n}/index.js`, `old ${n}\n`]));

function makeProject({ packages = 20, more = "" } = {}) {
  const app = makeApp({
    config: `worktree:\n  include: [.env, node_modules, .venv]\n${more}`,
    files: {
      ...numbered("src", 8),
      ".gitignore": "dev.db*\n.env\nnode_modules\n.venv\ncache\n",
      ".gitattributes": "*.up filter=stamp\n",
      "text.up": "text\n",
      "src/kept.txt": "kept\n",
    },
    ignored: {
      ...numbered("node_modules", packages),
      "node_modules/kept.js": "kept\n",
      "cache/a": "a",
      ".env": "A=1\n",
    },
  });
  writeFiles(app.root, {
    ".venv/pyvenv.cfg": "home = /usr/bin\n",
    ".venv/bin/activate": `VIRTUAL_ENV="${app.root}/.venv"\n`,
    ".venv/.env": `DB=${app.db}\n`,
  });
  fs.symlinkSync(join(app.root, "src"), join(app.root, "node_modules/own"));
  app.git("config", "filter.stamp.smudge", "cat");
  app.git("config", "filter.stamp.clean", "sed /^smudged/d");
  return app;
}

const besideWorktrees = (app) => {
  const folder = join(worktreesOf(app), "app");
  return namesIn(folder).map((name) => join(folder, name));
};
const sparesFolder = (app) => besideWorktrees(app).find((path) => path.includes("/.spares-"));
const sparesOf = (app) => {
  const folder = sparesFolder(app);
  return namesIn(folder)
    .filter((name) => name !== "unready")
    .map((name) => join(folder, name));
};

function entriesBelow(root, folder = "") {
  return fs
    .readdirSync(join(root, folder))
    .sort()
    .flatMap((name) => {
      const path = join(root, folder, name);
      const stats = fs.lstatSync(path);
      const line = `${join(folder, name)} ${stats.mode.toString(8)}`;
      if (stats.isDirectory()) return [line, ...entriesBelow(root, join(folder, name))];
      return `${line} links=${stats.nlink} ${stats.isSymbolicLink() ? fs.readlinkSync(path) : read(path)}`;
    });
}

/** All that a user can see of a new sandbox, which is then removed, and the inodes of two files that never change. */
async function createAndDescribe(app, flags) {
  const { worktree_path: tree, db_path } = await app.json("sandbox", "create", "--name", "foo", ...flags);
  const seen = {
    files: entriesBelow(tree),
    git: ["ls-files -stv", "status -sb --ignored", "rev-parse HEAD"].map((args) => git(tree, ...args.split(" "))),
    excluded: column(join(app.root, ".statebox/ledger.db"), "SELECT excluded FROM sandboxes WHERE id = 'foo'"),
    users: column(db_path, "SELECT name FROM users"),
  };
  // With or without a spare, included files pass through the same code, so they are also held against the originals.
  const packagesIn = (top) => entriesBelow(top, "node_modules").filter((line) => !line.startsWith("node_modules/own"));
  expect(packagesIn(tree)).toEqual(packagesIn(app.root));
  const inodes = ["src/kept.txt", "node_modules/kept.js"].map((path) => identity(join(tree, path)));
  await app.json("discard", "foo", "--purge");
  return { seen, inodes };
}

function identity(path) {
  const { ino, mtimeMs } = fs.statSync(path);
  return `${ino} ${mtimeMs}`;
}

/** Returns whether the tracked and the included files really came from the spare. */
async function expectSameAsFresh(app, label, flags = []) {
  const [spare] = sparesOf(app);
  const stocked = ["tracked/src/kept.txt", "1/kept.js"].map((path) => spare && identity(join(spare, "files", path)));
  const fromSpare = await createAndDescribe(app, flags);
  const [folder, aside] = [sparesFolder(app), join(dirname(app.root), "aside")];
  if (folder) fs.renameSync(folder, aside);
  const fresh = await createAndDescribe(app, flags);
  if (folder) {
    fs.mkdirSync(dirname(folder), { recursive: true });
    fs.renameSync(aside, folder);
  }
  expect(fromSpare.seen, label).toEqual(fresh.seen);
  return fromSpare.inodes.map((inode, index) => inode === stocked[index]);
}

function replace(path, make) {
  fs.rmSync(path, { recursive: true });
  make(path);
}

/** Each leaves the rest of a spare usable. `at` gives a path in the checkout. */
const CHANGES = {
  "a file keeps its size and time"(_, at) {
    const path = at("node_modules/0/index.js");
    const { atimeMs, mtimeMs } = fs.statSync(path);
    fs.writeFileSync(path, "new 0\n");
    fs.utimesSync(path, atimeMs / 1000, mtimeMs / 1000);
  },
  "a mode": (_, at) => fs.chmodSync(at("node_modules/1/index.js"), 0o755),
  "a package goes": (_, at) => fs.rmSync(at("node_modules/2"), { recursive: true }),
  "a package comes": (app) => writeFiles(app.root, { "node_modules/new/index.js": "new" }),
  "a folder becomes a file": (_, at) => replace(at("node_modules/3"), (path) => fs.writeFileSync(path, "file")),
  "a file becomes a folder": (_, at) => replace(at("node_modules/4/index.js"), (path) => writeFiles(path, { a: "a" })),
  "a folder moves behind a link"(_, at) {
    fs.renameSync(at("node_modules/5"), at("node_modules/five"));
    fs.symlinkSync("five", at("node_modules/5"));
  },
  "two folders swap"(_, at) {
    for (const [from, to] of ["6x", "76", "x7"]) fs.renameSync(at(`node_modules/${from}`), at(`node_modules/${to}`));
  },
  "a link moves": (_, at) => replace(at("node_modules/own"), (path) => fs.symlinkSync(at("migrations"), path)),
  "dotenv files": (app) => writeFiles(app.root, { ".env": `DB=${app.db}\n`, ".venv/.env": "B=2\n" }),
  "another include": (app) => writeFiles(app.root, { ".worktreeinclude": "cache\n" }),
  "an included file becomes tracked"(app) {
    app.git("add", "-f", ".venv/pyvenv.cfg");
    app.git("commit", "-qm", "Track");
  },
  "a commit": (app) => app.commit({ "src/0/index.js": "new 0\n", "app.txt": "two\n", "lib/a.txt": "a\n" }),
  "a tracked folder becomes a link"(app, at) {
    replace(at("src/1"), (path) => fs.symlinkSync("2", path));
    fs.chmodSync(at("src/3/index.js"), 0o755);
    fs.rmSync(at("src/4"), { recursive: true });
    app.git("add", "src");
    app.git("commit", "-qm", "Reshape");
  },
  "a filter's output": (app) => app.git("config", "filter.stamp.smudge", "cat; echo smudged"),
  "the app writes": (app) => sql(app.db, "INSERT INTO users (name) VALUES ('Cy')"),
};

/** Each spoils a part of the next spare. It returns how to take it back, and which parts stay usable. */
const SPOILERS = {
  attributes(app) {
    app.commit({ "src/.gitattributes": "*.txt text eol=crlf\n" });
    return { undo: () => app.git("revert", "--no-edit", "HEAD"), used: [false, true] };
  },
  "local attributes"(app, at) {
    writeFiles(app.root, { ".git/info/attributes": "*.txt text eol=crlf\n" });
    return { undo: () => fs.rmSync(at(".git/info/attributes")), used: [false, true] };
  },
  "line endings"(app) {
    app.git("config", "core.autocrlf", "true");
    return { undo: () => app.git("config", "--unset", "core.autocrlf"), used: [false, true] };
  },
  "an edit in the spare"(app) {
    fs.writeFileSync(join(sparesOf(app)[0], "files/1/9/index.js"), "bad 9\n");
    return { used: [false, false] };
  },
  "a hard link to the spare"(app) {
    fs.linkSync(join(sparesOf(app)[0], "files/tracked/src/7/index.js"), join(dirname(app.root), "shared"));
    return { used: [false, false] };
  },
};

function shuffled(object, random) {
  const drawn = Object.keys(object).map((name) => ({ name, place: random() }));
  return drawn.sort((one, other) => one.place - other.place).map(({ name }) => name);
}

for (let round = 0; round < (IS_FULL ? 12 : 1); round++) {
  test(
    `a sandbox from a spare equals a fresh one (seed ${SEED}, round ${round})`,
    async () => {
      const random = randomFrom(`${SEED} ${round}`);
      const app = makeProject();
      const at = (path) => join(app.root, path);
      const first = app.git("rev-parse", "HEAD").trim();
      app.commit({ "src/5/index.js": "later\n", "later/a.txt": "a\n" });
      const [changes, spoilers] = [shuffled(CHANGES, random), shuffled(SPOILERS, random)];
      const steps = IS_FULL ? 6 : 2;
      const spares = steps + spoilers.length;
      expect(await app.json("warm", String(spares))).toEqual({ spares });
      expect(app.git("worktree", "list").trim().split("\n")).toHaveLength(1);
      for (let step = steps; step > 0; step--) {
        const names = changes.splice(0, Math.ceil(changes.length / step));
        for (const name of names) CHANGES[name](app, at);
        const flags = step > 1 && random() < 0.5 ? ["--from", first] : [];
        expect(await expectSameAsFresh(app, [...names, ...flags].join(", "), flags)).toEqual([true, true]);
      }
      for (const name of spoilers) {
        const { undo, used } = SPOILERS[name](app, at);
        expect(await expectSameAsFresh(app, name), name).toEqual(used);
        undo?.();
      }
      expect(await app.json("warm", "0")).toEqual({ spares: 0 });
      expect(fs.existsSync(worktreesOf(app))).toBe(false);
    },
    LONG_MS,
  );
}

test("creates at the same time never share a spare, and worktree.spares refills them", async () => {
  const app = makeProject({ more: "  spares: 1\n" });
  expect((await app.run("warm")).stdout).toBe("1 spare ready.\n");
  const [spare] = sparesOf(app);
  const stocked = identity(join(spare, "files/1/kept.js"));
  const made = await Promise.all(["a", "b"].map((name) => app.sandbox(name)));
  const files = made.map(({ worktree_path }) => identity(join(worktree_path, "node_modules/kept.js")));
  expect(files.filter((file) => file === stocked)).toHaveLength(1);
  await eventually(() => sparesOf(app).length === 1, "a new spare");
  expect(sparesOf(app)).not.toContain(spare);
  for (const count of ["33", "1.5", "x"]) expect((await app.run("warm", count)).code).toBe(2);
  await app.json("reset", "--yes");
  expect(sparesOf(app)).toEqual([]);
});

/** Kills the command's process group `ms` after `hasBegun` first holds. */
async function killDuring(app, args, hasBegun, ms) {
  const child = app.start(args, { detached: true, stdio: ["ignore", "ignore", "ignore"] });
  while (child.exitCode === null && !hasBegun()) await Bun.sleep(1);
  await Bun.sleep(ms);
  try {
    if (child.exitCode === null) process.kill(-child.pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH" && error.code !== "EPERM") throw error;
  }
  await child.exited;
}

test(
  "a killed warm, create or removal leaves nothing wrong, and nothing for good",
  async () => {
    const random = randomFrom(`${SEED} kills`);
    const app = makeProject({ packages: 300 });
    const trash = join(worktreesOf(app), "app/.trash");
    const exists = (path) => () => fs.existsSync(path);
    for (let round = 0; round < (IS_FULL ? 25 : 1); round++) {
      await killDuring(app, ["warm", "2"], () => sparesFolder(app), random() * 2600);
      await expectSameAsFresh(app, `a killed warm, round ${round}`);

      await app.json("warm");
      const [spare] = sparesOf(app);
      await killDuring(app, ["sandbox", "create", "--name", "bar"], () => !fs.existsSync(spare), random() * 60);
      await app.json("discard", "bar", "--purge");

      const { worktree_path } = await app.sandbox("bar", undefined, { "work.txt": `work ${round}\n` });
      await killDuring(app, ["discard", "bar"], exists(trash), random() * 20);
      await app.json("discard", "bar");
      expect(fs.existsSync(worktree_path)).toBe(false);
      const { artifacts } = await app.json("show", "bar");
      expect(
        Object.values(artifacts)
          .map((path) => read(path))
          .join(""),
      ).toContain(`+work ${round}`);
      await eventually(() => !fs.existsSync(trash), "an empty trash");

      // What a background process leaves when it is killed.
      writeFiles(trash, numbered("bar~left", 3));
      await app.json("list");
      await eventually(() => !fs.existsSync(trash), "the next command's removal");

      await app.sandbox("bar");
      await app.json("discard", "bar");
      await app.json("discard", "bar", "--purge");
      expect(namesIn(trash)).toEqual([]);
      await app.json("warm", "0");
      await eventually(() => !fs.existsSync(worktreesOf(app)), "no folder of worktrees");
      expect(await app.problems()).toEqual([]);
    }
  },
  LONG_MS,
);
