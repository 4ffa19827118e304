// Which migrations a merge brings.
import type { FileChange } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Project } from "../project.ts";
import { migrationsPrefix } from "../sandboxes/site.ts";
import { ADAPTERS } from "./adapters.ts";

export interface MigrationPlan {
  /** Null where statebox runs `files` itself. */
  command: string | null;
  /** What the merge adds to the migrations folder, from the top of the repository, in the order of their bytes. */
  files: string[];
  warnings: Warning[];
}

/** The tools rewrite these with each new migration. */
const TOOL_STATE = /^(meta\/|migration_lock\.toml$)/;

export function planMigrations(project: Project, changes: FileChange[], branch: string): MigrationPlan {
  const { adapter, migrations } = project.config;
  const command = migrations.apply ?? ADAPTERS[adapter].command;
  const prefix = migrationsPrefix(project);
  const isMigration = (path: string): boolean => {
    const name = path.slice(prefix.length);
    return path.startsWith(prefix) && (command === null ? /^[^./][^/]*\.sql$/i.test(name) : !TOOL_STATE.test(name));
  };
  const plan: MigrationPlan = { command, files: [], warnings: [] };
  for (const { path, old_path = path, status } of changes) {
    if (status !== "added" && isMigration(old_path)) {
      const how = status === "renamed" ? `renamed to ${path}` : status === "deleted" ? "deleted" : "edited";
      const message = `${old_path} is already on ${branch}, and was ${how}. That is merged, but not run: put it in a new migration.`;
      plan.warnings.push({ code: "migration_edited", message });
    } else if (isMigration(path) && command === null && /\.down\.sql$/i.test(path)) {
      plan.warnings.push({ code: "migration_skipped", message: `${path} undoes a migration, so it is not run.` });
    } else if (isMigration(path)) plan.files.push(path);
  }
  plan.files.sort((left, right) => Buffer.compare(Buffer.from(left), Buffer.from(right)));
  return plan;
}

export const hasWork = ({ command, files }: MigrationPlan): boolean => command !== null || files.length > 0;
