import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { claudeArguments, claudeBaseUrl } from "../../agents/claude/launch.ts";
import { claudeFolder, hookSettings } from "../integrate/hook-settings.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import type { LocalAgent } from "./local-agent.ts";
import type { Permissions } from "./options.ts";

/** Whatever would need an answer is denied, and the user's deny rules hold in every mode. */
function permissionFlags(permissions: Permissions, mcpServers: string[]): string[] {
  if (permissions === "all") return ["--dangerously-skip-permissions"];
  if (permissions === "settings") return [];
  const tools = ["Bash", ...mcpServers.map((name) => `mcp__${name}`)];
  return ["--permission-mode", "acceptEdits", "--allowedTools", tools.join(",")];
}

export const localClaude: LocalAgent = {
  folder: claudeFolder,

  async plan(agent, { project, sandbox, permissions, pinned, resumeId, scratch }) {
    const env = {
      ...(agent.base_url ? { ANTHROPIC_BASE_URL: claudeBaseUrl(agent) } : {}),
      ...(agent.instructions === false ? { CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1" } : {}),
    };
    // The `env` of the user's or the project's settings would override the process's, and may name the real
    // database. Claude Code runs a hook only once if an integrated project has it too.
    const settings = join(scratch, "settings.json");
    writeFileSync(settings, JSON.stringify({ ...hookSettings("claude"), env: { ...pinned, ...env } }));
    const argv = [
      ...(await claudeArguments(agent, { resumeId, folder: scratch })),
      ...permissionFlags(permissions, Object.keys(agent.mcp_servers ?? {})),
      // In a monorepo it starts in the project's folder, and may edit the packages beside that too.
      ...(project.root === project.top ? [] : ["--add-dir", sandboxPaths(project, sandbox).worktree]),
      // Another machine or a confined command may have put hooks of its own in the worktree's settings.
      ...(sandbox.origin !== "local" ? ["--setting-sources", "user"] : []),
      "--settings",
      settings,
    ];
    return { argv, stdin: agent.prompt, env };
  },
};
