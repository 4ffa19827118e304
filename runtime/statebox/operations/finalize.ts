import { Type } from "@sinclair/typebox";
import { reviewedSummary } from "../../changes/review.ts";
import { Summary } from "../../protocol/diff.ts";
import { Strict } from "../../protocol/schema.ts";
import { finalize } from "../sandboxes/finalize.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

export const finalizeOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId }),
  output: Type.Object({ ...SandboxView.properties, summary: Summary }),
  readOnly: false,
  async run(project, { id }) {
    const { sandbox, changes } = await finalize(project, findSandbox(project, id).id);
    return { ...viewOf(project, sandbox), summary: reviewedSummary(changes) };
  },
});
