// An agent that is started in a sandbox takes its hooks from the main checkout, but its MCP servers from
// the worktree, and Codex runs no hook at all in a worktree without a .codex folder. So a sandbox gets a
// file of its own. That holds only our server: another one might be set to open the real database.
import { dirname, join } from "node:path";
import type { AgentName } from "../../protocol/agents.ts";
import { errorMessage } from "../../protocol/errors.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { forkFiles } from "../sandboxes/forks.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { linkOutOf } from "../worktree/includes.ts";
import { readSettings, removeSettings, SETTINGS_FILES, writeSettings } from "./settings-files.ts";

/** Makes the sandbox follow the main checkout. Returns the file's path in the worktree if it is new. */
export function updateSandboxSettings(project: Project, sandbox: Sandbox, agent: AgentName): string[] {
  const [, { path, entries }] = SETTINGS_FILES[agent];
  const { worktree } = sandboxPaths(project, sandbox);
  const [original, copy] = [join(project.top, path), join(worktree, path)];
  try {
    const { text, exists } = readSettings(copy);
    const isOurs = text.startsWith(OWN_TOML) || (exists && entries.remove(text, copy) === "");
    // Any other file is tracked, included or the agent's work.
    const isWritable = !exists || (isOurs && sandbox.excluded.includes(path));
    if (!isWritable || linkOutOf(worktree, dirname(path)) || linkOutOf(worktree, path)) return [];
    const ours = entries.extract(readSettings(original).text, original);
    const wanted = ours !== "" && agent === "codex" ? `${writableForks(project, sandbox)}\n${ours}` : ours;
    if (wanted === text) return [];
    if (wanted === "") removeSettings(copy);
    else writeSettings(copy, wanted);
    return exists ? [] : [path];
  } catch (error) {
    const message = `${sandbox.id} did not get the settings for ${agent}. ${errorMessage(error)}`;
    project.reporter.warn({ code: "integration_inactive", message });
    return [];
  }
}

const OWN_TOML = "# Written by statebox for this sandbox.\n";

/** The forks lie outside the worktree, where Codex's own sandbox lets no command write. */
function writableForks(project: Project, sandbox: Sandbox): string {
  const folders = Object.values(forkFiles(project, sandbox)).map((fork) => dirname(fork));
  return `${OWN_TOML}[sandbox_workspace_write]\nwritable_roots = ${JSON.stringify(folders)}\n`;
}
