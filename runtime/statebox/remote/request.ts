import { dirname, relative } from "node:path";
import type { DatabaseRequest, RepositoryRequest, RunRequest } from "../../protocol/request.ts";
import { decodeRunRequest } from "../../protocol/request-rules.ts";
import { MAIN, realDatabase, realDatabases } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { inRepository, type Project } from "../project.ts";
import { type SandboxDatabase, sandboxDatabases } from "../sandboxes/forks.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { linkedPart } from "../worktree/database-links.ts";
import { databaseOutputs } from "./returned-databases.ts";

/** Links $1 to the main fork or, if $2 is given, to that path from the main fork's folder. */
const LINK_DATABASE = `fork=$SANDBOX_DB_PATH; [ -z "$2" ] || fork=$(dirname -- "$fork")/$2
mkdir -p -- "$(dirname -- "$1")" && rm -f -- "$1" && ln -s -- "$fork" "$1"`;

export function remoteRequest(
  project: Project,
  sandbox: Sandbox,
  asked: RunRequest,
  { repository, blobs }: { repository: RepositoryRequest; blobs: Record<string, string> },
): RunRequest {
  const folder = relative(project.top, project.root);
  const name = sandbox.id
    .replace(/[^A-Za-z0-9]+/g, "-")
    .replace(/^-/, "")
    .slice(0, 40);
  const { [MAIN]: database, ...databases } = Object.fromEntries(
    sandboxDatabases(project, sandbox).map((fork) => [
      fork.name,
      databaseRequest(project, sandbox, fork, blobs[fork.name] ?? ""),
    ]),
  );
  const { SANDBOX_ATTEMPT } = sandbox.env;
  const fromFlags = { ...asked.env, ...asked.secrets };
  const variables = Object.entries(project.config.variables).filter(([name]) => !Object.hasOwn(fromFlags, name));
  const links = linkSteps(project, sandbox);
  // Fields that the project does not need are left out, so that an older server can still run it.
  return decodeRunRequest({
    ...asked,
    id: `${name || "sandbox"}-${crypto.randomUUID().slice(-12)}`,
    ...(SANDBOX_ATTEMPT ? { env: { ...asked.env, SANDBOX_ATTEMPT } } : {}),
    repository,
    database,
    ...(Object.keys(databases).length > 0 ? { databases } : {}),
    ...(variables.length > 0 ? { variables: Object.fromEntries(variables) } : {}),
    setup: [...links, ...(asked.setup ?? [])],
    ...cacheAfter(links.length, asked),
    outputs: databaseOutputs(project),
    samples: project.config.diff.samples,
    ...(folder ? { working_directory: folder } : {}),
  });
}

/** Our own setup steps come first, and must run even when a cache replaces the user's. */
function cacheAfter(ownSteps: number, { cache, setup = [] }: RunRequest): Pick<RunRequest, "cache"> {
  if (!cache) return {};
  return { cache: { ...cache, steps: (cache.steps ?? [...setup.keys()]).map((index) => index + ownSteps) } };
}

function databaseRequest(
  project: Project,
  sandbox: Sandbox,
  { name, fork }: SandboxDatabase,
  blob: string,
): DatabaseRequest {
  const { path, variables, format } = realDatabase(project, name);
  // The server always sets SANDBOX_DB_PATH. Naming it keeps the server from setting its default variable.
  const [env = name === MAIN ? "SANDBOX_DB_PATH" : undefined, ...aliases] = variables;
  // An app may look for a database by its name in a folder, or beside another one.
  const needsLayout = format === "directory" || linkedPart(path) !== path || realDatabases(project).length > 1;
  return {
    blob,
    format,
    ...(env ? { env } : {}),
    ...(aliases.length > 0 ? { aliases } : {}),
    ...(needsLayout ? { file: relative(sandboxPaths(project, sandbox).folder, fork) } : {}),
  };
}

/** The setup steps that make each database's usual path lead to its fork. */
function linkSteps(project: Project, sandbox: Sandbox): string[][] {
  const mainFolder = dirname(sandboxPaths(project, sandbox).fork);
  return sandboxDatabases(project, sandbox).flatMap(({ name, fork }) => {
    const { path } = realDatabase(project, name);
    if (inRepository(project, path) === undefined) return [];
    const link = linkedPart(path);
    const toFork = name === MAIN ? "" : relative(mainFolder, fork);
    const target = link === path ? toFork : dirname(toFork);
    return [["sh", "-c", LINK_DATABASE, "link-database", relative(project.root, link), target]];
  });
}
