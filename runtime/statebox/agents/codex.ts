import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { codexArguments, configuration, instructionLines, mcpTables } from "../../agents/codex/launch.ts";
import { inlineToml } from "../../agents/codex/toml.ts";
import { requireKey } from "../../agents/launch.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { codexHookFlags, setting } from "./codex-hooks.ts";
import type { LocalAgent, LocalAgentContext } from "./local-agent.ts";

export const localCodex: LocalAgent = {
  folder: (env) => env.CODEX_HOME || join(env.HOME ?? homedir(), ".codex"),

  async plan(agent, context) {
    const { project, env, resumeId, scratch, cleanup } = context;
    // A profile lies on top of the user's configuration, and keeps its values out of the argument list.
    const profile = `statebox-${crypto.randomUUID()}`;
    const path = join(localCodex.folder(env), `${profile}.config.toml`);
    cleanup.defer(() => rmSync(path, { force: true }));
    writeFileSync(path, profileText(agent, context), { mode: 0o600 });

    const hooks = await codexHookFlags(context);
    if (!hooks) {
      const message = "Codex has its hooks turned off, so only the end of this turn becomes a checkpoint.";
      project.reporter.warn({ code: "checkpoint_skipped", message });
    }
    const flags = ["--profile", profile, ...permissionFlags(context), ...(hooks ?? [])];
    return { argv: await codexArguments(agent, { flags, resumeId, folder: scratch }), stdin: agent.prompt, env: {} };
  },
};

/** A login shell's profile, or the user's policy for variables, could put the real database's path back. */
function profileText(agent: AgentRequest, { pinned, env }: LocalAgentContext): string {
  const main = agent.base_url
    ? configuration(agent, requireKey(agent, env))
    : `allow_login_shell = false\n${instructionLines(agent)}`;
  return `shell_environment_policy.set = ${inlineToml(pinned)}\n${main}${mcpTables(agent, env)}`;
}

function permissionFlags(context: LocalAgentContext): string[] {
  if (context.permissions === "all") return ["--dangerously-bypass-approvals-and-sandbox"];
  const folders = writableFolders(context).flatMap((folder) => ["--add-dir", folder]);
  if (context.permissions === "settings") return folders;
  // Without the network, an app can't listen on the sandbox's port.
  const network = setting("sandbox_workspace_write.network_access", true);
  return ["--sandbox", "workspace-write", ...folders, ...network, ...setting("approval_policy", "never")];
}

/** What the fork, git and statebox's own commands need. The checkout and the real databases are not in it. */
function writableFolders({ project, sandbox }: LocalAgentContext): string[] {
  const inGit = (path: string): string => join(project.commonDir, path);
  // A reftable holds all the refs together.
  const refs = existsSync(inGit("reftable"))
    ? ["reftable"]
    : ["refs/heads/statebox", "logs/refs/heads/statebox", "refs/statebox-checkpoints"];
  const folders = ["objects", ...refs, ...(existsSync(inGit("lfs")) ? ["lfs"] : [])].map(inGit);
  for (const folder of folders) mkdirSync(folder, { recursive: true });
  const checkout = intactCheckout(project, sandbox);
  return [project.home, ...folders, ...(checkout ? [checkout.worktree, checkout.gitDir] : [])];
}
