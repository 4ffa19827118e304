import { realDatabase } from "../../databases.ts";
import type { DatabaseJournal, Promotion, RowChoice, Sandbox } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { rehearsalFiles } from "../files.ts";
import { hasRowSources } from "../rows/row-sources.ts";
import { type DatabaseMerge, mergeIntoCopy, planRows } from "../rows/rows.ts";
import { copyPresent, stateBefore } from "./states.ts";
import { beginTransactions, type DatabaseWork, type OpenTransactions } from "./transaction.ts";

/** Plans against the real database as it is now. */
function planAgainstPresent(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
  entry: DatabaseJournal,
  choice: RowChoice,
): NonNullable<DatabaseWork["rows"]> {
  const source = copyPresent(project, entry.name, rehearsalFiles(project, sandbox.id, entry.name).source);
  const unmigrated = promotion.migrations ? stateBefore(project, promotion, entry) : undefined;
  return { source, plan: planRows(project, sandbox, choice, { name: entry.name, ours: source, unmigrated }) };
}

function remaining(project: Project, { sandbox_id, databases }: Promotion): DatabaseJournal[] {
  return databases.filter(({ name, rows }) => rows === null && hasRowSources(project, sandbox_id, name));
}

export async function beginRemainingRows(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
  choice: RowChoice,
): Promise<OpenTransactions> {
  using plans = new DisposableStack();
  const databases = remaining(project, promotion).map((entry) => {
    const rows = planAgainstPresent(project, sandbox, promotion, entry, choice);
    plans.use(rows.plan);
    return { ...realDatabase(project, entry.name), rows };
  });
  return await beginTransactions(project, { id: sandbox.id, trial: undefined, databases, allowed: {} });
}

/** What merging them would do now, tried on copies. */
export async function previewRemainingRows(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
  choice: RowChoice,
  entries = remaining(project, promotion),
): Promise<DatabaseMerge[]> {
  const results: DatabaseMerge[] = [];
  for (const entry of entries) {
    const rows = planAgainstPresent(project, sandbox, promotion, entry, choice);
    using plan = rows.plan;
    const { merged } = rehearsalFiles(project, sandbox.id, entry.name);
    results.push({ ...(await mergeIntoCopy(plan, rows.source, merged)), database: entry.name });
  }
  return results;
}

/**
 * For a promote of version 1, whose transactions left no mark. Merging again writes nothing if the commit went
 * through, and the same rows if it did not. Undefined if it does neither, because those rows have changed since.
 */
export async function wereRowsCommitted(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
  entry: DatabaseJournal,
): Promise<boolean | undefined> {
  if (!promotion.data || !entry.rows?.length) return true;
  if (!hasRowSources(project, sandbox.id, entry.name)) return undefined;
  const [again] = await previewRemainingRows(project, sandbox, promotion, promotion.data, [entry]);
  if (!again || again.conflictCount > 0) return undefined;
  if (again.tables.length === 0) return true;
  return Bun.deepEquals(again.tables, entry.rows) ? false : undefined;
}
