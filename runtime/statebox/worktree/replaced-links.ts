// In a scratch tree, a command that deletes ./dev.db and makes it anew replaces only the link. The database that
// the link led to stays as it was, and the new file is thrown away with the tree.
import { relative } from "node:path";
import { databaseLabel, realDatabases } from "../databases.ts";
import { type Project, projectIn, refusal } from "../project.ts";
import { filesInPlaceOf } from "../sandboxes/strays.ts";

/** Call it after a migration command ran in the scratch tree `worktree`. */
export function refuseReplacedLinks(project: Project, worktree: string): void {
  for (const { name } of realDatabases(project)) {
    const [file] = filesInPlaceOf(project, worktree, name);
    if (file === undefined) continue;
    const path = relative(projectIn(project, worktree), file);
    const message = `The migration command replaced ${path} by a new file. There, that path is only a link, so the ${databaseLabel(name)} itself would not get the result.`;
    const hint = "Make migrations.apply change the database in place, without deleting or replacing its file.";
    throw refusal("database_link_replaced", message, hint);
  }
}
