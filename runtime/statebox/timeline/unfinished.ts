// A rewind changes several databases, the files and the ledger, and a kill can come between any two.
// So it leaves a note while it works. As long as the note is there, the sandbox may be half in one state
// and half in another, and is not finalized, migrated, synced or promoted.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";

export type Part = "files" | "data";

interface Note {
  /** The parts that may be half restored. */
  parts: Part[];
  /** The checkpoint of the state before. */
  saved: number;
}

const notePath = (project: Project, sandbox: Sandbox): string =>
  join(sandboxPaths(project, sandbox).folder, "rewinding");

function readNote(project: Project, sandbox: Sandbox): Note | undefined {
  const path = notePath(project, sandbox);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
}

/** Returns the function to call once `parts` are restored. */
export function noteRewind(project: Project, sandbox: Sandbox, { parts, saved }: Note): () => void {
  const earlier = readNote(project, sandbox) ?? { parts: [], saved };
  const path = notePath(project, sandbox);
  const write = (open: Part[]): void =>
    writeFileAtomic(path, JSON.stringify({ parts: open, saved: earlier.saved } satisfies Note), { durable: true });
  write([...new Set([...earlier.parts, ...parts])]);
  const left = earlier.parts.filter((part) => !parts.includes(part));
  return () => (left.length > 0 ? write(left) : rmSync(path));
}

export function unfinishedRewind(project: Project, sandbox: Sandbox): { message: string; fix: string } | undefined {
  const note = readNote(project, sandbox);
  if (!note) return undefined;
  return {
    message: `A rewind or refork of ${sandbox.id} was interrupted, so it may be partly in each state.`,
    fix: `Rewind it to any point. This gives the state from before: statebox rewind ${sandbox.id} ${note.saved}`,
  };
}

export function refuseUnfinishedRewind(project: Project, sandbox: Sandbox): void {
  const problem = unfinishedRewind(project, sandbox);
  if (problem) throw refusal("rewind_unfinished", problem.message, problem.fix);
}
