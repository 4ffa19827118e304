import { TasukuError } from "../../protocol/errors.ts";
import { parseContentRange } from "../../protocol/http.ts";
import type { Handlers } from "../../protocol/routes.ts";
import type { BlobReceipt } from "../../protocol/run.ts";
import type { ServerContext } from "../context.ts";

const STATUS = { present: 200, created: 201, partial: 202 } as const;

export const blobHandlers = {
  hasBlob({ params }, { registry }) {
    const bytes = registry.blobs.touch(params.sha256);
    if (bytes === undefined) throw new TasukuError("blob_not_found", "This server has no such blob.");
    return new Response(null, { headers: { "content-length": String(bytes) } });
  },

  async putBlob({ params: { sha256 }, headers, request }, { registry }) {
    const { outcome, ...progress } = await registry.blobs.put(sha256, {
      body: request.body ?? new Blob([]).stream(),
      range: parseContentRange(headers["content-range"]),
      declaredBytes: Number(request.headers.get("content-length")) || undefined,
    });
    return Response.json({ sha256, ...progress } satisfies BlobReceipt, { status: STATUS[outcome] });
  },
} satisfies Partial<Handlers<ServerContext>>;
