// What travels in a remote run: a sandbox's starting state to the host, and the run's result back.
import { join } from "node:path";
import { TasukuError } from "../../protocol/errors.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Run } from "../../protocol/run.ts";
import { downloadArtifact } from "../../transfer/download.ts";
import type { Transfer } from "../../transfer/transfer.ts";
import { uploadFile, uploadRepository } from "../../transfer/upload.ts";
import { databaseLabel } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { snapshotPath } from "../sandboxes/snapshots.ts";
import { artifactsToImport } from "./import.ts";
import { remoteRequest } from "./request.ts";

/** Uploads the base commit and each baseline. Returns the request that starts a run from them. */
export async function sendSandbox(
  project: Project,
  sandbox: Sandbox,
  asked: RunRequest,
  transfer: Transfer,
): Promise<RunRequest> {
  const repository = await uploadRepository(transfer, project.top, { ref: sandbox.base_commit });
  for (const { name, baseline_sha256 } of sandboxDatabases(project, sandbox)) {
    const baseline = baseline_sha256 ?? "";
    await uploadFile(transfer, databaseLabel(name), snapshotPath(project, baseline), baseline);
  }
  return remoteRequest(project, sandbox, asked, repository);
}

/** Downloads into `folder` the artifacts that an import reads. */
export async function fetchResult(project: Project, run: Run, folder: string, transfer: Transfer): Promise<void> {
  if (!run.summary) throw new TasukuError(run.error?.code ?? "no_result", "The run left no result to download.");
  for (const artifact of artifactsToImport(project, run)) {
    await downloadArtifact(transfer, run.id, artifact, join(folder, artifact.name));
  }
}
