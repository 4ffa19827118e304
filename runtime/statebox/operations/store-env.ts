import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { Strict } from "../../protocol/schema.ts";
import { exportLines, VARIABLES_FILE } from "../integrate/shell.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { sandboxVariables } from "./env.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId } from "./schemas.ts";

/** Writes what `env` prints to a file that a shell can load. The values may be secret, so it is private. */
export const storeEnvOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId }),
  output: Type.Object({ path: Type.String() }),
  readOnly: true,
  async run(project, { id }) {
    const sandbox = findSandbox(project, id);
    const lines = exportLines(sandboxVariables(project, sandbox));
    const checkout = intactCheckout(project, sandbox);
    if (!checkout) throw new TasukuError("worktree_missing", `The worktree of ${sandbox.id} is gone.`);
    const path = join(checkout.gitDir, VARIABLES_FILE);
    writeFileAtomic(path, `${lines}\n`, { mode: 0o600 });
    return { path };
  },
});
