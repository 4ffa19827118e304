// Saves a database that may be damaged, or may not be a database at all.
import { copyFileSync, lstatSync } from "node:fs";
import { errorCode } from "../protocol/errors.ts";
import { exportDatabase } from "./export.ts";
import { withSidecars } from "./sidecars.ts";

/** Follows no link: it does nothing unless `source` is a regular file. */
export function saveDatabase(source: string, destination: string): void {
  const kinds = withSidecars(source).map((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (!kinds[0]?.isFile()) return;
  try {
    if (kinds.every((stats) => !stats || stats.isFile())) {
      exportDatabase(source, destination);
      return;
    }
  } catch (error) {
    if (errorCode(error) === "disk_full") throw error;
  }
  // SQLite can't read the file. Keep its bytes, from which data may still be recovered.
  copyFileSync(source, destination);
  if (kinds[1]?.isFile()) copyFileSync(`${source}-wal`, `${destination}-wal`);
}
