// Run a command or an agent on this machine, in a new sandbox or as another turn in one that exists.

import { Type } from "@sinclair/typebox";
import { reviewedSummary } from "../../changes/review.ts";
import { Summary } from "../../protocol/diff.ts";
import { Strict, Warning } from "../../protocol/schema.ts";
import type { LocalHooks } from "../agents/local-turn.ts";
import { checkLocalWork, LocalWork } from "../agents/local-work.ts";
import { sourceOfTurn } from "../agents/turn-sandbox.ts";
import { takeTurnOrLeaveNothing } from "../agents/unstarted.ts";
import { defineOperation } from "./operation.ts";
import { creationFields, SandboxId } from "./schemas.ts";
import { detailsOf, SandboxDetails } from "./show.ts";

export const runOperation = defineOperation({
  input: Strict({ ...creationFields, continue: Type.Optional(SandboxId), ...LocalWork.properties }),
  output: Type.Object({ ...SandboxDetails.properties, warnings: Type.Array(Warning), summary: Summary }),
  readOnly: false,
  async run(opened, { name, from, snapshot, continue: id, ...work }, hooks: LocalHooks) {
    const project = await checkLocalWork(opened, work, await sourceOfTurn(opened, { from, continue: id }));
    const { sandbox, warnings, changes } = await takeTurnOrLeaveNothing(
      project,
      { name, from, snapshot, continue: id },
      work,
      hooks,
    );
    return { ...detailsOf(project, sandbox), warnings, summary: reviewedSummary(changes) };
  },
});
