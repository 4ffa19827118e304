import { existsSync } from "node:fs";
import { join } from "node:path";
import { CONFIG_FILE } from "../config/config.ts";
import { listProjectFiles } from "../config/detection/project-files.ts";
import { locate } from "../project.ts";

/**
 * The project of an agent in `folder`. Its settings hold for the whole repository, so it may have been started
 * above the project, or beside it. That counts if the repository has only one.
 */
export async function agentProject(folder: string): Promise<string | undefined> {
  const { root, top } = await locate(folder);
  if (root !== undefined) return root;
  const onlyBelow = (above: string): string | undefined => {
    const [only, second] = listProjectFiles(above).packages.filter((one) => existsSync(join(one, CONFIG_FILE)));
    return second === undefined ? only : undefined;
  };
  return onlyBelow(folder) ?? onlyBelow(top);
}
