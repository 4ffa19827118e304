// The conformance suite's part for follow-up turns and the agent's options, on all three providers.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { continuation } from "../../runtime/protocol/client.ts";
import { withSandbox } from "../../runtime/providers/index.ts";
import { agentPath, lacksAgents, scriptedAcpAgent } from "../support/agents.ts";
import { startGitHost } from "../support/git-host.ts";
import { startModelApi, USAGE } from "../support/model-api.ts";
import { git, makeRepository } from "../support/programs.ts";
import { makeNotesDatabase, sql, sqlOn } from "../support/runs.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { forward } from "../support/tls.ts";
import { lacksWrangler } from "../system/cloudflare/support/wrangler.ts";
import { startCloudflare, startDaytonaHost, startExternal } from "./support/hosts.ts";

const HOSTS = [
  ["EXTERNAL_RUNTIME", startExternal, false],
  ["DAYTONA", startDaytonaHost, false],
  ["CLOUDFLARE_CONTAINER", startCloudflare, lacksWrangler],
];
const sh = (script) => ({ command: ["sh", "-c", script] });
const finished = async (client, request) => client.waitForRun((await client.createRun(request)).id);

async function upload(client, bytes) {
  const sha256 = Bun.SHA256.hash(bytes, "hex");
  await client.putBlob(sha256, new Blob([bytes]));
  return sha256;
}

/** What a caller keeps of a run, to go on with it under another lease. */
async function save(client, run, options = undefined) {
  const { from, artifacts } = continuation(run, options);
  const files = await Promise.all(artifacts.map(async ({ name }) => (await client.artifact(run.id, name)).bytes()));
  return { from, uploadTo: (other) => Promise.all(files.map((bytes) => upload(other, bytes))) };
}

for (const [provider, start, skipped] of HOSTS) {
  describe.skipIf(skipped)(provider, () => {
    let host;
    // Daytona's list of hosts can't hold the loopback address of a stand-in.
    const run = { egress: { tier: "open" } };
    const sandbox = (use) =>
      withSandbox(
        host.profile,
        { run, secrets: { organization: host.secrets }, fetch: host.front.fetch },
        ({ client }) => use(client),
      );
    /** The address at which a run reaches a server on loopback. The Worker's runs go through its outbound handler. */
    const reachable = (url) => {
      if (!host.controller) return url;
      const { origin, pathname } = new URL(url);
      host.controller.internet.answer = (request) => forward(request, origin);
      return `https://outside.example.test${pathname}`;
    };

    beforeAll(async () => {
      host = await start();
    });
    afterAll(() => host.stop());
    afterEach(async () => {
      expect(await host.held()).toBe(0);
    });

    test("goes on from a run, forks it, and goes on from its artifacts under another lease", async () => {
      const folder = makeRepository();
      using gitHost = startGitHost(folder, { tokens: ["an-invented-token"] });
      const repository = { url: reachable(gitHost.url), token: "an-invented-token" };
      const notes = readFileSync(makeNotesDatabase());
      const inputs = async (client) => {
        const blob = await upload(client, notes);
        return { repository, database: { blob }, databases: { queue: { blob, env: "QUEUE" } } };
      };
      const deleting = (id) =>
        `${sql(`DELETE FROM notes WHERE id = ${id}`)}; ${sqlOn("$QUEUE", `DELETE FROM notes WHERE id = ${id}`)}`;
      const expectBothTurns = async (client, next, first, file) => {
        expect(next).toMatchObject({ error: null, state: "completed", base_commit: first.base_commit });
        expect(await client.diff(next.id)).toMatchObject({
          files: [{ path: "a" }, { path: file }],
          tables: [{ deleted: 2 }],
          databases: { queue: { tables: [{ deleted: 2 }] } },
        });
      };

      const { first, saved } = await sandbox(async (client) => {
        const first = await finished(client, { ...sh(`echo 1 > a; ${deleting(1)}`), ...(await inputs(client)) });
        git(writeFiles(folder, { later: "" }), "add", ".");
        git(folder, "commit", "-qm", "Move the branch");
        const from = { run: first.id };
        const second = await finished(client, { ...sh(`echo 2 > b; ${deleting(2)}`), from, repository });
        await expectBothTurns(client, second, first, "b");
        const bundle = join(scratch(), "changes.bundle");
        await Bun.write(bundle, await (await client.artifact(second.id, "changes.bundle")).bytes());
        git(folder, "fetch", "--quiet", bundle);
        expect(git(folder, "rev-list", "FETCH_HEAD", "^main")).toBe(`${second.head_commit}\n${first.head_commit}`);

        const fork = finished(client, { ...sh(`echo 3 > c; ${deleting(2)}`), from });
        if (host.controller)
          await expect(fork).rejects.toMatchObject({ status: 422, errors: [{ path: "/repository/token" }] });
        else await expectBothTurns(client, await fork, first, "c");
        const unknown = client.createRun({ ...sh("true"), from: { run: "absent" } });
        await expect(unknown).rejects.toMatchObject({ status: 422, code: "unknown_run" });
        return { first, saved: await save(client, first) };
      });
      await sandbox(async (client) => {
        await saved.uploadTo(client);
        const request = { ...sh(`echo 4 > d; ${deleting(2)}`), ...(await inputs(client)), from: saved.from };
        await expectBothTurns(client, await finished(client, request), first, "d");
      });
    });

    test.skipIf(lacksAgents())(
      "holds Claude Code to its budgets and options, and resumes its conversation",
      async () => {
        const steps = ["echo NOTE_$((1 + 1)) > CLAUDE.md", { tool: "mcp__notes__read", input: {} }, "sleep 100"];
        await using api = startModelApi({ steps });
        const PATH = agentPath();
        if (host.controller) host.controller.platform.programs.claude = Bun.which("claude", { PATH });
        const base_url = reachable(api.url);
        const claude = (agent) => ({
          ...api.runFields("claude", { base_url, ...agent }),
          env: host.controller ? {} : { PATH },
        });
        const lastRequest = () => JSON.stringify(api.requests.at(-1).body);

        const saved = await sandbox(async (client) => {
          const first = await finished(client, claude({ prompt: "FIRST_TASK", keep_session: true, max_turns: 1 }));
          expect(first).toMatchObject({ error: { code: "agent_max_turns" }, summary: { files: { added: 1 } } });

          const server = readFileSync(join(import.meta.dir, "../agents/mcp-server.mjs"));
          const second = await finished(client, {
            ...claude({
              resume: true,
              keep_session: true,
              instructions: false,
              max_tokens: USAGE.input + USAGE.output,
              mcp_servers: { notes: { command: "bun", args: ["mcp.mjs", "serve", "FROM_MCP"] } },
            }),
            from: { run: first.id },
            files: [{ path: "mcp.mjs", blob: await upload(client, server) }],
          });
          expect(second).toMatchObject({
            error: { code: "agent_max_tokens" },
            agent: { usage: { input_tokens: 2 * USAGE.input } },
          });
          expect(lastRequest()).toMatch(/FIRST_TASK.*FROM_MCP/);
          expect(lastRequest()).not.toContain("NOTE_2");
          return save(client, first, { resume: "claude" });
        });

        await sandbox(async (client) => {
          await saved.uploadTo(client);
          const { id } = await client.createRun({ ...claude({ resume: true }), from: saved.from });
          for await (const event of client.events(id)) if (event.input?.command === "sleep 100") break;
          const cancelled = await client.cancelRun(id);
          expect(cancelled).toMatchObject({ state: "cancelled", agent: { usage: { input_tokens: 2 * USAGE.input } } });
          expect(["FIRST_TASK", "NOTE_2"].filter((text) => !lastRequest().includes(text))).toEqual([]);
        });
      },
    );

    test("runs an acp agent, and refuses what the protocol can't do", async () => {
      const agent = scriptedAcpAgent('say("Hel"); say("lo"); end("end_turn")');
      await sandbox(async (client) => {
        expect(await finished(client, { agent })).toMatchObject({
          state: "completed",
          agent: { name: "acp", text: "Hello" },
        });
        const budgeted = client.createRun({ agent: { ...agent, max_turns: 1 } });
        await expect(budgeted).rejects.toMatchObject({ status: 422, errors: [{ path: "/agent/max_turns" }] });
      });
    });
  });
}
