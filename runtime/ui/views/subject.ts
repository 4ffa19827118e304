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
 * The last answer of each `kind` is kept while the sandbox stays as it is, so that going from file to
 * file or from page to page does not compare a large database again.
 */
export async function remembered<Result>(
  { cache }: Visit,
  { id, sandbox, stamp, range }: Subject,
  question: { kind: string; params?: object },
  ask: () => Promise<Result>,
  isLasting: (result: Result) => boolean = () => true,
): Promise<Result> {
  const path = join(cache, `${id}.${question.kind}.json`);
  const key = JSON.stringify([stamp, sandbox.state, range, question.params]);
  const kept: { key: string; result: Result } | undefined = existsSync(path)
    ? JSON.parse(readFileSync(path, "utf8"))
    : undefined;
  if (kept?.key === key) return kept.result;
  const result = await ask();
  // The stamp does not cover another sandbox.
  if (stamp && range.against === undefined && isLasting(result)) writeFileAtomic(path, JSON.stringify({ key, result }));
  return result;
}

export function diffOf(visit: Visit, subject: Subject): Promise<DiffResult> {
  const ask = () => diffOperation.run({ id: subject.id, ...subject.range, patch_bytes: PATCH_BYTES }, visit.context);
  // A warning may have a passing cause, such as a lock.
  return remembered(visit, subject, { kind: "diff" }, ask, ({ diff }) => !diff.warnings);
}
