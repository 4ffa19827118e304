// Finds the artifacts that hold a secret, and deletes them. Most hold it in a form that a search of the file would
// miss (compressed, escaped, split over pages), so each is judged by the plain content that it was made from.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { FROZEN_DIFF } from "../../changes/artifacts.ts";
import type { SandboxChanges, SandboxSite } from "../../changes/changes.ts";
import { readValues } from "../../database/values.ts";
import { readChunks } from "../../files/chunks.ts";
import { readNewObjects } from "../../git/bundle.ts";
import { inCheckout } from "../../git/tree.ts";
import { createMarkFinder } from "../../secrets/marks.ts";
import { createMasker } from "../../secrets/mask.ts";
import type { Secrets } from "./job.ts";
import { maskChanges } from "./mask-changes.ts";

interface Result {
  folder: string;
  site: SandboxSite;
  headCommit: string | null;
  changes: SandboxChanges;
}

/** Hands its content to `take` until that returns false. */
type Source = (take: (chunk: Uint8Array) => boolean) => Promise<void>;

/** Each holds a part of the diff, or is made from one that does. */
const SHOWN_IN_REPORT = ["files.diff", "schema.diff", "db.diff.json"];
/** Counts and our own words only. The server writes the frozen diff again, masked. */
const NOT_FROM_THE_RUN = ["summary.json", "report.html", "db.diff.json", FROZEN_DIFF];

export function knownSpellings(secrets: Secrets): Buffer[] {
  return "spellings" in secrets ? secrets.spellings.map((spelling) => Buffer.from(spelling)) : [];
}

export async function withholdSecrets(
  result: Result,
  secrets: Secrets,
): Promise<{ spellings: Buffer[]; withheld: string[] }> {
  const spellings = knownSpellings(secrets);
  if ("spellings" in secrets && spellings.length === 0) return { spellings, withheld: [] };
  const sources = sourcesByArtifact(result);
  if ("marks" in secrets) {
    const find = createMarkFinder(secrets.marks, secrets.key, (secret) => spellings.push(secret));
    const take = (chunk: Uint8Array): boolean => {
      find(chunk);
      return true;
    };
    find(Buffer.from(JSON.stringify([result.changes.tables, result.changes.warnings])));
    for (const source of [...sources.values()].flat()) await source(take);
  }

  const withheld: string[] = [];
  for (const [name, parts] of sources) if (await holdsSecret(parts, spellings)) withheld.push(name);
  const { changes } = result;
  const masked = maskChanges(changes, spellings);
  if (!Bun.deepEquals(masked.tables, changes.tables)) withheld.push("db.diff.json");
  const isShown = !Bun.deepEquals([masked.files, masked.warnings], [changes.files, changes.warnings]);
  if (isShown || withheld.some((name) => SHOWN_IN_REPORT.includes(name))) withheld.push("report.html");
  for (const name of withheld) rmSync(join(result.folder, name), { force: true });
  return { spellings, withheld: withheld.sort() };
}

function sourcesByArtifact({ folder, site, headCommit, changes }: Result): Map<string, Source[]> {
  const text =
    (value: string): Source =>
    async (take) =>
      void take(Buffer.from(value));
  const file =
    (name: string): Source =>
    async (take) => {
      for await (const chunk of readChunks(join(folder, name))) if (!take(chunk)) return;
    };
  const objects =
    (tip: string): Source =>
    (take) =>
      readNewObjects({ base: site.baseCommit, tip }, take, inCheckout(site.checkout));

  const sources = new Map<string, Source[]>();
  for (const item of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const name = relative(folder, join(item.parentPath, item.name));
    if (!item.isFile() || NOT_FROM_THE_RUN.includes(name)) continue;
    sources.set(name, name.startsWith("outputs/") ? [text(name), file(name)] : [file(name)]);
  }
  sources.get("files.diff")?.push(objects(changes.tree));
  if (headCommit !== null && sources.has("changes.bundle")) sources.set("changes.bundle", [objects(headCommit)]);
  const database = join(folder, "sandbox.db");
  if (changes.databaseCompared && existsSync(database)) {
    const tables = changes.tables.map(({ name }) => name);
    sources.get("sandbox.db")?.push(async (take) => readValues(database, tables, take));
  }
  return sources;
}

async function holdsSecret(sources: Source[], spellings: Buffer[]): Promise<boolean> {
  if (spellings.length === 0) return false;
  for (const source of sources) {
    const masker = createMasker(spellings);
    await source((chunk) => {
      masker.push(chunk);
      return !masker.found();
    });
    masker.flush();
    if (masker.found()) return true;
  }
  return false;
}
