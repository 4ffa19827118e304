// How an agent is started on the user's own machine. A server gives an agent an empty home and every permission,
// because the run is confined. Here it is the user's own installation, with their sign-in, settings and rules, and
// statebox adds only what a headless turn in a sandbox needs.
import type { AgentPlan } from "../../agents/agent.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import type { Permissions } from "./options.ts";

export interface LocalAgent {
  /** The user's folder for this agent, which holds its conversations. */
  folder(env: Record<string, string>): string;
  plan(request: AgentRequest, context: LocalAgentContext): Promise<AgentPlan>;
}

export interface LocalAgentContext {
  project: Project;
  sandbox: Sandbox;
  permissions: Permissions;
  /** The agent's working folder, and its whole environment. */
  cwd: string;
  env: Record<string, string>;
  /** The sandbox's variables that no flag has replaced. They must win over the agent's own settings. */
  pinned: Record<string, string>;
  /** The session to go on with. Its file is in place. */
  resumeId: string | undefined;
  /** For its settings. It is removed when the turn ends, and `cleanup` is run then too. */
  scratch: string;
  cleanup: DisposableStack;
}
