import { Type } from "@sinclair/typebox";
import { Sha256, Strict } from "../../protocol/schema.ts";
import { prune } from "../sandboxes/cleanup.ts";
import { defineOperation } from "./operation.ts";
import { Flag, Names } from "./schemas.ts";

export const pruneOperation = defineOperation({
  input: Strict({
    older_than_ms: Type.Number({ minimum: 0 }),
    dry_run: Flag("Only say what would go"),
    force: Flag("Also active sandboxes that have changes"),
  }),
  output: Type.Object({
    dry_run: Type.Boolean(),
    discarded: Names,
    skipped: Type.Array(Type.Object({ id: Type.String(), reason: Type.String() })),
    baselines: Type.Array(Sha256),
  }),
  readOnly: false,
  run: (project, { older_than_ms, dry_run = false, force = false }) =>
    prune(project, { olderThanMs: older_than_ms, dryRun: dry_run, force }),
});
