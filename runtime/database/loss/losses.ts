// What a change to a database lost, and what it only renamed. This is the one place that decides either.
//
// It may run while the app is locked out, so the usual cases are cheap. A table that was not written and kept its
// columns is not read. One that was gets one pass, and another if a value in it changed. Only what then looks lost
// is searched for in other columns and tables.
import { errorMessage } from "../../protocol/errors.ts";
import { grouped } from "../../protocol/wording.ts";
import { isUnsupported } from "../errors.ts";
import { findColumn, type Table } from "../schema.ts";
import { fold } from "../sql.ts";
import { findInOtherTables } from "./moved-rows.ts";
import { findSuccessor } from "./successor.ts";
import { deletedRows, judgeTable } from "./table.ts";
import { IS_CERTAIN, type Loss, type Verdict } from "./types.ts";
import { type Versions, withRenames } from "./versions.ts";

const NOTHING: Verdict = { losses: [], renames: [] };

export function findLosses(versions: Versions): Verdict {
  const unclaimed = new Set([...versions.now].flatMap(([key, table]) => (versions.old.has(key) ? [] : [table])));
  const firstPass = [...versions.old.values()].map((old) => {
    const candidates = [...unclaimed];
    let lookedElsewhere = false;
    const originOf: Versions["originOf"] = (table) => {
      lookedElsewhere = true;
      return versions.originOf(table);
    };
    const verdict = judge({ ...versions, originOf }, old, unclaimed);
    return { old, verdict, candidates, lookedElsewhere };
  });
  // A renamed table or column looks new, so all that it held seems to have just arrived, and could pass for what another
  // table lost. The renames are known only now, so a table whose data was looked for elsewhere is judged again.
  const found = firstPass.flatMap(({ verdict }) => verdict.renames);
  const verdicts = firstPass.map(({ old, verdict, candidates, lookedElsewhere }) => {
    const ofOthers = lookedElsewhere ? found.filter(({ table }) => table !== old.name) : [];
    return ofOthers.length > 0 ? judge(withRenames(versions, ofOthers), old, new Set(candidates)) : verdict;
  });
  return { losses: verdicts.flatMap(({ losses }) => losses), renames: verdicts.flatMap(({ renames }) => renames) };
}

/** If `old` was renamed, its successor is taken out of `unclaimed`, the new tables. */
function judge(versions: Versions, old: Table, unclaimed: Set<Table>): Verdict {
  const now = versions.now.get(fold(old.name));
  const isUntouched = now && versions.keptItsRows(now) && old.columns.every(({ name }) => findColumn(now, name));
  if (isUntouched || versions.countRows(old) === 0) return NOTHING;
  try {
    if (!now) return judgeDropped(versions, old, unclaimed);
    return judgeSwapped(versions, old, now) ?? judgeTable(versions, old, now);
  } catch (error) {
    if (!isUnsupported(error)) throw error;
    return { losses: judgeByCounts(versions, old, now, errorMessage(error)), renames: [] };
  }
}

const haveSameColumns = (one: Table, other: Table): boolean =>
  one.columns.length === other.columns.length && one.columns.every(({ name }) => findColumn(other, name));

/** For a table whose name now belongs to one with other columns, while it is whole under another table's name. */
function judgeSwapped(versions: Versions, old: Table, namesake: Table): Verdict | undefined {
  if (haveSameColumns(old, namesake)) return undefined;
  for (const [key, now] of versions.now) {
    const former = versions.old.get(key);
    if (!former || haveSameColumns(former, now) || !haveSameColumns(old, now)) continue;
    const { losses, changed } = judgeTable(versions, old, now);
    if (losses.length + changed.length > 0) continue;
    return { losses, renames: [{ kind: "table", table: old.name, from: old.name, to: now.name }] };
  }
  return undefined;
}

function judgeDropped(versions: Versions, old: Table, unclaimed: Set<Table>): Verdict {
  const successor = findSuccessor(versions, old, [...unclaimed]);
  const isWhole = successor && !successor.isUnproven && !successor.losses.some(({ kind }) => IS_CERTAIN[kind]);
  const unmatched = isWhole ? undefined : findInOtherTables(versions, old, undefined)?.unmatched;
  if (unmatched === 0) return NOTHING;
  if (!successor) return { losses: [droppedTable(versions, old)], renames: [] };
  const { now } = successor.pairing;
  // Its other rows are in other tables: it was split, not renamed.
  if (isWhole && versions.countRows(now) < versions.countRows(old)) return { ...NOTHING, losses: successor.losses };
  unclaimed.delete(now);
  const rename = { kind: "table", table: old.name, from: old.name, to: now.name } as const;
  const doubt = successor.isUnproven ? [droppedTable(versions, old, now)] : [];
  return { losses: [...doubt, ...successor.losses], renames: [rename, ...successor.renames] };
}

function droppedTable({ countRows }: Versions, table: Table, lookalike?: Table): Loss {
  const count = countRows(table);
  const message = lookalike
    ? `table ${table.name} seems renamed to ${lookalike.name}, but some rows differ, so it counts as dropped`
    : `table ${table.name} is dropped with its rows: ${grouped(count)} → 0`;
  return { kind: "table_dropped", table: table.name, count, message };
}

/** For a table that needs a function or collation of the app's own. Whatever is gone from it counts as lost. */
function judgeByCounts(versions: Versions, old: Table, now: Table | undefined, reason: string): Loss[] {
  if (!now) return [droppedTable(versions, old)];
  const [table, count, left] = [old.name, versions.countRows(old), versions.countRows(now)];
  const dropped = old.columns.filter(({ name, generated }) => !generated && !findColumn(now, name));
  return [
    ...(left < count ? [deletedRows(old, count - left, count, left)] : []),
    ...dropped.map(({ name }): Loss => {
      return { kind: "column_dropped", table, column: name, count, message: `column ${table}.${name} is dropped` };
    }),
    { kind: "not_compared", table, count, message: `the values of ${table} were not checked for loss: ${reason}` },
  ];
}
