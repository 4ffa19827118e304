// Validates a run request: its schema first, then the rules that a schema can't express, such as
// fields that exclude each other and paths that must stay inside the worktree.

import { checkAgentOptions } from "./agent-rules.ts";
import { databaseNameProblem } from "./databases.ts";
import { checkEgress } from "./egress-rules.ts";
import type { FieldError } from "./errors.ts";
import { checkFrom } from "./from-rules.ts";
import { checkInputs } from "./input-rules.ts";
import { plainPath } from "./inputs.ts";
import { checkLabels } from "./labels.ts";
import { globProblem, refProblem, relativePathProblem, urlProblem } from "./path-rules.ts";
import { type RepositoryRequest, RunRequest } from "./request.ts";
import { forkFile, type RequestedDatabase, requestedDatabases } from "./request-databases.ts";
import { placeholdersIn, templateProblem } from "./templates.ts";
import { decode, invalid, type Report } from "./validate.ts";

/** The runtime sets these for every run. */
const RESERVED_VARIABLES = ["SANDBOX_ID", "SANDBOX_DB_PATH"];
const MAX_SCHEMA_DEPTH = 64;
/** Linux refuses a longer argument or `NAME=value` entry. */
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

export function decodeRunRequest(body: unknown): RunRequest {
  const request = decode(RunRequest, body, "The request");
  const errors: FieldError[] = [];
  const report: Report = (path, message) => {
    if (message) errors.push({ path, message });
  };
  checkLabels(request.labels ?? {}, [...Object.values(request.secrets ?? {}), request.repository?.token], report);
  checkProgram(request, report);
  if (request.repository) checkRepository(request.repository, report);
  checkFiles(request, report);
  checkInputs(request, report);
  checkDatabases(request, report);
  checkVariables(request, report);
  checkTemplates(request, report);
  checkEgress(request, RESERVED_VARIABLES, report);
  checkFrom(request, report);
  checkAgentOptions(request, report);
  if (errors.length > 0) throw invalid("The request", errors.slice(0, 20));
  return request;
}

function checkProgram({ command, agent, setup = [], checks = [], stdin }: RunRequest, report: Report): void {
  report("/command", !command === !agent && "exactly one of command and agent is required");
  const vectors = setup.map((argv, index): [string, string[]] => [`/setup/${index}`, argv]);
  for (const [index, check] of checks.entries()) vectors.push([`/checks/${index}/command`, check.command]);
  for (const [path, argv] of command ? [["/command", command] as const, ...vectors] : vectors) {
    report(`${path}/0`, argv[0] === "" && "must name a program");
    for (const [index, argument] of argv.entries()) report(`${path}/${index}`, lengthProblem(argument));
  }
  if (!agent) return;
  report("/stdin", stdin !== undefined && "can't be given with agent, whose input is its prompt");
  if (agent.base_url !== undefined) report("/agent/base_url", urlProblem(agent.base_url));
  report(
    "/agent/output_schema",
    isDeeperThan(agent.output_schema, MAX_SCHEMA_DEPTH) && `must not nest deeper than ${MAX_SCHEMA_DEPTH} levels`,
  );
}

function checkRepository({ url, bundle, ref, extra_refs = [], token }: RepositoryRequest, report: Report): void {
  report("/repository", (url === undefined) === (bundle === undefined) && "needs exactly one of url and bundle");
  report("/repository/token", token !== undefined && url === undefined && "goes with url");
  if (url !== undefined) report("/repository/url", urlProblem(url));
  if (ref !== undefined) report("/repository/ref", refProblem(ref));
  for (const [index, extra] of extra_refs.entries()) report(`/repository/extra_refs/${index}`, refProblem(extra));
}

function checkFiles({ repository, from, outputs = [], working_directory: folder }: RunRequest, report: Report): void {
  if (folder !== undefined)
    report("/working_directory", repository || from ? relativePathProblem(folder) : "needs a repository");
  for (const [index, glob] of outputs.entries()) report(`/outputs/${index}`, globProblem(glob));
}

function checkDatabases(request: RunRequest, report: Report): void {
  const names = Object.keys(request.databases ?? {});
  for (const name of names) report(`/databases/${name}`, databaseNameProblem(name, names));
  const all = requestedDatabases(request);
  for (const [index, database] of all.entries()) {
    const { pointer, blob, path, file, env = "", aliases = [] } = database;
    report(pointer, (blob === undefined) === (path === undefined) && "needs exactly one of blob and path");
    if (path !== undefined)
      report(
        `${pointer}/path`,
        request.repository || request.from?.run ? relativePathProblem(path) : "needs a repository",
      );
    if (file !== undefined) report(`${pointer}/file`, blob ? forkFileProblem(file) : "goes with blob");
    const reserved = pointer === "/database" ? ["SANDBOX_ID"] : RESERVED_VARIABLES;
    report(`${pointer}/env`, reserved.includes(env) && "is set by the runtime");
    const alias = aliases.find((name) => reserved.includes(name));
    report(`${pointer}/aliases`, alias && `can't hold ${alias}, which is set by the runtime`);
    for (const earlier of all.slice(0, index)) report(pointer, clashBetween(database, earlier));
  }
}

function forkFileProblem(file: string): string | undefined {
  const isPlain = file.split("/").every((part) => part !== "" && part !== ".");
  return relativePathProblem(file) ?? (isPlain ? undefined : 'must not have an empty or "." part');
}

function clashBetween(one: RequestedDatabase, other: RequestedDatabase): string | undefined {
  // Case is ignored, as some file systems do.
  const [first = "", second = ""] = [one, other].map((database) => {
    const place = database.path === undefined ? `databases/${forkFile(database)}` : `worktree/${database.path}`;
    return plainPath(place.toLowerCase());
  });
  const isTakenBy = (path: string, owner: string): boolean =>
    path.startsWith(owner) && /^(-wal|-shm|-journal)?($|\/)/.test(path.slice(owner.length));
  if (isTakenBy(first, second) || isTakenBy(second, first))
    return `needs a file of its own, apart from ${other.pointer}`;
  const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/"));
  const nameOneFolder =
    one.format === "directory" && other.format === "directory" && folderOf(first) === folderOf(second);
  const shared = one.variables.find((name) => other.variables.includes(name));
  return shared && !nameOneFolder ? `can't share the variable ${shared} with ${other.pointer}` : undefined;
}

function checkTemplates(request: RunRequest, report: Report): void {
  const { variables = {}, env = {}, secrets = {}, database } = request;
  const ofDatabases = requestedDatabases(request).flatMap((each) => each.variables);
  for (const [name, template] of Object.entries(variables)) {
    const path = `/variables/${name}`;
    report(path, templateProblem(template));
    report(path, !database && !request.from?.run && placeholdersIn(template).includes("DB_PATH") && "needs a database");
    report(path, (Object.hasOwn(env, name) || Object.hasOwn(secrets, name)) && "is also in env or secrets");
    report(path, ofDatabases.includes(name) && "is also the variable of a database");
  }
}

function checkVariables(request: RunRequest, report: Report): void {
  const { env = {}, variables: templates = {}, secrets = {}, setup_secrets = [], secret_hosts = {} } = request;
  for (const [field, variables] of Object.entries({ env, variables: templates, secrets })) {
    for (const [name, value] of Object.entries(variables)) {
      report(`/${field}/${name}`, RESERVED_VARIABLES.includes(name) && "is set by the runtime");
      report(`/${field}/${name}`, lengthProblem(`${name}=${value}`));
    }
  }
  for (const name of Object.keys(secrets)) report(`/secrets/${name}`, Object.hasOwn(env, name) && "is also in env");
  const unlessSecret = (name: string): string | false => !Object.hasOwn(secrets, name) && "names no entry of secrets";
  for (const [index, name] of setup_secrets.entries()) report(`/setup_secrets/${index}`, unlessSecret(name));
  for (const [index, name] of (request.setup_only_secrets ?? []).entries()) {
    report(`/setup_only_secrets/${index}`, unlessSecret(name));
    report(
      `/setup_only_secrets/${index}`,
      setup_secrets.includes(name) && "is also in setup_secrets, which the command gets too",
    );
  }
  for (const name of Object.keys(secret_hosts)) report(`/secret_hosts/${name}`, unlessSecret(name));
}

function lengthProblem(text: string): string | false {
  const tooLong = text.length * 3 > MAX_ARGUMENT_BYTES && new TextEncoder().encode(text).length > MAX_ARGUMENT_BYTES;
  return tooLong && "must be shorter than 128 KiB";
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => isDeeperThan(child, levels - 1));
}
