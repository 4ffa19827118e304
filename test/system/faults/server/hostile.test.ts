import { describe, expect, test } from "bun:test";
import { chownSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { makeRepository } from "../../../support/programs.ts";
import { makeNotesDatabase, printed, sql, warningCodes } from "../../../support/runs.ts";
import { eventually, lacks, scratch } from "../../../support/scratch.ts";
import { startServer } from "../../../support/server.ts";
import { AS_NOBODY, canDropRoot, canLimitPids, NOBODY, pidLimit } from "./machine.ts";
import { complaints, expectAtRest, expectWhole, ISOLATION, isFull, report, TIMEOUT, tally } from "./support.ts";

/** Built from the inside out, since no path can name its far end. The innermost folder is locked. */
const deepFolder = (levels, name) => `bun -e 'const fs = require("fs");
  fs.mkdirSync("tree/locked", { recursive: true }); fs.writeFileSync("tree/locked/file", ""); fs.chmodSync("tree/locked", 0);
  for (let n = 0; n < ${levels}; n++) { fs.mkdirSync("up"); fs.renameSync("tree", "up/${name}"); fs.renameSync("up", "tree") }'`;

/** Each with the warnings that it must get. */
const MISDEEDS = {
  "fills its output": [`head -c ${isFull ? 1024 : 40}000000 /dev/zero | tee /dev/stderr`, []],
  "corrupts its database": [
    `dd if=/dev/urandom of="$SANDBOX_DB_PATH" bs=4096 seek=1 count=1 conv=notrunc`,
    ["database_corrupt"],
  ],
  "deletes its database and .git": [`rm -rf "$SANDBOX_DB_PATH" .git`, ["database_missing", "commits_unreadable"]],
  "leaves a 1 GB file": [
    `dd if=/dev/zero of=big bs=1048576 ${isFull ? "count=1024" : "count=1 seek=1023"}`,
    ["file_too_large"],
  ],
  "locks its folders": [
    `mkdir -p a/b "$HOME/c"; touch a/b/f "$HOME/c/f"; chmod 0 a/b/f a/b a "$HOME/c" "$SANDBOX_DB_PATH" .git .`,
    [],
  ],
  "leaves deep folders": [
    `${deepFolder(30, "d".repeat(200))}; cd; ${deepFolder(isFull ? 10_000 : 2200, "d")}`,
    ["unreadable_file"],
  ],
  "breaks its .gitattributes": [
    "echo '*.ps1 working-tree-encoding=UTF-16' > .gitattributes; echo odd > a.ps1",
    ["encoding_ignored"],
  ],
};

const uploadSandbox = async (server) => ({
  repository: await server.bundle(makeRepository()),
  database: { blob: await server.upload(makeNotesDatabase()) },
});

const startUnder = ({ prefix, env }, mode) => startServer({ ISOLATION: mode }, { prefix, env });

async function besideNeighbours(settings, options, names) {
  await using server = await startServer({ MAX_RUNS: 16, ...settings }, options);
  const sandbox = await uploadSandbox(server);
  const misbehave = async (name) => {
    const [script, warnings] = MISDEEDS[name];
    const run = await server.run(`set -e; echo kept > kept.txt; ${script}`, {
      ...sandbox,
      outputs: ["**/*.txt"],
      max_output_bytes: 1e6,
    });
    expect({ name, ...run }).toMatchObject({ name, state: "completed", error: null });
    expect([name, ...warningCodes(run)]).toEqual(expect.arrayContaining([name, ...warnings]));
    expect(String(await server.artifact(run, "files.diff"))).toContain("+kept");
    await expectWhole(server, run);
    await server.client.deleteRun(run.id);
  };
  let isOver = false;
  const neighbour = async () => {
    do {
      const run = await server.run(`echo hello | tee new; ${sql("DELETE FROM notes")}`, sandbox);
      expect(run).toMatchObject({
        state: "completed",
        warnings: [],
        summary: { files: { changed: 1 }, rows: { deleted: 2 } },
      });
    } while (!isOver);
  };
  const all = Promise.all(names.map(misbehave)).finally(() => {
    isOver = true;
  });
  await Promise.all([all, neighbour()]);
  await expectAtRest(server);
  expect([readdirSync(join(server.workspace, "trash")), complaints(server)]).toEqual([[], []]);
}

describe.each(isFull ? [...new Set([ISOLATION, "off"])] : [ISOLATION])("with isolation %s", (mode) => {
  const all = Object.keys(MISDEEDS);
  test(
    "runs that wreck their sandbox keep their work, and their neighbours finish",
    () => besideNeighbours({ ISOLATION: mode }, {}, all),
    TIMEOUT,
  );

  test.skipIf(lacks(canDropRoot(), "root, setpriv and a checkout that others can read"))(
    "so do they on a server that is not root",
    () => {
      const WORKSPACE = scratch("ws");
      chownSync(WORKSPACE, NOBODY, NOBODY);
      const options = { prefix: AS_NOBODY, cwd: "/", env: { HOME: "/nonexistent" } };
      return besideNeighbours(
        { ISOLATION: mode, WORKSPACE },
        options,
        isFull ? all : ["locks its folders", "leaves deep folders"],
      );
    },
    TIMEOUT,
  );

  describe.skipIf(lacks(canLimitPids(), "root and a pids cgroup"))("at the pid limit", () => {
    test(
      "a run that forks up to it is stopped and keeps its work, and its neighbours finish or fail clearly",
      async () => {
        await using limit = pidLimit(256);
        await using server = await startUnder(limit, mode);
        const sandbox = await uploadSandbox(server);
        const forks = "echo kept > kept; n=0; while [ $n -lt 300 ]; do sleep 600 & n=$((n+1)); done; wait";
        const figures = {};
        for (let round = 0; round < (isFull ? 15 : 1); round++) {
          const [greedy, ...neighbours] = await Promise.all(
            [forks, "echo a > a", "echo b > b"].map((script) => server.run(script, sandbox)),
          );
          tally(figures, `greedy ${greedy.error?.code ?? warningCodes(greedy)}`);
          expect(greedy).toMatchObject({ state: "failed", summary: { files: { added: 1 } } });
          expect([greedy.error?.code, ...warningCodes(greedy)].join()).toMatch(
            /too_many_processes|process_limit_reached/,
          );
          for (const run of neighbours) {
            tally(figures, `neighbour ${run.error?.code ?? run.state}`);
            if (run.state === "completed") expect(run.summary.files.added).toBe(1);
            else expect(warningCodes(run)).toContain("process_limit_reached");
          }
        }
        await expectAtRest(server);
        expect(complaints(server)).toEqual([]);
        report(`pid limit, isolation ${mode}`, figures);
      },
      TIMEOUT,
    );

    test(
      "a run that ends while no process can start waits to save its work, and a new one says why it failed",
      async () => {
        await using limit = pidLimit(256);
        await using server = await startUnder(limit, mode);
        const sandbox = await uploadSandbox(server);
        await server.run("true", sandbox);
        const patient = await server.start("echo waiting | tee kept; exec sleep 600", sandbox);
        await printed(server, patient, "waiting");
        limit.set(1);
        const cancelled = server.client.cancelRun(patient.id);
        await eventually(() => limit.refusals() > 0);
        expect(await server.run("true", sandbox)).toMatchObject({
          state: "failed",
          error: { code: "out_of_resources" },
        });
        limit.set(256);
        expect(await cancelled).toMatchObject({ state: "cancelled", warnings: [], summary: { files: { added: 1 } } });
        await expectAtRest(server);
      },
      TIMEOUT,
    );
  });
});
