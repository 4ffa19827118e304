// Lists a sandbox's checkpoints, or those that changed a given table or file.
import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { fold } from "../../database/sql.ts";
import { recordedPath } from "../../git/worktree.ts";
import { usageError } from "../../protocol/errors.ts";
import type { Checkpoint, StepTable } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import { inRepository, type Project, worktreesFolder } from "../project.ts";
import { refuseDiscarded } from "../sandboxes/lookup.ts";
import { failedCheckpoint } from "./automatic.ts";

export interface LogFilters {
  table?: string | undefined;
  /** Relative to the working folder, or absolute. */
  file?: string | undefined;
}

export interface LogEntry {
  checkpoint: Checkpoint;
  files: string[];
  tables: StepTable[];
}

/** A step whose database could not be compared passes any filter on tables, since it may have changed them. */
export function readLog(project: Project, sandbox: Sandbox, { table, file }: LogFilters): LogEntry[] {
  refuseDiscarded(sandbox);
  const failure = failedCheckpoint(project, sandbox);
  if (failure) project.reporter.warn(failure);
  const path = file === undefined ? undefined : pathInTree(project, sandbox, file);
  return project.ledger.checkpoints.all({ sandbox_id: sandbox.id }).flatMap((checkpoint) => {
    const { number, names, changes } = checkpoint;
    const files = changes.files.filter((changed) => path === undefined || isAtOrBelow(changed, path));
    const tables = changes.tables.filter((changed) => table === undefined || isTable(changed, table));
    const hasTable = table === undefined || tables.length > 0 || changes.incomplete;
    const hasFile = path === undefined || files.length > 0;
    // The start is no step, and is listed only so that its name can be found.
    const isListed = number > 0 || names.length > 0;
    return isListed && hasTable && hasFile ? { checkpoint, files, tables } : [];
  });
}

/** `typed` is `TABLE` in any database, or `NAME:TABLE`. As in SQLite, case does not count. */
function isTable({ database, name, old_name = name }: StepTable, typed: string): boolean {
  const spellings = [name, old_name].flatMap((one) => [one, `${database}:${one}`]);
  return spellings.some((spelling) => fold(spelling) === fold(typed));
}

function isAtOrBelow(file: string, path: string): boolean {
  return path === "" || `${file.normalize()}/`.startsWith(`${path.normalize()}/`);
}

/** The path from the top of the repository, whether it was typed in the checkout or in a sandbox. */
function pathInTree(project: Project, sandbox: Sandbox, typed: string): string {
  const absolute = resolve(realpathSync(project.cwd), typed);
  const worktrees = [sandbox.id, project.inside ?? []].flat().map((id) => join(worktreesFolder(project), id));
  for (const top of [...worktrees, ...worktrees.map(recordedPath), project.top]) {
    const path = inRepository({ top }, absolute);
    if (path !== undefined) return path;
  }
  throw usageError(`--file ${typed} is outside the repository.`);
}
