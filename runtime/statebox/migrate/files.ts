// The migration files that a sandbox's baseline has not had.
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readStatements } from "../../database/scripts/read.ts";
import { tokenize } from "../../database/sql.ts";
import { listFileChanges } from "../../git/changes.ts";
import { type GitOptions, tryGit } from "../../git/run.ts";
import { listMigrations } from "../adapters/plan.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";

export interface MigrationFile {
  /** From the top of the repository. */
  path: string;
  digest: string;
  /** It came from the base branch, so the real database has had it already. */
  synced: boolean;
  /** The SQL that statebox runs. Undefined for a file that a tool runs. */
  statements: string[] | undefined;
}

/** `folder` is the top of a tree that holds the files. */
export function readMigrationFiles(
  folder: string,
  { synced, own, byTool }: { synced: string[]; own: string[]; byTool: boolean },
): MigrationFile[] {
  const paths = [...synced.filter((path) => !own.includes(path) && existsSync(join(folder, path))), ...own];
  return paths.map((path) => {
    const statements = byTool ? undefined : readStatements(folder, path).map(({ sql }) => sql);
    // Only what runs counts, so a new comment or another line ending is not an edit.
    const content = statements
      ? JSON.stringify(statements.flatMap(tokenize).filter((token) => token !== ";"))
      : readFileSync(join(folder, path), "latin1").replaceAll("\r\n", "\n");
    const digest = createHash("sha256").update(content).digest("hex");
    return { path, digest, synced: !own.includes(path), statements };
  });
}

export function writesRows({ statements = [] }: MigrationFile): boolean {
  return statements.some((sql) => !/^(CREATE|ALTER|DROP|PRAGMA|BEGIN|COMMIT|END)\b/i.test(sql));
}

/** Whether a diff would show no row as changed by the file, as it does for a dropped or renamed table. */
export function onlyAddsSchema(file: MigrationFile): boolean {
  const movesRows = /^(DROP\s+TABLE|ALTER\b.*\b(RENAME|DROP)|CREATE\s+TABLE\b.*\b(SELECT|VALUES)|CREATE\s+VIRTUAL)\b/is;
  return !writesRows(file) && file.statements?.every((sql) => !movesRows.test(sql)) === true;
}

/** The migrations that `revision` has, and that the commit from which the sandbox started had not. */
export async function migrationsSinceBaseline(
  project: Project,
  sandbox: Sandbox,
  revision: string,
  options: GitOptions = { cwd: project.top },
): Promise<string[]> {
  const start = await baselineCommit(project, sandbox);
  if (start === revision) return [];
  return listMigrations(project, await listFileChanges(start, revision, options)).files;
}

/** The commit that the baseline goes with. An earlier release did not record it, but the branch's reflog has it. */
export async function baselineCommit(project: Project, sandbox: Sandbox): Promise<string> {
  if (sandbox.baseline_commit !== null) return sandbox.baseline_commit;
  const branch = `refs/heads/${sandboxPaths(project, sandbox).branch}`;
  const log = await tryGit(["rev-list", "--walk-reflogs", branch], { cwd: project.top });
  return log.stdout.trim().split("\n").at(-1) || sandbox.base_commit;
}
