// What the model says of a case: the right result, and which refusals the case can excuse.
import { countEdits, dumpAfter, hasMarker, idsDisagree, merge } from "./model.ts";

/** Hand edits that blur what a migration did, so that a question about it is fair. */
function blursEvidence({ migrations, sandbox, schema }) {
  const has = (kind) => migrations.some((migration) => migration.kind === kind);
  const edits = sandbox.filter(({ isEdit }) => isEdit);
  const onUsers = edits.some(({ table }) => table === "users");
  return (
    edits.some(({ kind, onSeed }) => (kind === "mimic" && has("open_todos")) || (kind === "delete" && onSeed)) ||
    (has("seed_random_keys") && edits.some(({ table, onSeed }) => table === "tags" && onSeed)) ||
    (has("upper_names") && schema.includes("audit") && onUsers)
  );
}

export function expectationsOf(example) {
  const { migrations, synced, real, sandbox, pending, data, winner } = example;
  const schema = { sql: example.schema };
  const own = migrations.filter((migration) => migration !== synced);
  const base = dumpAfter([schema, ...migrations]);
  const ours = dumpAfter([schema, ...real, ...own]);
  const theirs = dumpAfter([schema, ...sandbox, ...pending]);
  const { result, conflicts } = data ? merge(base, ours, theirs, winner) : { result: ours, conflicts: [] };

  const ranBase = dumpAfter([schema, ...sandbox.filter(({ isEdit }) => !isEdit)]);
  const fork = dumpAfter([schema, ...sandbox]);
  const edits = [...sandbox, ...real].filter(({ isEdit }) => isEdit);
  const touchesRandomRow = edits.some(({ table, onSeed }) => table === "tags" && onSeed) && hasRandomKeys(base);
  const hidesEdit = touchesRandomRow || edits.some(({ onRandomValue }) => onRandomValue);
  // Nothing shows whether the app has changed a random value that the real database had before this promote.
  const established = synced ? dumpAfter([schema, ...real]).tables : {};
  const deletesRandomValue = Object.entries(established).some(([table, rows]) =>
    Object.entries(rows).some(
      ([ref, row]) => !fork.tables[table]?.[ref] && Object.values(row).some((value) => hasMarker(value)),
    ),
  );
  const deletesInSandbox = sandbox.some(({ kind }) => kind === "delete");
  return {
    own,
    result,
    conflicts,
    loses: own.some(({ loses }) => loses),
    // The drift gate stops a migration from removing what the sandbox still has.
    drifts: pending.some((migration) => migration !== synced && /^(rename|drop)_column$/.test(migration.kind)),
    // Without a record of the random values that a migration wrote, an edit to one could be missed. A tool's
    // migrations can only be run all at once, so those that the sandbox has not had count too.
    mayBeUnsure: hasMarker(JSON.stringify((example.byTool ? base : ranBase).tables)),
    mayAsk: blursEvidence(example),
    // The merge knows rows by their keys alone, so it may refuse where those are in doubt.
    mayConflict: idsDisagree(base, ours, theirs) || hidesEdit || (deletesRandomValue && deletesInSandbox),
    rowsLeft: idsDisagree(ranBase, fork) || touchesRandomRow ? undefined : countEdits(ranBase, fork),
  };
}

const hasRandomKeys = ({ tables }) => Object.values(tables.tags).some(({ code }) => hasMarker(code));

/** A random value that the real database had before the promote is no longer any value: it is that one. */
export function withSettledValues(expected, before) {
  const settled = structuredClone(expected);
  for (const [name, rows] of Object.entries(settled.tables)) {
    for (const [ref, row] of Object.entries(rows)) {
      for (const [cell, value] of Object.entries(row)) {
        if (hasMarker(value, "<random>")) row[cell] = before.tables[name]?.[ref]?.[cell] ?? value;
      }
    }
  }
  return settled;
}
