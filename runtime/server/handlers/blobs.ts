import type { AnyElysia, Elysia } from "elysia";
import { TasukuError } from "../../protocol/errors.ts";
import { parseContentRange } from "../../protocol/http.ts";
import type { BlobReceipt } from "../../protocol/run.ts";
import { Sha256 } from "../../protocol/schema.ts";
import { decode } from "../../protocol/validate.ts";
import type { BlobStore } from "../../runs/storage/blobs.ts";
import { as } from "../operation.ts";

const STATUS = { present: 200, created: 201, partial: 202 } as const;

export function addBlobRoutes(app: Elysia, blobs: BlobStore): AnyElysia {
  return app
    .head(
      "/v1/blobs/:sha256",
      ({ params }) => {
        const bytes = blobs.touch(decode(Sha256, params.sha256, "The digest"));
        if (bytes === undefined) throw new TasukuError("blob_not_found", "This server has no such blob.");
        return new Response(null, { headers: { "content-length": String(bytes) } });
      },
      as("hasBlob"),
    )
    .put(
      "/v1/blobs/:sha256",
      async ({ params, request }) => {
        const sha256 = decode(Sha256, params.sha256, "The digest");
        const { outcome, ...progress } = await blobs.put(sha256, {
          body: request.body ?? new Blob([]).stream(),
          range: parseContentRange(request.headers.get("content-range")),
          declaredBytes: Number(request.headers.get("content-length")) || undefined,
        });
        return Response.json({ sha256, ...progress } satisfies BlobReceipt, { status: STATUS[outcome] });
      },
      as("putBlob"),
    );
}
