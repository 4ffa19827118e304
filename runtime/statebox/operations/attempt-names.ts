// Several attempts at one task, X, are the sandboxes X-1 to X-N.
import type { Sandbox } from "../ledger/records.ts";

export const attemptIds = (name: string, count: number): string[] =>
  Array.from({ length: count }, (_, index) => `${name}-${index + 1}`);

/** The ids of each task's attempts, in order and without the discarded ones. */
export function groupAttempts(sandboxes: Pick<Sandbox, "id" | "state">[]): Map<string, string[]> {
  const ids = sandboxes.filter(({ id, state }) => state !== "discarded" && /.-\d+$/.test(id)).map(({ id }) => id);
  ids.sort((one, other) => one.localeCompare(other, "en", { numeric: true }));
  return Map.groupBy(ids, (id) => id.replace(/-\d+$/, ""));
}
