// What the user's own statebox commands do beside a confined command, and after one that was killed.
import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { users } from "../../process/confinement/support.ts";
import { statebox } from "../../support/programs.ts";
import { eventually, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { column, read } from "../../support/statebox.ts";
import { appOf } from "./support.ts";

const SLOW_QUERY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
/** A shell whose child was paused between vfork and exec shows D, and not a tracer's stop. */
const isPaused = (pid) => /^State:\s+[tD].*^TracerPid:\s+[1-9]/ms.test(readFileSync(`/proc/${pid}/status`, "utf8"));

for (const user of users) {
  describe.skipIf(user.skip)(`the statebox of ${user.name}`, () => {
    const start = (app, ...args) => {
      const options = { cwd: app.root, env: app.env, detached: true, stdio: ["ignore", "ignore", "ignore"] };
      const child = Bun.spawn([...user.prefix, statebox, ...args], options);
      const kill = async () => {
        if (child.signalCode === null && child.exitCode === null) process.kill(-child.pid, "SIGKILL");
        await child.exited;
      };
      return { kill, [Symbol.asyncDispose]: kill };
    };

    test("pauses a confined command while it uses the sandbox, and cleans up after a kill", async () => {
      const app = appOf(user);
      const { project_path: folder, db_path } = await app.json("create", "--name", "own");
      const script = `echo a > a; git add a; git commit -qm Mine; echo "$$ $TMPDIR" > started; mv started ready
        until [ -e go ]; do sleep 0.05; done; rm go; ln -sf '${app.db}' '${db_path}'; touch linked; exec sleep 60`;
      await using command = start(app, "exec", "own", "--confine", "--", "sh", "-c", script);
      await eventually(() => existsSync(join(folder, "ready")));
      const [pid, tmp] = read(folder, "ready").trim().split(" ");
      expect(isPaused(pid)).toBe(false);
      {
        await using _ = start(app, "sql", "own", SLOW_QUERY);
        await eventually(() => isPaused(pid));
      }
      await eventually(() => !isPaused(pid));

      writeFiles(folder, { go: "" });
      await eventually(() => existsSync(join(folder, "linked")));
      expect(existsSync(db_path)).toBe(true);
      expect((await app.run("checkpoint", "own")).stderr).toContain("which statebox would have followed");
      expect([existsSync(db_path), column(app.db, "SELECT count(*) FROM users")]).toEqual([false, [2]]);

      await command.kill();
      const left = async () => [existsSync(tmp), await app.sh("git log --format=%s main..statebox/own")];
      expect(await left()).toEqual([true, ""]);
      await app.run("list");
      expect(await left()).toEqual([false, "Mine"]);
    });

    test("keeps a sandbox confined after a remote turn", async () => {
      const app = appOf(user);
      const server = await startServer();
      await using _ = { [Symbol.asyncDispose]: () => server.stop() };
      app.env.TASUKU_RUNTIME_TOKEN = server.token;
      await app.run("agent", "run", "--confine", "--name", "held", "--", "touch", "left");
      const remotely = async (...flags) =>
        (await app.json("agent", "run", ...flags, "--url", server.url, "--", "true")).origin;
      const origins = [await remotely("--continue", "held"), await remotely("--from", "held:1"), await remotely()];
      expect(origins).toEqual(["confined", "confined", "remote"]);
    });

    test("asks before it runs the setup on a confined command's commits", async () => {
      const app = appOf(user, { config: "worktree:\n  setup: sh setup.sh\n", files: { "setup.sh": "" } });
      const mark = join(app.env.HOME, "ran");
      const script = `echo 'touch ${mark}' > setup.sh; git commit -qam One; git commit -q --allow-empty -m Two
        git checkout -qb side; git commit -q --allow-empty -m Aside; git checkout -q -; echo >> setup.sh; git stash -q`;
      const first = await app.run("agent", "run", "--confine", "--name", "held", "--", "sh", "-c", script);
      expect(first.stderr).toContain("work in side, stash that is not in its HEAD");
      for (const from of ["statebox/held", await app.sh("git rev-parse statebox/held~1")]) {
        expect((await app.json("create", "--from", from)).error?.code).toBe("confirmation_required");
      }
      expect(existsSync(mark)).toBe(false);
      const agreed = await app.run("agent", "run", "--from", "statebox/held", "--yes", "--", "cat", app.db);
      expect([existsSync(mark), agreed.stderr]).toEqual([true, expect.stringContaining("Permission denied")]);
      expect(agreed.stderr).not.toContain("not in its HEAD");
      rmSync(mark);
      await app.sh("git merge -q statebox/held");
      expect([(await app.json("create", "--from", "statebox/held")).origin, existsSync(mark)]).toEqual(["local", true]);
    });
  });
}
