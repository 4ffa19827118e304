import { Type } from "@sinclair/typebox";
import { Count, Sha256, Strict } from "../../protocol/schema.ts";
import { prune } from "../sandboxes/cleanup.ts";
import { defineOperation } from "./operation.ts";
import { Flag, Names } from "./schemas.ts";

export const pruneOperation = defineOperation({
  input: Strict({
    older_than_ms: Type.Number({ minimum: 0 }),
    dry_run: Flag("Only say what would go"),
    force: Flag("Also active sandboxes that have changes"),
    compact: Flag("Also move automatic snapshots and discarded forks into the checkpoints' store"),
  }),
  output: Type.Object({
    dry_run: Type.Boolean(),
    discarded: Names,
    skipped: Type.Array(Type.Object({ id: Type.String(), reason: Type.String() })),
    baselines: Type.Array(Sha256),
    compacted: Type.Array(Type.String(), { description: "The files that were moved into the checkpoints' store" }),
    compacted_bytes: Count,
  }),
  readOnly: false,
  run: (project, { older_than_ms, dry_run = false, force = false, compact = project.config.storage.compact }) =>
    prune(project, { olderThanMs: older_than_ms, dryRun: dry_run, force, compacts: compact }),
});
