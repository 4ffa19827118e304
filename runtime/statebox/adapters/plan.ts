// Which migrations a set of file changes brings, in which order they run, and what the user should
// know about them beforehand.

import { readImmutable } from "../../database/read.ts";
import { holdsOnlyRollback } from "../../database/scripts/read.ts";
import { touchedPaths } from "../../git/changes.ts";
import type { FileChange } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import { CONFIG_FILE } from "../config/config.ts";
import { type Project, refusal } from "../project.ts";
import type { Migration } from "./adapter.ts";
import { ADAPTERS, KNOWN_TOOLS } from "./adapters.ts";
import { columnNames } from "./history.ts";
import {
  filesInFolder,
  ignoresFiles,
  migrationCommand,
  migrationsAmong,
  migrationsPrefix,
  modelFilesAmong,
} from "./migrations.ts";
import { compareIn, isRepeatable, shareNumber } from "./order.ts";
import { isRollback } from "./rollbacks.ts";

export interface MigrationPlan {
  /** Null where statebox runs `files` itself. */
  command: string | null;
  /** The new migrations, from the top of the repository, in the order in which they run. */
  files: string[];
  warnings: Warning[];
}

export const hasWork = ({ command, files }: MigrationPlan): boolean => command !== null || files.length > 0;

interface Sorted {
  /** In the order in which they run. */
  added: Migration[];
  /** Those that the branch has already. */
  existing: Migration[];
  warnings: Warning[];
}

/** Without the key, a promote goes ahead only if both orders agree, so either would do there. */
const orderOf = ({ config }: Project) => compareIn(config.migrations.order ?? "number");

/** `unchanged` are further files of the migrations folder, where they are known. */
function sortChanges(project: Project, changes: FileChange[], branch: string, unchanged: string[] = []): Sorted {
  const paths = [...touchedPaths(changes), ...unchanged];
  const migrations = new Map(migrationsAmong(project, paths).map((migration) => [migration.path, migration]));
  const prefix = migrationsPrefix(project);
  const { sharesFolder } = ADAPTERS[project.config.adapter];
  const added: Migration[] = [];
  const warnings: Warning[] = [];
  for (const { path, old_path = path, status } of changes) {
    const migration = migrations.get(path);
    if (status !== "added" && migrations.has(old_path)) {
      const how = { renamed: `renamed to ${path}`, deleted: "deleted", modified: "edited" }[status];
      const message = `${old_path} is already on ${branch}, and was ${how}. That is merged, but not run: put it in a new migration.`;
      warnings.push({ code: "migration_edited", message });
    } else if (migration && !ignoresFiles(project)) added.push(migration);
    else if (status !== "deleted" && !sharesFolder && path.startsWith(prefix) && /\.sql$/i.test(path)) {
      warnings.push({ code: "migration_skipped", message: whyNotRun(project, path, paths) });
    }
  }
  for (const { path } of added) migrations.delete(path);
  if (added.length === 0 && !ignoresFiles(project)) warnings.push(...modelWarnings(project, changes));
  return { added: added.sort(orderOf(project)), existing: [...migrations.values()], warnings };
}

function modelWarnings(project: Project, changes: FileChange[]): Warning[] {
  const paths = changes.map(({ path }) => path);
  const models = modelFilesAmong(project, paths);
  if (models.length === 0) return [];
  const message = `${models.join(", ")} changed, but there is no new migration, so no table will change. If one should, generate the migration in the sandbox.`;
  return [{ code: "model_without_migration", message }];
}

function whyNotRun(project: Project, path: string, paths: string[]): string {
  const command = migrationCommand(project);
  if (ignoresFiles(project)) {
    return `${path} is not run: ${command} takes the schema from the app's code. To run migration files, set migrations.apply.`;
  }
  const prefix = migrationsPrefix(project);
  const neighbours = paths.flatMap((other) => (other.startsWith(prefix) ? other.slice(prefix.length) : []));
  if (isRollback(path.slice(prefix.length), neighbours)) return `${path} undoes a migration, so it is not run.`;
  if (command !== null) {
    return `${path} is not a migration file of the ${project.config.adapter} adapter, so it is not run as one.`;
  }
  return `${path} is not run: a migration is ${prefix}NAME.sql, ${prefix}NAME/up.sql or ${prefix}NAME/migration.sql.`;
}

/** What can be told from the changes alone, as for a diff. It refuses nothing. */
export function listMigrations(project: Project, changes: FileChange[], branch = "the base branch"): MigrationPlan {
  const { added, warnings } = sortChanges(project, changes, branch);
  return { command: migrationCommand(project), files: added.map(({ path }) => path), warnings };
}

/** Whether a migration explains a changed schema. Undefined where a command may need no file for that. */
export function hasMigration(project: Project, changes: FileChange[]): boolean | undefined {
  if (listMigrations(project, changes).files.length > 0) return true;
  const { adapter, migrations } = project.config;
  const isUnknownCommand = adapter === "raw-sqlite" && migrations.apply !== null;
  return isUnknownCommand || ignoresFiles(project) ? undefined : false;
}

export interface PlanSources {
  /** A checkout that holds the branch with the changes merged. */
  worktree: string;
  /** The database that will be migrated, as a file that nothing writes to. */
  database: string;
}

/** The plan for running the migrations that `changes` bring to `branch`. Refuses if their order is unclear. */
export function planMigrations(
  project: Project,
  changes: FileChange[],
  branch: string,
  { worktree, database }: PlanSources,
): MigrationPlan {
  const command = migrationCommand(project);
  const { added, existing, warnings } = sortChanges(project, changes, branch, filesInFolder(project, worktree));
  if (command === null && added.length > 0) {
    if (project.config.migrations.order === null) refuseUnclearOrder(added);
    warnings.push(...otherToolWarnings(database));
    for (const { path } of added.filter((migration) => holdsOnlyRollback(worktree, migration.path))) {
      const message = `Nothing in ${path} is run: all its statements are in its down half.`;
      warnings.push({ code: "migration_skipped", message });
    }
  }
  warnings.push(...added.flatMap((migration) => orderWarnings(project, migration, existing, branch)));
  return { command, files: added.map(({ path }) => path), warnings };
}

function refuseUnclearOrder(byNumber: Migration[]): void {
  const byName = byNumber.toSorted(compareIn("name"));
  const at = byNumber.findIndex((migration, index) => migration !== byName[index]);
  if (at === -1) return;
  const message = `The order of the migrations is unclear: by number ${byNumber[at]?.path} runs first, and by name ${byName[at]?.path} does. Nothing was changed.`;
  throw refusal("migration_order_unclear", message, `In ${CONFIG_FILE}, set migrations.order to number or to name.`);
}

function orderWarnings(project: Project, added: Migration, existing: Migration[], branch: string): Warning[] {
  if (ADAPTERS[project.config.adapter].ordersByDependency) return [];
  // Where each part of an app has its own folder of migrations, each folder is numbered by itself.
  const folderOf = ({ name }: Migration): string => name.slice(0, name.lastIndexOf("/") + 1);
  const compare = orderOf(project);
  const series = existing.filter((other) => folderOf(other) === folderOf(added) && !isRepeatable(other.name));
  const twin = series.find(({ name }) => shareNumber(name, added.name));
  const last = series.sort(compare).at(-1);
  const other = twin ?? (last && compare(added, last) < 0 ? last : undefined);
  if (!other) return [];
  const relation = twin ? "has the same number as" : "sorts before";
  const message = `${added.path} ${relation} ${other.path}, which is already on ${branch}. A new database may get them in another order than this one: renumber the new migration.`;
  return [{ code: "migration_out_of_order", message }];
}

export function otherToolWarnings(database: string): Warning[] {
  const histories = Map.groupBy(KNOWN_TOOLS, ({ bookkeepingTables }) => bookkeepingTables[0]);
  return readImmutable(database, ({ db }) =>
    [...histories].flatMap(([table, tools]) => {
      if (table === undefined || columnNames(db, table).length === 0) return [];
      const tool = tools.find(({ applied }) => applied?.(db, [])) ?? tools[0];
      const message = `The database has ${table}, in which ${tool?.title} records its migrations. Statebox runs the SQL files itself and adds nothing there, so that tool would run them again. To use the tool, set migrations.apply.`;
      return [{ code: "migration_tool_bypassed", message }];
    }),
  );
}
