// A run that restores node_modules from its cache, beside `npm ci` for the same lockfile. It needs npm and its registry.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { makeRepository } from "../../support/programs.ts";
import { eventually, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { inTurns, median, reportTimes, requireEqual, timeCall, timeProgram } from "./measure.ts";

/** An ordinary web app's tools. */
const DEPENDENCIES = {
  eslint: "9.17.0",
  express: "4.21.2",
  jest: "29.7.0",
  react: "18.3.1",
  "react-dom": "18.3.1",
  typescript: "5.7.2",
  vite: "6.0.7",
};
const QUIET = ["--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"];
/** npm's own record is left out, since it holds the name of the project's folder. */
const DIGEST = "find node_modules -type f ! -name .package-lock.json | LC_ALL=C sort | xargs -d '\\n' cat | sha256sum";

export async function benchCache(bin) {
  const manifest = JSON.stringify({ name: "app", private: true, dependencies: DEPENDENCIES });
  const folder = writeFiles(scratch("app"), { "package.json": manifest, ".gitignore": "node_modules\n" });
  const downloads = scratch("npm");
  const npm = (...args) => timeProgram(["npm", ...args, ...QUIET], { cwd: folder });
  await npm("install", "--cache", downloads, "--omit-lockfile-registry-resolved=false");
  // npm finds its downloads by registry, and a run has none of this machine's settings.
  const registry = (await npm("config", "get", "registry")).stdout.trim();
  makeRepository({}, { folder });
  const shell = async (script) => (await timeProgram(["sh", "-c", script], { cwd: folder })).stdout;
  const install = async (cache, ...more) => {
    rmSync(join(folder, "node_modules"), { recursive: true });
    return (await npm("ci", "--cache", cache, ...more)).ms;
  };

  // The one miss is unconfined, so that it can read those downloads. The hits are confined.
  const program = join(bin, "tasuku-runtime");
  const first = await startServer({ ISOLATION: "off" }, { program });
  const request = {
    repository: await first.bundle(folder),
    setup: [["npm", "ci", "--offline", "--cache", downloads, "--registry", registry, ...QUIET]],
    cache: { scope: "bench", key_files: ["package-lock.json"], paths: ["node_modules"] },
  };
  const miss = await first.run("true", request);
  requireEqual(
    [miss.state, miss.cache, miss.warnings],
    ["completed", "miss", []],
    `The first run (${miss.stderr.tail})`,
  );
  await first.stop();
  await using server = await startServer({ ISOLATION: "enforce", WORKSPACE: first.workspace }, { program });

  const restores = [];
  const hit = async () => {
    const ms = await timeCall(async () => {
      const run = await server.run("true", request);
      requireEqual([run.state, run.cache], ["completed", "hit"], "A later run");
      restores.push(run.timings_ms.setup);
    });
    // The server deletes the sandbox after it has answered, which must not slow the peer down.
    await eventually(() => readdirSync(join(server.workspace, "trash")).length === 0);
    return ms;
  };
  // Each run has a new HOME, so a miss has no earlier downloads.
  const cold = await inTurns(hit, () => install(scratch("npm")));
  const warm = await inTurns(hit, () => install(downloads, "--offline"));
  requireEqual((await server.run(DIGEST, request)).stdout.tail, await shell(DIGEST), "The restored files");

  const files = Number(await shell("find node_modules -type f | wc -l")).toLocaleString("en");
  reportTimes(`A whole run with a cache hit, ${files} files`, cold, "`npm ci`", 0.2);
  reportTimes("Its restore alone", { ours: median(restores), peer: cold.peer }, "`npm ci`", 0.2);
  reportTimes("The whole run again", warm, "`npm ci --offline`");
}
