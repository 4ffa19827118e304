// Stores one fork as it is now, beside a running app, and compares it with its last checkpoint. Both
// happen in one read transaction, so the counts describe exactly what was stored.
import { existsSync, lstatSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import {
  type DatabaseChanges,
  databaseFileProblem,
  failedComparison,
  notCompared,
} from "../../changes/database-changes.ts";
import { baselinePath } from "../../database/baseline.ts";
import { checkReading } from "../../database/check.ts";
import { diffReadings } from "../../database/diff.ts";
import { isUnsupported } from "../../database/errors.ts";
import { stampDatabase } from "../../database/fingerprint.ts";
import {
  type ByteSource,
  type Image,
  type ImageStore,
  isSameImage,
  sameRanges,
  storeImage,
} from "../../database/images/image.ts";
import { fileSource, readingSource } from "../../database/images/sources.ts";
import { viewImage } from "../../database/images/view.ts";
import { type Reading, readDatabase } from "../../database/read.ts";
import { selectNumber } from "../../database/sql.ts";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { SavedDatabase } from "../ledger/checkpoints.ts";

const MAX_SETTLING_MS = 20;

type Content = Pick<SavedDatabase, "image" | "problem" | "wal" | "schema_counter" | "fingerprint">;

export interface SaveJob {
  store: ImageStore;
  path: string;
  baseline_sha256: string | null;
  earlier: SavedDatabase;
  scratch: string;
  isBookkeeping(table: string): boolean;
  busyTimeoutMs?: number | undefined;
}

export interface SavedContent {
  content: Content;
  /** Undefined if it has the same bytes as before. */
  changes: DatabaseChanges | undefined;
}

export function hasSameBytes(one: Content, other: Content): boolean {
  return Bun.deepEquals([one.image, one.wal], [other.image, other.wal]);
}

/** Blocks the thread. A file that is missing or corrupt is recorded as such, and is no error. */
export async function storeFork(job: SaveJob): Promise<SavedContent> {
  const { path, earlier } = job;
  const fileProblem = databaseFileProblem(path);
  if (fileProblem) return saveUnreadable(job, fileProblem);
  // Taken first: a write during the reading then counts as a change since.
  const stamp = stampDatabase(path);
  if (stamp.text === earlier.fingerprint) return { content: earlier, changes: undefined };
  // A write within one tick of the file system's clock could leave the stamp as it is.
  if (stamp.unsettledMs > 0) await Bun.sleep(Math.min(stamp.unsettledMs, MAX_SETTLING_MS));
  const fingerprint = stamp.unsettledMs <= MAX_SETTLING_MS ? stamp.text : null;
  try {
    return readDatabase(path, (reading) => saveReading(job, reading, fingerprint), job.busyTimeoutMs);
  } catch (error) {
    if (!(error instanceof TasukuError)) throw error;
    const isDamaged = ["not_a_database", "database_corrupt"].includes(error.code) || isUnsupported(error.cause);
    if (!isDamaged) throw error;
    return saveUnreadable(job, { code: error.code, message: `The database could not be read: ${error.message}` });
  }
}

/** Without its baseline, all of the file is stored. */
function usableBaseline({ store, baseline_sha256 }: SaveJob): string | null {
  return baseline_sha256 && existsSync(baselinePath(store.baselines, baseline_sha256)) ? baseline_sha256 : null;
}

function saveReading(job: SaveJob, reading: Reading, fingerprint: string | null): SavedContent {
  checkReading(reading, job.path);
  const folder = mkdtempSync(join(job.scratch, "save-"));
  const schema_counter = selectNumber(reading.db, "PRAGMA schema_version");
  using source = readingSource(reading, join(folder, "rows"));
  const { image, changes } = storeAndCompare(job, source, reading, folder);
  // A commit whose frames are written already can appear with no further write to any file.
  const isSettled = reading.raw !== undefined && !reading.raw.wal?.pending;
  const content = { image, problem: null, wal: null, schema_counter, fingerprint: isSettled ? fingerprint : null };
  return { content, changes };
}

function storeAndCompare(
  job: SaveJob,
  source: ByteSource,
  reading: Reading,
  folder: string,
): { image: Image; changes: DatabaseChanges | undefined } {
  const { store, earlier } = job;
  const baseline = usableBaseline(job);
  if (earlier.problem || !earlier.image) {
    const message = "The database could not be read at the checkpoint before, so it was not compared.";
    return {
      image: storeImage(store, source, baseline),
      changes: notCompared({ code: "database_unreadable", message }),
    };
  }
  try {
    const image = storeImage(store, source, baseline, earlier.image);
    if (isSameImage(image, earlier.image)) return { image, changes: undefined };
    const view = viewImage(store, earlier.image, folder);
    const options = { samples: 0, judge: job, isKnownSame: sameRanges(store, earlier.image, image) };
    return {
      image,
      changes: compare(() => view.read((before) => diffReadings(before, reading, view.attach, options))),
    };
  } catch (error) {
    if (errorCode(error) !== "checkpoint_damaged") throw error;
    // Share nothing with a damaged image.
    return { image: storeImage(store, source, baseline), changes: failedComparison(error) };
  }
}

function compare(diff: () => ReturnType<typeof diffReadings>): DatabaseChanges {
  try {
    return { ...diff(), databaseCompared: true };
  } catch (error) {
    return failedComparison(error);
  }
}

/** Keeps the bytes, from which rows may still be recovered. Follows no link: one could lead to a real database. */
function saveUnreadable(job: SaveJob, problem: Warning): SavedContent {
  const storeFile = (path: string, baseline: string | null): Image | null => {
    if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) return null;
    using source = fileSource(path);
    return storeImage(job.store, source, baseline);
  };
  const image = storeFile(job.path, usableBaseline(job));
  const wal = image && storeFile(`${job.path}-wal`, null);
  const content = { image, problem, wal, schema_counter: 0, fingerprint: null };
  return { content, changes: hasSameBytes(content, job.earlier) ? undefined : notCompared(problem) };
}
