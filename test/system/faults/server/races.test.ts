import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { startGitHost } from "../../../support/git-host.ts";
import { makeRepository } from "../../../support/programs.ts";
import { makeNotesDatabase, printed } from "../../../support/runs.ts";
import { eventually } from "../../../support/scratch.ts";
import { startServer } from "../../../support/server.ts";
import {
  complaints,
  createRandom,
  expectAtRest,
  expectWhole,
  ISOLATION,
  isFull,
  report,
  TIMEOUT,
  tally,
} from "./support.ts";

test(
  "a cancel, a deletion and a live diff may fall in any phase, while retention takes all that it can",
  async () => {
    const random = createRandom("races");
    using host = startGitHost(
      makeRepository({ "a.txt": "a\n", "dev.db": await Bun.file(makeNotesDatabase()).bytes() }),
    );
    const figures = {};
    for (const RETENTION_MINUTES of [60, 0.001]) {
      await using server = await startServer({ ISOLATION, RETENTION_MINUTES });
      const sandboxes = [{}, { repository: { url: host.url }, database: { path: "dev.db" } }];
      const request = { command: ["sh", "-c", "echo work > work; echo worked; sleep 0.1"], setup: [["true"]] };
      const start = async (sandbox) => (await server.post("/v1/runs?wait=true", { ...request, ...sandbox })).json();
      // How long the latest whole run of each kind took, so that the moments fall within one however busy the machine is.
      const runMs = new Map(sandboxes.map((sandbox) => [sandbox, 500]));
      const race = async (worker) => {
        for (let count = 0; count < (isFull ? 50 : 2); count++) {
          const id = `w${worker}-${count}`;
          const sandbox = random.pick(sandboxes);
          const later = async (path, method) => {
            await Bun.sleep((runMs.get(sandbox) * random.below(110) ** 2) / 10_000);
            const reply = await server.call(`/v1/runs/${id}${path}`, { method });
            const { code = "none" } = reply.status === 204 ? {} : await reply.json();
            expect(code).toBeOneOf(
              path === "/diff" ? ["none", "run_not_found", "diff_unavailable"] : ["none", "run_not_found"],
            );
          };
          const ending = random.pick(["/cancel", "", undefined]);
          const stop = ending === undefined ? undefined : later(ending, ending ? "POST" : "DELETE");
          const [run] = await Promise.all([start({ id, ...sandbox }), later("/diff", "GET"), stop]);
          if (run.state === "completed") runMs.set(sandbox, run.timings_ms.total);
          tally(
            figures,
            `${run.state} ${run.summary ? (run.exit_code === 0 ? "after" : "during") : "before"} the command`,
          );
          expect([run.error?.code ?? run.state, run.warnings]).toEqual([
            expect.stringMatching(/^(completed|cancelled)$/),
            [],
          ]);
          if (run.stdout.tail.includes("worked")) expect(run.summary.files).toMatchObject({ added: 1, changed: 1 });
          if (ending !== "" && RETENTION_MINUTES === 60) await expectWhole(server, run);
        }
      };
      await Promise.all([0, 1, 2].map(race));
      if (RETENTION_MINUTES < 1) await eventually(() => readdirSync(join(server.workspace, "runs")).length === 0);
      await expectAtRest(server);
      expect(complaints(server)).toEqual([]);
    }
    report("races", figures);
  },
  TIMEOUT,
);

test(
  "deleting a run under a reader that lags breaks that reader's stream, and troubles nothing else",
  async () => {
    await using server = await startServer({ ISOLATION });
    const run = await server.run("head -c 60000000 /dev/zero | tr '\\0' x", { max_output_bytes: 60_000_000 });
    const replies = await Promise.all(
      ["output/stdout", "events"].map((path) => server.call(`/v1/runs/${run.id}/${path}`)),
    );
    await server.client.deleteRun(run.id);
    const [output, events] = await Promise.all(replies.map((reply) => reply.text().catch(() => undefined)));
    expect(output?.length).toBeOneOf([undefined, 60_000_000]);
    if (events?.includes("event: end")) expect(events.length).toBeGreaterThan(60_000_000);
    await server.stop();
    expect(complaints(server)).toEqual([]);
  },
  TIMEOUT,
);

test(
  "the live diff of a run that keeps making and removing files is there, or says why not",
  async () => {
    await using server = await startServer({ ISOLATION });
    const script =
      "echo kept > kept; echo ready; while :; do for n in 1 2 3; do seq 3000 > tmp$n; done; rm tmp?; sleep 0.02; done";
    const run = await server.start(script, { timeout_seconds: 280 });
    await printed(server, run, "ready");
    const figures = {};
    for (let count = 0; count < (isFull ? 100 : 3); count++) {
      const { code = "diff", files } = await (await server.call(`/v1/runs/${run.id}/diff`)).json();
      tally(figures, code);
      if (code !== "diff_unavailable") expect(files[0].path).toBe("kept");
    }
    expect(figures.diff).toBeGreaterThan(figures.diff_unavailable ?? 0);
    report("live diffs of a busy run", figures);
  },
  TIMEOUT,
);
