// A store of small pieces of bytes, each kept once under its SHA-256 and checked against it when read.
// It is one SQLite file, so a write that is killed or fills the disk leaves what was there before.
import type { Database } from "bun:sqlite";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import { requireFormatVersion } from "../../protocol/format-version.ts";
import { databaseError } from "../errors.ts";
import { openDatabase } from "../open.ts";
import { selectColumn, selectNumber } from "../sql.ts";

const FORMAT_VERSION = 1;
const BUSY_TIMEOUT_MS = 60_000;
/** Each removal is a small transaction, so that its journal fits on a nearly full disk. */
const REMOVAL_BATCH = 500;

export interface ChunkStore extends Disposable {
  /** Returns the digest, in hex. */
  put(bytes: Uint8Array): string;
  get(digest: string): Buffer;
  /** All of the work's chunks are on the disk when this returns, or none is. */
  transaction<T>(work: () => T): T;
  /** Removes every other chunk, and gives the space back to the file system. */
  keepOnly(digests: Set<string>): void;
}

export const digestOf = (bytes: Uint8Array): string => Bun.CryptoHasher.hash("sha256", bytes, "hex");

export function damagedImage(reason: string, cause?: unknown): TasukuError {
  const hint = "Use another checkpoint, or put .statebox back from a backup.";
  return new TasukuError("checkpoint_damaged", `A stored database is damaged: ${reason}.`, { hint, cause });
}

/** The file is opened, or made, at the first use. */
export function openChunkStore(path: string): ChunkStore {
  let opened: Database | undefined;
  const use = <T>(work: (db: Database) => T): T => {
    try {
      opened ??= connect(path);
      return work(opened);
    } catch (error) {
      const known = databaseError(error, path);
      const isDamaged = known !== error && ["not_a_database", "database_corrupt"].includes(known.code);
      throw isDamaged ? damagedImage(`${path} is corrupt`, error) : known;
    }
  };
  return {
    put(bytes) {
      const digest = digestOf(bytes);
      // Storing a chunk again repairs a damaged copy of it.
      const upsert = `INSERT INTO chunks VALUES (?, ?)
        ON CONFLICT (digest) DO UPDATE SET bytes = excluded.bytes WHERE bytes IS NOT excluded.bytes`;
      use((db) => db.query(upsert).run(Buffer.from(digest, "hex"), bytes));
      return digest;
    },
    get(digest) {
      const select = "SELECT CAST(bytes AS BLOB) FROM chunks WHERE digest = ?";
      const bytes = use((db) => db.query(select).values(Buffer.from(digest, "hex"))[0]?.[0]);
      if (!(bytes instanceof Uint8Array)) throw damagedImage(`${path} lacks a part of it`);
      if (digestOf(bytes) !== digest) throw damagedImage(`a part of it in ${path} does not match its digest`);
      return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    },
    transaction: (work) => use((db) => db.transaction(work).immediate()),
    keepOnly: (digests) => use((db) => removeOthers(db, digests)),
    [Symbol.dispose]: () => opened?.close(),
  };
}

function connect(path: string): Database {
  mkdirSync(dirname(path), { recursive: true });
  try {
    // It holds rows of databases that may be private.
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  }
  using onFailure = new DisposableStack();
  const db = onFailure.use(openDatabase(path, "write", BUSY_TIMEOUT_MS));
  const version = selectNumber(db, "PRAGMA user_version");
  if (version === 0) {
    // Large pages, because a chunk of 4 KiB just fails to fit a page of that size.
    db.run("PRAGMA page_size = 32768; PRAGMA auto_vacuum = FULL");
    const create = db.transaction(() => {
      db.run("CREATE TABLE IF NOT EXISTS chunks (digest BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL)");
      db.run(`PRAGMA user_version = ${FORMAT_VERSION}`);
    });
    create.immediate();
  } else requireFormatVersion(version, FORMAT_VERSION, path);
  // A purged sandbox's rows must not stay behind in free space.
  db.run("PRAGMA secure_delete = ON");
  onFailure.move();
  return db;
}

function removeOthers(db: Database, kept: Set<string>): void {
  // Newest first: those are at the end of the file, so fewer pages must move when it shrinks.
  const all = selectColumn<string>(db, "SELECT lower(hex(digest)) FROM chunks ORDER BY +rowid DESC");
  const unused = all.filter((digest) => !kept.has(digest));
  const remove = db.transaction((digests: string[]) => {
    for (const digest of digests) db.query("DELETE FROM chunks WHERE digest = ?").run(Buffer.from(digest, "hex"));
  });
  for (let start = 0; start < unused.length; start += REMOVAL_BATCH) {
    remove.immediate(unused.slice(start, start + REMOVAL_BATCH));
  }
}
