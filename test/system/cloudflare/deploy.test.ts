import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { exec } from "../../support/programs.ts";
import { projectRoot } from "../../support/scratch.ts";
import { startController } from "./support/controller.ts";
import { dryRun, lacksWrangler, nodeCommand, readConfiguration, workerFolder } from "./support/wrangler.ts";

test("the two classes share one image, and can start as many runs as are admitted", () => {
  const { containers, vars } = readConfiguration();
  const [standard, basic] = containers;
  expect([standard.instance_type, basic.instance_type]).toEqual(["standard-1", "basic"]);
  expect([basic.image, basic.image_vars]).toEqual([standard.image, standard.image_vars]);
  expect(Number(vars.TASUKU_GLOBAL_MAX_RUNNING)).toBeLessThanOrEqual(standard.max_instances + basic.max_instances);
});

describe.skipIf(lacksWrangler)("the Worker", () => {
  test("passes wrangler deploy --dry-run, and holds nothing of the tests", async () => {
    const { code, stdout, stderr, folder } = await dryRun();
    expect(code, stderr).toBe(0);
    expect(stderr).not.toContain("Unexpected fields");
    for (const binding of ["STANDARD_RUNS", "BASIC_RUNS", "REGISTRY", "STORE"])
      expect(stdout).toContain(`env.${binding}`);
    expect(readFileSync(join(folder, "index.js"), "utf8")).not.toContain("__test");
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
