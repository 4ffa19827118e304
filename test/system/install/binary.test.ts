import { expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../../runtime/protocol/version.ts";
import { exec } from "../../support/programs.ts";
import { projectRoot, scratch } from "../../support/scratch.ts";
import { installerEnv, succeed } from "./machine.ts";
import { expectMainJobs, expectServerRun, serveFrom } from "./main-jobs.ts";
import { hostReleases, install, lacksCurl, thisPlatform } from "./release-host.ts";

setDefaultTimeout(600_000);

const options = (env = {}) => ({ cwd: projectRoot, env: installerEnv({ bun: process.execPath }, env) });

test.skipIf(lacksCurl)("a release's own install.sh installs a binary that no folder configures", async () => {
  const outdir = scratch("release");
  const published = (version, name) =>
    version === VERSION && existsSync(join(outdir, name)) ? Bun.file(join(outdir, name)) : undefined;
  using host = hostReleases(published, VERSION);
  const flags = ["--url", host.url, "--outdir", outdir, "--platform", thisPlatform];
  await succeed(["bun", "run", "build:release", ...flags], options());
  expect(readdirSync(outdir).sort()).toEqual(["SHA256SUMS", "install.sh", `tasuku-runtime-${thisPlatform}.gz`]);
  const script = join(outdir, "install.sh");
  expect(readFileSync(script, "utf8")).toContain(`\nstamped_url='${host.url}'\n`);

  const bin = scratch("bin");
  expect(await install({ STATEBOX_INSTALL_DIR: bin }, { script })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(`Installed statebox and tasuku-runtime ${VERSION} in ${bin}`),
  });
  await expectMainJobs(bin);
});

test("install:local installs, and replaces a binary that is running", async () => {
  const bin = join(scratch(), "new", "bin");
  const installLocal = () => succeed(["bun", "run", "install:local"], options({ STATEBOX_INSTALL_DIR: bin }));
  await installLocal();
  await using server = await serveFrom(bin);
  await installLocal();
  expect(readdirSync(bin).sort()).toEqual(["statebox", "tasuku-runtime"]);
  expect(await succeed([join(bin, "statebox"), "--help"])).toStartWith("Usage: statebox");
  await expectServerRun(bin, server);
});

test("bun run build gives one binary two names", async () => {
  const outdir = scratch("dist");
  await succeed(["bun", "run", "build", "--outdir", outdir], options());
  for (const name of ["statebox", "tasuku-runtime"]) {
    expect(await succeed([join(outdir, name), "--help"])).toStartWith(`Usage: ${name}`);
  }
});

test.each([
  [["build", "--platform", "plan9"], "There is no platform plan9"],
  [["build", "--target", "bun-linux-arm64"], "--target needs --executable"],
  [["build:release"], "--url must be"],
  [["build:release", "--url", "http://127.0.0.1/'x"], "--url must be"],
])("bun run %j is refused", async (args, message) => {
  const result = await exec(["bun", "run", ...args], options());
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
