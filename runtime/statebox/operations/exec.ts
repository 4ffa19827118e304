import { Type } from "@sinclair/typebox";
import { usageError } from "../../protocol/errors.ts";
import { Strict } from "../../protocol/schema.ts";
import { checkLocalWork, LocalWork } from "../agents/local-work.ts";
import { confineFields } from "../confine/request.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { runInSandbox } from "../sandboxes/run.ts";
import { asStep, describeCommand } from "../timeline/automatic.ts";
import { defineOperation } from "./operation.ts";
import { CommandLine, SandboxId } from "./schemas.ts";

const { env, secrets } = LocalWork.properties;

export const execOperation = defineOperation({
  input: Strict({ id: SandboxId, command: CommandLine, env, secrets, ...confineFields }),
  output: Type.Object({ id: Type.String(), exit_code: Type.Integer() }),
  readOnly: false,
  async run(opened, { id, ...work }) {
    const { command } = work;
    const sandbox = findSandbox(opened, id);
    const project = await checkLocalWork(opened, work, sandbox);
    if (work.secrets && !project.access) throw usageError("--secret needs --confine.");
    const run = (): Promise<number> => runInSandbox(project, sandbox, command, { env: work.env });
    return { id: sandbox.id, exit_code: await asStep(project, sandbox, describeCommand(command), run) };
  },
});
