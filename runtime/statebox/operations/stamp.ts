import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { fingerprintPresentDatabases, presentTree } from "../sandboxes/present.ts";
import { makeScratch } from "../timeline/storage.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId } from "./schemas.ts";

/** Tells whether a diff is still current, without reading any database. */
export const stampOperation = defineOperation({
  input: Strict({ id: OptionalSandboxId }),
  output: Type.Object({ stamp: Type.String({ description: "Changes with any write to its files or databases" }) }),
  readOnly: true,
  async run(project, { id }) {
    const sandbox = findSandbox(project, id);
    const checkout = sandbox.state === "discarded" ? undefined : intactCheckout(project, sandbox);
    const parts = [sandbox.id, sandbox.created_at, await fingerprintPresentDatabases(project, sandbox)];
    if (checkout) {
      using scratch = await makeScratch(project);
      const { base, tree } = await presentTree(project, sandbox, checkout, { scratch: scratch.path });
      parts.push(base, tree);
    }
    return { stamp: Bun.CryptoHasher.hash("sha256", JSON.stringify(parts), "hex") };
  },
});
