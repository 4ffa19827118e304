import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { cleanEnv, exec } from "../../../support/programs.ts";
import { lacks, projectRoot, scratch } from "../../../support/scratch.ts";
import { installTools } from "../../../support/tools.ts";

const node = Bun.which("node");
const version = node && Bun.spawnSync([node, "--version"]).stdout.toString().trim().slice(1);
export const lacksWrangler = lacks(version && Bun.semver.satisfies(version, ">=22.19"), "Node 22.19 or newer");

export const workerFolder = join(projectRoot, "deploy", "cloudflare");

/** Everything that wrangler and miniflare would send or fetch by themselves is off. */
export const OFFLINE = {
  CI: "1",
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  // The banner is what checks for an update.
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
};

export const offlineEnv = () => cleanEnv(OFFLINE);

export function nodeCommand(...args) {
  installTools("deploy/cloudflare");
  return [node, ...args];
}

export function readConfiguration(folder = projectRoot) {
  return parse(readFileSync(join(folder, "wrangler.jsonc"), "utf8"));
}

/** `wrangler deploy --dry-run`, of wrangler.jsonc with `changes`. The bundle is left in `folder`. */
export async function dryRun(changes) {
  const folder = scratch("bundle");
  const config = join(scratch("config"), "wrangler.jsonc");
  writeFileSync(config, JSON.stringify({ ...readConfiguration(), ...changes }));
  const wrangler = join(workerFolder, "node_modules", "wrangler", "bin", "wrangler.js");
  const options = ["--dry-run", "--containers-rollout=none", "--config", config, "--outdir", folder];
  const result = await exec(nodeCommand(wrangler, "deploy", ...options), { cwd: workerFolder, env: offlineEnv() });
  return { ...result, folder, config };
}
