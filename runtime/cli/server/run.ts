// `tasuku-runtime run`: uploads the inputs, runs a command on a server, and prints and saves the
// result.

import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { checkOutFolder, prepareOutFolder } from "../../changes/out-folder.ts";
import { exitStatusOf, NOT_RUN } from "../../process/exit-status.ts";
import type { Client } from "../../protocol/client.ts";
import { MAIN_DATABASE } from "../../protocol/databases.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Run } from "../../protocol/run.ts";
import { stateFolder } from "../../server/settings.ts";
import { downloadArtifacts } from "../../transfer/download.ts";
import { uploadRepositoryParts } from "../../transfer/repository-parts.ts";
import { uploadDatabase, uploadRepository } from "../../transfer/upload.ts";
import { connect } from "../remote/connect.ts";
import { uploadInputs } from "../remote/inputs.ts";
import { reportOutcome } from "../remote/outcome.ts";
import { runAndWatch } from "../remote/watch.ts";
import { renderDiff } from "../terminal/diff.ts";
import { reportError } from "../terminal/errors.ts";
import { createProgress } from "../terminal/progress.ts";
import { visible } from "../terminal/style.ts";
import { databaseFiles, parseRunRequest, type RunFlags } from "./run-flags.ts";
import { uploadSavedRun } from "./saved-run.ts";

/** For a longer patch only the counts for each file are printed. The patch itself is in files.diff. */
const SHOWN_PATCH_BYTES = 16 * 1024;

export async function run(command: string[], flags: RunFlags): Promise<number> {
  try {
    const request = await parseRunRequest(command, flags);
    const files = databaseFiles(flags);
    if (flags.out !== undefined) checkOutFolder(resolve(flags.out), files);
    const client = connect(flags.url, { needsToken: true });
    await client.health();
    const transfer = { client, progress: createProgress };
    const { repository } = request;
    if (repository?.bundle && flags.repo) {
      const source = { folder: flags.repo, ref: request.from?.base ?? repository.ref ?? "HEAD" };
      request.repository = {
        ...(await uploadRepository(transfer, flags.repo, repository)),
        ...(await uploadRepositoryParts(transfer, source, repository)),
      };
    }
    for (const [name, file] of files) {
      const database = name === MAIN_DATABASE ? request.database : request.databases?.[name];
      if (database) database.blob = await uploadDatabase(transfer, file);
    }
    await uploadInputs(transfer, request, flags);
    if (flags.from !== undefined) await uploadSavedRun(transfer, flags.from, flags);

    const finished = await runAndWatch(client, request, { stdout: flags.json ? process.stderr : process.stdout });
    const folder = resolve(flags.out ?? join(stateFolder(process.env), "results", finished.id));
    const stale = await prepareOutFolder(finished, folder);
    await downloadArtifacts(transfer, finished, folder);
    await printResult(client, finished, folder, stale);
    if (flags.json) console.log(JSON.stringify(finished));
    return exitStatusOf(finished);
  } catch (error) {
    const status = reportError(error, { json: flags.json });
    return error instanceof TasukuError && error.kind === "usage" ? status : NOT_RUN;
  }
}

async function printResult(client: Client, finished: Run, folder: string, stale: string[]): Promise<void> {
  if (finished.summary) {
    const patch = finished.artifacts.find(({ name, bytes }) => name === "files.diff" && bytes <= SHOWN_PATCH_BYTES);
    const { warnings: _shownBelow, ...diff } = await client.diff(finished.id);
    const text = patch ? readFileSync(join(folder, patch.name), "utf8") : "";
    process.stderr.write(
      `\n${renderDiff({ diff, patch: text, reader: "artifacts" }, { stat: !patch, stream: process.stderr })}`,
    );
  }
  reportOutcome(finished);
  for (const name of stale) {
    process.stderr.write(`${visible(join(folder, name))} is from an earlier run, and stays because it was changed.\n`);
  }
  if (finished.artifacts.length > 0) process.stderr.write(`Artifacts: ${visible(folder)}\n`);
}
