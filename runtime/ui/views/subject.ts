// The sandbox that a page is about, and its diff.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { diffOperation } from "../../statebox/operations/diff.ts";
import type { showOperation } from "../../statebox/operations/show.ts";
import type { Range, Visit } from "../visit.ts";

export type Sandbox = typeof showOperation.output.static;
export type DiffResult = typeof diffOperation.output.static;

export interface Subject {
  id: string;
  sandbox: Sandbox;
  stamp: string | undefined;
  range: Range;
}

const PATCH_BYTES = 64 * 1024 * 1024;

/**
 * The last diff of each sandbox is kept while the sandbox stays as it is, so that going from file to
 * file or from page to page does not compare a large database again.
 */
export async function diffOf({ context, cache }: Visit, { id, sandbox, stamp, range }: Subject): Promise<DiffResult> {
  const path = join(cache, `${id}.json`);
  const key = JSON.stringify([stamp, sandbox.state, range]);
  const kept: { key: string; result: DiffResult } | undefined = existsSync(path)
    ? JSON.parse(readFileSync(path, "utf8"))
    : undefined;
  if (kept?.key === key) return kept.result;
  const result = await diffOperation.run({ id, ...range, patch_bytes: PATCH_BYTES }, context);
  // The stamp covers neither another sandbox, nor a passing cause of a warning, such as a lock.
  if (stamp && range.against === undefined && !result.diff.warnings)
    writeFileAtomic(path, JSON.stringify({ key, result }));
  return result;
}
