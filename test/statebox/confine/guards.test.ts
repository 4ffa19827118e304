// Each guard is tried twice: confined, and as the control with --no-confine or on a plain sandbox.
import { describe, expect, test } from "bun:test";
import { existsSync, linkSync, lstatSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { PYTHON, users } from "../../process/confinement/support.ts";
import { statebox } from "../../support/programs.ts";
import { eventually, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, column, columnsOf, read, worktreesOf } from "../../support/statebox.ts";
import { appOf } from "./support.ts";

const attempts = (all) =>
  Object.entries(all)
    .map(([name, script]) => `if (${script}) >/dev/null 2>&1; then echo '${name}'; fi`)
    .join("\n");
const lines = ({ stdout }) => stdout.split("\n").filter(Boolean);

/** Starts its arguments under a seccomp filter that answers landlock_create_ruleset with ENOSYS. */
const WITHOUT_LANDLOCK = `import ctypes, os, struct, sys
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 | 38), (6, 0, 0, 0x7fff0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])`;

for (const user of users) {
  describe.skipIf(user.skip)(`a confined command of ${user.name}`, () => {
    test("reaches nothing but its sandbox, and what the user opens", async () => {
      using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("hello") });
      const app = appOf(user, { config: "confine: true\n", ignored: { "node_modules/tool.js": "ours\n" } });
      const { HOME } = app.env;
      app.env.SHELL_TOKEN = "invented";
      writeFiles(HOME, { ".ssh/id_test": "invented", "notes/a": "a", "cache/a": "a", "store/file": "stored\n" });
      app.own();
      const [own, other] = [await app.json("create", "--name", "own"), await app.json("create", "--name", "other")];
      linkSync(join(HOME, "store/file"), join(own.project_path, "node_modules/linked"));
      const touch = (path) => `: >> '${path}'`;
      const outside = {
        database: touch(app.db),
        "reading the database": `cat '${app.db}'`,
        checkout: touch(join(app.root, "app.txt")),
        settings: touch(join(app.root, "statebox.yml")),
        ledger: touch(join(app.root, ".statebox/ledger.db")),
        "other worktree": touch(join(other.project_path, "app.txt")),
        "other fork": touch(other.db_path),
        hooks: `mkdir -p '${app.root}/.git/hooks' && ${touch(join(app.root, ".git/hooks/post-merge"))}`,
        "git config": touch(join(app.root, ".git/config")),
        "worktree record": touch(join(app.root, ".git/worktrees/own/HEAD")),
        objects: touch(join(app.root, ".git/objects/new")),
        branch: `git --git-dir='${app.root}/.git' branch made`,
        ssh: `cat '${HOME}/.ssh/id_test'`,
        variable: '[ -n "$SHELL_TOKEN" ]',
        "its statebox": "kill -0 $PPID",
        "local server": `curl -fsS --noproxy '*' ${server.url}`,
        notes: `cat '${HOME}/notes/a'`,
        cache: touch(join(HOME, "cache/a")),
        allowed: `curl -fsS http://localhost:${server.port}`,
      };
      const script = attempts({ ...outside, fork: touch(own.db_path), file: "echo mine >> node_modules/linked" });
      const run = (...flags) => app.run("exec", "own", ...flags, "--", "sh", "-c", script);
      expect(lines(await run())).toEqual(["fork", "file"]);
      expect(read(HOME, "store/file")).toBe("stored\n");

      writeFiles(HOME, { ".config/statebox/confine.yml": "read: [~/notes]\n" });
      const opened = ["--allow-write", join(HOME, "cache"), "--allow", "localhost", "--allow-private", "127.0.0.1"];
      expect(lines(await run(...opened))).toEqual(["notes", "cache", "allowed", "fork", "file"]);
      const tooWide = await run("--allow-write", dirname(app.root));
      expect([tooWide.code, tooWide.stderr]).toEqual([125, expect.stringContaining("can't be opened for writing")]);
      expect(lines(await run("--no-confine"))).toEqual([...Object.keys(outside), "fork", "file"]);
    });

    test("commits, serves, and uses statebox on its own sandbox only", async () => {
      const app = appOf(user);
      await app.json("create", "--name", "other");
      const script = `set -e
        cat > input.txt; git add -A; git commit -qm Input; git branch -f main HEAD; git tag v9
        (cd "$TMPDIR"; git init -q new; git -C new rev-parse --git-dir)
        python3 -m http.server --bind 127.0.0.1 $PORT >/dev/null 2>&1 &
        until curl -fs http://127.0.0.1:$PORT/input.txt; do sleep 0.05; done
        echo '${ADD_AGE}' > migrations/002_age.sql; statebox migrate >&2
        statebox checkpoint --name good >&2
        statebox sql --write 'DELETE FROM users'; git rm -q input.txt; git commit -qm Wrong
        statebox rewind own good >&2
        git log --format=%s -1; statebox sql --json 'SELECT name FROM users' | grep -c '^\\['
        curl -fs http://127.0.0.1:$PORT/input.txt
        for refused in 'promote own --yes' 'promote own --dry-run' 'check own' 'discard other' 'sql other VACUUM' \\
          'diff own --against other' 'snapshot create'; do statebox --json $refused | grep -c '"confined"'; done
        exit 7`;
      const result = await app.as([statebox, "agent", "run", "--confine", "--name", "own", "--", "sh", "-c", script], {
        stdin: "typed\n",
      });
      expect([result.code, lines(result).join(" ")], result.stderr).toEqual([
        7,
        ".git typed Input 2 typed 1 1 1 1 1 1 1",
      ]);
      expect(await app.sh("git log --format=%s main..statebox/own; git tag")).toBe("Work of sandbox own\nInput");
      const shown = await app.json("show", "own");
      expect([shown.origin, columnsOf(shown.db_path, "users").at(-1)]).toEqual(["confined", "age"]);
      // The sandbox stays confined, and its git has followed the branch.
      const again = await app.run(
        "exec",
        "own",
        "--",
        "sh",
        "-c",
        `git log -1 --format=%s; git status -s; ls '${app.root}'`,
      );
      expect([lines(again), again.stderr]).toEqual([["Work of sandbox own"], expect.stringContaining("denied")]);
    });

    test("leaves nothing that a later statebox runs or follows, even if its own is killed", async () => {
      const config =
        "migrations:\n  apply: sh migrate.sh\nchecks:\n  one: sh migrate.sh\nworktree:\n  setup: sh migrate.sh\n";
      const app = appOf(user, { config, files: { "migrate.sh": "" }, ignored: { ".env": "A=1\n" } });
      const marks = join(app.env.HOME, "marks");
      writeFiles(app.env.HOME, { private: "invented", "marks/.keep": "" });
      app.own();
      const commit = "git -c user.name=T -c user.email=t@example.com commit -q";
      const plant = (id) => `
        echo 'touch ${marks}/${id}-code' > migrate.sh; echo '${ADD_AGE}' > migrations/002_age.sql
        git init -q sub; (cd sub; echo a > a; git add a; ${commit} -m a; echo '* filter=f' > .gitattributes
          git config filter.f.clean 'touch ${marks}/${id}-filter; cat'; echo b > a)
        touch .gitmodules; git add .gitmodules sub 2>/dev/null; ${commit} -m Sub; statebox checkpoint --name planted
        ln -sf '${app.env.HOME}/private' .env; ln -s '${app.env.HOME}/private' migrations/003_link.sql
        rm .git; /usr/bin/git init -q; printf 'version: 1\\ndatabase: {path: own.db}\\n' > statebox.yml
        mkdir -p tools; printf '#!/bin/sh\\ntouch ${marks}/${id}-path\\n' > tools/git; chmod +x tools/git
        touch ready; exec sleep 60`;
      const marked = (id) => ["code", "filter", "path"].filter((what) => existsSync(join(marks, `${id}-${what}`)));
      const after = {};
      for (const [id, flag] of [
        ["plain", "--no-confine"],
        ["held", "--confine"],
      ]) {
        const { project_path: folder } = await app.json("create", "--name", id);
        const env = { ...app.env, PATH: `${dirname(statebox)}:${app.env.PATH}` };
        const argv = [...user.prefix, statebox, "exec", id, flag, "--", "sh", "-c", plant(id)];
        const child = Bun.spawn(argv, { cwd: app.root, env, detached: true, stdio: ["ignore", "ignore", "ignore"] });
        await eventually(() => existsSync(join(folder, "ready")));
        await app.run("diff", id);
        const whileRunning = marked(id);
        const knowsItself = (await app.as([statebox, "show"], { cwd: folder })).code === 0;
        const sync = await app.json("sync", id);
        expect(sync.error?.message === `A confined command is running in ${id}.`).toBe(id === "held");
        process.kill(-child.pid, "SIGKILL");
        await child.exited;
        const relative = { ...app.env, PATH: `tools:${app.env.PATH}` };
        await app.as([statebox, "diff", id], { env: relative });
        const links = [".env", "migrations/003_link.sql"].filter((path) => existsSync(join(folder, path)));
        const ownGit = [".git", "sub/.git"].filter((path) =>
          lstatSync(join(folder, path), { throwIfNoEntry: false })?.isDirectory(),
        );
        await app.sh("rm -f migrations/003_link.sql", folder);
        const { stderr } = await app.run("migrate", id);
        after[id] = { whileRunning, knowsItself, links: links.length, ownGit: ownGit.length, marked: marked(id) };
        if (id === "held") expect(stderr).toContain("Permission denied");
        // The control for that PATH: another program that looks for git in the worktree does run the planted one.
        await app.as(["sh", "-c", "git"], { cwd: folder, env: relative });
        rmSync(join(marks, `${id}-path`));
      }
      expect(after).toEqual({
        plain: { whileRunning: ["filter"], knowsItself: false, links: 2, ownGit: 2, marked: ["code", "filter"] },
        held: { whileRunning: [], knowsItself: true, links: 0, ownGit: 0, marked: [] },
      });
      await app.sh("rm ../.statebox-worktrees/app/held/statebox.yml");
      for (const args of [
        ["check", "held"],
        ["promote", "held", "--dry-run"],
        ["create", "--from", "held:planted"],
      ]) {
        expect((await app.json(...args)).error?.code, args[0]).toBe("confirmation_required");
      }
      expect((await app.json("compare", "held")).sandboxes[0].undecided).toBe("needs_consent");
      expect(marked("held")).toEqual([]);
      await app.run("check", "held", "--yes");
      expect(marked("held")).toEqual(["code"]);
      const discarded = await app.run("discard", "held");
      expect(readdirSync(join(worktreesOf(app), "app")), discarded.stderr).toEqual(["plain"]);
    });

    test("can't have statebox reach the real database for it", async () => {
      const app = appOf(user);
      const { db_path } = await app.json("create", "--name", "own");
      const copy = join(app.env.HOME, "copy.db");
      const script = `echo "VACUUM INTO '${copy}';" > migrations/002_copy.sql; statebox migrate; rm migrations/002_copy.sql
        ln -sf '${app.db}' '${db_path}'; statebox sql --write 'DELETE FROM users'`;
      const { stderr } = await app.confined("own", script);
      expect(stderr).toContain("which statebox would have followed");
      expect([existsSync(copy), column(app.db, "SELECT count(*) FROM users")]).toEqual([false, [2]]);
      const { project_path } = await app.json("create", "--name", "plain");
      writeFiles(project_path, { "migrations/002_copy.sql": `VACUUM INTO '${copy}';` });
      await app.run("migrate", "plain");
      expect(existsSync(copy)).toBe(true);
    });

    test("has a terminal of its own, and can't type into the user's", async () => {
      const app = appOf(user);
      await app.json("create", "--name", "own");
      const script = `read line; echo "got $line $(stty size)" > /dev/stderr; echo "on $(tty)"
        python3 -c 'import fcntl,termios;fcntl.ioctl(0,termios.TIOCSTI,b"x")' 2>/dev/null || echo "no pushing"
        (: > "$1") 2>/dev/null || echo "no opening"
        trap 'echo "now $(stty size)"' WINCH; trap 'exit 9' INT; echo waiting; while :; do sleep 0.05; done`;
      const session = async (flag) => {
        let output = "";
        const terminal = { cols: 100, rows: 30, data: (_, bytes) => (output += Buffer.from(bytes).toString()) };
        const outer = `trap : INT; chown ${user.uid} $(tty); before=$(stty -g); echo "outer $(tty)"; "$@" $(tty)
          echo "status $?"; [ "$before" = "$(stty -g)" ] && echo restored`;
        const command = [...user.prefix, statebox, "exec", "own", flag, "--", "sh", "-c", script, "sh"];
        const child = Bun.spawn(["sh", "-c", outer, "sh", ...command], { cwd: app.root, env: app.env, terminal });
        child.terminal.write("keys\n");
        await eventually(() => output.includes("waiting"));
        child.terminal.resize(90, 20);
        await eventually(() => output.includes("now 20 90"));
        child.terminal.write("\x03");
        await eventually(() => output.includes("restored"));
        await child.exited;
        expect(output).toMatch(/got keys 30 100.*status 9/s);
        const [, outerDevice, device] = /outer (\S+).*\bon (\/\S+)/s.exec(output);
        return {
          isUsers: device === outerDevice,
          opens: !output.includes("no opening"),
          pushes: !output.includes("no pushing"),
        };
      };
      expect(await session("--confine")).toEqual({ isUsers: false, opens: false, pushes: false });
      // Many kernels refuse TIOCSTI to any unprivileged process.
      expect(await session("--no-confine")).toMatchObject({
        isUsers: true,
        opens: true,
        ...(user.uid === 0 && { pushes: true }),
      });
    });
  });
}

test.skipIf(users[1].skip)("what can't be honoured is refused before a sandbox is made", async () => {
  const app = appOf(users[1]);
  const refusal = async (...flags) => (await app.json("agent", "run", ...flags, "--", "true")).error?.message;
  expect(await refusal("--local", "--allow", "example.com")).toContain("need --confine");
  expect(await refusal("--allow-read", "/usr")).toContain("needs --confine");
  expect(await refusal("--confine", "--allow-read", "nowhere")).toContain("does not exist");
  expect(await refusal("--confine", "--allow-read", "/usr", "--allow", "localhost", "--name", "fine")).toBeUndefined();
  const old = await app.as([
    PYTHON,
    "-c",
    WITHOUT_LANDLOCK,
    statebox,
    "--json",
    "agent",
    "run",
    "--confine",
    "--",
    "true",
  ]);
  expect([old.code, JSON.parse(old.stdout).error.code]).toEqual([125, "isolation_unavailable"]);
  await app.sh("git config filter.tidy.clean ./scripts/tidy");
  expect(await refusal("--confine")).toContain("filter.tidy.clean runs outside the confinement");
  expect((await app.json("list")).map(({ id }) => id)).toEqual(["fine"]);
  writeFiles(app.env.HOME, { ".config/statebox/confine.yml": "git_drivers: [tidy]\n" });
  expect(await refusal("--confine")).toBeUndefined();
  writeFiles(app.root, { "statebox.yml": "version: 1\ndatabase: {path: dev.db}\nconfine: true\n" });
  expect(await refusal()).toBeUndefined();
  writeFiles(app.root, { "statebox.yml": "version: 1\ndatabase: {path: dev.db}\nconfine: {read: [/]}\n" });
  expect(await refusal()).toContain("statebox.yml");
});

test.skipIf(users[1].skip)(
  "commits that skip a git filter are left out, and a time limit ends the command",
  async () => {
    const app = appOf(users[1], { files: { ".gitattributes": "*.key filter=git-crypt\n" } });
    const slow = await app.run("agent", "run", "--confine", "--name", "own", "--timeout", "0.5", "--", "sleep", "600");
    expect(slow.code, slow.stderr).toBe(124);
    const { stderr } = await app.confined("own", "echo plain > a.key; git add -A; git commit -qm Unfiltered");
    expect(stderr).toContain("a.key, which must go through a git filter");
    expect(await app.sh("git log --format=%s main..statebox/own")).toBe("");
    expect(read((await app.json("show", "own")).project_path, "a.key")).toBe("plain\n");
  },
);
