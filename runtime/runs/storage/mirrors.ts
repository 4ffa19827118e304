import { join } from "node:path";
import type { RepositoryRequest } from "../../protocol/request.ts";
import type { RunPlan } from "./run-record.ts";
import type { Workspace } from "./workspace.ts";

export function mirrorName({
  url,
  bundle,
}: { [Field in "url" | "bundle"]?: RepositoryRequest[Field] | undefined }): string {
  if (url === undefined) return `bundle-${bundle}`;
  return `url-${Bun.SHA256.hash(new URL(url).href.replace(/\/+$/, ""), "hex")}`;
}

/** The object folders that a run's git reads through its alternates. */
export function borrowedObjects(
  { mirrors }: Workspace,
  { mirror, submodule_mirrors = [] }: Pick<RunPlan, "mirror" | "submodule_mirrors">,
): string[] {
  return [...(mirror ? [mirror] : []), ...submodule_mirrors].map((name) => join(mirrors, name, "objects"));
}
