// Refuses inputs that can't fit a container's disk, before they are uploaded or a container starts.
// A blob is there once as it arrived, and again for each use: as a fork, a repository or a file.
import { TasukuError } from "../../../runtime/protocol/errors.ts";
import { decode } from "../../../runtime/protocol/validate.ts";
import { INSTANCE_CLASS_HEADER } from "../../../runtime/providers/cloudflare.ts";
import { InstanceClass } from "../../../runtime/providers/profile.ts";
import type { Settings } from "./settings.ts";

/** An upload that names no class may be meant for either. */
export function blobLimit({ headers }: Request, { maxBlobBytes, freeBytes }: Settings): number {
  const named = headers.get(INSTANCE_CLASS_HEADER);
  const instanceClass = named && decode(InstanceClass, named, `The header ${INSTANCE_CLASS_HEADER}`);
  const free = instanceClass ? freeBytes[instanceClass] : Math.max(...Object.values(freeBytes));
  return Math.min(maxBlobBytes, free / 2);
}

/** `keys` has the place in R2 of each blob, once for each use. */
export async function requireRoom(
  store: R2Bucket,
  keys: string[],
  instanceClass: InstanceClass,
  settings: Settings,
): Promise<void> {
  let needed = 0;
  for (const [key, uses] of Map.groupBy(keys, String))
    needed += ((await store.head(key))?.size ?? 0) * (1 + uses.length);
  const free = settings.freeBytes[instanceClass];
  if (needed <= free) return;
  const message = `The run's blobs and their copies take ${needed} bytes, and the disk of the class ${instanceClass} has at most ${free} free.`;
  throw new TasukuError("too_large", message);
}
