import { Type } from "@sinclair/typebox";
import { Diff } from "../../protocol/diff.ts";
import { MAX_SAMPLES } from "../../protocol/request.ts";
import { Strict, Warning } from "../../protocol/schema.ts";
import { comparedSandboxes, diffAgainst } from "../compare/against.ts";
import { whilePaused } from "../confine/pause.ts";
import { diffSandbox } from "../sandboxes/diff.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { reviewMigrations } from "../sandboxes/migration-review.ts";
import { diffPoints } from "../timeline/diff.ts";
import { Point } from "./checkpoint-view.ts";
import { defineOperation } from "./operation.ts";
import { Against, OptionalSandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const diffOperation = defineOperation({
  input: Strict({
    id: OptionalSandboxId,
    from: Type.Optional(Point),
    to: Type.Optional(Point),
    against: Against,
    samples: Type.Optional(Type.Integer({ minimum: 0, maximum: MAX_SAMPLES, description: "Rows for each table" })),
    patch_bytes: Type.Optional(Type.Integer({ minimum: 0, description: "The most patch text; none by default" })),
  }),
  output: Type.Object({
    sandbox: SandboxView,
    diff: Diff,
    patch: Type.String(),
    patch_truncated: Type.Boolean(),
    has_migration: Type.Union([Type.Boolean(), Type.Null()], { description: "Null if that can't be known" }),
    migration_warnings: Type.Array(Warning),
  }),
  readOnly: true,
  offeredAs: "diff",
  async run(project, { id, from, to, against, samples, patch_bytes = 0 }) {
    const sandbox = findSandbox(project, id);
    const compare = from === undefined && to === undefined ? diffSandbox : diffPoints;
    const request = { from, to, samples, patchBytes: patch_bytes };
    const { diff, patch } = await whilePaused(project, await comparedSandboxes(project, sandbox, against), () =>
      against === undefined
        ? compare(project, sandbox, request)
        : diffAgainst(project, sandbox, { ...request, against }),
    );
    const migrations = reviewMigrations(project, sandbox, diff);
    return {
      sandbox: viewOf(project, sandbox),
      diff,
      patch: patch.text,
      patch_truncated: patch.truncated,
      has_migration: migrations.hasMigration ?? null,
      migration_warnings: migrations.warnings,
    };
  },
});
