// Runs git with a controlled environment, so that hooks, inherited variables and the locale can't
// change what a command does or prints.
import { type ExecOptions, type ExecResult, execProgram } from "../process/exec.ts";
import { TasukuError } from "../protocol/errors.ts";

export interface GitOptions extends Omit<ExecOptions, "env"> {
  /**
   * Added to this process's environment, after the variables that select a repository are removed.
   */
  env?: Record<string, string> | undefined;
}

/** Git sets these inside a hook, and they would point every command at the hook's repository. */
const REPOSITORY_VARIABLES =
  /^GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|COMMON_DIR|PREFIX|NAMESPACE|GRAFT_FILE|SHALLOW_FILE|QUARANTINE_PATH|CONFIG|DIFF_OPTS|EXTERNAL_DIFF|(LITERAL|GLOB|NOGLOB|ICASE)_PATHSPECS)$/;

/** These stop git from running the repository's hooks, and from leaving background processes. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  // With this on, a checkout tells git to assume that no file ever changes.
  "core.ignoreStat=false",
  "core.quotePath=false",
  "core.safecrlf=false",
  "gc.auto=0",
  "maintenance.auto=false",
].flatMap((setting) => ["-c", setting]);

/**
 * For the server: no configuration, ignore file, credential helper or .netrc of the operator's
 * applies.
 */
export const WITHOUT_USER_CONFIGURATION: Readonly<Record<string, string>> = {
  HOME: "/nonexistent",
  XDG_CONFIG_HOME: "/nonexistent",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_PARAMETERS: "",
  GIT_CONFIG_COUNT: "0",
  GIT_ATTR_NOSYSTEM: "1",
  GIT_ASKPASS: "",
  SSH_ASKPASS: "",
};

export function withoutRepositoryVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const kept: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && !REPOSITORY_VARIABLES.test(name)) kept[name] = value;
  }
  return kept;
}

/** The environment of every git that we start. */
export function gitEnvironment(): Record<string, string> {
  const inherited = withoutRepositoryVariables(process.env);
  delete inherited.TASUKU_RUNTIME_TOKEN;
  // An entry such as node_modules/.bin would find a `git` that an agent has put in its worktree.
  const absolute = inherited.PATH?.split(":").filter((entry) => entry.startsWith("/"));
  if (absolute) inherited.PATH = absolute.join(":");
  return { ...inherited, LC_ALL: "C", GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0" };
}

/** Git's output as bytes, whatever its exit code. */
export function execGit(args: string[], options: GitOptions): Promise<ExecResult> {
  return execProgram(["git", ...SETTINGS, ...args], { ...options, env: { ...gitEnvironment(), ...options.env } });
}

/** Does not throw on failure. Use it when the exit code is the answer. */
export async function tryGit(
  args: string[],
  options: GitOptions,
): Promise<{ code: number; stdout: string; stderr: string }> {
  const { code, stdout, stderr } = await execGit(args, options);
  return { code, stdout: stdout.toString(), stderr };
}

/** Throws unless git succeeds. */
export async function checkedGit(args: string[], options: GitOptions): Promise<ExecResult> {
  const result = await execGit(args, options);
  if (result.code !== 0 && !result.stopped) throw gitFailure(args, result);
  return result;
}

/** Git's output without its final newline. Throws unless git succeeds. */
export async function git(args: string[], options: GitOptions): Promise<string> {
  return (await checkedGit(args, options)).stdout.toString().replace(/\n$/, "");
}

export function gitFailure(args: string[], { code, stderr }: { code: number; stderr: string }): TasukuError {
  const command = args.find((argument, index) => !argument.startsWith("-") && args[index - 1] !== "-c");
  const reason = stderr.trim().slice(-2000) || `exit status ${code}`;
  // Git uses one exit status for every fatal error, so only the text shows a full disk. LC_ALL=C
  // keeps that text in English.
  if (/No space left on device|Disk quota exceeded|Out of diskspace/.test(stderr)) {
    return new TasukuError("disk_full", `The disk is full: git ${command} could not write.`, {
      hint: "Free some space and try again.",
    });
  }
  if (/from promisor remote/.test(stderr)) {
    const message = `This is a partial clone, and git ${command} could not fetch the objects that it lacks: ${reason}`;
    return new TasukuError("partial_clone", message, { hint: "Make sure that git fetch works there, and try again." });
  }
  return new TasukuError("git_failed", `git ${command} failed: ${reason}`);
}

/**
 * Passes git settings in environment variables, which keeps their values out of the argument list.
 */
export function settingsAsEnv(settings: [key: string, value: string][]): Record<string, string> {
  const env: Record<string, string> = { GIT_CONFIG_COUNT: String(settings.length) };
  for (const [index, [key, value]] of settings.entries()) {
    env[`GIT_CONFIG_KEY_${index}`] = key;
    env[`GIT_CONFIG_VALUE_${index}`] = value;
  }
  return env;
}

/** The commit that a revision names, if it names one. */
export async function resolveCommit(revision: string, options: GitOptions): Promise<string | undefined> {
  const args = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`];
  const { code, stdout } = await tryGit(args, options);
  return code === 0 ? stdout.trim() : undefined;
}

export async function isAncestor(ancestor: string, descendant: string, options: GitOptions): Promise<boolean> {
  const args = ["merge-base", "--is-ancestor", ancestor, descendant];
  const result = await tryGit(args, options);
  if (result.code > 1) throw gitFailure(args, result);
  return result.code === 0;
}

/** Makes git use the file `index` in place of the checkout's own index. */
export function withIndex(options: GitOptions, index: string): GitOptions {
  return { ...options, env: { ...options.env, GIT_INDEX_FILE: index } };
}
