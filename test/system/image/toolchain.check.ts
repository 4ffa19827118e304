// What the profile holds works in a confined run, and what it lacks is absent.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { profileContents } from "../../../deploy/image/profiles.ts";
import { VERSION } from "../../../runtime/protocol/version.ts";
import { image, outcome, startService, succeeded } from "./container.ts";
import { PROGRAMS, programsOf } from "./programs.ts";

const contents = profileContents(image.profile, image.withClaudeCode);
let server;
beforeAll(async () => {
  server = await startService();
});
afterAll(() => server?.remove());

test.each(contents.holds)("holds %s", async (command) => {
  // A login shell, as the agents start it.
  expect(outcome(await server.run({ command: ["bash", "-lc", command] }))).toEqual(succeeded);
});

test.each(contents.lacks)("lacks %s", async (program) => {
  expect((await server.run({ command: [program] })).error?.code).toBe("command_not_found");
  expect(await server.exec(`find /usr /opt /home -path '*/bin/${program}' ! -type d`)).toBe("");
});

test.each(["tasuku-runtime", "statebox"])("holds %s of this checkout", async (program) => {
  const run = await server.run(`${program} --version; ${program} --help`);
  expect(outcome(run)).toEqual(succeeded);
  expect(run.stdout.tail).toContain(VERSION);
  expect(run.stdout.tail).toContain(`Usage: ${program} `);
});

test("node is Node, not Bun under its name", async () => {
  const run = await server.run(`node -p '[process.versions.bun, process.release.lts !== undefined].join()'`);
  expect(run.stdout.tail).toBe(",true\n");
});

test.each(programsOf(contents))("%s does its job", async (tool) => {
  const run = await server.run(PROGRAMS[tool]);
  expect(outcome(run)).toEqual(succeeded);
  expect(run.stdout.tail.trim()).toBe("42");
});

if (contents.holds.some((command) => command.includes("matplotlib"))) {
  test("matplotlib's PNG comes back as an artifact", async () => {
    const plot = "import matplotlib.pyplot as p; p.figure(figsize=(3, 2), dpi=100); p.plot([1, 3]); p.savefig('a.png')";
    const run = await server.run({ command: ["python", "-c", plot], outputs: ["*.png"] });
    expect(outcome(run)).toEqual(succeeded);
    const png = Buffer.from(await (await server.client.artifact(run.id, "outputs/a.png")).arrayBuffer());
    expect([png.toString("latin1", 1, 4), png.readUInt32BE(16), png.readUInt32BE(20)]).toEqual(["PNG", 300, 200]);
  });
}
