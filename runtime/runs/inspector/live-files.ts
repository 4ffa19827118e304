// Single files of a run that is still active. Each read starts an inspector, so a run's reads go
// one at a time.
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { notRunning } from "../../protocol/run-files.ts";
import { createMasker, maskText } from "../../secrets/mask.ts";
import type { Engine } from "../engine.ts";
import { createKeyedQueue } from "../keyed-queue.ts";
import type { RunEntry } from "../storage/run-record.ts";
import { FileReply } from "./job.ts";
import { callInspector } from "./run-inspector.ts";

export interface LiveFiles {
  /** `gone` aborts when the caller has left. */
  read(path: string, gone: AbortSignal): Promise<Buffer<ArrayBuffer>>;
  /** Resolves once nothing reads the worktree any more. */
  close(): Promise<void>;
}

export function createLiveFiles(engine: Engine, entry: RunEntry, secrets: readonly Buffer[]): LiveFiles {
  const closed = new AbortController();
  const inTurn = createKeyedQueue();
  const { paths } = entry;

  return {
    async read(path, gone) {
      if (entry.run.state !== "running") throw notRunning(closed.signal.aborted);
      const signal = AbortSignal.any([closed.signal, gone]);
      const job = { worktree: paths.worktree, path };
      const access = { read: [paths.worktree], write: [paths.inspection] };
      try {
        const read = (): Promise<FileReply> => callInspector(engine, paths, { job, access, schema: FileReply, signal });
        const { base64 } = await inTurn("", read, signal);
        const masker = createMasker(secrets);
        return Buffer.concat([masker.push(Buffer.from(base64, "base64")), masker.flush()]);
      } catch (thrown) {
        if (signal.aborted) throw notRunning(true);
        const { code, message } = toTasukuError(thrown, "inspection_failed");
        throw new TasukuError(code, maskText(message, secrets));
      }
    },
    close() {
      closed.abort();
      return inTurn("", async () => undefined);
    },
  };
}
