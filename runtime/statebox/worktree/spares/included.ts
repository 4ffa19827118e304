// A spare's copies of the included folders. They hold only folders and plain files, which are the same wherever the
// worktree lies. Each file has the stamp that its original had, and is used only if the original still has it.
import { lstatSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { isDotenvFile } from "../../config/dotenv.ts";
import type { Project } from "../../project.ts";
import { copyPlainFile, findIncludes, leftOutTest, type Stock } from "../includes.ts";

/** A file's stamp, or a folder's entries. */
type Held = string | [name: string, held: Held][];
export type IncludedFolders = { path: string; held: Held }[];

/** A file that changed more recently could change again and keep its stamp, where the clock is coarse. */
export const SETTLE_MS = 2000;

/** No program can set a change time, and every write, rename, link or change of mode moves it. */
export const stampOf = ({ dev, ino, mode, size, mtimeMs, ctimeMs }: Stats): string =>
  `${dev} ${ino} ${mode} ${size} ${mtimeMs} ${ctimeMs}`;

export async function stockIncluded(project: Project, folder: string): Promise<IncludedFolders> {
  const isLeftOut = leftOutTest(project);
  const stock = (from: string, to: string): Held | undefined => {
    const stats = lstatSync(from, { throwIfNoEntry: false });
    if (!stats || isLeftOut(from)) return undefined;
    if (stats.isDirectory()) {
      mkdirSync(to);
      return readdirSync(from).flatMap((name): [string, Held][] => {
        const held = stock(join(from, name), join(to, name));
        return held ? [[name, held]] : [];
      });
    }
    if (!stats.isFile() || isDotenvFile(from) || stats.ctimeMs > Date.now() - SETTLE_MS) return undefined;
    copyPlainFile(from, to);
    return stampOf(stats);
  };
  const folders: IncludedFolders = [];
  for (const path of await findIncludes(project)) {
    const from = join(project.top, path);
    const isWithinAnother = folders.some((other) => path.startsWith(`${other.path}/`));
    if (isWithinAnother || !statSync(from, { throwIfNoEntry: false })?.isDirectory()) continue;
    const held = stock(realpathSync(from), join(folder, String(folders.length)));
    if (held) folders.push({ path, held });
  }
  return folders;
}

export function includedStock(project: Project, folder: string, folders: IncludedFolders): Stock {
  const isLeftOut = leftOutTest(project);
  return (path, source, destination) => {
    const current = new Set<string>();
    const dropOutdated = (from: string, to: string, held: Held): void => {
      const stats = isLeftOut(from) ? undefined : lstatSync(from, { throwIfNoEntry: false });
      if (stats?.isDirectory() && typeof held !== "string") {
        for (const [name, inner] of held) dropOutdated(`${from}/${name}`, `${to}/${name}`, inner);
      } else if (stats && stampOf(stats) === held) current.add(to);
      else rmSync(to, { recursive: true });
    };
    const index = folders.findIndex((one) => one.path === path);
    const found = folders[index];
    if (!found) return current;
    renameSync(join(folder, String(index)), destination);
    dropOutdated(source, destination, found.held);
    return current;
  };
}
