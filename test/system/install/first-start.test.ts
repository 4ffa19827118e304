import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "../../../runtime/protocol/client.ts";
import { cleanEnv, exec, git } from "../../support/programs.ts";
import { eventually, isLinux, scratch } from "../../support/scratch.ts";
import { freshClone, installerEnv, lacksHistory, lacksNode, node, older, succeed } from "./machine.ts";
import { bestIsolation } from "./main-jobs.ts";

setDefaultTimeout(600_000);

/** Starts the server as a user would, and reads what it tells them. */
async function start(argv, cwd, programs) {
  const state = scratch("state");
  const env = installerEnv(programs, { TASUKU_RUNTIME_PORT: "0", XDG_STATE_HOME: state });
  const log = join(scratch("log"), "log");
  const child = Bun.spawn(argv, { cwd, env, stdio: ["ignore", "ignore", Bun.file(log)], detached: true });
  const invitation = /Serving on (\S+)\. .*\n\n {2}(.*)\n/;
  let said = "";
  while (!invitation.test(said) && child.exitCode === null) {
    await Bun.sleep(50);
    said = readFileSync(log, "utf8");
  }
  if (!invitation.test(said)) throw new Error(`${argv.join(" ")} ended: ${said}`);
  const [, url, command] = invitation.exec(said);
  const tokenFile = join(state, "tasuku-runtime", "token");
  const token = readFileSync(tokenFile, "utf8").trim();
  const client = createClient({ url, token });
  return {
    said,
    url,
    token,
    tokenFile,
    isolation: (await client.health()).isolation.mode,
    paste: () => succeed(["sh", "-c", command], { cwd: scratch(), env: cleanEnv({ PATH: env.PATH }) }),
    /** As Ctrl-C does. */
    async [Symbol.asyncDispose]() {
      process.kill(-child.pid, "SIGINT");
      await child.exited;
      await eventually(() => fetch(`${url}/healthz`).then(() => false, Boolean));
    },
  };
}

describe.skipIf(lacksHistory)("a fresh clone", () => {
  for (const { only, manager, programs, skip = false } of [
    { only: "Node", manager: "npm", programs: () => node, skip: lacksNode },
    { only: "Bun", manager: "bun", programs: () => ({ bun: process.execPath }) },
    { only: "an older Bun", manager: "bun", programs: () => ({ bun: older("bun") }) },
  ]) {
    test.skipIf(skip)(`with only git and ${only}, start installs, serves and prints a command that works`, async () => {
      const cwd = freshClone("a user's clone");
      await using server = await start([manager, "start"], cwd, programs());
      expect(server.said).toContain("Installing dependencies");
      expect(server.url).toStartWith("http://127.0.0.1:");
      expect(server.isolation).toBe(bestIsolation);
      expect(server.said).not.toContain(server.token);
      expect(statSync(server.tokenFile).mode & 0o777).toBe(0o600);
      expect(await server.paste()).toContain("Try the new order");
      expect(git(cwd, "status", "--porcelain")).toBe("");
    });

    test.skipIf(skip)(`with only git and ${only}, test installs and tests`, async () => {
      const options = { cwd: freshClone(), env: installerEnv(programs()) };
      const argv = [manager, "run", "test", "--", "./test/system/install/source.test.ts", "-t", "a plain Bun"];
      const first = await exec(argv, options);
      expect(first).toMatchObject({ code: 0, stderr: expect.stringMatching(/Installing dependencies.* 3 pass/s) });
      expect(await exec(argv, options)).toMatchObject({ code: 0, stderr: expect.not.stringContaining("Installing") });
    });
  }

  test("where runs can't be confined, start says so plainly and still serves", async () => {
    const prefix = isLinux ? [process.execPath, join(import.meta.dir, "without-landlock.ts")] : [];
    await using server = await start([...prefix, "bun", "start"], freshClone(), { bun: process.execPath });
    expect(server.said).toMatch(/^Runs can't be confined here, for lack of (Landlock|Linux)/m);
    expect(server.said).toContain("Serving on loopback with isolation off: a run can do whatever you can.");
    expect(server.isolation).toBe("off");
    expect(await server.paste()).toContain("Try the new order");
  });

  test("with neither Node nor Bun, the set-up names what it needs", async () => {
    const cwd = freshClone();
    const { code, stderr } = await exec(["sh", "scripts/with-bun.sh", "test"], { cwd, env: installerEnv({}) });
    expect(code).toBe(1);
    expect(stderr).toContain("either Node with npm, or Bun");
    expect(existsSync(join(cwd, "node_modules", ".installed-from-lock"))).toBe(false);
  });
});
