import { expect, setDefaultTimeout, test } from "bun:test";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv } from "../../support/programs.ts";
import { projectRoot, scratch, writeFiles } from "../../support/scratch.ts";
import { freshClone, installerEnv, lacksHistory, lacksNode, node, older, succeed } from "./machine.ts";
import { expectMainJobs, MEDDLING_FILES, serveFrom } from "./main-jobs.ts";

setDefaultTimeout(600_000);

const bun = { bun: process.execPath };
const tsc = join(projectRoot, "node_modules", ".bin", "tsc");
let packed;

function tarball() {
  packed ??= (async () => {
    const cwd = freshClone();
    const [{ filename, files }] = JSON.parse(
      await succeed(["npm", "pack", "--json"], { cwd, env: installerEnv(node) }),
    );
    return { path: join(cwd, filename), files: files.map((file) => file.path) };
  })();
  return packed;
}

const sources = {
  "a tarball": async () => (await tarball()).path,
  "a git URL": async () => `git+file://${freshClone()}`,
};

async function expectLibraries(project, bin, compiler) {
  cpSync(join(import.meta.dir, "consumer"), project, { recursive: true });
  await using server = await serveFrom(bin);
  for (const runtime of [process.execPath, ...(node ? [node.node] : [])]) {
    const printed = await succeed([runtime, "use.mjs", server.url, server.token], { cwd: project, env: cleanEnv() });
    expect(JSON.parse(printed)).toEqual({
      output: "from the client\n",
      lastEvent: "end",
      state: "completed",
      oneErrorClass: true,
      daytona: expect.stringContaining("Daytona answered with HTTP 40"),
    });
  }
  for (const [module, moduleResolution] of [
    ["nodenext", "nodenext"],
    ["esnext", "bundler"],
  ]) {
    const compilerOptions = { module, moduleResolution, target: "es2022", strict: true, noEmit: true, types: [] };
    writeFiles(project, { "tsconfig.json": JSON.stringify({ compilerOptions, files: ["types.mts"] }) });
    expect(await succeed([process.execPath, compiler, "--project", "."], { cwd: project })).toBe("");
  }
}

for (const { how, from, compiler = () => tsc } of [
  { how: "npm install --ignore-scripts", from: "a tarball", compiler: () => older("tsc") },
  { how: "npm install", from: "a git URL" },
  { how: "bun add --linker=isolated --ignore-scripts", from: "a tarball" },
  { how: "bun add", from: "a git URL" },
]) {
  const withNpm = how.startsWith("npm");
  test.skipIf(lacksHistory || (lacksNode && (withNpm || from === "a tarball")))(
    `${how} from ${from} gives both commands and both libraries`,
    async () => {
      const project = writeFiles(scratch("my project"), { "package.json": '{"private": true}' });
      await succeed([...how.split(" "), await sources[from]()], {
        cwd: project,
        env: installerEnv(withNpm ? node : bun),
      });
      const bin = join(project, "node_modules", ".bin");
      await expectLibraries(project, bin, compiler());
      // The project now encloses the package as well as being the working folder.
      await expectMainJobs(bin, writeFiles(project, MEDDLING_FILES));
    },
  );
}

for (const from of Object.keys(sources)) {
  test.skipIf(lacksHistory || lacksNode)(`npm install --global from ${from} gives both commands`, async () => {
    const prefix = scratch("prefix");
    const env = installerEnv(node, { npm_config_prefix: prefix });
    await succeed(["npm", "install", "--global", await sources[from]()], { cwd: scratch(), env });
    expect(readdirSync(join(prefix, "bin")).sort()).toEqual(["statebox", "tasuku-runtime"]);
    await expectMainJobs(join(prefix, "bin"));
  });
}

test.skipIf(lacksHistory || lacksNode)("bun add --global from a tarball gives both commands", async () => {
  const bin = scratch("bin");
  const env = installerEnv(bun, { BUN_INSTALL_GLOBAL_DIR: scratch("global"), BUN_INSTALL_BIN: bin });
  await succeed(["bun", "add", "--global", (await tarball()).path], { cwd: scratch(), env });
  await expectMainJobs(bin);
});

test.skipIf(lacksHistory || lacksNode)("the tarball holds no tests, deployments or examples", async () => {
  const inFolders = (await tarball()).files.filter((path) => path.includes("/"));
  const places = inFolders.map((path) => path.replace(/^(prebuilt|runtime)\/.*/, "$1"));
  expect([...new Set(places)].sort()).toEqual(["docs/statebox.schema.json", "prebuilt", "runtime"]);
});

test.skipIf(lacksHistory || lacksNode)(
  "npm install in a checkout leaves no lockfile, and working commands",
  async () => {
    const cwd = freshClone();
    await succeed(["npm", "install", "--omit=dev"], { cwd, env: installerEnv(node) });
    expect(existsSync(join(cwd, "package-lock.json"))).toBe(false);
    expect(await succeed(["git", "status", "--porcelain"], { cwd })).toBe("");
    expect(await succeed([join(cwd, "runtime/bin/statebox"), "--help"])).toContain("promote");
  },
);
