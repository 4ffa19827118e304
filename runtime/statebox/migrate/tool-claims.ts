// A tool passes over every file that its history lists, whatever --not-ran says. The file would then count
// as run, and a row merge would read its missing changes as edits by hand that take them back.
import { basename } from "node:path";
import { isRepeatable } from "../adapters/order.ts";
import { listedInHistory } from "../adapters/verify.ts";
import { type Project, refusal } from "../project.ts";
import { type Claims, resolveClaims } from "./claims.ts";
import type { MigrationFile } from "./files.ts";

interface ToolClaims {
  claims: Claims;
  files: MigrationFile[];
  /** The top of the tree that holds the files. */
  worktree: string;
  /** Copies of the sandbox's databases that nothing writes to. */
  forks: string[];
}

export function refuseNotRanInHistory(project: Project, { claims, files, worktree, forks }: ToolClaims): void {
  // Flyway does run a repeatable migration again once it was edited.
  const notRun = [...resolveClaims(claims, files)].filter(([{ path }, ran]) => !ran && !isRepeatable(basename(path)));
  if (notRun.length === 0) return;
  const paths = files.map(({ path }) => path);
  const tables = listedInHistory(project, worktree, paths, forks);
  for (const [{ path }] of notRun) {
    if (!tables.has(path)) continue;
    const message = `--not-ran ${path} contradicts ${tables.get(path)}, which lists that file, so the tool would not run it.`;
    throw refusal("migration_claim_contradicted", message, "Roll it back with the tool first, or leave the flag out.");
  }
}
