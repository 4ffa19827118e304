// Stores one run in its Durable Object: its record, its events and its output. The run's secrets
// are never stored.

import type { Policy } from "../../../../runtime/egress/outbound/policy.ts";
import { TasukuError } from "../../../../runtime/protocol/errors.ts";
import type { RunEvent } from "../../../../runtime/protocol/events.ts";
import type { Origin } from "../../../../runtime/protocol/follow-up.ts";
import { requireFormatVersion } from "../../../../runtime/protocol/format-version.ts";
import { eventFrame } from "../../../../runtime/protocol/http.ts";
import type { Run, StreamName } from "../../../../runtime/protocol/run.ts";
import type { RunAddress } from "../durable-objects.ts";

export interface RunRecord {
  version: 1;
  address: RunAddress;
  run: Run;
  policy: Policy;
  /** The bearer token of this run's container. It is used for nothing else. */
  containerToken: string;
  deadline: number;
  maxOutputBytes: number;
  hadCredentials: boolean;
  submitted: boolean;
  origin?: Origin | undefined;
  /** For a follow-up turn: where in R2 the earlier run's artifacts are, by digest. */
  artifactKeys?: Record<string, string> | undefined;
  /** Why the controller is stopping the run. Only the first cause is kept. */
  stop?: "cancelled" | "interrupted";
}

export type LogName = "events" | StreamName;

/** `mark` is an event's id, or the offset at which a piece of output ends. A long event has several parts. */
export type Chunk = { mark: number; part: number; bytes: ArrayBuffer };

/** Below the 2 MB that a row can hold. */
const CHUNK_BYTES = 1024 * 1024;
/**
 * Enough for both streams at their maximum size, however much their events expand them. An object
 * can hold 10 GB.
 */
const MAX_STORED_BYTES = 4 * 1024 ** 3;

export class Journal {
  readonly record: RunRecord;
  removed = false;
  readonly #storage: DurableObjectStorage;
  readonly #waiting = new Set<() => void>();

  private constructor(storage: DurableObjectStorage, record: RunRecord) {
    this.#storage = storage;
    this.record = record;
  }

  static create(storage: DurableObjectStorage, record: RunRecord): Journal {
    storage.sql.exec("CREATE TABLE chunks (log TEXT, mark INT, part INT, bytes BLOB, PRIMARY KEY (log, mark, part))");
    const journal = new Journal(storage, record);
    journal.update({});
    journal.addEvent({ type: "state", state: record.run.state });
    return journal;
  }

  static open(storage: DurableObjectStorage): Journal | undefined {
    const record = storage.kv.get<RunRecord>("record");
    if (record) requireFormatVersion(record.version, 1, "The run's record");
    return record && new Journal(storage, record);
  }

  update(change: Partial<RunRecord>): void {
    this.#storage.kv.put("record", Object.assign(this.record, change));
    this.#wake();
  }

  /** The id of the last container event that was stored. A restarted object resumes from it. */
  get followed(): number {
    return this.#storage.kv.get<number>("followed") ?? 0;
  }

  set followed(id: number) {
    this.#storage.kv.put("followed", id);
  }

  /**
   * The run's result. It is saved here first, and clients see it once the container is destroyed
   * and the slot is free.
   */
  get outcome(): Run | undefined {
    return this.#storage.kv.get<Run>("outcome");
  }

  set outcome(run: Run) {
    this.#storage.kv.put("outcome", run);
  }

  /** The last event's id, or how much of a stream is kept. */
  end(log: LogName): number {
    const query = "SELECT coalesce(max(mark), 0) AS mark FROM chunks WHERE log = ?";
    return this.#storage.sql.exec<{ mark: number }>(query, log).one().mark;
  }

  requireSpace(): void {
    if (this.#storage.sql.databaseSize < MAX_STORED_BYTES) return;
    throw new TasukuError("too_large", `The run's events are larger than the limit of ${MAX_STORED_BYTES} bytes.`);
  }

  addEvent(event: RunEvent): void {
    const id = this.end("events") + 1;
    this.#append("events", new TextEncoder().encode(eventFrame(id, event)), () => id);
  }

  addOutput(stream: StreamName, bytes: Uint8Array): void {
    const start = this.end(stream);
    this.#append(stream, bytes, (length) => start + length);
  }

  /** Reads about a megabyte of the chunks after a position. */
  read(log: LogName, mark: number, part: number): Chunk[] {
    const query = "SELECT mark, part, bytes FROM chunks WHERE log = ? AND (mark, part) > (?, ?) ORDER BY mark, part";
    const chunks: Chunk[] = [];
    let length = 0;
    for (const chunk of this.#storage.sql.exec<Chunk>(`${query} LIMIT 512`, log, mark, part)) {
      chunks.push(chunk);
      length += chunk.bytes.byteLength;
      if (length >= CHUNK_BYTES) break;
    }
    return chunks;
  }

  /** Resolves to whether anything changed within the time. */
  changes(milliseconds: number): Promise<boolean> {
    return new Promise((resolve) => {
      const settle = (changed = true): void => {
        clearTimeout(timer);
        this.#waiting.delete(settle);
        resolve(changed);
      };
      const timer = setTimeout(() => settle(false), milliseconds);
      this.#waiting.add(settle);
    });
  }

  async remove(): Promise<void> {
    this.removed = true;
    this.#wake();
    await this.#storage.deleteAlarm();
    await this.#storage.deleteAll();
  }

  #append(log: LogName, bytes: Uint8Array, markAt: (length: number) => number): void {
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
      const piece = bytes.slice(start, start + CHUNK_BYTES);
      const row = [log, markAt(start + piece.length), start / CHUNK_BYTES, piece.buffer];
      this.#storage.sql.exec("INSERT INTO chunks VALUES (?, ?, ?, ?)", ...row);
    }
    this.#wake();
  }

  #wake(): void {
    for (const settle of [...this.#waiting]) settle();
  }
}
