import { Type } from "@sinclair/typebox";
import { Count, Strict } from "../../protocol/schema.ts";
import { MAX_SPARES } from "../config/schema.ts";
import { setSpares } from "../worktree/spares/spares.ts";
import { defineOperation } from "./operation.ts";

export const warmOperation = defineOperation({
  input: Strict({
    count: Type.Optional(
      Type.Integer({ minimum: 0, maximum: MAX_SPARES, expected: `a whole number up to ${MAX_SPARES}` }),
    ),
  }),
  output: Type.Object({ spares: Count }),
  readOnly: false,
  async run(project, { count = project.config.worktree.spares || 1 }) {
    using _deferred = project.processSignals?.defer();
    const progress = project.reporter.progress("Preparing spares");
    return { spares: await setSpares(project, count).finally(progress.finish) };
  },
});
