// Wording that several commands share.

import { notComparedLabel } from "../../changes/report/text.ts";
import type { Summary } from "../../protocol/diff.ts";
import type { State } from "../../statebox/ledger/records.ts";
import { type Colors, plural } from "../terminal/style.ts";

export function paintState(state: State, paint: Colors): string {
  const { cyan, green, red, magenta, dim } = paint;
  return { creating: dim, active: cyan, completed: green, failed: red, promoted: magenta, discarded: dim }[state](
    state,
  );
}

export function countChanges({ files, schema, rows, not_compared = [] }: Summary): string {
  const changedRows = rows.inserted + rows.updated + rows.deleted;
  const counts = Object.entries({ file: files.changed, "schema change": schema.changed, row: changedRows });
  const parts = counts.flatMap(([unit, count]) => (count > 0 ? plural(count, unit) : []));
  return [...parts, ...not_compared.map(notComparedLabel)].join(", ") || "no changes";
}

/** Commands to try next, each with what it is for. */
export function nextSteps(steps: [purpose: string, command: string][], { dim }: Colors): string {
  const width = Math.max(...steps.map(([purpose]) => purpose.length));
  return steps.map(([purpose, command]) => `  ${dim(purpose.padEnd(width))}  ${command}`).join("\n");
}

/** Such as "checkpoint 3 (seeded)". */
export function checkpointLabel({ number, name }: { number: number; name: string | null }): string {
  const label = number === 0 ? "its start" : `checkpoint ${number}`;
  return name === null ? label : `${label} (${name})`;
}
