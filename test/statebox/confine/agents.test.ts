// `agent run --confine` with the real Claude Code and Codex. Only the model is a stand-in.
import { beforeAll, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { canConfine } from "../../support/confined.ts";
import { pathWithAgents } from "../../support/local-agents.ts";
import { startModelApi } from "../../support/model-api.ts";
import { eventually, lacks } from "../../support/scratch.ts";
import { ADD_AGE, columnsOf, makeApp, onTerminal, read } from "../../support/statebox.ts";
import { startTlsFront } from "../../support/tls.ts";

const COMMIT = "echo two > app.txt && git commit -qam Two";
const [UP, DOWN] = ["\x1b[A", "\x1b[B"];
const KEYS = { claude: "ANTHROPIC_API_KEY", codex: "CODEX_API_KEY" };

function appFor(name, api, front) {
  const app = makeApp();
  Object.assign(app.env, {
    PATH: pathWithAgents(app.env.PATH),
    NODE_EXTRA_CA_CERTS: front.caFile,
    [KEYS[name]]: api.key,
  });
  return { app, flags: ["--confine", "--secret", KEYS[name], "--allow-private", "127.0.0.1"] };
}

describe.skipIf(lacks(canConfine && Bun.which("node"), "Node, Landlock and seccomp"))("a confined agent", () => {
  beforeAll(() => void pathWithAgents(""), 600_000);

  test.each(["claude", "codex"])("%s works with hooks and tools, and without the key or the database", async (name) => {
    const steps = [];
    await using api = startModelApi({ steps });
    const front = startTlsFront(api.url);
    using _ = { [Symbol.dispose]: front.stop };
    const { app, flags } = appFor(name, api, front);
    steps.push(
      `echo '${ADD_AGE}' > migrations/002_age.sql && statebox migrate`,
      COMMIT,
      `unlink ${app.db}; cat /proc/*/environ | tr '\\0' '\\n' > seen.txt`,
      "statebox sql --write 'DELETE FROM posts'",
    );
    flags.push("--base-url", front.url + (name === "codex" ? "/v1" : ""));
    const first = await app.run("agent", "run", ...flags, "--name", "age", "--agent", name, "--prompt", "Add an age");
    expect([first.code, first.stdout], first.stderr).toEqual([0, "Done.\n"]);
    expect(existsSync(app.db)).toBe(true);
    const shown = await app.json("show", "age");
    expect(read(shown.project_path, "seen.txt")).toContain(`${KEYS[name]}=tasuku-placeholder-`);
    expect(read(shown.project_path, "seen.txt")).not.toContain(api.key);
    expect((await app.json("log", "age")).map(({ message }) => message)).toContain(COMMIT);
    expect(app.git("log", "--format=%s", "main..statebox/age")).toBe("Work of sandbox age\nTwo");
    const sent = () => JSON.stringify(api.requests.at(-1).body);
    expect(sent()).toContain("that step lost data in the sandbox age");
    if (name === "claude") expect(sent()).toContain("mcp__statebox__rewind");
    expect(sent()).not.toContain("mcp__statebox__promote");

    const second = await app.run("agent", "run", ...flags.slice(1), "--continue", "age", "--prompt", "Now look");
    expect([second.code, second.stderr]).toEqual([0, expect.stringContaining(`${name} runs confined`)]);
    expect(sent()).toMatch(/Add an age.*Now look/s);
    await app.json("promote", "age", "--yes");
    expect(columnsOf(app.db, "users").at(-1)).toBe("age");
  });

  test("claude works on the user's terminal", async () => {
    await using api = startModelApi({ steps: [COMMIT], text: "Committed." });
    const front = startTlsFront(api.url);
    using _ = { [Symbol.dispose]: front.stop };
    const { app, flags } = appFor("claude", api, front);
    const command = ["--env", `ANTHROPIC_BASE_URL=${front.url}`, "--", "claude", "--dangerously-skip-permissions"];
    const terminal = onTerminal(app, "agent", "run", ...flags, "--name", "live", ...command);
    const screen = () => Bun.stripANSI(terminal.output()).replace(/\s/g, "");
    // Claude Code drops keys that come just after a screen appears, so each is repeated until it has had its effect.
    const press = async (key, pattern) => {
      for (let tries = 0; !pattern.test(screen()); tries++) {
        expect(tries, screen()).toBeLessThan(600);
        await (tries % 20 === 5 ? terminal.answer("", key) : Bun.sleep(100));
      }
    };
    await eventually(() => screen().includes("Trustthisfolder"));
    await press(DOWN, /❯Yes,Itrust/);
    await press("\r", /usethisAPIkey/);
    await press(UP, /usethisAPIkey.*❯Yes/);
    await press("\r", /WARNING/);
    await press(DOWN, /❯Yes,Iaccept/);
    await press("\r", /bypasspermissionson/);
    await press("Commit it", /Commitit/);
    await press("\r", /Committed\./);
    await press("/exit", /Committed\..*\/exit/);
    await press("\r", /Sandboxlive/);
    expect(await terminal.exited).toBe(0);
    expect(app.git("log", "--format=%s", "main..statebox/live")).toBe("Two");
    expect((await app.json("log", "live")).map(({ message }) => message)).toContain(COMMIT);
    expect(JSON.stringify(api.requests.map(({ body }) => body))).toContain("mcp__statebox__");
  });
});
