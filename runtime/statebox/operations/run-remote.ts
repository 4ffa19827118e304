// Run a command or an agent on another machine, for a new sandbox or as another turn in one that exists.
import { Type } from "@sinclair/typebox";
import { reviewedSummary } from "../../changes/review.ts";
import { Summary } from "../../protocol/diff.ts";
import { RunRequest } from "../../protocol/request.ts";
import { Run } from "../../protocol/run.ts";
import { Strict } from "../../protocol/schema.ts";
import { type RemoteHooks, remoteHost } from "../remote/connection.ts";
import { takeRemoteTurn } from "../remote/remote-turn.ts";
import { defineOperation } from "./operation.ts";
import { creationFields, SandboxId } from "./schemas.ts";
import { detailsOf, SandboxDetails } from "./show.ts";

export const runRemoteOperation = defineOperation({
  input: Strict({ ...creationFields, continue: Type.Optional(SandboxId), request: RunRequest }),
  output: Type.Object({ ...SandboxDetails.properties, warnings: Run.properties.warnings, run: Run, summary: Summary }),
  readOnly: false,
  async run(project, { request, ...placement }, hooks: RemoteHooks) {
    const host = remoteHost(await hooks.connect(project));
    const { sandbox, run, changes } = await takeRemoteTurn(project, placement, request, host);
    return { ...detailsOf(project, sandbox), warnings: run.warnings, run, summary: reviewedSummary(changes) };
  },
});
