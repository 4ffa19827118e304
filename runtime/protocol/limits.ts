// What a run may use of memory and disk, and what it did use.
import { Type } from "@sinclair/typebox";
import { Count, Nullable, Strict } from "./schema.ts";

const Bytes = (description: string) =>
  Type.Optional(Type.Integer({ minimum: 1, maximum: Number.MAX_SAFE_INTEGER, description }));

export const Limits = Strict(
  {
    memory_bytes: Bytes("For all of the run's processes together. Past it, the run fails with out_of_memory"),
    disk_bytes: Bytes(
      "For all of its folders, with the checkout and databases. Past it, the run fails with disk_limit",
    ),
  },
  { description: "The server's settings give the defaults and the ceilings" },
);
export type Limits = typeof Limits.static;

export const RunUsage = Type.Object(
  { cpu_ms: Nullable(Count), peak_memory_bytes: Nullable(Count), peak_disk_bytes: Count },
  { description: "Of setup, command and checks, once the run has finished. Null is what the host can't measure" },
);
export type RunUsage = typeof RunUsage.static;
