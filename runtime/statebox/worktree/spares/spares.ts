// A spare is the slow part of a worktree, made ahead of time: the tracked files and the included folders. It is only
// a head start. A create moves its files into a new worktree and then takes all its usual steps, which skip what is
// already right. A spare has never been a sandbox, has no branch and no database, and is used once.
import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmdirSync } from "node:fs";
import { join, relative } from "node:path";
import { writeFileAtomic } from "../../../files/atomic-write.ts";
import { removeTree } from "../../../files/folders.ts";
import { namesIn } from "../../../files/missing.ts";
import type { Checkout } from "../../../git/tree.ts";
import { errorCode } from "../../../protocol/errors.ts";
import { uncancellable } from "../../context.ts";
import { lock, type Project, worktreesFolder } from "../../project.ts";
import { findIncludes, type Stock } from "../includes.ts";
import { removeEmptyParents, removeStubbornTree, scratchPath } from "../worktrees.ts";
import { type IncludedFolders, includedStock, SETTLE_MS, stampOf, stockIncluded } from "./included.ts";
import { moveTracked, stockTracked, suitsCheckout, type TrackedFiles } from "./tracked.ts";

interface Manifest {
  version: number;
  tracked: TrackedFiles;
  included: IncludedFolders;
  /** Shows whether anything has touched the spare's own files since. */
  seal: string;
}

const VERSION = 2;
/** A spare has this name while it is made or removed, so that no create takes it. */
const UNREADY = "unready";

const manifestIn = (spare: string): string => join(spare, "manifest.json");
const filesIn = (spare: string): string => join(spare, "files");

export function sparesFolder(project: Project): string {
  return join(worktreesFolder(project), `.spares-${Bun.hash(relative(project.top, project.root)).toString(36)}`);
}

function readySpares(project: Project): string[] {
  const folder = sparesFolder(project);
  return namesIn(folder).flatMap((name) => (name === UNREADY ? [] : join(folder, name)));
}

function sealOf(spare: string): string {
  const names: string[] = [];
  const stamps: number[] = [];
  const visit = (folder: string): void => {
    for (const name of namesIn(folder)) {
      const stats = lstatSync(`${folder}/${name}`, { throwIfNoEntry: false });
      names.push(name);
      if (stats) stamps.push(...stampOf(stats));
      if (stats?.isDirectory()) visit(`${folder}/${name}`);
    }
  };
  visit(filesIn(spare));
  return new Bun.CryptoHasher("sha256").update(names.join("/")).update(new Float64Array(stamps)).digest("hex");
}

/** A rename has one winner, so no two commands get the same spare. */
function claim(spare: string, destination: string): boolean {
  try {
    renameSync(spare, destination);
    return true;
  } catch (error) {
    if (errorCode(error) === "ENOENT") return false;
    throw error;
  }
}

/** `asked` is when the spares were asked for. Every included file from before then is taken. */
async function makeSpare(project: Project, asked: number): Promise<void> {
  const spare = join(sparesFolder(project), UNREADY);
  const files = filesIn(spare);
  {
    using _ = await lock(project, "worktrees");
    mkdirSync(files, { recursive: true });
  }
  const tracked = await stockTracked(project, files);
  await Bun.sleep(Math.max(0, asked + SETTLE_MS - Date.now()));
  const included = await stockIncluded(project, files, await findIncludes(project));
  const manifest: Manifest = { version: VERSION, tracked, included, seal: sealOf(spare) };
  writeFileAtomic(manifestIn(spare), JSON.stringify(manifest));
  renameSync(spare, join(sparesFolder(project), crypto.randomUUID()));
}

/** Leaves `count` spares, of which at most `keep` are from before. Returns how many are ready. */
export async function setSpares(project: Project, count: number, keep = 0): Promise<number> {
  const unready = join(sparesFolder(project), UNREADY);
  using _ = await lock(project, "spares");
  const asked = Date.now();
  try {
    await removeStubbornTree(unready);
    for (const spare of readySpares(project).slice(keep)) if (claim(spare, unready)) await removeTree(unready);
    for (let missing = count - readySpares(project).length; missing > 0; missing--) {
      project.signal.throwIfAborted();
      await makeSpare(project, asked);
    }
    return readySpares(project).length;
  } catch (error) {
    project.signal.throwIfAborted();
    throw error;
  } finally {
    await removeTree(unready);
    await removeFolderIfEmpty(project);
  }
}

async function removeFolderIfEmpty(project: Project): Promise<void> {
  const folder = sparesFolder(project);
  using _ = await lock(uncancellable(project), "worktrees");
  if (existsSync(folder) && namesIn(folder).length === 0) rmdirSync(folder);
  removeEmptyParents(folder);
}

export const refillSpares = (project: Project): Promise<number> =>
  setSpares(project, project.config.worktree.spares, Number.POSITIVE_INFINITY);

function readManifest(spare: string): Manifest | undefined {
  try {
    const manifest: Manifest = JSON.parse(readFileSync(manifestIn(spare), "utf8"));
    return manifest.version === VERSION ? manifest : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Takes a spare, if there is one, and moves its tracked files into the empty `checkout`, where `tree` is to be
 * checked out next. Returns its included folders. The caller removes the sandbox's scratch path for a spare afterwards.
 */
export async function takeSpare(
  project: Project,
  id: string,
  checkout: Checkout,
  tree: string,
): Promise<Stock | undefined> {
  const spare = scratchPath(project, id, "spare");
  await removeTree(spare);
  if (!readySpares(project).some((ready) => claim(ready, spare))) return undefined;
  await removeFolderIfEmpty(project);
  const manifest = readManifest(spare);
  if (!manifest || manifest.seal !== sealOf(spare)) return undefined;
  if (await suitsCheckout(manifest.tracked, checkout, tree)) moveTracked(filesIn(spare), checkout);
  return includedStock(project, filesIn(spare), manifest.included);
}

/** With no spare, the included folders are copied in the same way while git writes the tracked files. */
export async function stockMeanwhile(project: Project, id: string, includes: string[]): Promise<Stock> {
  const folder = scratchPath(project, id, "spare");
  await removeTree(folder);
  mkdirSync(folder);
  const progress = project.reporter.progress("Copying included files");
  return includedStock(project, folder, await stockIncluded(project, folder, includes).finally(progress.finish));
}
