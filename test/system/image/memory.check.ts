// The hardened container under a memory limit, which its tmpfs mounts count towards.
import { expect, test } from "bun:test";
import { outcome, startService, succeeded } from "./container.ts";

const NEIGHBOUR = `pwd; exec perl -e '$held = "x" x 1e7; select undef, undef, undef, 0.05 until -e "go-on"'`;
const write = (path) => `dd if=/dev/zero of=${path} bs=1M count=700`;

test.each([
  ["writes 700 MB to TMPDIR", write("$TMPDIR/large")],
  ["writes 700 MB to its cache", write("$XDG_CACHE_HOME/large")],
  ["writes 700 MB to its worktree", `printf 'large\\n.gitignore' > .gitignore; ${write("large")}`],
  ["allocates 700 MB", `perl -e 'push @held, "x" x 1e6 for 1 .. 700'`],
])("with 500 MB, a run that %s is stopped, with its work kept, and its neighbour finishes", async (_, hog) => {
  await using server = await startService({ change: (service) => ({ ...service, mem_limit: "500m" }) });
  const neighbour = await server.start(NEIGHBOUR);
  const itsFolder = (await server.printed(neighbour)).trim();

  const run = await server.run(`echo work > kept.txt; ${hog}`);
  expect(run).toMatchObject({ state: "failed", error: { code: "out_of_memory" }, summary: { files: { added: 1 } } });

  await server.exec(`touch ${itsFolder}/go-on`);
  expect(outcome(await server.client.waitForRun(neighbour.id))).toEqual(succeeded);
  expect((await server.client.health()).instance_id).toBe(server.health.instance_id);
  expect(outcome(await server.run("dd if=/dev/zero of=$TMPDIR/fits bs=1M count=100"))).toEqual(succeeded);
});
