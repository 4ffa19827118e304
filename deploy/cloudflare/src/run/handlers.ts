// The handlers of the routes below /v1/runs/{id}. They run in that run's Durable Object, after
// router.ts has checked the token, the path and the method.
import type { Client } from "../../../../runtime/protocol/client.ts";
import { errorCode, errorMessage, TasukuError } from "../../../../runtime/protocol/errors.ts";
import { artifactHeaders, FILE_HEADERS } from "../../../../runtime/protocol/http.ts";
import { waitSeconds } from "../../../../runtime/protocol/parameters.ts";
import { knowsQueued, withKnownState } from "../../../../runtime/protocol/queue.ts";
import type { Handlers, OperationId, ROUTES } from "../../../../runtime/protocol/routes.ts";
import { callHandler, matchMethod, routesAt } from "../../../../runtime/protocol/routing.ts";
import { isFinished, type Run, TAIL_BYTES } from "../../../../runtime/protocol/run.ts";
import { notRunning, requireFilePath } from "../../../../runtime/protocol/run-files.ts";
import { runNotFound } from "../errors.ts";
import { validInput } from "../input.ts";
import { artifactKey, diffKey } from "./archive.ts";
import type { Journal } from "./journal.ts";
import { eventsReply, outputReply } from "./streams.ts";
import { withheldError } from "./withheld.ts";

export interface RunHandle {
  journal: Journal;
  store: R2Bucket;
  /** A client for the container, from when the run is submitted to it until the run has ended. */
  live(): Client | undefined;
  cancel(): void;
}

const PROGRESS_TIMEOUT_MS = 3000;
const DIFF_TIMEOUT_MS = 5 * 60_000;

/** The routes of one run, except its deletion, which is the registry's job. */
export type RunOperationId = Exclude<
  { [Id in OperationId]: (typeof ROUTES)[Id]["path"] extends `/v1/runs/{id}${string}` ? Id : never }[OperationId],
  "deleteRun"
>;

const HANDLERS: Handlers<RunHandle, RunOperationId> = {
  async getRun({ query, headers }, run) {
    return Response.json(withKnownState(await viewAfterWaiting(run, waitSeconds(query.wait)), knowsQueued(headers)));
  },
  async cancelRun(_input, run) {
    run.cancel();
    return Response.json(await viewAfterWaiting(run, Infinity));
  },
  getEvents: ({ headers }, { journal }) => eventsReply(journal, headers["last-event-id"] ?? 0, knowsQueued(headers)),
  getOutput: ({ params, query }, { journal }) =>
    outputReply(journal, params.stream, query.offset ?? 0, query.follow ?? false),
  getDiff: (_input, run) => diffReply(run),
  getFile: ({ params }, run) => fileReply(run, params.path),
  getArtifact: ({ params }, run) => artifactReply(run, params.name),
};

export function isRunOperation(operationId: OperationId): operationId is RunOperationId {
  return Object.hasOwn(HANDLERS, operationId);
}

export async function answerRun(request: Request, run: RunHandle): Promise<Response> {
  const atPath = routesAt(new URL(request.url).pathname);
  // During a deploy the caller may still be a Worker of the first release, which forwards a cancel as a GET.
  const match = matchMethod(atPath, request.method) ?? atPath[0];
  if (!match || !isRunOperation(match.operationId)) throw new TasukuError("not_found", "There is no such route.");
  return callHandler(HANDLERS, match.operationId, validInput(match, request), run);
}

async function waitForEnd(journal: Journal, seconds: number): Promise<void> {
  const until = Date.now() + seconds * 1000;
  while (!isFinished(journal.record.run.state) && Date.now() < until) {
    if (journal.removed) throw runNotFound();
    await journal.changes(Math.min(until - Date.now(), 60_000));
  }
}

async function viewAfterWaiting({ journal, live }: RunHandle, seconds: number): Promise<Run> {
  await waitForEnd(journal, seconds);
  const progress = await live()
    ?.getRun(journal.record.run.id, { signal: AbortSignal.timeout(PROGRESS_TIMEOUT_MS) })
    .catch(() => undefined);
  const { run } = journal.record;
  if (!progress || isFinished(run.state)) return run;
  const [stdout = run.stdout, stderr = run.stderr] = [progress.stdout, progress.stderr].map(
    ({ bytes, truncated, tail }) => ({ bytes, truncated, tail: tail.slice(-TAIL_BYTES) }),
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

const FILE_ERRORS = ["run_file_not_found", "run_file_not_readable", "run_not_running", "too_large"] as const;

/** Only the body is the container's. The run can take over its container, so the headers are ours. */
async function fileReply({ journal, live }: RunHandle, path: string): Promise<Response> {
  requireFilePath(path);
  const client = live();
  if (!client) throw notRunning(journal.outcome !== undefined);
  try {
    const { body } = await client.file(journal.record.run.id, path, { signal: AbortSignal.timeout(DIFF_TIMEOUT_MS) });
    return new Response(body, { headers: FILE_HEADERS });
  } catch (error) {
    if (journal.removed || !live()) throw notRunning(true);
    if (errorCode(error) === "not_found") {
      throw new TasukuError("server_too_old", "The container's image is too old to read a file.", { status: 422 });
    }
    const code = FILE_ERRORS.find((known) => known === errorCode(error)) ?? "inspection_failed";
    throw new TasukuError(code, errorMessage(error).slice(0, 2000));
  }
}

async function artifactReply({ journal, store }: RunHandle, wanted: string): Promise<Response> {
  const { run, address } = journal.record;
  const artifact = run.artifacts.find(({ name }) => name === wanted);
  const object = artifact && (await store.get(artifactKey(address, artifact)));
  if (artifact && object) return new Response(object.body, { headers: artifactHeaders(artifact) });
  const withheld = withheldError(run, wanted);
  if (withheld) throw withheld;
  const message = isFinished(run.state) ? "The run has no such artifact." : "The run has no artifacts until it ends.";
  throw new TasukuError("artifact_not_found", message);
}
