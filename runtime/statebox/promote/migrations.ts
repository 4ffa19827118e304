// Which migrations a merge brings, and running them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { FileChange } from "../../protocol/diff.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { ADAPTERS } from "../adapters/adapters.ts";
import { readStatements, runSqlFiles } from "../adapters/raw-sql.ts";
import { type Project, projectIn } from "../project.ts";
import { commandEnvironment } from "../sandboxes/environment.ts";
import { runShell } from "../sandboxes/shell.ts";
import { migrationsPrefix } from "../sandboxes/site.ts";

export interface MigrationPlan {
  /** Null where statebox runs `files` itself. */
  command: string | null;
  /** What the merge adds to the migrations folder, from the top of the repository, in the order of their bytes. */
  files: string[];
  warnings: Warning[];
}

/** The tools rewrite these with each new migration. */
const TOOL_STATE = /^(meta\/|migration_lock\.toml$)/;

export const NO_TERMINAL_HINT =
  "If the tool has a question, as Drizzle has about renames and drops, run promote in a terminal.";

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

/** Files that hold only these statements are run in one transaction. */
const TRANSACTIONAL = /^(CREATE(?! TEMP)|ALTER|DROP|INSERT|REPLACE|UPDATE|DELETE|WITH|SELECT)\b/;

export function isAtomic({ command, files }: MigrationPlan, worktree: string): boolean {
  if (command !== null) return false;
  try {
    return files
      .flatMap((file) => readStatements(worktree, file))
      .every(({ words }) => TRANSACTIONAL.test(words.join(" ")));
  } catch {
    // Running a file that can't be read says what is wrong with it.
    return false;
  }
}

export interface MigrationRun {
  worktree: string;
  /** They lead to the database to migrate, which is their SANDBOX_DB_PATH. */
  variables: Record<string, string>;
  onStart?: ((pid: number) => void) | undefined;
  onTerminal?: boolean | undefined;
  /** SQL files to run in place of the plan's. */
  files?: string[] | undefined;
}

/** Returns the end of the command's output, unless that went to the terminal. */
export async function runMigrations(project: Project, plan: MigrationPlan, run: MigrationRun): Promise<string> {
  const { worktree, variables, onStart, onTerminal = project.reporter.interactive } = run;
  if (plan.command === null) {
    runSqlFiles(variables.SANDBOX_DB_PATH as string, worktree, run.files ?? plan.files);
    return "";
  }
  const neverDownload = { npm_config_yes: "false", npm_config_offline: "true", npm_config_update_notifier: "false" };
  const env = { ...commandEnvironment(project, variables, worktree), ...neverDownload };
  // It starts only once `onStart` has noted its process, so that no kill leaves it running unknown.
  const gate = join(worktree, `.statebox-start-${crypto.randomUUID()}`);
  const waiting = `until [ -e "$STATEBOX_GATE" ]; do kill -0 ${process.pid} || exit; sleep 0.02; done; unset STATEBOX_GATE; `;
  const { code, output } = await runShell((onStart ? waiting : "") + plan.command, {
    cwd: projectIn(project, worktree),
    env: onStart ? { ...env, STATEBOX_GATE: gate } : env,
    onStart(pid): void {
      if (!onStart) return;
      try {
        onStart(pid);
        writeFileSync(gate, "");
      } catch (error) {
        process.kill(pid, "SIGKILL");
        throw error;
      }
    },
    onTerminal,
  });
  if (code === 0) return output;
  const isMissing = /npx canceled|ENOTCACHED|could not determine executable/.test(output);
  const install = "npx may not download: install the tool in your checkout, and keep node_modules in worktree.include.";
  const hint = isMissing ? install : onTerminal ? undefined : NO_TERMINAL_HINT;
  throw new TasukuError("migration_failed", `${plan.command} exited with status ${code}.\n${output}`.trim(), { hint });
}
