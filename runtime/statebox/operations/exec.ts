import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { runInSandbox } from "../sandboxes/run.ts";
import { asStep, describeCommand } from "../timeline/automatic.ts";
import { defineOperation } from "./operation.ts";
import { CommandLine, SandboxId } from "./schemas.ts";

export const execOperation = defineOperation({
  input: Strict({ id: SandboxId, command: CommandLine }),
  output: Type.Object({ id: Type.String(), exit_code: Type.Integer() }),
  readOnly: false,
  async run(project, { id, command }) {
    const sandbox = findSandbox(project, id);
    const run = (): Promise<number> => runInSandbox(project, sandbox, command);
    return { id: sandbox.id, exit_code: await asStep(project, sandbox, describeCommand(command), run) };
  },
});
