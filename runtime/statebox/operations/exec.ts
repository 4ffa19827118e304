import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { runInSandbox } from "../sandboxes/run.ts";
import { defineOperation } from "./operation.ts";
import { CommandLine, SandboxId } from "./schemas.ts";

export const execOperation = defineOperation({
  input: Strict({ id: SandboxId, command: CommandLine }),
  output: Type.Object({ id: Type.String(), exit_code: Type.Integer() }),
  readOnly: false,
  async run(project, { id, command }) {
    const sandbox = findSandbox(project, id);
    return { id: sandbox.id, exit_code: await runInSandbox(project, sandbox, command) };
  },
});
