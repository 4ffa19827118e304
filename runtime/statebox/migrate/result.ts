// A copy of a fork from right after `migrate`. It alone can tell a random value or a time that a migration wrote
// from an edit by hand. The record's last entry names it, so it follows the record through a rewind or a fork.
// A sandbox keeps only its latest copy. Where that is gone, promote says that it can't tell.
import { constants, copyFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { diffDatabases } from "../../database/diff.ts";
import { exportDatabase } from "../../database/export.ts";
import type { AppliedMigration, Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import type { MigrationFile } from "./files.ts";
import { type ForkName, type ForkRecord, readRecord } from "./record.ts";

const FOLDER = "migrated";

/** The copy, if it was made after exactly these files. */
export function recordedResult(home: string, record: ForkRecord, files: MigrationFile[]): string | undefined {
  const { applied, isDisturbed } = record;
  const digests = (list: { digest: string }[]): string[] => list.map(({ digest }) => digest).sort();
  const result = applied.toSorted((one, other) => one.stamp - other.stamp).at(-1)?.result;
  if (!result || isDisturbed || !Bun.deepEquals(digests(applied), digests(files))) return undefined;
  return existsSync(join(home, result)) ? join(home, result) : undefined;
}

export function isUneditedSince(result: string | undefined, fork: string): boolean {
  return result !== undefined && diffDatabases(result, fork, { samples: 0 }).tables.length === 0;
}

/** Gives a sandbox its own copy of what another's entries name, since that one may be discarded or migrated again. */
export function copyResults<Entry extends Pick<AppliedMigration, "result">>(
  project: Project,
  sandbox: Sandbox,
  entries: Entry[],
): Entry[] {
  const { home } = project;
  const folder = join(sandboxPaths(project, sandbox).folder, FOLDER);
  return entries.map((entry) => {
    if (!entry.result || !existsSync(join(home, entry.result))) return entry;
    const copy = join(folder, basename(entry.result));
    mkdirSync(folder, { recursive: true });
    if (!existsSync(copy)) copyFileSync(join(home, entry.result), copy, constants.COPYFILE_FICLONE);
    return { ...entry, result: relative(home, copy) };
  });
}

/** Call it only if no random value of a migration's can have been edited yet. */
export function recordResult(
  { home, ledger }: Project,
  { name, fork, scratch }: { name: ForkName; fork: string; scratch: string },
): void {
  const folder = join(dirname(scratch), FOLDER);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  const copy = join(folder, `${crypto.randomUUID()}.sqlite`);
  exportDatabase(fork, copy);
  const stamp = Math.max(...readRecord(ledger, name, fork).applied.map((entry) => entry.stamp));
  ledger.appliedMigrations.update({ ...name, stamp }, { result: relative(home, copy) });
}
