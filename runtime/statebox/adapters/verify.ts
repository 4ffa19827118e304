// Checks that a migration command really ran the planned migrations. Its exit status doesn't show
// that: Drizzle, for one, skips a migration that is older than the last it ran, and exits 0. So the
// tool's own history table is compared before and after.
import { existsSync, readFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import type { Connection } from "../../database/connection.ts";
import { readDatabase, readImmutable } from "../../database/read.ts";
import { quote } from "../../database/sql.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Project } from "../project.ts";
import {
  type FinishedRun,
  type Migration,
  type MigrationOnDisk,
  OUTCOMES,
  type Outcome,
  type Records,
  type Tool,
} from "./adapter.ts";
import { ADAPTERS, KNOWN_TOOLS } from "./adapters.ts";
import { columnNames, readHistory } from "./history.ts";
import { filesInFolder, migrationsAmong } from "./migrations.ts";
import { compareNumbers, numberOf } from "./order.ts";
import type { MigrationPlan } from "./plan.ts";
import { isFile } from "./tool-config.ts";

/** A database before and after the command, as files that nothing writes to. */
interface States {
  before: string;
  after: string;
}

export interface MigratedFiles extends States {
  /** The checkout that the command ran in. */
  worktree: string;
  /** The further databases. A migration may belong to any of them. */
  others?: States[] | undefined;
}

export interface Verification {
  /** One line for each migration that the tool did not run. */
  skipped: string[];
  /** Migrations that the database had already, or of which no record can be read. */
  warnings: Warning[];
}

export const SKIPPED_HINT =
  "Tools skip a migration that is older than their last, or missing from their journal. Sync the sandbox, then generate the migration again.";

/** A migration, and everything that a history table might call it. */
interface Known extends MigrationOnDisk {
  aliases: Set<string>;
}

interface History {
  tool: Tool;
  /** As the tool wrote them. */
  records: Records;
  /** From here on, numbers are without their leading zeros. */
  before: string[];
  /** The records that the command added. */
  added: string[];
}

export function verifyMigrations(project: Project, plan: MigrationPlan, files: MigratedFiles): Verification {
  const verification: Verification = { skipped: [], warnings: [] };
  // Without a command, statebox ran every statement itself, and stopped at any error.
  if (plan.command === null || plan.files.length === 0) return verification;
  const databases = [files, ...(files.others ?? [])];
  const unverified: string[] = [];
  for (const { path, outcome, table } of judgeMigrations(project, files.worktree, plan.files, databases)) {
    if (outcome === "skipped") {
      verification.skipped.push(`${plan.command} did not run ${path}: ${table} has no record of it`);
    } else if (outcome === "had") {
      const message = `${path} is not run by this promote: ${table} shows that the database has had it already.`;
      verification.warnings.push({ code: "migration_already_run", message });
    } else if (outcome !== "ran") unverified.push(path);
  }
  if (unverified.length > 0) {
    const message = `${plan.command} exited 0, but no table that statebox knows shows that it ran ${unverified.join(", ")}. If it keeps one, name that in migrations.bookkeeping_tables.`;
    verification.warnings.push({ code: "migration_unverified", message });
  }
  return verification;
}

/** Those of `paths` that a tool's history in one of `databases` lists, each with the name of that table. */
export function listedInHistory(
  project: Project,
  worktree: string,
  paths: string[],
  databases: string[],
): Map<string, string | undefined> {
  const unchanged = databases.map((database) => ({ before: database, after: database }));
  const listed = judgeMigrations(project, worktree, paths, unchanged).filter(({ outcome }) => outcome === "had");
  return new Map(listed.map(({ path, table }) => [path, table]));
}

interface Judgement {
  path: string;
  outcome: Outcome;
  /** The history that says so. Undefined if none is in use. */
  table: string | undefined;
}

function judgeMigrations(project: Project, worktree: string, paths: string[], databases: States[]): Judgement[] {
  const known = knownMigrations(project, worktree, paths);
  const planned = known.filter(({ path }) => paths.includes(path));
  const histories = databases.flatMap((states) => historiesInUse(project, known, states));
  const verdicts = histories.map((history) => ({
    table: history.tool.bookkeepingTables[0],
    outcomes: judgeHistory(history, planned, known),
  }));
  return paths.map((path): Judgement => {
    // One table that shows the run is enough: another may be left over from an earlier tool.
    const found = verdicts.map(({ table, outcomes }) => ({ path, table, outcome: outcomes.get(path) ?? "unmatched" }));
    const [best] = found.sort((left, right) => OUTCOMES.indexOf(left.outcome) - OUTCOMES.indexOf(right.outcome));
    return best ?? { path, outcome: "unmatched", table: undefined };
  });
}

function knownMigrations(project: Project, worktree: string, planned: string[] = []): Known[] {
  return migrationsAmong(project, filesInFolder(project, worktree).concat(planned)).map((migration) => ({
    ...migration,
    file: join(worktree, migration.path),
    aliases: aliasesOf(project, migration, worktree),
  }));
}

/**
 * Whether the tool's history in a live database lists exactly the migrations of `worktree`, and no broken run.
 * False wherever that can't be read off, as with several databases or a history that is no plain list.
 */
export function hasHadEveryMigration(project: Project, worktree: string, database: string): boolean {
  const tool: Tool = ADAPTERS[project.config.adapter];
  const known = knownMigrations(project, worktree);
  if (tool.judge || tool.keepsOnlyLatest || Object.keys(project.config.databases).length > 0) return false;
  if (known.length === 0 || !existsSync(database)) return false;
  const records = readDatabase(database, ({ db }) => (hasOpenBookkeeping(db) ? [] : (tool.applied?.(db, known) ?? [])));
  const unmatched = new Set(records.map(withoutPadding));
  // Each record answers for one migration only, though two may share a number.
  return known.every(({ aliases }) => [...aliases].some((alias) => unmatched.delete(alias))) && unmatched.size === 0;
}

/** What a command that exited 0 left undone. Every adapter is asked, as `migrations.apply` may name any tool. */
export async function findUnfinishedWork(
  project: Project,
  { command }: MigrationPlan,
  run: Omit<FinishedRun, "command" | "isBookkeeping">,
): Promise<string[]> {
  const found: string[] = [];
  if (command === null) return found;
  const finished = { ...run, command, isBookkeeping: project.isBookkeeping };
  for (const adapter of Object.values(ADAPTERS)) found.push(...((await adapter.findUnfinished?.(finished)) ?? []));
  return found;
}

/** Whether a tool's tables show a run that began and did not end. */
export function hasOpenBookkeeping(db: Connection): boolean {
  return KNOWN_TOOLS.some((tool) => tool.wasInterrupted?.(db));
}

/** Tools store 007 as 7 or as "007". */
const withoutPadding = (record: string): string => record.replace(/^0+(?=\d+$)/, "");

function aliasesOf(project: Project, { path, pathInFolder, name }: Migration, worktree: string): Set<string> {
  const fromProject = relative(project.root, join(project.top, path));
  const names = [name, basename(name), pathInFolder, fromProject];
  const stems = names.map((known) => known.replace(/(\.up)?\.\w+$/, ""));
  // Diesel records 2025-01-31-120000_users as 20250131120000.
  const digits = /^v?(\d[\d-]*)/i.exec(basename(name))?.[1]?.replaceAll("-", "");
  const file = join(worktree, path);
  const hash = isFile(file) ? Bun.CryptoHasher.hash("sha256", readFileSync(file), "hex") : undefined;
  const aliases = [...names, ...stems, digits, numberOf(basename(name)), hash];
  return new Set(aliases.flatMap((alias) => (alias === undefined ? [] : withoutPadding(alias))));
}

/** The tables of `migrations.bookkeeping_tables`: the adapter's own history under another name, and the others. */
function configuredTools({ config }: Project, db: Connection): Record<"renamed" | "unknown", Tool[]> {
  const tools: Record<"renamed" | "unknown", Tool[]> = { renamed: [], unknown: [] };
  for (const table of config.migrations.bookkeepingTables) {
    const own = ADAPTERS[config.adapter].withHistoryIn?.(table);
    if (own?.applied?.(db, [])) tools.renamed.push(own);
    else tools.unknown.push(...columnNames(db, table).map((column) => columnAsHistory(table, column)));
  }
  return tools;
}

/** In a table of unknown shape, any column might name the migration. */
function columnAsHistory(table: string, column: string): Tool {
  // A counter would match the number of a migration by accident.
  const where = /^(id|batch)$/i.test(column) ? `typeof(${quote(column)}) = 'text'` : "1";
  return { title: table, bookkeepingTables: [table], applied: (db) => readHistory(db, table, column, where) };
}

/** Leaves out a table that has nothing to do with these migrations, as one from an earlier tool. */
function historiesInUse(project: Project, known: Known[], files: States): History[] {
  const adapter: Tool = ADAPTERS[project.config.adapter];
  const namesAFile = (record: string): boolean => known.some(({ aliases }) => aliases.has(record));
  return readImmutable(files.before, ({ db: dbBefore }) =>
    readImmutable(files.after, ({ db: dbAfter }) => {
      const { renamed, unknown } = configuredTools(project, dbAfter);
      return [...KNOWN_TOOLS, ...renamed, ...unknown].flatMap((tool) => {
        const recorded = tool.applied?.(dbAfter, known);
        if (recorded === undefined) return [];
        const records = { before: tool.applied?.(dbBefore, known) ?? [], after: recorded };
        const [before, after] = [records.before.map(withoutPadding), records.after.map(withoutPadding)];
        const added = [...after];
        for (const record of before) take(added, (other) => other === record);
        const isOwn = tool === adapter || renamed.includes(tool);
        const isActive = isOwn || (added.length > 0 && !unknown.includes(tool));
        return isActive || after.some(namesAFile) ? [{ tool, records, before, added }] : [];
      });
    }),
  );
}

/** Removes the first record that matches, so that each record accounts for one migration only. */
function take(records: string[], matches: (record: string) => boolean): boolean {
  const at = records.findIndex(matches);
  if (at >= 0) records.splice(at, 1);
  return at >= 0;
}

function judgeHistory(history: History, planned: Known[], known: Known[]): Map<string, Outcome> {
  const { tool, records } = history;
  if (tool.judge) return tool.judge(records, planned, known);
  return (tool.keepsOnlyLatest ? judgeByLatest : judgeByRecords)(history, planned, known);
}

function judgeByRecords(history: History, planned: Known[], known: Known[]): Map<string, Outcome> {
  const [before, added] = [[...history.before], [...history.added]];
  const claim = (records: string[], { aliases }: Known): boolean => take(records, (record) => aliases.has(record));
  // The branch's older migrations claim their records first: a new one may share a number or a hash with one.
  for (const older of known) if (!planned.includes(older) && !claim(before, older)) claim(added, older);
  const outcomes = new Map<string, Outcome>();
  for (const migration of planned) {
    if (claim(added, migration)) outcomes.set(migration.path, "ran");
    else if (claim(before, migration)) outcomes.set(migration.path, "had");
  }
  // Enough new records under names that we can't match may be these migrations. Fewer can't be.
  const missing = planned.filter(({ path }) => !outcomes.has(path));
  for (const { path } of missing) outcomes.set(path, added.length >= missing.length ? "unmatched" : "skipped");
  return outcomes;
}

function judgeByLatest({ before, added }: History, planned: Known[], known: Known[]): Map<string, Outcome> {
  const [from = "0"] = before;
  const [to = from] = added;
  const judge = ({ name, aliases }: Known): Outcome => {
    const number = /^\d+/.exec(basename(name))?.[0];
    if (number === undefined) return "skipped";
    const isNewer = before.length === 0 || compareNumbers(number, from) > 0;
    if (isNewer) return added.length > 0 && compareNumbers(number, to) <= 0 ? "ran" : "skipped";
    const isOnlyOne = known.filter((other) => other.aliases.has(from)).length === 1;
    return aliases.has(from) && isOnlyOne ? "had" : "skipped";
  };
  return new Map(planned.map((migration) => [migration.path, judge(migration)]));
}
