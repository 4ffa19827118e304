import { TasukuError } from "../../../../runtime/protocol/errors.ts";
import { INSTANCE_HEADER, instanceChanged, readJsonBody } from "../../../../runtime/protocol/http.ts";
import { waitSeconds } from "../../../../runtime/protocol/parameters.ts";
import { QUEUED_FEATURE } from "../../../../runtime/protocol/queue.ts";
import { requestedBlobs } from "../../../../runtime/protocol/request-databases.ts";
import { requestDigest } from "../../../../runtime/protocol/request-digest.ts";
import { decodeRunRequest } from "../../../../runtime/protocol/request-rules.ts";
import type { RouteInput } from "../../../../runtime/protocol/routes.ts";
import { isFinished, type Run } from "../../../../runtime/protocol/run.ts";
import { decode, invalid } from "../../../../runtime/protocol/validate.ts";
import { INSTANCE_CLASS_HEADER } from "../../../../runtime/providers/cloudflare.ts";
import { InstanceClass } from "../../../../runtime/providers/profile.ts";
import type { WorkerContext } from "../context.ts";
import { registry, runObject } from "../durable-objects.ts";
import { requireRoom } from "../input-room.ts";
import { outboundErrors } from "../outbound/policy.ts";
import { resolveFrom } from "../run/follow-up.ts";
import { blobKey } from "../store/blobs.ts";

const MAX_REQUEST_BYTES = 1024 * 1024;
const RETRY_AFTER_SECONDS = 2;

export async function createRun(
  { query, headers, request }: RouteInput<"createRun">,
  { env, settings }: WorkerContext,
): Promise<Response> {
  const wait = waitSeconds(query.wait);
  const requestedClass = request.headers.get(INSTANCE_CLASS_HEADER) ?? "standard";
  const instanceClass = decode(InstanceClass, requestedClass, `The header ${INSTANCE_CLASS_HEADER}`);
  const given = decodeRunRequest(await readJsonBody(request, MAX_REQUEST_BYTES));
  // A retry is answered even if the run that it started from is gone by now.
  const isRetry = given.from?.run && given.id && (await registry(env).find(given.id));
  const { request: run, earlier } = isRetry ? { request: given } : await resolveFrom(env, given);
  const errors = outboundErrors(run);
  if ((run.timeout_seconds ?? 0) > settings.maxTimeoutSeconds) {
    errors.push({ path: "/timeout_seconds", message: `must be at most ${settings.maxTimeoutSeconds}` });
  }
  if (run.cache) errors.push({ path: "/cache", message: "can't be kept here, as each run has a new container" });
  if (errors.length > 0) throw invalid("The request", errors.slice(0, 20));
  const instance = headers[INSTANCE_HEADER];
  if (instance !== undefined && instance !== (await registry(env).overview()).instanceId) throw instanceChanged();

  const id = run.id ?? crypto.randomUUID();
  const blobs = [...new Set(requestedBlobs(run).values())].filter((sha256) => !earlier?.keys[sha256]);
  if (blobs.length > 0 && !(await registry(env).find(id))) await requireBlobs(env, blobs);
  const keys = [...requestedBlobs(run).values()].map((sha256) => earlier?.keys[sha256] ?? blobKey(sha256));
  await requireRoom(env.STORE, keys, instanceClass, settings);
  const admissionRequest = {
    id,
    digest: await requestDigest({ ...given, id }),
    instanceClass,
    blobs,
    earlier,
    request: JSON.stringify(run),
  };
  const admission = await registry(env).admit(admissionRequest);
  if (!("address" in admission)) {
    if (admission.outcome === "conflict") throw new TasukuError("id_conflict", `The run ${id} has another request.`);
    const queue = run.queue_seconds ? ", and the queue is full" : "";
    const message = `There is no room for a run of the class ${instanceClass}${queue}.`;
    throw new TasukuError("at_capacity", message, { retryAfterSeconds: RETRY_AFTER_SECONDS });
  }

  const url = new URL(request.url);
  url.pathname = `/v1/runs/${id}`;
  const reply = await runObject(env, admission.address).fetch(url, { headers: QUEUED_FEATURE });
  if (!reply.ok) return reply;
  const current = await reply.json<Run>();
  const isAnswer = isFinished(current.state) || (wait === 0 && admission.outcome === "existing");
  return Response.json(current, { status: isAnswer ? 200 : 202 });
}

async function requireBlobs(env: Cloudflare.Env, blobs: string[]): Promise<void> {
  for (const sha256 of blobs) {
    await registry(env).touchBlob(sha256);
    if (await env.STORE.head(blobKey(sha256))) continue;
    throw new TasukuError("unknown_blob", `There is no blob ${sha256}.`, { hint: "Upload it first." });
  }
}
