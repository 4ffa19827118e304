// Whether the migrations do to the real database what the sandbox did to its own, and nothing less.
import type { Fact, Structure } from "../../../database/structure.ts";

export interface Schemas {
  /** What the sandbox began with, and what it made of that. */
  baseline: Structure;
  sandbox: Structure;
  /** The real database, before and after the rehearsal. */
  before: Structure;
  after: Structure;
}

export function findDrift(schemas: Schemas): string[] {
  return [...leftOut(schemas), ...takenAway(schemas)];
}

/** A table that is missing is named once, not with each of its columns. */
const goesWithTable = ({ table }: Fact, from: Structure, to: Structure): boolean =>
  table !== undefined && from.has(table) && !to.has(table);

function leftOut({ baseline, sandbox, after }: Schemas): string[] {
  const found: string[] = [];
  for (const [key, fact] of sandbox) {
    const result = after.get(key);
    if (baseline.get(key)?.definition === fact.definition || result?.definition === fact.definition) continue;
    if (result) {
      found.push(
        `${fact.label} is "${fact.definition}" in the sandbox, but "${result.definition}" after the migrations`,
      );
    } else if (!goesWithTable(fact, sandbox, after)) {
      found.push(`${fact.label} is in the sandbox, but the migrations do not create it`);
    }
  }
  for (const [key, fact] of baseline) {
    if (sandbox.has(key) || !after.has(key) || goesWithTable(fact, baseline, sandbox)) continue;
    found.push(`${fact.label} was removed in the sandbox, but the migrations leave it`);
  }
  return found;
}

function takenAway({ baseline, sandbox, before, after }: Schemas): string[] {
  const found: string[] = [];
  for (const [key, fact] of before) {
    const [original, own, result] = [baseline, sandbox, after].map((structure) => structure.get(key)?.definition);
    const isNewer = original !== fact.definition;
    if (result === undefined) {
      const wasRemovedThere = original !== undefined && own === undefined;
      // What a table has gained since is named even if the whole table goes.
      const isGainedSince = original === undefined && baseline.has(fact.table ?? "") && fact.kind === "column";
      if (wasRemovedThere || (goesWithTable(fact, before, after) && !isGainedSince)) continue;
      const why = original === undefined ? "it came after the sandbox was created" : "the sandbox did not remove it";
      found.push(`the migrations remove ${fact.label}, and ${why}`);
    } else if (isNewer && own === original && result === original) {
      found.push(
        `the migrations turn ${fact.label} back to "${result}"; it became "${fact.definition}" after the sandbox was created`,
      );
    }
  }
  return found;
}
