// Run a command or an agent on another machine, for a new sandbox or as another turn in one that exists.
import { Type } from "@sinclair/typebox";
import { reviewedSummary } from "../../changes/review.ts";
import { Summary } from "../../protocol/diff.ts";
import { RunRequest } from "../../protocol/request.ts";
import { Run } from "../../protocol/run.ts";
import { Strict } from "../../protocol/schema.ts";
import type { Project } from "../project.ts";
import { type RemoteHost, takeRemoteTurn } from "../remote/remote-turn.ts";
import { defineOperation } from "./operation.ts";
import { creationFields, SandboxId } from "./schemas.ts";
import { detailsOf, SandboxDetails } from "./show.ts";

export interface RemoteHooks {
  /** Called before anything is created. */
  chooseHost(project: Project): Promise<RemoteHost>;
}

export const runRemoteOperation = defineOperation({
  input: Strict({ ...creationFields, continue: Type.Optional(SandboxId), request: RunRequest }),
  output: Type.Object({ ...SandboxDetails.properties, warnings: Run.properties.warnings, run: Run, summary: Summary }),
  readOnly: false,
  async run(project, { request, ...placement }, hooks: RemoteHooks) {
    const { sandbox, run, changes } = await takeRemoteTurn(
      project,
      placement,
      request,
      await hooks.chooseHost(project),
    );
    return { ...detailsOf(project, sandbox), warnings: run.warnings, run, summary: reviewedSummary(changes) };
  },
});
