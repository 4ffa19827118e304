import { Type } from "@sinclair/typebox";
import { Sha256, Strict } from "../../protocol/schema.ts";
import { reset } from "../sandboxes/cleanup.ts";
import { defineOperation } from "./operation.ts";
import { Flag, Names } from "./schemas.ts";

export const resetOperation = defineOperation({
  input: Strict({ all: Flag("Baselines and snapshots too"), force: Flag("Even while a command runs in a sandbox") }),
  output: Type.Object({ sandboxes: Names, baselines: Type.Array(Sha256) }),
  readOnly: false,
  run: (project, { all = false, force = false }) => reset(project, { all, force }),
});
