// A spare's copies of the included folders. They hold only folders and plain files, which are the same wherever the
// worktree lies. Each file has the stamp that its original had, and is used only if the original still has it.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
} from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { isDotenvFile } from "../../config/dotenv.ts";
import type { Project } from "../../project.ts";
import { COPY_FLAGS, keepPythonTime, leftOutTest, type Stock } from "../includes.ts";

/** A file's stamp, or a folder's entries. */
type Copied = number[] | { entries: Entries };
type Entries = [name: string, held: Copied][];
export type IncludedFolders = { path: string; held: Copied }[];

const COPIES_AT_ONCE = 8;
/** A file that changed more recently could change again and keep its stamp, where the clock is coarse. */
export const SETTLE_MS = 2000;

/** No program can set a change time, and every write, rename, link or change of mode moves it. */
export const stampOf = ({ dev, ino, mode, size, mtimeMs, ctimeMs }: Stats): number[] => [
  dev,
  ino,
  mode,
  size,
  mtimeMs,
  ctimeMs,
];

/** Copies on other threads, each in a folder of its own, since files are added to one folder in turn. */
async function stockTree(project: Project, source: string, destination: string): Promise<Entries> {
  const isLeftOut = leftOutTest(project);
  const root: Entries = [];
  const pending = [{ from: source, to: destination, entries: root }];
  const stockFolder = async ({ from, to, entries }: (typeof pending)[number]): Promise<void> => {
    project.signal.throwIfAborted();
    mkdirSync(to);
    for (const name of readdirSync(from)) {
      const [original, copy] = [`${from}/${name}`, `${to}/${name}`];
      const stats = isLeftOut(original) ? undefined : lstatSync(original, { throwIfNoEntry: false });
      if (stats?.isDirectory()) {
        const inner: Entries = [];
        entries.push([name, { entries: inner }]);
        pending.push({ from: original, to: copy, entries: inner });
      } else if (stats?.isFile() && !isDotenvFile(name) && stats.ctimeMs <= Date.now() - SETTLE_MS) {
        await copyFile(original, copy, COPY_FLAGS);
        keepPythonTime(original, copy);
        entries.push([name, stampOf(stats)]);
      }
    }
  };
  while (pending.length > 0) {
    const level = pending.splice(0).values();
    const work = async (): Promise<void> => {
      for (const folder of level) await stockFolder(folder);
    };
    const outcomes = await Promise.allSettled(Array.from({ length: COPIES_AT_ONCE }, work));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }
  return root;
}

export async function stockIncluded(project: Project, folder: string, includes: string[]): Promise<IncludedFolders> {
  const folders: IncludedFolders = [];
  for (const path of includes) {
    const from = join(project.top, path);
    const isWithinAnother = folders.some((other) => path.startsWith(`${other.path}/`));
    if (isWithinAnother || !existsSync(from) || !statSync(from).isDirectory() || leftOutTest(project)(from)) continue;
    folders.push({
      path,
      held: { entries: await stockTree(project, realpathSync(from), join(folder, String(folders.length))) },
    });
  }
  return folders;
}

/** Deletes the copies that are out of date, at once, so that this overlaps with the copying of the databases. */
export function includedStock(project: Project, folder: string, folders: IncludedFolders): Stock {
  const isLeftOut = leftOutTest(project);
  const checked = folders.flatMap(({ path, held }, index) => {
    const current = new Set<string>();
    const dropOutdated = (from: string, to: string, entry: Copied): void => {
      const stats = isLeftOut(from) ? undefined : lstatSync(from, { throwIfNoEntry: false });
      if (stats?.isDirectory() && !Array.isArray(entry)) {
        for (const [name, inner] of entry.entries) dropOutdated(`${from}/${name}`, `${to}/${name}`, inner);
      } else if (stats && Bun.deepEquals(stampOf(stats), entry)) current.add(from);
      else rmSync(to, { recursive: true });
    };
    if (!existsSync(join(project.top, path))) return [];
    const [source, copy] = [realpathSync(join(project.top, path)), join(folder, String(index))];
    dropOutdated(source, copy, held);
    return current.size > 0 ? { path, source, copy, current } : [];
  });
  return (path, source, destination) => {
    const found = checked.find((one) => one.path === path && one.source === source);
    if (found) renameSync(found.copy, destination);
    return found?.current;
  };
}
