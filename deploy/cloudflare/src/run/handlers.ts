// The routes below /v1/runs/:id, answered in the run's own object. The Worker has checked token, path and method.
import type { Client } from "../../../../runtime/protocol/client.ts";
import { errorMessage, TasukuError } from "../../../../runtime/protocol/errors.ts";
import { artifactHeaders, parseCount, parseFlag, parseWait } from "../../../../runtime/protocol/http.ts";
import { isFinished, type Run, StreamName } from "../../../../runtime/protocol/run.ts";
import { decode } from "../../../../runtime/protocol/validate.ts";
import { runNotFound } from "../errors.ts";
import { artifactKey, diffKey } from "./archive.ts";
import type { Journal } from "./journal.ts";
import { eventsReply, outputReply } from "./streams.ts";

export interface RunHandle {
  journal: Journal;
  store: R2Bucket;
  /** The container's client, while it holds the run. */
  live(): Client | undefined;
  cancel(): void;
}

const PROGRESS_TIMEOUT_MS = 3000;
const DIFF_TIMEOUT_MS = 5 * 60_000;
const MAX_TAIL_CHARACTERS = 16 * 1024;

export async function answerRun(request: Request, run: RunHandle): Promise<Response> {
  const { pathname, searchParams } = new URL(request.url);
  const [route, ...rest] = pathname.split("/").slice(4);
  const { journal } = run;
  switch (route) {
    case "events":
      return eventsReply(journal, parseCount("last-event-id", request.headers.get("last-event-id")) ?? 0);
    case "output": {
      const offset = parseCount("offset", searchParams.get("offset")) ?? 0;
      const follow = parseFlag("follow", searchParams.get("follow"));
      return outputReply(journal, decode(StreamName, rest[0], "The stream's name"), offset, follow);
    }
    case "diff":
      return diffReply(run);
    case "artifacts":
      return artifactReply(run, rest.join("/"));
    case "cancel":
      run.cancel();
      return Response.json(await runAfter(run, Infinity));
    default:
      return Response.json(await runAfter(run, parseWait(searchParams.get("wait"))));
  }
}

async function waitForEnd(journal: Journal, seconds: number): Promise<void> {
  const until = Date.now() + seconds * 1000;
  while (!isFinished(journal.record.run.state) && Date.now() < until) {
    if (journal.removed) throw runNotFound();
    await journal.changes(Math.min(until - Date.now(), 60_000));
  }
}

async function runAfter({ journal, live }: RunHandle, seconds: number): Promise<Run> {
  await waitForEnd(journal, seconds);
  const progress = await live()
    ?.getRun(journal.record.run.id, { signal: AbortSignal.timeout(PROGRESS_TIMEOUT_MS) })
    .catch(() => undefined);
  const { run } = journal.record;
  if (!progress || isFinished(run.state)) return run;
  const [stdout = run.stdout, stderr = run.stderr] = [progress.stdout, progress.stderr].map(
    ({ bytes, truncated, tail }) => ({ bytes, truncated, tail: tail.slice(-MAX_TAIL_CHARACTERS) }),
  );
  return { ...run, stdout, stderr, base_commit: progress.base_commit?.slice(0, 64) ?? null };
}

async function diffReply({ journal, store, live }: RunHandle): Promise<Response> {
  const { record } = journal;
  const unavailable = (why: string): TasukuError => new TasukuError("diff_unavailable", `There is no diff: ${why}`);
  if (!record.submitted && !journal.outcome) throw unavailable("the run is still being prepared.");
  const diff = await live()
    ?.diff(record.run.id, { signal: AbortSignal.timeout(DIFF_TIMEOUT_MS) })
    .catch((error: unknown) => {
      if (!journal.removed && live()) throw unavailable(errorMessage(error).slice(0, 2000));
    });
  if (diff?.live) return Response.json({ ...diff, id: record.run.id, state: record.run.state });
  // The container has frozen its diff, so the run is about to finish.
  await waitForEnd(journal, 60);
  const frozen = isFinished(record.run.state) && (await store.get(diffKey(record.address)));
  if (frozen) return new Response(frozen.body, { headers: { "content-type": "application/json" } });
  throw unavailable(isFinished(record.run.state) ? "the run ended without one." : "the run is finishing.");
}

async function artifactReply({ journal, store }: RunHandle, encodedName: string): Promise<Response> {
  const { run, address } = journal.record;
  const wanted = decodeName(encodedName);
  const artifact = run.artifacts.find(({ name }) => name === wanted);
  const object = artifact && (await store.get(artifactKey(address, artifact)));
  if (artifact && object) return new Response(object.body, { headers: artifactHeaders(artifact) });
  const withheld = run.warnings.find(({ code }) => code === "secret_in_artifacts")?.message;
  if (wanted && withheld?.replace(/\.$/, "").split(/[:,] /).includes(wanted)) {
    throw new TasukuError("artifact_withheld", withheld);
  }
  const message = isFinished(run.state) ? "The run has no such artifact." : "The run has no artifacts until it ends.";
  throw new TasukuError("artifact_not_found", message);
}

function decodeName(encoded: string): string | undefined {
  try {
    return decodeURIComponent(encoded);
  } catch {
    return undefined;
  }
}
