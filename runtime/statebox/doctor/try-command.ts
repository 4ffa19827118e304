// Runs the migration command on copies of the databases, and measures which of them it reached.
import { existsSync } from "node:fs";
import { liveStructure, structureDifferences } from "../../database/structure.ts";
import { errorMessage, type TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { databaseKey } from "../config/database-names.ts";
import { type ConfiguredDatabase, databaseLabel, fileOf, MAIN, realDatabases } from "../databases.ts";
import type { Project } from "../project.ts";
import { NO_TERMINAL_HINT, runMigrations } from "../promote/migrations.ts";
import type { Target } from "../sandboxes/environment.ts";
import { refuseReplacedLinks } from "../worktree/replaced-links.ts";
import { type Finding, problem, warning } from "./finding.ts";
import { setProbe } from "./probe.ts";

export interface Attempt {
  /** The names of the databases whose copies the command opened. */
  reached: string[];
  findings: Finding[];
}

const MISSING_TOOL =
  /exited with status 12[67]\.|npx canceled|ENOTCACHED|could not determine executable|No module named|Cannot find (module|package)/;

export async function tryCommand(
  project: Project,
  command: string,
  worktree: string,
  target: Target,
): Promise<Attempt> {
  const structureOf = (copy: string) => (existsSync(copy) ? liveStructure(copy, project.isBookkeeping) : new Map());
  const copies = realDatabases(project).map((database) => {
    const copy = fileOf(target.files, database.name);
    return { database, copy, before: structureOf(copy), probe: setProbe(copy) };
  });
  const openedReal: string[] = [];
  const run = async (): Promise<TasukuError | undefined> => {
    const options = { worktree, target, onTerminal: false, onRealOpened: (path: string) => openedReal.push(path) };
    const failure = await runMigrations(project, { command, files: [], warnings: [] }, options)
      .then(() => refuseReplacedLinks(project, worktree))
      .then(() => undefined, toTasukuError);
    project.signal.throwIfAborted();
    return failure;
  };

  let failure = await run();
  const untouched = copies.filter(({ probe }) => !probe.wasReached());
  for (const { probe } of untouched) probe.withdraw();
  let readOnly: typeof copies = [];
  // A read-only connection can't delete the probe's journal, and fails. If the command passes without the
  // journal, that was the cause, which shows that it opened the copy.
  if (failure?.code === "migration_failed" && untouched.length > 0 && /read.?only/i.test(errorMessage(failure))) {
    failure = await run();
    if (!failure && untouched.length === 1) readOnly = untouched;
  }
  const reached = copies.filter((one) => one.probe.wasReached() || readOnly.includes(one));
  const names = reached.map(({ database }) => database.name);
  if (failure) return { reached: names, findings: [explainFailure(failure)] };

  const findings = copies.flatMap(({ database, copy, before }) => {
    const label = databaseLabel(database.name);
    if (openedReal.includes(database.path)) {
      const message = `${command} opened the real ${label}, ${database.path}.`;
      const severity = names.includes(database.name) ? warning : problem;
      return severity("real_database_reached", message, howToLead(database));
    }
    if (!names.includes(database.name)) return notReached(command, database);
    if (structureDifferences(before, structureOf(copy)).length === 0) return [];
    const message = `${command} changed the schema of the copy, so the real ${label} is behind the last commit.`;
    return warning("migrations_pending", message);
  });
  return { reached: names, findings };
}

function howToLead({ name, variables, format }: ConfiguredDatabase): string {
  const now = variables.length > 0 ? `${variables.join(", ")}, as ${format}` : "none";
  return `In statebox.yml, give ${databaseKey(name)} the path that the tool opens, or the sandbox_path_env and url_format that it reads (now ${now}).`;
}

/** A further database may well have no migrations, as a cache has none. */
function notReached(command: string, database: ConfiguredDatabase): Finding {
  const message = `${command} exited 0, but never opened the sandbox's ${databaseLabel(database.name)}.`;
  if (database.name === MAIN) return problem("fork_not_reached", message, howToLead(database));
  return warning("fork_not_reached", message, `If it has migrations: ${howToLead(database)}`);
}

function explainFailure({ code, message, hint }: TasukuError): Finding {
  if (code !== "migration_failed") return problem(code, message, hint);
  if (MISSING_TOOL.test(message)) {
    const fix =
      "Install what is missing, and put its folder, such as node_modules or .venv, in worktree.include. Or correct migrations.apply.";
    return problem("tool_not_found", message, fix);
  }
  const fix =
    "Correct migrations.apply in statebox.yml, or give the command what it lacks: commit the file, or add it to worktree.include.";
  return problem(code, message, hint === NO_TERMINAL_HINT ? fix : hint);
}
