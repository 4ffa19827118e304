import { dirname, join, resolve } from "node:path";
import { projectRoot, scratch, writeFiles } from "./scratch.ts";

/** The two commands: from source, or the compiled ones in the folder that TASUKU_TEST_BIN names. */
const bin = resolve(projectRoot, process.env.TASUKU_TEST_BIN ?? "runtime/bin");
export const tasukuRuntime = join(bin, "tasuku-runtime");
export const statebox = join(bin, "statebox");

/** An environment with nothing of the developer's in it: no git identity, keys or configuration. */
export function cleanEnv(extra = {}) {
  return {
    PATH: `${dirname(process.execPath)}:${join(projectRoot, "node_modules", ".bin")}:${process.env.PATH}`,
    HOME: scratch("home"),
    LANG: "C.UTF-8",
    GIT_CONFIG_NOSYSTEM: "1",
    ...extra,
  };
}

/** Runs a program to its end. */
export async function exec(argv, { cwd = undefined, env = cleanEnv(), stdin = undefined } = {}) {
  const child = Bun.spawn(argv, {
    cwd,
    env,
    stdio: [stdin === undefined ? "ignore" : new Blob([stdin]), "pipe", "pipe"],
  });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return { code, stdout, stderr };
}

/** Runs git with an identity of its own, and returns its trimmed output. Throws if it fails. */
export function git(cwd, ...args) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null" };
  const result = Bun.spawnSync(["git", ...identity, ...args], { cwd, env });
  if (result.exitCode !== 0) throw new Error(`git ${args.join(" ")}: ${result.stderr}`);
  return result.stdout.toString().trim();
}

/** A repository with one commit that holds `files`. */
export function makeRepository(files = { "README.md": "hello\n" }, { folder = scratch("repo"), branch = "main" } = {}) {
  writeFiles(folder, files);
  git(folder, "init", "--quiet", `--initial-branch=${branch}`);
  git(folder, "add", "--all");
  git(folder, "commit", "--quiet", "--message=Start");
  return folder;
}
