import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { exitStatusOf, NOT_RUN } from "../../process/exit-status.ts";
import type { Client } from "../../protocol/client.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { RunRequest, UrlFormat } from "../../protocol/request.ts";
import { decodeRunRequest } from "../../protocol/request-rules.ts";
import type { Run } from "../../protocol/run.ts";
import { stateFolder } from "../../server/settings.ts";
import { connect } from "../remote/connect.ts";
import { reportOutcome } from "../remote/outcome.ts";
import { readInput, requestFromFlags, requireVariable, toNumber } from "../remote/request.ts";
import type { RequestFlags } from "../remote/request-flags.ts";
import { uploadDatabase, uploadRepository } from "../remote/upload.ts";
import { runAndWatch } from "../remote/watch.ts";
import { renderDiff } from "../terminal/diff.ts";
import { reportError } from "../terminal/errors.ts";
import { visible } from "../terminal/style.ts";
import { usageError } from "../usage.ts";
import { checkOutFolder, saveArtifacts } from "../../changes/out-folder.ts";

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

/** Stands in for an upload's digest while the request is checked, which is before anything is sent. */
const PENDING_DIGEST = "0".repeat(64);
/** A longer patch is summed up by file, and left to files.diff. */
const SHOWN_PATCH_BYTES = 16 * 1024;

export async function run(command: string[], flags: RunFlags): Promise<number> {
  try {
    const request = decodeRunRequest(JSON.parse(JSON.stringify(await buildRequest(command, flags))));
    if (flags.out !== undefined) checkOutFolder(resolve(flags.out), flags.db);
    const client = connect(flags.url, { needsToken: true });
    await client.health();
    const { repository, database } = request;
    if (repository?.bundle && flags.repo) request.repository = await uploadRepository(client, flags.repo, repository);
    if (database && flags.db) database.blob = await uploadDatabase(client, flags.db);

    const finished = await runAndWatch(client, request, { stdout: flags.json ? process.stderr : process.stdout });
    await bringHome(client, finished, resolve(flags.out ?? join(stateFolder(process.env), "results", finished.id)));
    if (flags.json) console.log(JSON.stringify(finished));
    return exitStatusOf(finished);
  } catch (error) {
    const status = reportError(error, { json: flags.json });
    return error instanceof TasukuError && error.kind === "usage" ? status : NOT_RUN;
  }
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
  return {
    ...(await requestFromFlags(command, flags)),
    id: flags.id,
    working_directory: flags.workingDirectory,
    repository: repo
      ? { ...(isUrl ? { url: repo } : { bundle: PENDING_DIGEST }), ref, extra_refs: extraRef, token }
      : undefined,
    database:
      db || dbPath
        ? {
            blob: db && PENDING_DIGEST,
            path: dbPath,
            env: dbEnv?.[0],
            aliases: dbEnv?.[1] ? dbEnv.slice(1) : undefined,
            format: dbFormat,
          }
        : undefined,
    stdin: flags.stdin === undefined ? undefined : await readInput("--stdin", flags.stdin),
    credential_mode: flags.credentialMode,
    max_output_bytes: toNumber("--max-output-bytes", flags.maxOutputBytes),
    samples: toNumber("--samples", flags.samples),
    outputs: flags.output,
  };
}

async function bringHome(client: Client, finished: Run, folder: string): Promise<void> {
  const stale = await saveArtifacts(client, finished, folder);
  if (finished.summary) {
    const patch = finished.artifacts.find(({ name, bytes }) => name === "files.diff" && bytes <= SHOWN_PATCH_BYTES);
    const { warnings: _shownBelow, ...diff } = await client.diff(finished.id);
    const text = patch ? readFileSync(join(folder, patch.name), "utf8") : "";
    process.stderr.write(`\n${renderDiff({ diff, patch: text }, { stat: !patch, stream: process.stderr })}`);
  }
  reportOutcome(finished);
  for (const name of stale) {
    process.stderr.write(`${visible(join(folder, name))} is from an earlier run, and stays because it was changed.\n`);
  }
  if (finished.artifacts.length > 0) process.stderr.write(`Artifacts: ${visible(folder)}\n`);
}
