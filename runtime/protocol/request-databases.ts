// Where a run request's databases come from, where their forks go, and which variables name them.

import { MAIN_DATABASE } from "./databases.ts";
import { fromBlobs } from "./from.ts";
import { pointer } from "./pointer.ts";
import { type DatabaseRequest, DEFAULT_DATABASE_ENV, type RunRequest } from "./request.ts";

export interface RequestedDatabase extends DatabaseRequest {
  name: string;
  /** Its place in the request, as a JSON pointer. */
  pointer: string;
  variables: string[];
}

/** The main one is the first. Only it has a default variable. */
export function requestedDatabases({ database, databases = {} }: RunRequest): RequestedDatabase[] {
  const describe = (name: string, pointer: string, fields: DatabaseRequest): RequestedDatabase => {
    const variables = [...(fields.env ? [fields.env] : []), ...(fields.aliases ?? [])];
    return { ...fields, name, pointer, variables };
  };
  const others = Object.entries(databases).map(([name, fields]) => describe(name, `/databases/${name}`, fields));
  if (!database) return others;
  return [describe(MAIN_DATABASE, "/database", { env: DEFAULT_DATABASE_ENV, ...database }), ...others];
}

/** The digests that a request names, by JSON pointer. */
export function requestedBlobs(request: RunRequest): Map<string, string> {
  const blobs = fromBlobs(request.from);
  if (request.repository?.bundle) blobs.set("/repository/bundle", request.repository.bundle);
  const { submodule_bundles = {}, lfs_objects = [] } = request.repository ?? {};
  for (const [path, blob] of Object.entries(submodule_bundles)) {
    blobs.set(pointer("repository", "submodule_bundles", path), blob);
  }
  for (const [index, blob] of lfs_objects.entries()) blobs.set(`/repository/lfs_objects/${index}`, blob);
  for (const { pointer, blob } of requestedDatabases(request)) if (blob) blobs.set(`${pointer}/blob`, blob);
  for (const [index, { blob }] of (request.files ?? []).entries()) blobs.set(`/files/${index}/blob`, blob);
  return blobs;
}

/** Where the fork of a blob goes, relative to the run's folder for databases. */
export function forkFile({ name, file }: { name: string; file?: string | undefined }): string {
  return file ?? (name === MAIN_DATABASE ? "sandbox.db" : `${name}/sandbox.db`);
}
