// Speeds up the diff of a fresh checkout. Git compares file times in whole seconds, so it rereads
// every file written in the same second as the index ("racy git"), which after a checkout is most
// of them. Sub-second times show which of those really changed, without reading any.
import { lstatSync, type PathLike, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../files/atomic-write.ts";

const MARK = "statebox-checkout";
const CLEAN = "clean";

function stampOf(gitDir: string): string | undefined {
  const stats = statSync(join(gitDir, "index"), { bigint: true, throwIfNoEntry: false });
  // A file system that stores whole seconds gives us nothing more than git has.
  return stats && stats.mtimeNs % 1_000_000_000n !== 0n ? `${stats.ino} ${stats.size} ${stats.mtimeNs}` : undefined;
}

/**
 * Records that no file was edited between the start of the checkout and the writing of the current
 * index.
 */
export function markCheckout({ worktree, gitDir }: { worktree: string; gitDir: string }): void {
  // File times can be compared with the index's only on the same file system: another may have a
  // different or coarser clock.
  const sharesClock = statSync(worktree).dev === statSync(gitDir).dev;
  writeFileSync(join(gitDir, MARK), (sharesClock && stampOf(gitDir)) || "");
}

/** Undefined if there is no mark, or the index has changed since. */
function readMark(gitDir: string): { stamp: string; isClean: boolean } | undefined {
  const mark = join(gitDir, MARK);
  if (!statSync(mark, { throwIfNoEntry: false })?.isFile()) return undefined;
  const [stamp, verdict] = readFileSync(mark, "utf8").split("\n");
  return stamp && stamp === stampOf(gitDir) ? { stamp, isClean: verdict === CLEAN } : undefined;
}

/** Like `trustCheckout`, for a caller that takes no second look: it acts only if an earlier one found nothing. */
export function trustCleanCheckout(gitDir: string, copy: string): void {
  if (readMark(gitDir)?.isClean) trustCheckout(gitDir, copy);
}

export interface SecondLook {
  /** Whether git would miss an edit to this file. */
  isMissed(file: PathLike): boolean;
  /**
   * Call it if no file was missed. Once the checkout's second has passed, none can be, so later
   * diffs skip this check.
   */
  recordClean(): void;
}

/**
 * If the index has not changed since the checkout, makes git trust the file times in `copy`, a
 * fresh copy of that index. Returns a test for the files that git would then miss: those edited
 * later in the same second.
 */
export function trustCheckout(gitDir: string, copy: string): SecondLook | undefined {
  const mark = readMark(gitDir);
  if (!mark) return undefined;
  const written = statSync(join(gitDir, "index")).mtimeMs;
  const nextSecond = Math.floor(written / 1000) + 1;
  utimesSync(copy, nextSecond, nextSecond);
  if (mark.isClean) return undefined;
  // By the file system's clock, which may not be ours. The copy's change time was set just now.
  const copied = statSync(copy);
  const isOver = copied.dev === statSync(gitDir).dev && copied.ctimeMs >= nextSecond * 1000;
  return {
    isMissed(file) {
      try {
        const { ctimeMs, mtimeMs } = lstatSync(file);
        return ctimeMs >= written && mtimeMs < nextSecond * 1000;
      } catch {
        return false;
      }
    },
    recordClean(): void {
      if (isOver) writeFileAtomic(join(gitDir, MARK), `${mark.stamp}\n${CLEAN}`);
    },
  };
}
