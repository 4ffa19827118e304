// Where sandboxes differ from each other. Equal counts prove nothing, so each pair is really compared: the
// files as git trees, and the databases by the diff, which reads only the pages that differ.
import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { compareDatabase, databaseFileProblem } from "../../changes/database-changes.ts";
import { exportDatabase } from "../../database/export.ts";
import { fold } from "../../database/sql.ts";
import { sha256OfFile } from "../../files/sha256.ts";
import { listFileChanges, touchedPaths } from "../../git/changes.ts";
import type { TreeSnapshot } from "../../git/tree.ts";
import { aboutDatabase } from "../../protocol/databases.ts";
import { type Changes, changesByDatabase, type Diff } from "../../protocol/diff.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { type DatabaseFiles, databaseLabel, fileOf } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { refuseDiscarded } from "../sandboxes/lookup.ts";
import { changedDataFolders } from "../sandboxes/on-disk.ts";
import { presentDatabases } from "../sandboxes/present.ts";
import { presentFiles } from "../timeline/diff.ts";
import { makeScratch } from "../timeline/storage.ts";
import { distinctWarnings } from "../warnings.ts";
import { differentStart } from "./against.ts";
import type { Comparison, Difference } from "./comparison.ts";

type Item = Omit<Difference, "groups">;

interface Contender {
  sandbox: Sandbox;
  /** Against its own start. */
  diff: Diff | null;
}

interface Readable extends Contender {
  files: TreeSnapshot;
  databases: DatabaseFiles;
  /** What became of each file that it changed in a data folder, by the item's key. */
  dataFiles: Map<string, { item: Item; content: string }>;
}

interface Pair {
  ids: [string, string];
  items: Map<string, Item>;
  /** False if something was left out, so that they may differ in more. */
  isComplete: boolean;
}

const KINDS: Item["kind"][] = ["file", "schema", "rows", "data_file"];

/** SQLite's names ignore case. */
const keyOf = ({ kind, database, name }: Item): string =>
  JSON.stringify([KINDS.indexOf(kind), database, kind === "schema" || kind === "rows" ? fold(name) : name]);

export async function findDifferences(
  project: Project,
  contenders: Contender[],
): Promise<Omit<Comparison, "sandboxes">> {
  if (contenders.length < 2) return { differences: [], same: [], warnings: [] };
  using scratch = await makeScratch(project);
  const warnings: Warning[] = [];
  const all: Readable[] = [];
  for (const contender of contenders) {
    try {
      all.push(await read(project, contender, scratch.path));
    } catch (error) {
      if (!(error instanceof TasukuError) || error.code === "disk_full") throw error;
      const message = `${contender.sandbox.id} was not held against the others. ${error.message}`;
      warnings.push({ code: "sandbox_not_compared", message });
    }
  }
  const pairs: Pair[] = [];
  for (const [index, one] of all.slice(0, -1).entries()) {
    // The earlier side of a comparison must be a file that nothing writes to.
    const frozen = (name: string): string => join(scratch.path, `frozen-${name}`);
    for (const [name, file] of Object.entries(one.databases)) exportDatabase(file, frozen(name));
    for (const other of all.slice(index + 1)) {
      project.signal.throwIfAborted();
      pairs.push(await comparePair(project, { one, other, frozen }, warnings));
    }
  }

  const start = differentStart(all.map(({ sandbox }) => sandbox));
  if (start.length > 0) dropUntouched(project, all, pairs);
  const ids = all.map(({ sandbox }) => sandbox.id);
  const items = new Map(pairs.flatMap((pair) => [...pair.items]));
  const differences = [...items]
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .map(([, item]) => ({ ...item, groups: groupBy(ids, pairs, (pair) => agreesOn(pair, item)) }));
  const same = groupBy(ids, pairs, (pair) => pair.isComplete && pair.items.size === 0);
  return {
    differences,
    same: same.filter(({ length }) => length > 1),
    warnings: distinctWarnings([...start, ...warnings]),
  };
}

async function read(project: Project, contender: Contender, scratch: string): Promise<Readable> {
  const { sandbox } = contender;
  refuseDiscarded(sandbox);
  const files = await presentFiles(project, sandbox, scratch);
  const databases = presentDatabases(project, sandbox);
  for (const { name, compared } of contender.diff ? changesByDatabase(contender.diff) : []) {
    if (compared !== false && !databaseFileProblem(fileOf(databases, name))) continue;
    throw new TasukuError("database_unreadable", `Its ${databaseLabel(name)} can't be read.`);
  }
  const dataFiles: Readable["dataFiles"] = new Map();
  for (const { name, copy, changes } of changedDataFolders(project, sandbox)) {
    for (const { path, status } of changes) {
      const item: Item = { kind: "data_file", database: name, name: path };
      const content = status === "unreadable" ? `unreadable in ${sandbox.id}` : await contentOf(join(copy, path));
      dataFiles.set(keyOf(item), { item, content });
    }
  }
  return { ...contender, files, databases, dataFiles };
}

async function contentOf(path: string): Promise<string> {
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return `link to ${readlinkSync(path)}`;
  const parts = [path, `${path}-wal`].filter((file) => existsSync(file));
  return (await Promise.all(parts.map((file) => sha256OfFile(file)))).join();
}

async function comparePair(
  project: Project,
  { one, other, frozen }: { one: Readable; other: Readable; frozen(name: string): string },
  warnings: Warning[],
): Promise<Pair> {
  const files = await listFileChanges(one.files.tree, other.files.tree, other.files.reader);
  const leftOut = [one, other].flatMap(unseenIn);
  const items = fileItems(files);
  for (const [name, fork] of Object.entries(other.databases)) {
    const changes = compareDatabase({ baseline: frozen(name), fork, samples: 0 });
    leftOut.push(...changes.warnings);
    warnings.push(...changes.warnings.map((warning) => aboutDatabase(name, warning)));
    // Between two definitions of a table, what counts as updated depends on which comes first.
    const redefined = changes.schema.filter(({ type }) => type === "table").map((table) => table.name);
    const tables = changes.tables.filter(
      (table) => table.inserted + table.deleted > 0 || !redefined.includes(table.name),
    );
    items.push(...databaseItems(project, name, { schema: changes.schema, tables }));
  }
  for (const [key, { item }] of [...one.dataFiles, ...other.dataFiles]) {
    if (one.dataFiles.get(key)?.content !== other.dataFiles.get(key)?.content) items.push(item);
  }
  return {
    ids: [one.sandbox.id, other.sandbox.id],
    items: new Map(items.map((item) => [keyOf(item), item])),
    isComplete: leftOut.length === 0,
  };
}

/** Work that neither the tree nor the databases hold. */
function unseenIn({ files, diff }: Readable): Warning[] {
  return [...files.warnings, ...(diff?.warnings ?? []).filter(({ code }) => code === "database_not_configured")];
}

function fileItems(files: Changes["files"]): Item[] {
  return touchedPaths(files).map((name) => ({ kind: "file", database: null, name }));
}

/** A migration tool notes the time of each migration, so its own rows would tell any two sandboxes apart. */
function databaseItems(
  { isBookkeeping }: Project,
  database: string,
  { schema, tables }: Pick<Changes, "schema" | "tables">,
): Item[] {
  return [
    ...schema.map(({ type, name }): Item => ({ kind: "schema", database, name: `${type} ${name}` })),
    ...tables.flatMap(({ name }): Item[] => (isBookkeeping(name) ? [] : [{ kind: "rows", database, name }])),
  ];
}

/** What no sandbox changed differs only because they began at different times, as beside a running app. */
function dropUntouched(project: Project, all: Readable[], pairs: Pair[]): void {
  const changed = all.flatMap(({ diff, dataFiles }) => [
    ...fileItems(diff?.files ?? []),
    ...(diff ? changesByDatabase(diff) : []).flatMap((changes) => databaseItems(project, changes.name, changes)),
    ...[...dataFiles.values()].map(({ item }) => item),
  ]);
  const touched = new Set(changed.map(keyOf));
  for (const { items } of pairs) for (const key of items.keys()) if (!touched.has(key)) items.delete(key);
}

/** Two sandboxes agree on a table's rows only if they also agree on its definition. */
function agreesOn({ items }: Pair, item: Item): boolean {
  const definition: Item[] = item.kind === "rows" ? [{ ...item, kind: "schema", name: `table ${item.name}` }] : [];
  return [item, ...definition].every((one) => !items.has(keyOf(one)));
}

/** Each id joins the first group with all of whose members it agrees. */
function groupBy(ids: string[], pairs: Pair[], agrees: (pair: Pair) => boolean): string[][] {
  const agreeing = new Set(pairs.filter(agrees).map((pair) => pair.ids.join(" ")));
  const groups: string[][] = [];
  for (const id of ids) {
    const group = groups.find((members) => members.every((member) => agreeing.has(`${member} ${id}`)));
    if (group) group.push(id);
    else groups.push([id]);
  }
  return groups;
}
