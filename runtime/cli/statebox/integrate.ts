import { relative } from "node:path";
import type { AgentName } from "../../protocol/agents.ts";
import { integrateOperation } from "../../statebox/operations/integrate.ts";
import { visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

type File = (typeof integrateOperation.output.static)["files"][number];

const CONTENTS = { hooks: "the hooks", mcp: "the MCP server" };
const START = { claude: "claude --worktree NAME", codex: "statebox agent run --name NAME -- codex" };

export default async function integrate(agent: AgentName, flags: Flags & { remove?: boolean }): Promise<void> {
  const context = contextFor(flags);
  const result = await integrateOperation.run({ agent, remove: flags.remove }, context);
  answer(flags, result, () => {
    if (flags.remove) return result.files.map(describeRemoval).join("\n");
    const start = `Then work in a sandbox: ${START[agent]}`;
    const ending = result.warnings.length > 0 ? "It will not work until the warnings are dealt with." : start;
    const trust = result.trust.map((step, index) => `  ${index + 1}. ${step}`);
    return [...result.files.map(describeAddition), "", "Left for you to trust:", ...trust, "", ending].join("\n");
  });
  result.warnings.forEach(context.reporter.warn);
}

const shown = (path: string): string => visible(relative(process.cwd(), path));

function describeAddition({ path, holds, change, shared }: File): string {
  if (change === "unchanged") return `${shown(path)} has ${CONTENTS[holds]} already.`;
  if (change === "created")
    return `Wrote ${CONTENTS[holds]} to ${shown(path)}, which .git/info/exclude keeps out of git.`;
  const advice = shared ? " Git sees this file: if it is tracked, commit it, so that new sandboxes get it too." : "";
  return `Added ${CONTENTS[holds]} to ${shown(path)}.${advice}`;
}

function describeRemoval({ path, holds, change }: File): string {
  if (change === "unchanged") return `${shown(path)} had nothing of statebox's.`;
  return change === "removed"
    ? `Removed ${shown(path)}, which held only ${CONTENTS[holds]}.`
    : `Took ${CONTENTS[holds]} out of ${shown(path)}.`;
}
