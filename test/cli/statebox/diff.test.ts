import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeApp } from "../../support/statebox.ts";

test("--patch says so if applying it would not give the sandbox's bytes", async () => {
  const app = makeApp();
  const { project_path } = await app.sandbox("foo", undefined, { "app.txt": "café\n" });
  expect(await app.run("diff", "foo", "--patch")).toMatchObject({
    stdout: expect.stringContaining("+café"),
    stderr: "",
  });
  writeFileSync(join(project_path, "app.txt"), "café\n", "latin1");
  expect((await app.run("diff", "foo", "--patch")).stderr).toContain("files.diff");
});
