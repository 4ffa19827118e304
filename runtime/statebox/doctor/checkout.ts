// What doctor can tell from the checkout alone, without running anything.
import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { checkDatabase } from "../../database/check.ts";
import { tryGit } from "../../git/run.ts";
import { toTasukuError } from "../../protocol/errors.ts";
import { shellQuote } from "../../protocol/wording.ts";
import { DEFAULT_INCLUDE } from "../config/config.ts";
import { suggestName } from "../config/database-names.ts";
import { type Detected, portablePath } from "../config/detect.ts";
import { trackedAmong, untrackedFurther } from "../config/detection/tracked.ts";
import { databaseLabel, realDatabases } from "../databases.ts";
import type { Project } from "../project.ts";
import { pathsToDatabase } from "../sandboxes/database-paths.ts";
import { describeLeftOut, uncommittedWork } from "../sandboxes/left-out.ts";
import { unconfiguredInCheckout } from "../sandboxes/unconfigured.ts";
import { protectedPaths } from "../worktree/prepare.ts";
import { type Finding, problem, warning } from "./finding.ts";

export function checkDatabases(project: Project): Finding[] {
  return realDatabases(project).flatMap(({ name, path }) => {
    const fix = `Check the path of the ${databaseLabel(name)} in statebox.yml.`;
    if (!existsSync(path))
      return warning("database_not_created", `${path} does not exist, so sandboxes start empty.`, fix);
    try {
      checkDatabase(path);
      return [];
    } catch (error) {
      const { code, message, hint } = toTasukuError(error);
      return problem(code, message, code === "not_a_database" ? fix : hint);
    }
  });
}

export async function checkRepository(project: Project): Promise<Finding[]> {
  const { top: cwd } = project;
  const tracked = await trackedAmong(
    cwd,
    realDatabases(project).map(({ path }) => path),
  );
  const findings = tracked.map((absolute) => {
    const path = relative(project.root, absolute);
    const message = `${path} is tracked by git, so a checkout, stash or reset can overwrite your data.`;
    const fix = `Run git rm --cached ${shellQuote(path)}, and commit.`;
    return warning("database_tracked", message, fix);
  });
  if ((await tryGit(["symbolic-ref", "-q", "HEAD"], { cwd })).code !== 0) {
    const message = "No branch is checked out, so a sandbox would have none to be promoted to.";
    findings.push(problem("no_base_branch", message, "Run git switch BRANCH."));
  }
  const leftOut = describeLeftOut(await uncommittedWork(project), protectedPaths(project));
  if (leftOut) findings.push(warning("work_left_out", leftOut));
  return findings;
}

/** `worktree` has been prepared, and its setup command has run. */
export function checkIncludes(project: Project, detected: Detected, rootInWorktree: string): Finding[] {
  const { root, config } = project;
  const isPlainPath = (pattern: string): boolean => !/[*?[]|^[!#]/.test(pattern);
  const absent = config.worktree.include
    .filter((path) => isPlainPath(path) && !DEFAULT_INCLUDE.includes(path) && !existsSync(join(root, path)))
    .map((path) => warning("include_missing", `worktree.include names ${path}, which is not in ${root}.`));
  const needed = detected.include
    .filter((path) => existsSync(join(root, path)) && !existsSync(join(rootInWorktree, path)))
    .map((path) => {
      const message = `The checkout has ${path}, and a sandbox would not.`;
      return warning("include_missing", message, `Add ${path} to worktree.include in statebox.yml.`);
    });
  return [...absent, ...needed];
}

/** A file that the app names is a problem. Any other may be a backup. */
export async function checkOtherDatabases(project: Project, detected: Detected): Promise<Finding[]> {
  const { root, top } = project;
  const configured = realDatabases(project).flatMap(({ path }) => pathsToDatabase(path));
  const names = realDatabases(project).map(({ name }) => name);
  const further = await untrackedFurther(root, top, detected);
  const named = new Map(further.map(([, database]) => [resolve(root, database.path), database]));
  const onDisk = await unconfiguredInCheckout(project);
  const isUnconfigured = (path: string): boolean =>
    existsSync(path) && !pathsToDatabase(path).some((one) => configured.includes(one));
  return [...new Set([...named.keys(), ...onDisk])].filter(isUnconfigured).map((path) => {
    const shown = portablePath(root, top, path);
    const { variables = [], format } = named.get(path) ?? {};
    const keys = [`path: ${JSON.stringify(shown)}`];
    if (variables.length > 0) keys.push(`sandbox_path_env: ${variables[0]}`, `url_format: ${format}`);
    const fix = `If it holds the app's data, add this under databases in statebox.yml: ${suggestName(path, names)}: {${keys.join(", ")}}`;
    const code = "database_not_configured";
    if (named.has(path))
      return problem(code, `The app names ${shown}, which is not configured, so it is not forked.`, fix);
    return warning(code, `${shown} is a SQLite file that is not configured, so it is not forked.`, fix);
  });
}
