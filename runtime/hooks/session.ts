// What the hooks of one session remember, in the repository's git folder. A hook is told only
// the folder that the shell is in after a step, which may be neither the session's worktree nor where the
// step worked.
import { appendFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../files/atomic-write.ts";
import { namesIn, textOf } from "../files/missing.ts";
import type { HookInput } from "./input.ts";
import { locateIfAny, type SandboxRef, sandboxAt } from "./sandbox.ts";

export interface Session {
  id: string;
  /** Holds the folder of the sandbox that is the session's worktree. The shell reads it too. */
  homeFile: string;
  /** The other sandboxes that the present step has gone to, one a line. */
  visitsFile: string;
}

export async function findSession({ session_id, tool_use_id, home, cwd }: HookInput): Promise<Session | undefined> {
  if (session_id === undefined) return undefined;
  const started = home ?? process.env.CLAUDE_PROJECT_DIR;
  const location = await locateIfAny(started && existsSync(started) ? started : cwd);
  if (!location) return undefined;
  // Each call of Codex is a step of its own, and several may be under way.
  const id = home === undefined ? session_id : Bun.hash(`${session_id} ${tool_use_id}`).toString(16);
  const stem = join(location.commonDir, "statebox-sessions", id);
  return { id, homeFile: `${stem}.home`, visitsFile: `${stem}.visits` };
}

const homeIn = (file: string): string => textOf(file).slice(0, -1);

/** The session has started in `folder`, or has entered or left a worktree. */
export async function settleIn({ homeFile }: Session, folder: string): Promise<void> {
  if (!(await sandboxAt(folder))) return rmSync(homeFile, { force: true });
  const sessions = dirname(homeFile);
  mkdirSync(sessions, { recursive: true });
  const earlier = namesIn(sessions).flatMap((name) => (name.endsWith(".home") ? join(sessions, name) : []));
  for (const file of earlier) if (!existsSync(homeIn(file))) rmSync(file, { force: true });
  writeFileAtomic(homeFile, `${folder}\n`);
}

/** The sandbox that the agent works in. A subagent's is that of its folder, and not the session's. */
export async function presentSandbox(input: HookInput, session: Session | undefined): Promise<SandboxRef | undefined> {
  const home = session ? homeIn(session.homeFile) : "";
  return (await sandboxAt(input.home ?? input.cwd)) ?? (existsSync(home) ? await sandboxAt(home) : undefined);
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
