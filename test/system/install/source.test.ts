import { expect, setDefaultTimeout, test } from "bun:test";
import { join } from "node:path";
import { exec } from "../../support/programs.ts";
import { projectRoot, scratch, writeFiles } from "../../support/scratch.ts";
import { freshClone, lacksHistory } from "./machine.ts";
import { expectMainJobs, MEDDLING_FILES } from "./main-jobs.ts";

setDefaultTimeout(300_000);

test("from a checkout, no folder configures either command", async () => {
  await expectMainJobs(join(projectRoot, "runtime", "bin"));
});

test.each([
  [[".env"], "console.log(process.env.FROM_DOTENV)", { code: 0, stdout: "1\n" }],
  [["bunfig.toml"], "", { code: 99 }],
  [["tsconfig.json"], 'import "commander"', { code: 99 }],
])("a plain Bun does obey the same %s", async ([name], program, outcome) => {
  const files = { [name]: MEDDLING_FILES[name], "meddle.js": MEDDLING_FILES["meddle.js"], "main.ts": program };
  const cwd = writeFiles(scratch(), files);
  expect(await exec([process.execPath, "--no-install", "main.ts"], { cwd })).toMatchObject(outcome);
});

test.skipIf(lacksHistory)("a command whose dependencies are missing says how to install them", async () => {
  const clone = freshClone();
  const { code, stderr } = await exec(["sh", "statebox"], { cwd: join(clone, "runtime", "bin") });
  expect(code).toBe(1);
  expect(stderr).toContain(`Run \`npm install\` or \`bun install\` in ${clone}.`);
});

test("prebuilt/ is what the source builds to", async () => {
  const result = await exec([process.execPath, "scripts/build-prebuilt.ts", "--check"], { cwd: projectRoot });
  expect(result).toMatchObject({ code: 0, stderr: "" });
});
