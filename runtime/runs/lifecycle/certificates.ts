// Makes the tools in a run trust the operator's extra certificate authority (EXTRA_CA_FILE), and the platform's.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { trustedAuthorities } from "../../egress/certificates.ts";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import type { Workspace } from "../storage/workspace.ts";

export async function writeCaBundle(workspace: Workspace, extraCaFiles: string[]): Promise<string> {
  const path = join(workspace.root, "certificates.pem");
  const bundle = await trustedAuthorities(extraCaFiles);
  // An unchanged file is not rewritten, so that a server can still start on a full disk and free
  // some space.
  if (!existsSync(path) || readFileSync(path, "utf8") !== bundle) writeFileAtomic(path, bundle);
  return path;
}
