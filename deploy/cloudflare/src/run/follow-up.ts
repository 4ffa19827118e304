// The Worker's side of `from: {run}`. Every run gets a new container, so the earlier run's
// artifacts are sent to it from R2 as blobs.
import { resolveFollowUp } from "../../../../runtime/protocol/follow-up.ts";
import type { RunRequest } from "../../../../runtime/protocol/request.ts";
import { invalid } from "../../../../runtime/protocol/validate.ts";
import { registry, runObject } from "../durable-objects.ts";
import { artifactKey } from "./archive.ts";

export interface EarlierArtifacts {
  /** The earlier run's key, which keeps it from expiring while the new run is active. */
  runKey: string;
  /** Where in R2 each artifact is, by digest. */
  keys: Record<string, string>;
}

export async function resolveFrom(
  env: Cloudflare.Env,
  given: RunRequest,
): Promise<{ request: RunRequest; earlier?: EarlierArtifacts | undefined }> {
  if (given.from?.run === undefined) return { request: given };
  const address = await registry(env).find(given.from.run);
  const stored = address && (await runObject(env, address).asEarlierRun());
  const earlier = stored ? JSON.parse(stored) : undefined;
  const { request, artifacts } = resolveFollowUp(given, earlier);
  if (earlier.origin.hadToken && request.repository?.token === undefined) {
    const message = "is needed again, with the url: a new container fetches the repository, and no token is stored";
    throw invalid("The request", [{ path: "/repository/token", message }]);
  }
  const keys = artifacts.map((artifact) => [artifact.sha256, address && artifactKey(address, artifact)]);
  return { request, earlier: address && { runKey: address.key, keys: Object.fromEntries(keys) } };
}
