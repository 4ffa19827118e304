// What travels in a remote run: a sandbox's starting state to the host, and the run's result back.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { AGENTS } from "../../agents/table.ts";
import { sha256OfFile } from "../../files/sha256.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { SESSION_ARTIFACT } from "../../protocol/from.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Run } from "../../protocol/run.ts";
import { downloadArtifact } from "../../transfer/download.ts";
import type { Transfer } from "../../transfer/transfer.ts";
import { uploadFile, uploadRepository } from "../../transfer/upload.ts";
import { databaseLabel } from "../databases.ts";
import type { Checkpoint } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { artifactsToImport } from "./import.ts";
import { remoteRequest } from "./request.ts";
import { databaseToSend, uploadChanges } from "./sent-state.ts";

export interface Trip {
  sandbox: Sandbox;
  asked: RunRequest;
  /** Undefined if the run starts from the sandbox's base and baselines. */
  sent: Checkpoint | undefined;
  /** The file of the conversation that the agent goes on with. */
  conversation: string | undefined;
  /** For what is sent and what comes back. */
  folder: string;
}

/** Uploads the sandbox's starting state. Returns the request that starts a run from it. */
export async function sendSandbox(project: Project, trip: Trip, transfer: Transfer): Promise<RunRequest> {
  const { sandbox, asked, sent, conversation } = trip;
  const outgoing = join(trip.folder, "outgoing");
  try {
    const repository = await uploadRepository(transfer, project.top, { ref: sandbox.base_commit });
    const blobs: Record<string, string> = {};
    for (const database of sandboxDatabases(project, sandbox)) {
      const { path, sha256 } = await databaseToSend(project, database, sent, outgoing);
      await uploadFile(transfer, databaseLabel(database.name), path, sha256);
      blobs[database.name] = sha256;
    }
    const changes = sent && (await uploadChanges(project, sent, outgoing, transfer));
    const session = conversation && (await sha256OfFile(conversation));
    if (conversation && session) await uploadFile(transfer, "conversation", conversation, session);
    const from = { ...(changes ? { changes, base: sandbox.base_commit } : {}), ...(session ? { session } : {}) };
    const agent = asked.agent &&
      AGENTS[asked.agent.name].sessions && { ...asked.agent, keep_session: true, ...(session ? { resume: true } : {}) };
    const request = { ...asked, ...(agent ? { agent } : {}), ...(changes || session ? { from } : {}) };
    return remoteRequest(project, sandbox, request, { repository, blobs });
  } finally {
    rmSync(outgoing, { recursive: true, force: true });
  }
}

/** Downloads into `folder` the artifacts that an import reads, and the conversation. */
export async function fetchResult(project: Project, run: Run, folder: string, transfer: Transfer): Promise<void> {
  if (!run.summary) throw new TasukuError(run.error?.code ?? "no_result", "The run left no result to download.");
  const session = run.artifacts.filter(({ name }) => name === SESSION_ARTIFACT);
  for (const artifact of [...artifactsToImport(project, run), ...session]) {
    await downloadArtifact(transfer, run.id, artifact, join(folder, artifact.name));
  }
}
