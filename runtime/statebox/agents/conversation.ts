// A sandbox keeps each agent's conversation in the agent's own format, so that a later turn can go on with it,
// here or on another machine. It is removed with the sandbox.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { listTurns } from "./turns.ts";

function conversationPath(project: Project, sandbox: Sandbox, agent: string): string {
  return join(sandboxPaths(project, sandbox).folder, "conversations", `${agent}.jsonl`);
}

/** Warns if an agent has worked in the sandbox, and this one will know nothing of that. */
export function conversationToResume(project: Project, sandbox: Sandbox, agent: string): string | undefined {
  const path = conversationPath(project, sandbox, agent);
  if (existsSync(path)) return path;
  if (listTurns(project, sandbox).some(({ prompt }) => prompt !== null)) {
    const message = `${sandbox.id} has no conversation of ${agent}, which starts a new one. It has the files and data of the earlier turns.`;
    project.reporter.warn({ code: "conversation_not_resumed", message });
  }
  return undefined;
}

export function keepConversation(project: Project, sandbox: Sandbox, agent: string, file: string): void {
  const path = conversationPath(project, sandbox, agent);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic(path, readFileSync(file));
}
