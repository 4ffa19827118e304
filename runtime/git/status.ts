// This is the only use of simple-git, which we use for its `git status` parser.
import { simpleGit } from "simple-git";
import { errorMessage } from "../protocol/errors.ts";
import { gitEnvironment, gitFailure } from "./run.ts";

/**
 * Every path that is staged, edited or untracked, relative to the top of the checkout. Writes
 * nothing. It looks only `below` those paths, if any are given.
 */
export async function uncommittedPaths(checkout: string, below: string[] = []): Promise<string[]> {
  const env = gitEnvironment();
  const usersSettings = Object.entries(env).flatMap(([name, key]) => (name.startsWith("GIT_CONFIG_KEY_") ? [key] : []));
  const client = simpleGit({
    baseDir: checkout,
    // The settings only switch things off, and the environment is the user's own.
    allowConfig: ["core.fsmonitor", "core.hooksPath", ...usersSettings],
    allowEnvironment: Object.keys(env),
    unsafe: { allowUnsafeConfigEnvCount: true },
    config: ["core.fsmonitor=false", "core.hooksPath=/dev/null"],
    // By default, simple-git treats a failure that prints nothing as a success.
    errors: (error, { exitCode }) => error ?? (exitCode === 0 ? undefined : new Error(`exit status ${exitCode}`)),
  }).env(env);
  try {
    const { files } = await client.status([
      "--no-renames",
      "--ignore-submodules=all",
      ...below.map((path) => `:(literal,icase)${path}`),
    ]);
    return files.map(({ path }) => path.replace(/\/$/, ""));
  } catch (error) {
    throw gitFailure(["status"], { code: 1, stderr: errorMessage(error) });
  }
}
