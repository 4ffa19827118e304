import { DurableObject } from "cloudflare:workers";
import { requireFormatVersion } from "../../../runtime/protocol/format-version.ts";
import { labelPairs } from "../../../runtime/protocol/labels.ts";
import type { RunRequest } from "../../../runtime/protocol/request.ts";
import { isFinished, type RunState } from "../../../runtime/protocol/run.ts";
import { initialCounts, type RunCount } from "../../../runtime/protocol/run-counts.ts";
import type { RunFilter } from "../../../runtime/protocol/run-filter.ts";
import type { InstanceClass } from "../../../runtime/providers/profile.ts";
import { type RunAddress, runObject } from "./durable-objects.ts";
import { logError } from "./errors.ts";
import type { EarlierArtifacts } from "./run/follow-up.ts";
import { readSettings } from "./settings.ts";
import { deleteBlob } from "./store/blobs.ts";

export interface AdmissionRequest {
  id: string;
  digest: string;
  instanceClass: InstanceClass;
  /** The run as JSON, on its way to the run's object. It holds secrets, and is not stored. */
  request: string;
  blobs: string[];
  earlier?: EarlierArtifacts | undefined;
}

export type Admission = { outcome: "created" | "existing"; address: RunAddress } | { outcome: "conflict" | "full" };

export interface Overview {
  instanceId: string;
  active: number;
  queued: number;
  finished: Record<string, number>;
}

/** `state` is null while the run holds a slot, and for a run of the first release. Its object knows it then. */
type Row = {
  position: number;
  id: string;
  key: string;
  instanceClass: InstanceClass;
  digest: string;
  state: RunState | null;
};

/** `runs.blobs` lists the digests that a run names, and the key of the run that it continues. */
const SCHEMA = `
  CREATE TABLE runs (
    position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, key TEXT UNIQUE, instanceClass TEXT, digest TEXT,
    blobs TEXT, finishedAt INT);
  CREATE INDEX runs_by_end ON runs (finishedAt);
  CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, usedAt INT);
  CREATE TABLE totals (state TEXT PRIMARY KEY, count INT)`;
/** Added to the first release's tables. That release can still read them, so the version stays. */
const ADDITIONS = `
  ALTER TABLE runs ADD COLUMN state TEXT;
  ALTER TABLE runs ADD COLUMN labels TEXT;
  CREATE TABLE counters (name TEXT, labels TEXT, value REAL, PRIMARY KEY (name, labels))`;
const SWEEP_MS = 60_000;
const SWEEP_BATCH = 200;

const addressOf = ({ instanceClass, key }: Row): RunAddress => ({ instanceClass, key });

/**
 * The single Durable Object that lists every run and blob. It admits runs, and deletes what is past
 * the retention time.
 */
export class Registry extends DurableObject {
  /**
   * Runs whose object is still being started. Look-ups wait for these, and the sweep skips them.
   */
  readonly #starting = new Map<string, Promise<void>>();

  constructor(ctx: DurableObjectState, env: Cloudflare.Env) {
    super(ctx, env);
    const { kv, sql } = ctx.storage;
    if (kv.get("version") === undefined) {
      sql.exec(SCHEMA);
      kv.put("version", 1);
      kv.put("instanceId", crypto.randomUUID());
    }
    requireFormatVersion(kv.get("version"), 1, "The registry");
    if (this.#query("SELECT 1 FROM sqlite_master WHERE name = 'counters'").length === 0) sql.exec(ADDITIONS);
    this.#count(initialCounts());
  }

  overview(): Overview {
    const totals = this.#query<{ state: string; count: number }>("SELECT * FROM totals");
    return {
      // It is stored with the run ids and survives deploys. A client uses it to learn whether a
      // retry could start a run twice.
      instanceId: String(this.ctx.storage.kv.get("instanceId")),
      active: this.#holdingSlots().length,
      queued: this.#queued().length,
      finished: Object.fromEntries(totals.map(({ state, count }) => [state, count])),
    };
  }

  counters(): RunCount[] {
    const rows = this.#query<{ name: RunCount["name"]; labels: string; value: number }>("SELECT * FROM counters");
    return rows.map((row) => ({ ...row, labels: JSON.parse(row.labels) }));
  }

  async admit({ id, digest, instanceClass, request, blobs, earlier }: AdmissionRequest): Promise<Admission> {
    const run: RunRequest = JSON.parse(request);
    // Nothing is awaited between these checks and the insert.
    const [known] = this.#query<Row>("SELECT * FROM runs WHERE id = ?", id);
    if (known) {
      if (known.digest !== digest) return { outcome: "conflict" };
      await this.#starting.get(id);
      return { outcome: "existing", address: addressOf(known) };
    }
    this.#advanceQueue();
    const isQueued = !this.#hasSlot(instanceClass);
    const mayWait = !!run.queue_seconds && this.#queued().length < readSettings(this.env).maxQueued;
    if (isQueued && !mayWait) return { outcome: "full" };
    const address = { instanceClass, key: crypto.randomUUID() };
    const insert =
      "INSERT INTO runs (id, key, instanceClass, digest, blobs, state, labels) VALUES (?, ?, ?, ?, ?, ?, ?)";
    const needs = [...blobs, earlier?.runKey ?? ""].join(" ").trim();
    const labels = JSON.stringify(labelPairs(run.labels));
    this.#query(insert, id, address.key, instanceClass, digest, needs, isQueued ? "queued" : null, labels);
    const starting = this.#start(address, id, run, isQueued, earlier).finally(() => this.#starting.delete(id));
    this.#starting.set(id, starting);
    await Promise.all([starting, this.#scheduleSweep()]);
    return { outcome: "created", address };
  }

  async find(id: string): Promise<RunAddress | undefined> {
    await this.#starting.get(id)?.catch(() => {});
    return this.#query<Row>("SELECT * FROM runs WHERE id = ?", id).map(addressOf)[0];
  }

  /** Newest first. It includes the runs whose state only their object knows, so the caller filters again. */
  list(before: number, limit: number, { state, label = [] }: RunFilter = {}): Row[] {
    const page = `SELECT * FROM runs WHERE position < ?1
      AND (?3 IS NULL OR state IS NULL OR state IN (SELECT value FROM json_each(?3)))
      AND NOT EXISTS (SELECT value FROM json_each(?4) EXCEPT SELECT value FROM json_each(runs.labels))
      ORDER BY position DESC LIMIT ?2`;
    return this.#query<Row>(page, before, limit, state ? JSON.stringify(state) : null, JSON.stringify(label));
  }

  /** A queued run asks this when it is woken, and now and then in case that call was lost. */
  holdsSlot(key: string): boolean {
    this.#advanceQueue();
    return this.#holdingSlots().some((row) => row.key === key);
  }

  finish(key: string, state: RunState, counts: RunCount[] = []): void {
    const free = "UPDATE runs SET finishedAt = ?, state = ? WHERE key = ? AND finishedAt IS NULL RETURNING blobs";
    for (const { blobs } of this.#query<{ blobs: string }>(free, Date.now(), state, key)) {
      this.#count(counts);
      this.#query("INSERT INTO totals VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1", state);
      this.#query("UPDATE blobs SET usedAt = ? WHERE instr(?, sha256)", Date.now(), blobs);
    }
    this.#advanceQueue();
  }

  async remove(address: RunAddress): Promise<void> {
    await runObject(this.env, address).remove(address);
    this.#query("DELETE FROM runs WHERE key = ?", address.key);
    this.#advanceQueue();
  }

  async touchBlob(sha256: string): Promise<void> {
    this.#query("INSERT OR REPLACE INTO blobs VALUES (?, ?)", sha256, Date.now());
    await this.#scheduleSweep();
  }

  override async alarm(): Promise<void> {
    const failed = (error: unknown): void => logError("A clean-up step failed, and will be retried", error);
    try {
      const cutoff = Date.now() - readSettings(this.env).retentionMs;
      for (const row of this.#unfinished()) await this.#reconcile(row).catch(failed);
      const continued = "SELECT 1 FROM runs AS next WHERE next.finishedAt IS NULL AND instr(next.blobs, runs.key)";
      const expired = `SELECT * FROM runs WHERE finishedAt < ? AND NOT EXISTS (${continued}) LIMIT ?`;
      for (const row of this.#query<Row>(expired, cutoff, SWEEP_BATCH)) {
        await this.remove(addressOf(row)).catch(failed);
      }
      for (let count = 0; count < SWEEP_BATCH && (await this.#sweepOneBlob(cutoff)); ) count++;
    } finally {
      if (this.#query("SELECT 1 FROM runs UNION ALL SELECT 1 FROM blobs LIMIT 1").length > 0) {
        await this.ctx.storage.setAlarm(this.#nextSweep());
      }
    }
  }

  async #start(
    address: RunAddress,
    id: string,
    request: RunRequest,
    isQueued: boolean,
    earlier?: EarlierArtifacts,
  ): Promise<void> {
    try {
      await runObject(this.env, address).start(address, id, request, isQueued, earlier?.keys);
    } catch (error) {
      // The run may have started despite the error. Ask its object before forgetting it, so that a
      // retry never starts it twice.
      if (await runObject(this.env, address).state()) return;
      this.#query("DELETE FROM runs WHERE key = ?", address.key);
      throw error;
    }
  }

  /** Frees the slot of a run whose start or end was lost in a restart. */
  async #reconcile(row: Row): Promise<void> {
    if (this.#starting.has(row.id)) return;
    const state = await runObject(this.env, row).state();
    if (!state) await this.remove(addressOf(row));
    else if (isFinished(state)) this.finish(row.key, state);
  }

  /**
   * Blocks all other calls, so that a blob can't be deleted just after a client was told that it
   * exists.
   */
  #sweepOneBlob(cutoff: number): Promise<boolean> {
    return this.ctx.blockConcurrencyWhile(async () => {
      // A finished run counts too, since a follow-up turn starts from its blobs.
      const inUse = "SELECT 1 FROM runs WHERE instr(runs.blobs, sha256)";
      const unused = `SELECT sha256 FROM blobs WHERE usedAt < ? AND NOT EXISTS (${inUse}) LIMIT 1`;
      const [blob] = this.#query<{ sha256: string }>(unused, cutoff);
      if (!blob) return false;
      await deleteBlob(this.env.STORE, blob.sha256);
      this.#query("DELETE FROM blobs WHERE sha256 = ?", blob.sha256);
      return true;
    });
  }

  async #scheduleSweep(): Promise<void> {
    if ((await this.ctx.storage.getAlarm()) === null) await this.ctx.storage.setAlarm(this.#nextSweep());
  }

  #nextSweep(): number {
    return Date.now() + Math.min(SWEEP_MS, readSettings(this.env).retentionMs);
  }

  #count(counts: RunCount[]): void {
    const add = "INSERT INTO counters VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value";
    for (const { name, labels, value } of counts) this.#query(add, name, JSON.stringify(labels), value);
  }

  /** Gives free slots to the oldest queued runs. One whose class is full doesn't hold up another class. */
  #advanceQueue(): void {
    const full = new Set<InstanceClass>();
    for (const row of this.#queued()) {
      if (full.has(row.instanceClass) || !this.#hasSlot(row.instanceClass)) {
        full.add(row.instanceClass);
        continue;
      }
      this.#query("UPDATE runs SET state = NULL WHERE key = ?", row.key);
      const woken = runObject(this.env, row).wake();
      this.ctx.waitUntil(woken.catch((error: unknown) => logError("A queued run was not woken", error)));
    }
  }

  #hasSlot(instanceClass: InstanceClass): boolean {
    const { maxRunning, maxInstances } = readSettings(this.env);
    const active = this.#holdingSlots();
    const ofClass = active.filter((row) => row.instanceClass === instanceClass);
    return active.length < maxRunning && ofClass.length < maxInstances[instanceClass];
  }

  #queued(): Row[] {
    return this.#unfinished().filter(({ state }) => state === "queued");
  }

  #holdingSlots(): Row[] {
    return this.#unfinished().filter(({ state }) => state !== "queued");
  }

  #unfinished(): Row[] {
    return this.#query<Row>("SELECT * FROM runs WHERE finishedAt IS NULL ORDER BY position");
  }

  #query<T extends Record<string, SqlStorageValue>>(query: string, ...values: SqlStorageValue[]): T[] {
    return this.ctx.storage.sql.exec<T>(query, ...values).toArray();
  }
}
