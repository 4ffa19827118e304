// What a diff says about a sandbox's migrations. The project's adapter decides which files those are.
import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { unmigratedWarnings } from "../../changes/unmigrated.ts";
import { type Changes, changesByDatabase, type Diff } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import { decodeText } from "../../protocol/text.ts";
import { hasMigration, listMigrations } from "../adapters/plan.ts";
import type { Sandbox } from "../ledger/records.ts";
import { forkNamed } from "../migrate/record.ts";
import type { Project } from "../project.ts";
import { sandboxPaths } from "./lookup.ts";

const MAX_SCRIPT_BYTES = 8 * 1024 * 1024;

export interface MigrationReview {
  /** Undefined where a command may need no file to change the schema. */
  hasMigration: boolean | undefined;
  /** Complete: the review need not look for a missing migration again. */
  warnings: Warning[];
}

export function reviewMigrations(
  project: Project,
  sandbox: Sandbox,
  diff: Changes & Pick<Diff, "range" | "against">,
): MigrationReview {
  const { files, warnings } = listMigrations(project, diff.files, sandbox.base_branch ?? "the base commit");
  const found = hasMigration(project, diff.files);
  // Promote's rules for migration files hold against the base, not against another sandbox.
  if (diff.against) return { hasMigration: found, warnings: [] };
  const changed = changesByDatabase(diff).filter(({ schema }) => schema.length > 0);
  // In a range, the migration may have been written in one step, and run in another.
  if (diff.range || changed.length === 0 || (found === undefined && diff.files.length > 0)) {
    return { hasMigration: found, warnings };
  }
  // `statebox migrate` may also have run migrations that the base branch has, and the real database has not had yet.
  const applied = changed.flatMap(({ name }) => project.ledger.appliedMigrations.all(forkNamed(sandbox.id, name)));
  const edited = new Set(diff.files.flatMap(({ path, status }) => (status === "added" ? [] : path)));
  const paths = new Set([...files, ...applied.map(({ file }) => file).filter((file) => !edited.has(file))]);
  const { worktree } = sandboxPaths(project, sandbox);
  const scripts = [...paths].map((path) => readSql(join(worktree, path)));
  const areKnown = scripts.every((script) => script !== undefined);
  const unmigrated = areKnown ? unmigratedWarnings(diff, scripts, project.isBookkeeping) : [];
  return { hasMigration: found, warnings: [...unmigrated, ...warnings] };
}

/** Undefined for a migration that only running it would explain, such as one in Python, or that can't be read. */
function readSql(path: string): string | undefined {
  try {
    const stats = lstatSync(path);
    const isReadable = /\.sql$/i.test(path) && stats.isFile() && stats.size <= MAX_SCRIPT_BYTES;
    return isReadable ? decodeText(readFileSync(path), path) : undefined;
  } catch {
    // Promote says what is wrong with the file.
    return undefined;
  }
}
