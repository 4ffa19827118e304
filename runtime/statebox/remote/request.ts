import { relative } from "node:path";
import type { RepositoryRequest, RunRequest } from "../../protocol/request.ts";
import type { Sandbox } from "../ledger/records.ts";
import { inRepository, type Project } from "../project.ts";

const LINK_DATABASE = 'mkdir -p -- "$(dirname -- "$1")" && rm -f -- "$1" && ln -s -- "$SANDBOX_DB_PATH" "$1"';

/** Makes the remote sandbox look to the app as a local one does: its folder, its variables and its database's path. */
export function remoteRequest(
  project: Project,
  sandbox: Sandbox,
  asked: RunRequest,
  repository: RepositoryRequest,
): RunRequest {
  const { variables, format } = project.config.database;
  const [env, ...aliases] = variables;
  const folder = relative(project.top, project.root);
  const isInside = inRepository(project, project.database) !== undefined;
  const link = isInside ? [["sh", "-c", LINK_DATABASE, "link-database", relative(project.root, project.database)]] : [];
  const name = sandbox.id
    .replace(/[^A-Za-z0-9]+/g, "-")
    .replace(/^-/, "")
    .slice(0, 40);
  return {
    ...asked,
    id: `${name || "sandbox"}-${crypto.randomUUID().slice(-12)}`,
    repository,
    database: { blob: sandbox.baseline_sha256 ?? "", env, format, ...(aliases.length > 0 ? { aliases } : {}) },
    setup: [...link, ...(asked.setup ?? [])],
    samples: project.config.diff.samples,
    ...(folder ? { working_directory: folder } : {}),
  };
}
