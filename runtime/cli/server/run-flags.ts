// Turns the flags of `tasuku-runtime run` into a run request.
import { existsSync } from "node:fs";
import type { RunRequest, UrlFormat } from "../../protocol/request.ts";
import { decodeRunRequest } from "../../protocol/request-rules.ts";
import { readInput, requestFromFlags, requireVariable, toNumber } from "../remote/request.ts";
import type { RequestFlags } from "../remote/request-flags.ts";
import { usageError } from "../usage.ts";

export interface RunFlags extends RequestFlags {
  url?: string;
  repo?: string;
  ref?: string;
  extraRef?: string[];
  repoTokenEnv?: string;
  db?: string;
  dbPath?: string;
  workingDirectory?: string;
  dbEnv?: string[];
  dbFormat?: UrlFormat;
  id?: string;
  stdin?: string;
  credentialMode?: "INLINE" | "OUTBOUND";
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

async function buildRequest(command: string[], flags: RunFlags): Promise<RunRequest> {
  const { repo, ref, extraRef, repoTokenEnv, db, dbPath, dbEnv, dbFormat } = flags;
  if (!repo && (ref ?? extraRef ?? repoTokenEnv ?? dbPath) !== undefined) {
    throw usageError("--ref, --extra-ref, --repo-token-env and --db-path need --repo.");
  }
  if (!db && !dbPath && (dbEnv ?? dbFormat) !== undefined)
    throw usageError("--db-env and --db-format need --db or --db-path.");
  if (db && !existsSync(db)) throw usageError(`--db: there is no file ${db}.`);
  const isUrl = repo !== undefined && /^[a-z][\w+.-]*:|^[^/]+@[^/]+:/i.test(repo) && !existsSync(repo);
  const token = repoTokenEnv && requireVariable("--repo-token-env", repoTokenEnv);
  const source = isUrl ? { url: repo } : { bundle: PENDING_DIGEST };
  const aliases = dbEnv?.[1] ? dbEnv.slice(1) : undefined;
  const database = { blob: db && PENDING_DIGEST, path: dbPath, env: dbEnv?.[0], aliases, format: dbFormat };
  return {
    ...(await requestFromFlags(command, flags)),
    id: flags.id,
    working_directory: flags.workingDirectory,
    repository: repo ? { ...source, ref, extra_refs: extraRef, token } : undefined,
    database: db || dbPath ? database : undefined,
    stdin: flags.stdin === undefined ? undefined : await readInput("--stdin", flags.stdin),
    credential_mode: flags.credentialMode,
    max_output_bytes: toNumber("--max-output-bytes", flags.maxOutputBytes),
    samples: toNumber("--samples", flags.samples),
    outputs: flags.output,
  };
}
