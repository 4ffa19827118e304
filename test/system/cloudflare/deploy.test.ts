import { describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { exec } from "../../support/programs.ts";
import { projectRoot, scratch } from "../../support/scratch.ts";
import { freshClone, installerEnv } from "../install/machine.ts";
import { startController } from "./support/controller.ts";
import { lacksWrangler, nodeCommand, OFFLINE, readConfiguration, workerFolder } from "./support/wrangler.ts";

test("the two classes share one image, and can start as many runs as are admitted", () => {
  const { containers, vars } = readConfiguration();
  const [standard, basic] = containers;
  expect([standard.instance_type, basic.instance_type]).toEqual(["standard-1", "basic"]);
  expect([basic.image, basic.image_vars]).toEqual([standard.image, standard.image_vars]);
  expect(Number(vars.TASUKU_GLOBAL_MAX_RUNNING)).toBeLessThanOrEqual(standard.max_instances + basic.max_instances);
});

describe.skipIf(lacksWrangler)("the Worker", () => {
  test("deploys from a fresh clone as the button does, in a dry run, unless the image fills a disk", async () => {
    const clone = freshClone();
    const read = (name) => readFileSync(join(clone, name), "utf8");
    // The link names the top folder. There the button needs these files, and runs the script `deploy` if there is one.
    expect(read("docs/providers.md")).toMatch(/\?url=https:\/\/github.com\/[\w-]+\/[\w-]+\)/);
    expect(read(".dev.vars.example").match(/^\w+=.*/gm)).toEqual(["TASUKU_CONTROLLER_TOKEN="]);
    expect(JSON.parse(read("package.json")).scripts).not.toHaveProperty("build");
    // It first installs with its own Bun, 1.2, which reads no later lockfile. Its own Node may be too old for wrangler.
    expect(parse(read("bun.lock")).lockfileVersion).toBe(1);
    const { engines } = JSON.parse(read("deploy/cloudflare/package.json"));
    expect(Bun.semver.satisfies(read(".node-version").trim(), engines.node)).toBe(true);

    const programs = { node: Bun.which("node"), npm: Bun.which("npm"), bun: process.execPath };
    const options = { cwd: clone, env: installerEnv(programs, { ...OFFLINE, XDG_CONFIG_HOME: scratch("config") }) };
    expect(await exec([process.execPath, "install", "--frozen-lockfile"], options)).toMatchObject({ code: 0 });
    const dryRun = ["--dry-run", "--containers-rollout=none", "--outdir", "bundle"];
    const deploy = () => exec(["npm", "run", "deploy", "--", ...dryRun], options);
    const { code, stdout, stderr } = await deploy();
    expect(code, stderr).toBe(0);
    expect(stderr).not.toContain("Unexpected fields");
    for (const binding of ["STANDARD_RUNS", "BASIC_RUNS", "REGISTRY", "STORE"])
      expect(stdout).toContain(`env.${binding}`);
    expect(read("bundle/index.js")).not.toContain("__test");

    // The first release was deployed from the Worker's folder, so a .env there names the account and holds its key.
    const cwd = join(clone, "deploy", "cloudflare");
    writeFileSync(join(cwd, ".env"), "WRANGLER_OUTPUT_FILE_PATH=output.json\n");
    const asReleased = await exec(["npm", "run", "deploy", "--", ...dryRun], { ...options, cwd });
    expect(asReleased.code, asReleased.stderr).toBe(0);
    expect(read("deploy/cloudflare/output.json")).toContain('"worker_name":"tasuku-controller"');

    writeFileSync(join(cwd, "wrangler.jsonc"), '{ "name": "my-controller" }');
    writeFileSync(join(clone, "wrangler.jsonc"), read("wrangler.jsonc").replaceAll('"default"', '"full"'));
    const refused = await deploy();
    expect([refused.code, refused.stderr.match(/full image .* disk of \w+/g)]).toEqual([
      2,
      ["full image leaves a run less than 1 GB of the disk of BasicRun"],
    ]);
    expect(refused.stderr).toContain("deploy/cloudflare/wrangler.jsonc has moved to the top folder");
  });

  test("refuses inputs that can't fit the disk of their class, before an upload or a container", async () => {
    const worker = await startController();
    const as = (name) => (name ? { "tasuku-instance-class": name } : {});
    try {
      const upload = async (total, name) => {
        const headers = { ...as(name), "content-range": `bytes 0-0/${total}` };
        return (await worker.call(`/v1/blobs/${"a".repeat(64)}`, { method: "PUT", body: "x", headers })).status;
      };
      const statuses = [await upload(1e9, "basic"), await upload(1e9 + 1, "basic")];
      statuses.push(await upload(3e9), await upload(3e9 + 1));
      expect(statuses).toEqual([202, 413, 202, 413]);

      const bytes = new Uint8Array(20e6);
      const blob = Bun.SHA256.hash(bytes, "hex");
      await worker.client.putBlob(blob, new Blob([bytes]));
      const files = Array.from({ length: 100 }, (_, at) => ({ path: `copy-${at}`, blob }));
      const reply = await worker.call("/v1/runs", { json: { command: ["true"], files }, headers: as("basic") });
      expect(await reply.json()).toMatchObject({
        code: "too_large",
        detail: expect.stringMatching(/2020000000 bytes.*basic has at most 2000000000/),
      });
      await worker.expectIdle();
    } finally {
      await worker.stop();
    }
  });

  test("passes its type check", async () => {
    const tsc = join(projectRoot, "node_modules", ".bin", "tsc");
    expect(await exec(nodeCommand(tsc, "--project", workerFolder))).toMatchObject({ code: 0, stdout: "" });
  });

  test.each([
    ["TASUKU_GLOBAL_MAX_RUNNING", "21", "from 1 to 20, which is what containers[] can start"],
    ["TASUKU_CONTROLLER_TOKEN", "", "16 characters or more"],
  ])("serves nothing with %s=%j", async (name, value, expected) => {
    const controller = await startController({ [name]: value });
    try {
      const reply = await controller.call("/v1/runs", { headers: { authorization: "Bearer " } });
      expect(await reply.json()).toMatchObject({ code: "invalid_setting", detail: expect.stringContaining(expected) });
    } finally {
      await controller.stop();
    }
  });
});
