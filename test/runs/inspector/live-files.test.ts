// test/providers/operating.test.ts has each reply of the route. This is the part that needs confinement.
import { expect, test } from "bun:test";
import { makeRepository } from "../../support/programs.ts";
import { printed, sandboxFolders } from "../../support/runs.ts";
import { isLinux, lacks } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

test.skipIf(lacks(isLinux, "Linux"))(
  "a confined run's files can be read, and reads don't outlast the run",
  async () => {
    await using server = await startServer({ ISOLATION: "enforce" });
    const repository = await server.bundle(makeRepository({ "app/a.txt": "one\n", ".gitignore": "*.log\n" }));
    const script = "echo two >> a.txt; echo ignored > b.log; echo ready; sleep 600";
    const run = await server.start(script, { repository, working_directory: "app" });
    await printed(server, run, "ready");
    const read = async (path) => (await server.client.file(run.id, path)).text();
    expect(await Promise.all([read("app/a.txt"), read("app/b.log")])).toEqual(["one\ntwo\n", "ignored\n"]);

    const reads = Array.from({ length: 20 }, () => read("app/a.txt").catch(({ code }) => code));
    await reads[0];
    expect(await server.client.cancelRun(run.id)).toMatchObject({ state: "cancelled", warnings: [] });
    expect(["one\ntwo\n", "run_not_running"]).toContainValues(await Promise.all(reads));
    expect(sandboxFolders(server)).toEqual([]);
  },
);
