// Decides what a confined command is given beyond its sandbox. statebox.yml comes with a clone,
// so it can turn confinement on and nothing else. Only flags and the user's own file open anything.
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join, resolve } from "node:path";
import { parseRanges } from "../../egress/addresses.ts";
import { credentialErrors } from "../../egress/outbound/credentials.ts";
import { readDocument } from "../../files/read-document.ts";
import { tryGit } from "../../git/run.ts";
import { probeKernel } from "../../process/confinement/kernel-probe.ts";
import { whyNotWritable } from "../../process/confinement/opened-paths.ts";
import { AGENT_NAMES, MODEL_APIS } from "../../protocol/agents.ts";
import { TasukuError, usageError } from "../../protocol/errors.ts";
import type { AgentRequest, RunRequest } from "../../protocol/request.ts";
import { Strict } from "../../protocol/schema.ts";
import { decode, invalid } from "../../protocol/validate.ts";
import { userConfigFile } from "../config/user-file.ts";
import { type Project, refusal } from "../project.ts";
import { hiddenPaths } from "./paths.ts";
import { type Access, type ConfineFields, Texts } from "./request.ts";

export type Work = ConfineFields & Pick<RunRequest, "command" | "agent" | "env" | "secrets">;

const UserSettings = Strict({ read: Texts, write: Texts, private: Texts, git_drivers: Texts });
const SETTINGS_FILE = "confine.yml";

/** These take nothing but data from the worktree. */
const SAFE_DRIVER = /^(git-lfs |"?(\/[^\s"]*\/)?git-crypt"? )[\w %-]*$|^(true|false|cat|)$/;

/** Throws if the command is to be confined and can't be. Called before anything is created. */
export async function grantAccess(project: Project, work: Work): Promise<Access> {
  requireKernel();
  const file = userConfigFile(SETTINGS_FILE);
  const settings = existsSync(file)
    ? await readDocument(file, (value) => decode(UserSettings, value ?? {}, SETTINGS_FILE, "invalid_config"))
    : {};
  await refuseGitDrivers(project, settings.git_drivers ?? [], file);
  const paths = (own: string[] = [], flagged: string[] = []): string[] => [
    ...own.map((path) => fromSettings(path, file)).filter((path) => existsSync(path)),
    ...flagged.map((path) => existing(resolve(project.cwd, path))),
  ];
  const write = paths(settings.write, work.allow_write);
  for (const path of write) refuseProtected(project, path, file);

  const { egress, secrets, secret_hosts, env } = work;
  const agent = work.agent ?? agentBehind(work);
  const request = { agent, egress, secrets, secret_hosts, env, credential_mode: "OUTBOUND" } as RunRequest;
  const errors = credentialErrors(request);
  if (errors.length > 0) throw invalid("The command", errors);
  const keyNames = work.agent ? MODEL_APIS[work.agent.name].keyNames : [];
  if (work.agent && !keyNames.some((name) => secrets?.[name] ?? env?.[name])) {
    const message = `A confined ${work.agent.name} can't read your sign-in, so it needs a key.`;
    throw new TasukuError("agent_key_missing", message, { hint: `Pass --secret ${keyNames[0]}.`, kind: "usage" });
  }
  const privateRanges = parseRanges([...(settings.private ?? []), ...(work.allow_private ?? [])].join(","));
  return { request, read: paths(settings.read, work.allow_read), write, privateRanges };
}

function requireKernel(): void {
  const { lacking, landlockAbi } = probeKernel();
  // Before this, a confined command could signal the process that confines it, and all of the user's others.
  if (lacking.length === 0 && landlockAbi < 6) lacking.push("Landlock ABI 6 (Linux 6.12 or later)");
  if (lacking.length === 0) return;
  const hint = "Run it on a server or a provider, with --on or --url. --no-confine runs it as you, with no limits.";
  throw refusal("isolation_unavailable", `A command can't be confined here, for lack of ${lacking.join("; ")}.`, hint);
}

/** An agent that is started as a plain command reaches its model as one that --agent names does. */
function agentBehind({ command = [], env = {} }: Work): AgentRequest | undefined {
  const name = AGENT_NAMES.find((known) => known === basename(command[0] ?? ""));
  const address = name === "claude" ? env.ANTHROPIC_BASE_URL : env.OPENAI_BASE_URL;
  if (name && address !== undefined && !URL.canParse(address)) throw usageError(`${address} is not a URL.`);
  return name && { name, prompt: "", ...(address ? { base_url: address } : {}) };
}

function fromSettings(path: string, file: string): string {
  if (path === "~" || path.startsWith("~/")) return join(homedir(), path.slice(1));
  if (isAbsolute(path)) return path;
  throw new TasukuError("invalid_config", `${file}: ${path} must start with / or ~/.`, { kind: "usage" });
}

function existing(path: string): string {
  if (existsSync(path)) return path;
  throw usageError(`${path} does not exist, so it can't be opened to a confined command.`);
}

function refuseProtected(project: Project, path: string, settingsFile: string): void {
  const reason = whyNotWritable(realpathSync(path), [...hiddenPaths(project), settingsFile], process.env.PATH ?? "");
  if (reason) throw usageError(`${path} can't be opened for writing. ${reason}`);
}

/**
 * Git runs a filter or a merge driver in the worktree, as the user, and a .gitattributes that the command writes can
 * name any that is configured. One such as `./scripts/clean` or `python -m tool` would then be the command's own code.
 */
async function refuseGitDrivers({ top }: Project, trusted: string[], file: string): Promise<void> {
  const keys = "^(filter\\..*\\.(clean|smudge|process)|merge\\..*\\.driver)$";
  const { stdout } = await tryGit(["config", "-z", "--get-regexp", keys], { cwd: top });
  for (const [, key, name = "", command = ""] of stdout.matchAll(/(\w+\.([^\n\0]*)\.\w+)\n([^\0]*)\0/g)) {
    if (trusted.includes(name) || SAFE_DRIVER.test(command)) continue;
    throw refusal(
      "git_driver_untrusted",
      `Git's ${key} runs outside the confinement, in a folder that the command can write to.`,
      `If it runs nothing from the worktree, add "git_drivers: [${name}]" to ${file}.`,
    );
  }
}
