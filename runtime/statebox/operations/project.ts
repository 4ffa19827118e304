import { basename } from "node:path";
import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { defineOperation } from "./operation.ts";

/** Which project a folder belongs to. Unlike `status`, it measures nothing. */
export const projectOperation = defineOperation({
  input: Strict({}),
  output: Type.Object({ name: Type.String(), root: Type.String({ description: "The folder of statebox.yml" }) }),
  readOnly: true,
  run: async ({ root }) => ({ name: basename(root), root }),
});
