// A user's machine, as far as a PATH and an environment make one.
import { existsSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { exec, git } from "../../support/programs.ts";
import { lacks, projectRoot, scratch } from "../../support/scratch.ts";
import { installTools } from "../../support/tools.ts";

const BASIC_TOOLS =
  `awk basename cat chmod cksum cp cut dirname echo env git grep gzip head id ldd ln ls mkdir mktemp mv ps
  readlink rm sed sh sleep sort sysctl tail tr uname wc`.split(/\s+/);

const QUICK_NPM = { npm_config_prefer_offline: "true", npm_config_audit: "false" };

/** The programs themselves: a version manager's shims need more than a bare PATH. */
function findNode() {
  if (!Bun.which("npm") || !Bun.which("node")) return undefined;
  const path = Bun.spawnSync(["node", "--print", "process.execPath"]).stdout.toString().trim();
  return { node: path, npm: Bun.which("npm", { PATH: `${dirname(path)}:${process.env.PATH}` }) };
}

export const node = findNode();
export const lacksNode = lacks(node, "Node and npm");
export const lacksHistory = lacks(existsSync(join(projectRoot, ".git")), "a git checkout");

/** A program of the older Bun or TypeScript. */
export const older = (name) => join(installTools("test/system/install/older"), "node_modules", ".bin", name);

/** A PATH with the basic tools and `programs`, by name, and nothing else. */
export function pathWith(programs = {}) {
  const folder = scratch("path");
  const basic = Object.fromEntries(BASIC_TOOLS.map((name) => [name, Bun.which(name)]));
  for (const [name, path] of Object.entries({ ...basic, ...programs })) if (path) symlinkSync(path, join(folder, name));
  return folder;
}

/** Keeps how this machine reaches its package registry, and drops what `npm test` or the developer set for ours. */
export function installerEnv(programs, extra = {}) {
  const dropped =
    /^(TASUKU_|STATEBOX_|GIT_(?!SSL)|INIT_CWD$|NODE$|NODE_ENV$|npm_(?!config_(registry|userconfig|cache)$))/;
  const kept = Object.entries(process.env).filter(([name]) => !dropped.test(name));
  return { ...Object.fromEntries(kept), ...QUICK_NPM, PATH: pathWith(programs), ...extra };
}

/** The project's last commit, with nothing installed. */
export function freshClone(name = "clone") {
  const folder = scratch(name);
  git(folder, "clone", "--quiet", projectRoot, ".");
  return folder;
}

/** Runs a program that has to succeed, and returns its stdout. */
export async function succeed(argv, options) {
  const { code, stdout, stderr } = await exec(argv, options);
  if (code !== 0) throw new Error(`${argv.join(" ")} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}
