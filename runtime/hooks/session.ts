// What the hooks of one Claude Code session remember, in the repository's git folder. A hook is told only
// the folder that the shell is in after a step, which may be neither the session's worktree nor where the
// step worked.
import { appendFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../files/atomic-write.ts";
import { textOf } from "../files/missing.ts";
import type { HookInput } from "./input.ts";
import { locateIfAny, type SandboxRef, sandboxAt } from "./sandbox.ts";

export interface Session {
  id: string;
  /** Holds the folder of the sandbox that is the session's worktree. The shell reads it too. */
  homeFile: string;
  /** The other sandboxes that the present step has gone to, one a line. */
  visitsFile: string;
}

export async function findSession({ session_id: id, cwd }: HookInput): Promise<Session | undefined> {
  const started = process.env.CLAUDE_PROJECT_DIR;
  const location = id ? await locateIfAny(started && existsSync(started) ? started : cwd) : undefined;
  if (!id || !location) return undefined;
  const stem = join(location.commonDir, "statebox-sessions", id);
  return { id, homeFile: `${stem}.home`, visitsFile: `${stem}.visits` };
}

/** The session has started in `folder`, or has entered or left a worktree. */
export async function settleIn({ homeFile }: Session, folder: string): Promise<void> {
  if (!(await sandboxAt(folder))) return rmSync(homeFile, { force: true });
  mkdirSync(dirname(homeFile), { recursive: true });
  writeFileAtomic(homeFile, `${folder}\n`);
}

/** The sandbox whose variables a command in `folder` gets. */
export async function presentSandbox(session: Session | undefined, folder: string): Promise<SandboxRef | undefined> {
  const home = session ? textOf(session.homeFile).slice(0, -1) : "";
  return (await sandboxAt(folder)) ?? (existsSync(home) ? await sandboxAt(home) : undefined);
}

export function listVisits({ visitsFile }: Session): SandboxRef[] {
  const lines = new Set(textOf(visitsFile).split("\n").filter(Boolean));
  return [...lines].map((line) => JSON.parse(line));
}

export function addVisit({ visitsFile }: Session, { id, root }: SandboxRef): void {
  mkdirSync(dirname(visitsFile), { recursive: true });
  appendFileSync(visitsFile, `${JSON.stringify({ id, root })}\n`);
}

export function takeVisits(session: Session): SandboxRef[] {
  const visits = listVisits(session);
  rmSync(session.visitsFile, { force: true });
  return visits;
}
