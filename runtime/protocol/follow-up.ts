// Resolves `from: {run}`, for the server and the Worker alike. The result is an ordinary request:
// the first run's repository and databases, and the earlier run's artifacts by digest.

import type { Code } from "./codes/catalog.ts";
import { isDatabaseArtifact } from "./databases.ts";
import { type FieldError, TasukuError } from "./errors.ts";
import { CHANGES_ARTIFACT, type FromRequest, SESSION_ARTIFACT } from "./from.ts";
import { SUBMODULES_ARTIFACT } from "./inputs.ts";
import type { RunRequest } from "./request.ts";
import { requestedDatabases } from "./request-databases.ts";
import { decodeRunRequest } from "./request-rules.ts";
import { type Artifact, isFinished, type Run } from "./run.ts";
import { invalid } from "./validate.ts";

/** What a run began with. It is stored with the run, and holds no secret. */
export interface Origin extends Pick<RunRequest, "repository" | "database" | "databases"> {
  /** Whether the repository was fetched with a token. */
  hadToken: boolean;
}

export interface EarlierRun {
  run: Run;
  /** Absent for a run that was stored before follow-up turns existed. */
  origin?: Origin | undefined;
}

/** Each of these says that the artifacts lack some of the run's work. */
const LOST_WORK: readonly Code[] = [
  "artifact_too_large",
  "file_too_large",
  "unreadable_file",
  "submodule_work_lost",
  "database_missing",
  "database_not_a_file",
];

export function originOf({ repository, database, databases }: RunRequest): Origin {
  const { token, ...rest } = repository ?? {};
  return { repository: repository && rest, database, databases, hadToken: token !== undefined };
}

/** `artifacts` are those of the earlier run that the new request names. */
export function resolveFollowUp(
  request: RunRequest,
  earlier: EarlierRun | undefined,
): { request: RunRequest; artifacts: Artifact[] } {
  if (!earlier) {
    throw new TasukuError("unknown_run", `This host has no run "${request.from?.run}" to start from.`, {
      hint: "Upload its artifacts, and name those in from.",
      errors: [{ path: "/from/run", message: "names no run" }],
    });
  }
  const { run, origin } = earlier;
  if (!isFinished(run.state)) throw unusable(run, "it has not finished");
  if (!origin) throw unusable(run, "it was stored by a version that did not record its repository and databases");
  const errors = mismatches(request, origin);
  if (errors.length > 0) throw invalid("The request", errors);

  const { repository, database, databases } = origin;
  const inputs = {
    repository: repository && { ...repository, ...request.repository },
    database: database && { ...database, ...request.database },
    databases: databases && { ...databases, ...request.databases },
  };
  const { from, artifacts } = continuation(run, { resume: request.agent?.resume ? request.agent.name : undefined });
  const isEmpty = artifacts.length === 0 && from.base === undefined;
  // The round trip through JSON drops the fields that are undefined.
  const resolved = JSON.parse(JSON.stringify({ ...request, ...inputs, from: isEmpty ? undefined : from }));
  return { request: decodeRunRequest(resolved), artifacts };
}

/**
 * The `from` that goes on with a finished run on any host, once `artifacts` are uploaded there.
 * `resume` names the agent that is to go on with its conversation. Throws `run_not_continuable`
 * if the artifacts don't hold all of the run's work.
 */
export function continuation(
  run: Run,
  { resume }: { resume?: string | undefined } = {},
): { from: FromRequest; artifacts: Artifact[] } {
  if (!run.summary) throw unusable(run, "it has no result");
  const loss = run.warnings.find(({ code }) => LOST_WORK.includes(code));
  if (loss) throw unusable(run, `its result is not whole (${loss.message.replace(/\.$/, "")})`);

  const artifacts: Artifact[] = [];
  const digestOf = (name: string): string | undefined => {
    if (run.withheld_artifacts?.includes(name)) throw unusable(run, `its ${name} held a secret, and was withheld`);
    const artifact = run.artifacts.find((each) => each.name === name);
    if (artifact) artifacts.push(artifact);
    return artifact?.sha256;
  };
  const from: FromRequest = { base: run.base_commit ?? undefined, changes: digestOf(CHANGES_ARTIFACT) };
  const submodules = digestOf(SUBMODULES_ARTIFACT);
  if (submodules) from.submodules = submodules;
  const names = [...run.artifacts.map(({ name }) => name), ...(run.withheld_artifacts ?? [])];
  for (const artifact of names.filter(isDatabaseArtifact)) {
    const digest = digestOf(artifact);
    const name = artifact.slice("sandbox.".length, -".db".length);
    if (name === "") from.database = digest;
    else if (digest) from.databases = { ...from.databases, [name]: digest };
  }
  if (resume !== undefined) {
    from.session = digestOf(SESSION_ARTIFACT);
    if (!from.session) throw unusable(run, "it kept no session to resume, which takes agent.keep_session");
    if (run.agent?.name !== resume) throw unusable(run, `its session is not one of ${resume}`);
  }
  return { from, artifacts };
}

/** A request may repeat the first run's inputs, to give a token or other variables. It can't replace them. */
function mismatches(request: RunRequest, origin: Origin): FieldError[] {
  const paths: string[] = [];
  for (const field of ["url", "bundle", "ref"] as const) {
    const given = request.repository?.[field];
    if (given !== undefined && given !== origin.repository?.[field]) paths.push(`/repository/${field}`);
  }
  const first = requestedDatabases(origin);
  for (const { pointer, blob, path } of requestedDatabases(request)) {
    const isSame = first.some((each) => each.pointer === pointer && each.blob === blob && each.path === path);
    if (!isSame) paths.push(pointer);
  }
  return paths.map((path) => ({ path, message: "must be left out, or be as in the run that from.run names" }));
}

function unusable({ id }: Run, reason: string): TasukuError {
  return new TasukuError("run_not_continuable", `No run can start from "${id}": ${reason}.`, {
    errors: [{ path: "/from/run", message: reason }],
  });
}
