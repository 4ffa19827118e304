import { existsSync } from "node:fs";
import { join } from "node:path";
import { AGENT_NAMES } from "../../protocol/agents.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { SERVER_FILES } from "./hook-settings.ts";

/** Gives a new sandbox the project's integrations, and returns the files written. Without any, nothing is loaded. */
export async function shareIntegration(project: Project, sandbox: Sandbox): Promise<string[]> {
  const agents = AGENT_NAMES.filter((agent) => existsSync(join(project.top, SERVER_FILES[agent])));
  if (agents.length === 0) return [];
  const { updateSandboxSettings } = await import("./sandbox-settings.ts");
  return agents.flatMap((agent) => updateSandboxSettings(project, sandbox, agent));
}
