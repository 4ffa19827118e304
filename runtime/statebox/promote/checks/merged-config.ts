// Every command starts by reading statebox.yml, so a merge that breaks it could not even be undone.

import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { readDocument } from "../../../files/read-document.ts";
import { touchedPaths } from "../../../git/changes.ts";
import type { Checkout } from "../../../git/tree.ts";
import { checkOutFiles } from "../../../git/worktree.ts";
import { TasukuError } from "../../../protocol/errors.ts";
import { CONFIG_FILE } from "../../config/config.ts";
import { decodeConfig } from "../../config/decode.ts";
import { inRepository, type Project, refusal } from "../../project.ts";
import { refuseSharedFiles } from "../../sandboxes/database-paths.ts";
import type { Needs } from "../needs.ts";

/** `scratch` holds the merge. */
export async function refuseBrokenConfig(project: Project, id: string, scratch: Checkout, needs: Needs): Promise<void> {
  const file = join(project.root, CONFIG_FILE);
  const touched = new Set(touchedPaths(needs.files));
  // If statebox.yml is a link, the merge can also break it by changing the link's target.
  const changed = [file, realpathSync(file)]
    .flatMap((path) => inRepository(project, path) ?? [])
    .find((path) => touched.has(path));
  if (!changed) return;
  if (!needs.isWholeTree) await checkOutFiles(scratch, project.reporter.warn);
  try {
    const config = await readDocument(join(scratch.worktree, changed), decodeConfig);
    refuseSharedFiles({ ...project, config, database: resolve(project.root, config.database.path) });
  } catch (error) {
    if (!(error instanceof TasukuError)) throw error;
    const problems = error.message.replaceAll(`${scratch.worktree}/`, "");
    const message = `After the merge of ${id}, statebox could not read its settings. Nothing was changed.\n${problems}`;
    const hint = `Fix ${changed} in the sandbox, and promote again. If the branch has changed it too, first run statebox sync ${id}.`;
    throw refusal("merge_breaks_config", message, hint);
  }
}
