// Finds the artifacts that contain a secret, and deletes them. Searching the artifact's own bytes
// is not enough: a bundle is compressed, a patch may be escaped, and SQLite splits long values over
// pages. So the plain content that each artifact was made from is searched too.

import { readdirSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { FROZEN_DIFF } from "../../changes/artifacts.ts";
import type { SandboxChanges, SandboxSite } from "../../changes/changes.ts";
import { readValues } from "../../database/values.ts";
import { readChunks } from "../../files/chunks.ts";
import { readNewObjects } from "../../git/bundle.ts";
import { inCheckout } from "../../git/tree.ts";
import { databaseArtifact } from "../../protocol/databases.ts";
import { type Changes, changesByDatabase } from "../../protocol/diff.ts";
import { SUBMODULES_ARTIFACT } from "../../protocol/inputs.ts";
import { createMarkFinder } from "../../secrets/marks.ts";
import { createMasker } from "../../secrets/mask.ts";
import { knownSpellings, type Secrets } from "./job.ts";
import { maskChanges } from "./mask-changes.ts";
import type { ChangedSubmodule } from "./submodule-work.ts";

interface Result {
  folder: string;
  site: SandboxSite;
  headCommit: string | null;
  changes: SandboxChanges;
  submodules: ChangedSubmodule[];
}

/** Passes content to `take` in chunks, until `take` returns false. */
type Source = (take: (chunk: Uint8Array) => boolean) => Promise<void>;

/** report.html shows what these contain, so it is withheld whenever one of them is. */
const SHOWN_IN_REPORT = ["files.diff", "schema.diff", "db.diff.json"];
/**
 * summary.json has only counts. The others are made from the diff, which is checked as a value
 * below, and the server rewrites the frozen diff with secrets masked.
 */
const NOT_SEARCHED = ["summary.json", "report.html", "db.diff.json", FROZEN_DIFF];

/** What db.diff.json has. */
const allData = (changes: Changes): object[] =>
  changesByDatabase(changes).map(({ schema: _schema, row_context: _context, ...data }) => data);
/** What only the page shows. */
const allContext = (changes: Changes): unknown[] => changesByDatabase(changes).map(({ row_context }) => row_context);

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
    find(Buffer.from(JSON.stringify([allData(result.changes), allContext(result.changes), result.changes.warnings])));
    for (const source of [...sources.values()].flat()) await source(take);
  }

  const withheld: string[] = [];
  for (const [name, parts] of sources) if (await containsSecret(parts, spellings)) withheld.push(name);
  const { changes } = result;
  const masked = maskChanges(changes, spellings);
  if (!Bun.deepEquals(allData(masked), allData(changes))) withheld.push("db.diff.json");
  const shown = (one: typeof masked): unknown[] => [one.files, one.warnings, allContext(one)];
  const isShown = !Bun.deepEquals(shown(masked), shown(changes));
  if (isShown || withheld.some((name) => SHOWN_IN_REPORT.includes(name))) withheld.push("report.html");
  for (const name of withheld) rmSync(join(result.folder, name), { force: true });
  return { spellings, withheld: withheld.sort() };
}

function sourcesByArtifact({ folder, site, headCommit, changes, submodules }: Result): Map<string, Source[]> {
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
    if (!item.isFile() || NOT_SEARCHED.includes(name)) continue;
    sources.set(name, name.startsWith("outputs/") ? [text(name), file(name)] : [file(name)]);
  }
  sources.get("files.diff")?.push(objects(changes.tree));
  for (const { base, tree, checkout } of submodules) {
    sources.get(SUBMODULES_ARTIFACT)?.push((take) => readNewObjects({ base, tip: tree }, take, inCheckout(checkout)));
  }
  if (headCommit !== null && sources.has("changes.bundle")) sources.set("changes.bundle", [objects(headCommit)]);
  for (const [name, { databaseCompared, tables }] of changes.comparisons) {
    if (!databaseCompared) continue;
    const artifact = databaseArtifact(name);
    const changed = tables.map((table) => table.name);
    sources.get(artifact)?.push(async (take) => readValues(join(folder, artifact), changed, take));
  }
  return sources;
}

async function containsSecret(sources: Source[], spellings: Buffer[]): Promise<boolean> {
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
