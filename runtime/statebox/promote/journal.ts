// The journal of promotes and undos: each step is written down before it is taken.

import type { Code } from "../../protocol/codes/catalog.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { MAIN } from "../databases.ts";
import type { DatabaseJournal, Promotion, RowCounts, TableCounts } from "../ledger/records.ts";
import { now, type Project, refusal } from "../project.ts";

export function journal({ ledger }: Project, promotion: Promotion, change: Partial<Promotion>): void {
  const stamped = { ...change, updated_at: now() };
  ledger.promotions.update({ number: promotion.number }, stamped);
  Object.assign(promotion, stamped);
}

/** Changes what the journal says of one database. */
export function journalDatabase(
  project: Project,
  promotion: Promotion,
  name: string,
  change: Partial<DatabaseJournal>,
): void {
  const databases = promotion.databases.map((entry) => (entry.name === name ? { ...entry, ...change } : entry));
  journal(project, promotion, { databases });
}

/** Those that were not undone, oldest first. */
export function standingPromotions({ ledger }: Project): Promotion[] {
  return ledger.promotions.all().filter(({ undo_step }) => undo_step !== "done");
}

export function unfinishedPromotions(project: Project): Promotion[] {
  return standingPromotions(project).filter(({ step, undo_step }) => step !== "done" || undo_step !== null);
}

/** Counts as the journal keeps them. */
export function countsByTable(tables: TableCounts[]): Record<string, RowCounts> {
  return Object.fromEntries(
    tables.map(({ name, inserted, updated, deleted }) => [name, { inserted, updated, deleted }]),
  );
}

export function describeUnfinished(
  { ledger }: Project,
  { sandbox_id: id, step, undo_step }: Promotion,
): { code: Code; message: string; fix: string } {
  if (undo_step !== null) {
    const message = `The undo of ${id} was interrupted at the step "${undo_step}".`;
    return { code: "undo_interrupted", message, fix: `statebox undo ${id}` };
  }
  const canFinish = ledger.sandboxes.all({ id })[0]?.state !== "discarded";
  const how =
    step === "rolled_back"
      ? "its merge landed, and its migrations did not"
      : `it failed or was interrupted at the step "${step}"`;
  const finish = canFinish ? `statebox promote ${id} finishes it; ` : "";
  return {
    code: "promote_interrupted",
    message: `The promote of ${id} is unfinished: ${how}.`,
    fix: `${finish}statebox undo ${id} reverts it`,
  };
}

export function refuseUnfinished(project: Project, promotion: Promotion): never {
  const { code, message, fix } = describeUnfinished(project, promotion);
  throw refusal(code, message, fix);
}

/** A journal names its databases, and statebox.yml may have changed since. */
export function requireConfigured({ config }: Project, databases: { name: string }[]): void {
  const missing = databases.find(({ name }) => name !== MAIN && !Object.hasOwn(config.databases, name));
  if (!missing) return;
  const message = `That promote covered the database ${missing.name}, which statebox.yml no longer names.`;
  throw new TasukuError("invalid_config", message, { hint: "Put it back under databases.", kind: "usage" });
}
