import { TasukuError } from "../../../../runtime/protocol/errors.ts";
import { parseContentRange } from "../../../../runtime/protocol/http.ts";
import type { Handlers } from "../../../../runtime/protocol/routes.ts";
import type { WorkerContext } from "../context.ts";
import { registry } from "../durable-objects.ts";
import { blobLimit } from "../input-room.ts";
import { blobKey, putBlob } from "../store/blobs.ts";

export const blobHandlers = {
  async hasBlob({ params: { sha256 } }, { env }) {
    await registry(env).touchBlob(sha256);
    const blob = await env.STORE.head(blobKey(sha256));
    if (!blob) throw new TasukuError("blob_not_found", "There is no such blob.");
    return new Response(null, { headers: { "content-length": String(blob.size) } });
  },

  async putBlob({ params: { sha256 }, headers, request }, { env, settings }) {
    const range = parseContentRange(headers["content-range"]);
    // Touched first, so that retention knows of an upload that is never completed, and again
    // afterwards, because an upload may take longer than the retention time.
    await registry(env).touchBlob(sha256);
    const { status, ...sizes } = await putBlob(env.STORE, sha256, request, range, blobLimit(request, settings));
    await registry(env).touchBlob(sha256);
    return Response.json({ sha256, ...sizes }, { status });
  },
} satisfies Partial<Handlers<WorkerContext>>;
