// Turns the flags of `tasuku-runtime run` into a run request.

import { existsSync } from "node:fs";
import { MAIN_DATABASE } from "../../protocol/databases.ts";
import { usageError } from "../../protocol/errors.ts";
import type { DatabaseRequest, RunRequest, UrlFormat } from "../../protocol/request.ts";
import { decodeRunRequest } from "../../protocol/request-rules.ts";
import { readInput, requireVariable, splitAssignment, toNumber } from "../remote/flag-values.ts";
import { inputsFromFlags } from "../remote/inputs.ts";
import { requestFromFlags } from "../remote/request.ts";
import type { RequestFlags } from "../remote/request-flags.ts";
import { savedRun } from "./saved-run.ts";

export interface RunFlags extends RequestFlags {
  url?: string;
  repo?: string;
  ref?: string;
  extraRef?: string[];
  repoTokenEnv?: string;
  db?: string;
  dbPath?: string;
  dbFile?: string;
  variable?: string[];
  workingDirectory?: string;
  dbEnv?: string[];
  dbFormat?: UrlFormat;
  extraDb?: string[];
  id?: string;
  fromRun?: string;
  from?: string;
  stdin?: string;
  maxOutputBytes?: string;
  samples?: string;
  output?: string[];
  out?: string;
  json?: boolean;
}

/** A placeholder for an upload's digest, so that the request can be validated before anything is uploaded. */
const PENDING_DIGEST = "0".repeat(64);

/** The request, validated. The digests of a local repository and database are still to be filled in. */
export async function parseRunRequest(command: string[], flags: RunFlags): Promise<RunRequest> {
  // The round trip through JSON drops the fields that are undefined.
  return decodeRunRequest(JSON.parse(JSON.stringify(await buildRequest(command, flags))));
}

interface ExtraDatabase {
  name: string;
  file: string;
  request: DatabaseRequest;
}

/** Reads `NAME=FILE[,env=VARIABLE]...[,format=FORMAT][,file=PATH]`. Any other comma is part of the file's name. */
function extraDatabases({ extraDb = [] }: RunFlags): ExtraDatabase[] {
  const all = extraDb.map((text): ExtraDatabase => {
    const [source = "", ...settings] = text.split(/,(?=(?:env|format|file)=)/);
    const [name, file] = splitAssignment(source);
    if (!file) throw usageError(`--extra-db takes NAME=FILE, not "${text}".`);
    if (!existsSync(file)) throw usageError(`--extra-db: there is no file ${file}.`);
    const valuesOf = (key: string): string[] =>
      settings.map(splitAssignment).flatMap(([found, value = ""]) => (found === key ? [value] : []));
    const [env, ...aliases] = valuesOf("env");
    const format = valuesOf("format").at(-1) as UrlFormat | undefined;
    return {
      name,
      file,
      request: {
        blob: PENDING_DIGEST,
        file: valuesOf("file").at(-1),
        env,
        aliases: aliases[0] ? aliases : undefined,
        format,
      },
    };
  });
  const repeated = all.find(({ name }, index) => all.findIndex((other) => other.name === name) < index);
  if (repeated) throw usageError(`--extra-db: the name ${repeated.name} is given twice.`);
  return all;
}

/** The local files to upload, by the name of their database. */
export function databaseFiles(flags: RunFlags): Map<string, string> {
  const files = new Map(flags.db ? [[MAIN_DATABASE, flags.db]] : []);
  for (const { name, file } of extraDatabases(flags)) files.set(name, file);
  return files;
}

function fromRun({ fromRun: run }: RunFlags): RunRequest["from"] {
  return run === undefined ? undefined : { run };
}

function readTemplate(text: string): [name: string, template: string] {
  const [name, template] = splitAssignment(text);
  if (template === undefined) throw usageError("--variable takes NAME=TEMPLATE.");
  return [name, template];
}

/** An unset shell variable gives an empty value, and the run would then go ahead without that input. */
function refuseEmptyInputs({ repo, db, dbPath, repoTokenEnv }: RunFlags): void {
  const inputs = { "--repo": repo, "--db": db, "--db-path": dbPath, "--repo-token-env": repoTokenEnv };
  for (const [flag, value] of Object.entries(inputs)) {
    if (value === "") throw usageError(`${flag} is empty.`, "Give it a value, or leave it out.");
  }
}

async function buildRequest(command: string[], flags: RunFlags): Promise<RunRequest> {
  refuseEmptyInputs(flags);
  const { repo, ref, extraRef, repoTokenEnv, db, dbPath, dbFile, dbEnv, dbFormat, submodules, lfs } = flags;
  if (!repo && (ref ?? extraRef ?? repoTokenEnv ?? dbPath ?? submodules ?? lfs) !== undefined) {
    throw usageError("--ref, --extra-ref, --repo-token-env, --db-path, --submodules and --lfs need --repo.");
  }
  if (!db && !dbPath && (dbEnv ?? dbFormat) !== undefined)
    throw usageError("--db-env and --db-format need --db or --db-path.");
  if (!db && dbFile !== undefined) throw usageError("--db-file needs --db.");
  if (db && !existsSync(db)) throw usageError(`--db: there is no file ${db}.`);
  const isUrl = repo !== undefined && /^[a-z][\w+.-]*:|^[^/]+@[^/]+:/i.test(repo) && !existsSync(repo);
  const token = repoTokenEnv && requireVariable("--repo-token-env", repoTokenEnv);
  const source = isUrl ? { url: repo } : { bundle: PENDING_DIGEST };
  const aliases = dbEnv?.[1] ? dbEnv.slice(1) : undefined;
  const database = {
    blob: db && PENDING_DIGEST,
    file: dbFile,
    path: dbPath,
    env: dbEnv?.[0],
    aliases,
    format: dbFormat,
  };
  const others = extraDatabases(flags).map(({ name, request }) => [name, request]);
  return {
    ...(await requestFromFlags(command, flags)),
    ...(await inputsFromFlags(flags)),
    from: flags.from === undefined ? fromRun(flags) : savedRun(flags.from, flags).from,
    id: flags.id,
    working_directory: flags.workingDirectory,
    repository: repo ? { ...source, ref, extra_refs: extraRef, token, submodules, lfs } : undefined,
    database: db || dbPath ? database : undefined,
    databases: others.length > 0 ? Object.fromEntries(others) : undefined,
    variables: flags.variable && Object.fromEntries(flags.variable.map(readTemplate)),
    stdin: flags.stdin === undefined ? undefined : await readInput("--stdin", flags.stdin),
    max_output_bytes: toNumber("--max-output-bytes", flags.maxOutputBytes),
    samples: toNumber("--samples", flags.samples),
    outputs: flags.output,
  };
}
