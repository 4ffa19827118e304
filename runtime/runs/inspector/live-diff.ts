// The diff of a run that is still active. Each one starts an inspector, so concurrent requests
// share one.
import type { Diff } from "../../protocol/diff.ts";
import { errorCode, errorMessage, TasukuError } from "../../protocol/errors.ts";
import { maskText } from "../../secrets/mask.ts";
import type { Engine } from "../engine.ts";
import type { RunEntry } from "../storage/run-record.ts";
import { runInspector } from "./run-inspector.ts";

export interface LiveDiffs {
  /** Undefined once `close` has been called. */
  read(): Promise<Diff | undefined>;
  close(): Promise<void>;
}

/** Git fails when a file vanishes or shrinks while it is being read, which a busy run causes now and then. */
const ATTEMPTS = 3;

/**
 * Only one inspector runs at a time. Callers that arrive while it runs share the next one, so no
 * caller gets a diff that was started before its call.
 */
export function createLiveDiffs(engine: Engine, entry: RunEntry, secrets: readonly Buffer[]): LiveDiffs {
  const closed = new AbortController();
  let latest: Promise<unknown> = Promise.resolve();
  let waiting: Promise<Diff | undefined> | undefined;

  const compare = async (attempt: number): Promise<Diff | undefined> => {
    if (closed.signal.aborted) return undefined;
    const { run, plan } = entry;
    const empty = { id: run.id, state: run.state, live: true, files: [], schema: [], tables: [] };
    if (!plan) return empty;
    try {
      const job = { secrets: { spellings: secrets.map(String) }, signal: closed.signal };
      const { warnings, ...changes } = (await runInspector(engine, entry, plan, job)).changes;
      return { ...empty, ...changes, ...(warnings.length > 0 ? { warnings } : {}) };
    } catch (error) {
      if (closed.signal.aborted) return undefined;
      if (errorCode(error) === "git_failed" && attempt < ATTEMPTS) return compare(attempt + 1);
      throw new TasukuError("diff_unavailable", `The live diff failed: ${maskText(errorMessage(error), secrets)}`);
    }
  };

  return {
    read() {
      waiting ??= latest.then(() => {
        waiting = undefined;
        return compare(1);
      });
      latest = waiting.catch(() => undefined);
      return waiting;
    },
    async close() {
      closed.abort();
      await latest;
    },
  };
}
