// The child process behind `captureBaseline`: takes a SnapshotRequest on stdin, and prints a SnapshotReply.
import { type SnapshotReply, type SnapshotRequest, syncAndHash } from "./baseline.ts";
import { checkReading } from "./check.ts";
import { copyPages, vacuumInto } from "./copy.ts";
import { databaseError, isUnsupported } from "./errors.ts";
import { stampDatabase, takeFingerprint } from "./fingerprint.ts";
import { type Reading, readDatabase } from "./read.ts";

async function snapshot({ source, destination, pageCopy, busyTimeoutMs }: SnapshotRequest): Promise<SnapshotReply> {
  const fingerprint = await takeFingerprint(source);
  let settled = true;
  const copyBy = (copy: (reading: Reading) => void): void =>
    readDatabase(
      source,
      (reading) => {
        checkReading(reading, source);
        settled &&= reading.raw !== undefined && !reading.raw.wal?.pending;
        copy(reading);
      },
      busyTimeoutMs,
    );
  try {
    copyBy((reading) =>
      pageCopy && reading.raw ? copyPages(reading, reading.raw, destination) : vacuumInto(reading, destination),
    );
  } catch (error) {
    // VACUUM rebuilds the schema, which it can't where that names an application's own collation or function.
    if (!(error instanceof Error && isUnsupported(error.cause))) throw error;
    copyBy((reading) => {
      if (!reading.raw) throw error;
      copyPages(reading, reading.raw, destination);
    });
  }
  const unchanged = settled && stampDatabase(source).text === fingerprint;
  return { sha256: await syncAndHash(destination), fingerprint: unchanged ? fingerprint : null };
}

const request: SnapshotRequest = await Bun.stdin.json();
const reply = await snapshot(request).catch((thrown: unknown): SnapshotReply => {
  const { code, message, hint } = databaseError(thrown, request.source);
  return { error: { code, message, hint } };
});
await Bun.write(Bun.stdout, JSON.stringify(reply));
