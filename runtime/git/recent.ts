// Git compares file times to the second, so it reads in full each file written in the same second as the index:
// after a checkout, most of them, at every diff. Finer times tell the same without reading any.
import { lstatSync, type PathLike, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const MARK = "statebox-checkout";

function stampOf(gitDir: string): string | undefined {
  const stats = statSync(join(gitDir, "index"), { bigint: true, throwIfNoEntry: false });
  // A file system with whole seconds knows no more than git does.
  return stats && stats.mtimeNs % 1_000_000_000n !== 0n ? `${stats.ino} ${stats.size} ${stats.mtimeNs}` : undefined;
}

/** Vouches that no file was edited between the start of a checkout and the writing of the present index. */
export function markCheckout({ worktree, gitDir }: { worktree: string; gitDir: string }): void {
  // Another file system may have another clock, or a coarser one, and its times say nothing beside the index's.
  const sharesClock = statSync(worktree).dev === statSync(gitDir).dev;
  writeFileSync(join(gitDir, MARK), (sharesClock && stampOf(gitDir)) || "");
}

/**
 * If the index is still that of the checkout, makes git trust every time in `copy`, which was just made of it.
 * Returns the test for the files that git then misses: those edited later in that same second.
 */
export function trustCheckout(gitDir: string, copy: string): ((file: PathLike) => boolean) | undefined {
  const mark = join(gitDir, MARK);
  if (!statSync(mark, { throwIfNoEntry: false })?.isFile() || readFileSync(mark, "utf8") !== stampOf(gitDir))
    return undefined;
  const written = statSync(join(gitDir, "index")).mtimeMs;
  const nextSecond = Math.floor(written / 1000) + 1;
  utimesSync(copy, nextSecond, nextSecond);
  return (file) => {
    try {
      const { ctimeMs, mtimeMs } = lstatSync(file);
      return ctimeMs >= written && mtimeMs < nextSecond * 1000;
    } catch {
      return false;
    }
  };
}
