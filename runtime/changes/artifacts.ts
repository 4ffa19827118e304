// The artifacts that the server and statebox both write. Each is written atomically, so a reader
// never sees part of one.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../files/atomic-write.ts";
import { MAIN_DATABASE } from "../protocol/databases.ts";
import { type Changes, type DatabaseChange, type Diff, mapDatabases, summarize } from "../protocol/diff.ts";
import { TasukuError } from "../protocol/errors.ts";
import { requireFormatVersion } from "../protocol/format-version.ts";
import type { Warning } from "../protocol/schema.ts";
import { redactEnvironment, redactUrls } from "../secrets/redact.ts";
import type { SandboxChanges } from "./changes.ts";
import type { DatabaseChanges } from "./database-changes.ts";
import { type ReportInput, renderReport } from "./report/html.ts";

const ARTIFACTS_VERSION = 1;
/** The diff as it was at finalize, without the fields that change with the sandbox's state. */
export const FROZEN_DIFF = "diff.json";
const SCHEMA_DIFF_TIMEOUT_MS = 10_000;

export interface Outcome {
  id: string;
  state: string;
  command: string[] | null;
  exit_code: number | null;
  error?: string | null | undefined;
  base_commit: string | null;
}

export interface Metadata extends Outcome {
  head_commit: string | null;
  baseline_sha256: string | null;
  databases?: Record<string, { baseline_sha256: string }> | undefined;
  created_at: string;
  finished_at: string;
  env: Record<string, string>;
}

export type FrozenChanges = Changes & { warnings: Warning[] };

function writeJson(folder: string, name: string, content: object): void {
  writeFileAtomic(join(folder, name), `${JSON.stringify({ version: ARTIFACTS_VERSION, ...content }, null, 2)}\n`);
}

/**
 * Writes every artifact that is derived from the changes, except files.diff, which git streams to
 * disk.
 */
export async function writeChangeArtifacts(
  folder: string,
  changes: SandboxChanges,
  outcome: Outcome,
  report: Pick<ReportInput, "warnings" | "reader"> = { reader: "artifacts" },
): Promise<void> {
  const patches = [...changes.comparisons].map(([name, { schemaText }]) => schemaPatch(name, schemaText));
  writeFileAtomic(join(folder, "schema.diff"), (await Promise.all(patches)).join(""));
  const others = changes.databases && Object.entries(changes.databases).map(([name, one]) => [name, dataOf(one)]);
  writeJson(folder, "db.diff.json", { ...dataOf(changes), databases: others && Object.fromEntries(others) });
  writeJson(folder, "summary.json", summarize(changes));
  const page = await renderReport({
    ...report,
    diff: toDiff(changes, { id: outcome.id, state: outcome.state, live: false }),
    patch: changes.patch.text,
    patchTruncated: changes.patch.truncated,
    outcome: { ...outcome, command: outcome.command?.map(redactUrls) ?? null },
  });
  writeFileAtomic(join(folder, "report.html"), page);
  writeFrozenChanges(folder, changes);
}

/** What db.diff.json says of one database. Its schema is in schema.diff. */
function dataOf({ tables, renames, losses, renamed_rows, compared }: DatabaseChange): object {
  return { tables, renames, losses, renamed_rows, compared };
}

export function writeFrozenChanges(folder: string, changes: FrozenChanges): void {
  writeJson(folder, FROZEN_DIFF, { files: changes.files, ...mapDatabases(changes), warnings: changes.warnings });
}

export function readFrozenChanges(folder: string): FrozenChanges {
  const path = join(folder, FROZEN_DIFF);
  let stored: FrozenChanges & { version: unknown };
  try {
    stored = JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new TasukuError("artifact_damaged", `${path} is damaged: it is not valid JSON.`, { cause: error });
  }
  const { version, ...changes } = stored;
  requireFormatVersion(version, ARTIFACTS_VERSION, path);
  return changes;
}

/**
 * Redacts the environment: the variables in `secretNames`, those whose names suggest a secret, and
 * URL passwords.
 */
export function writeMetadata(folder: string, metadata: Metadata, secretNames: string[] = []): void {
  const command = metadata.command?.map(redactUrls) ?? null;
  writeJson(folder, "metadata.json", { ...metadata, command, env: redactEnvironment(metadata.env, secretNames) });
}

export function toDiff(changes: FrozenChanges, head: Pick<Diff, "id" | "state" | "live">): Diff {
  const { files, warnings } = changes;
  return { ...head, files, ...mapDatabases(changes), ...(warnings.length > 0 ? { warnings } : {}) };
}

async function schemaPatch(database: string, { before, after }: DatabaseChanges["schemaText"]): Promise<string> {
  if (before === after) return "";
  const file = database === MAIN_DATABASE ? "schema.sql" : `schema.${database}.sql`;
  const { createTwoFilesPatch, FILE_HEADERS_ONLY } = await import("diff");
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY, timeout: SCHEMA_DIFF_TIMEOUT_MS };
  const patch = createTwoFilesPatch(`a/${file}`, `b/${file}`, before, after, undefined, undefined, options);
  if (patch !== undefined) return patch;
  // The search for a short patch is quadratic, and timed out. A patch that replaces every line is
  // longer, but still correct.
  const [removed, added] = [before, after].map((text) => text.replace(/\n$/, "").split("\n")) as [string[], string[]];
  const header = [`--- a/${file}`, `+++ b/${file}`, `@@ -1,${removed.length} +1,${added.length} @@`];
  return [...header, ...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`), ""].join("\n");
}
