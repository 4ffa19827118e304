// Builds the image from this checkout, and tests it. docs/deployment.md describes the options.
import { parseArgs } from "node:util";
import { readProfile } from "../../../deploy/image/profiles.ts";
import { projectRoot } from "../../support/scratch.ts";
import { buildCommand } from "./build.ts";
import { findEngine } from "./engine.ts";
import { makeStandIns } from "./stand-ins.ts";

const USAGE = "Usage: bun run test:image [PROFILE] [--stand-ins] [--without-claude-code] [--engine docker|podman]";
const CHECKS = ["host", "toolchain", "pids", "memory", "layers"].map((name) => `./test/system/image/${name}.check.ts`);

async function show(argv, env = {}) {
  const child = Bun.spawn(argv, { cwd: projectRoot, env: { ...process.env, ...env }, stdio: ["ignore", 1, 2] });
  if ((await child.exited) !== 0) process.exit(1);
}

async function timed(step, work) {
  const startedAt = performance.now();
  const result = await work();
  console.log(`${step} took ${Math.round((performance.now() - startedAt) / 1000)} s`);
  return result;
}

async function main() {
  const flag = { type: "boolean" };
  const options = { "stand-ins": flag, "without-claude-code": flag, engine: { type: "string" }, help: flag };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  if (values.help) return console.log(USAGE);
  if (positionals.length > 1) throw new Error(USAGE);
  const [profile = "default"] = positionals;
  readProfile(profile);

  const engine = await findEngine(values.engine);
  const withClaudeCode = !values["without-claude-code"];
  const standIns = values["stand-ins"] ? await timed("The stand-ins", () => makeStandIns(engine, profile)) : undefined;
  const tag = `localhost/tasuku-runtime-test:${profile}`;
  const args = { AGENT_TOOLCHAIN_PROFILE: profile, INCLUDE_CLAUDE_CODE: withClaudeCode };
  await timed("The build", () => show(buildCommand(engine, { tag, args, standIns })));

  const image = { engineName: engine.argv[0], profile, tag, withClaudeCode, standIns };
  await show([process.execPath, "test", "--timeout=900000", ...CHECKS], { TASUKU_TEST_IMAGE: JSON.stringify(image) });
  console.log(`${tag} passed. It takes ${Math.round((await engine.inspect("image", tag)).Size / 1e6)} MB.`);
}

await main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
