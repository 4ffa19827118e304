// Whether the migrations change the real database's schema as the sandbox changed its own, and remove nothing else.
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

/** What the sandbox changed and the migrations do not. */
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

/** What the real database has and the migrations remove, although the sandbox did not. */
function takenAway({ baseline, sandbox, before, after }: Schemas): string[] {
  return [...before].flatMap(([key, fact]) => {
    const [original, own, result] = [baseline, sandbox, after].map((structure) => structure.get(key));
    if (result) return weakened(fact, original, own, result);
    const wasRemovedInSandbox = original && !own;
    // A column that the table has gained since is named even if the whole table goes.
    const isNewColumn = !original && fact.kind === "column" && baseline.has(fact.table ?? "");
    if (wasRemovedInSandbox || (goesWithTable(fact, before, after) && !isNewColumn)) return [];
    return [`the migrations remove ${fact.label}, and ${whyUnexpected(original !== undefined)}`];
  });
}

const whyUnexpected = (wasInBaseline: boolean): string =>
  wasInBaseline ? "the sandbox did not remove it" : "it came after the sandbox was created";

/** `fact` is the real database's, `original` the baseline's, and `own` the sandbox's. */
function weakened(fact: Fact, original: Fact | undefined, own: Fact | undefined, result: Fact): string[] {
  const { label, definition } = fact;
  if (result.definition === definition) return [];
  if (original?.definition === result.definition && own?.definition === result.definition) {
    return [
      `the migrations turn ${label} back to "${result.definition}"; it became "${definition}" after the sandbox was created`,
    ];
  }
  // If the sandbox changed it in another way than the migrations do, `leftOut` says so.
  if (own?.definition !== original?.definition && own?.definition !== result.definition) return [];
  return fact.rules.flatMap((rule) => {
    const wasInBaseline = original?.rules.includes(rule) ?? false;
    if (result.rules.includes(rule) || (wasInBaseline && !own?.rules.includes(rule))) return [];
    return [`the migrations remove "${rule}" from ${label}, and ${whyUnexpected(wasInBaseline)}`];
  });
}
