// Docker or Podman, behind the commands that they share.
import { existsSync } from "node:fs";
import { exec } from "../../support/programs.ts";

/** Runs a program with the caller's environment, and returns its trimmed output. Throws if it fails. */
export async function must(argv, { env = {}, ...options } = {}) {
  const { code, stdout, stderr } = await exec(argv, { env: { ...process.env, ...env }, ...options });
  if (code !== 0) throw new Error(`${argv.join(" ")} exited with ${code}:\n${stdout.slice(-4000)}${stderr}`);
  return stdout.trim();
}

/** The first of the two that works, or the one that is named. */
export async function findEngine(name = undefined) {
  for (const program of name ? [name] : ["docker", "podman"]) {
    if (!Bun.which(program) || (await exec([program, "info"], { env: process.env })).code !== 0) continue;
    const isPodman = (await must([program, "--version"])).startsWith("podman");
    // Podman's usual runtime, crun, refuses a machine that mounts both versions of cgroups.
    const needsRunc = isPodman && existsSync("/sys/fs/cgroup/unified") && Bun.which("runc");
    return createEngine([program, ...(needsRunc ? ["--runtime", "runc"] : [])], isPodman);
  }
  throw new Error(`This test needs a working ${name ?? "Docker or Podman"}.`);
}

function createEngine(argv, isPodman) {
  const attempt = (...args) => exec([...argv, ...args], { env: process.env });
  return {
    argv,
    isPodman,
    /** For `run`: Podman's defaults are more than some machines let even root have. */
    limits: isPodman ? ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"] : [],
    attempt,
    call: (args, options) => must([...argv, ...args], options),
    inspect: async (kind, name) => JSON.parse(await must([...argv, kind, "inspect", name]))[0],
    hasImage: async (name) => (await attempt("image", "inspect", name)).code === 0,
  };
}
