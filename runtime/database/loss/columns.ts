// What became of the values in each column of a table, before asking whether they went somewhere else.
import { grouped, plural } from "../../protocol/wording.ts";
import type { Connection } from "../connection.ts";
import { recentStamps } from "../merge/trigger-columns.ts";
import { cellOf } from "../rows/pair.ts";
import { type Column, findColumn, readObjects } from "../schema.ts";
import { anyOf, selectNumber } from "../sql.ts";
import { joined, joinedSuspects, type Kept, type Link, type Pairing } from "./pairing.ts";
import type { Loss } from "./types.ts";
import { aggregate, alike, constantDefault, countWhere, exists, type Versions } from "./versions.ts";

export interface ColumnChange {
  column: Column;
  /** Undefined if its values were transformed without being lost. */
  loss: Loss | undefined;
  /** Whether most of its values changed. */
  isRewritten: boolean;
}

/** All are counts of rows, or 0 and 1. Only rows that had a value count, unless a field says otherwise. */
type Effect = Record<
  | "values"
  | "left"
  /** Set to NULL. An empty text that becomes NULL has lost nothing. */
  | "cleared"
  | "replaced"
  /** Whether the replaced values were not all the same, and now are. */
  | "replacedByOne"
  /** Whether all that are left are the same. */
  | "isUniform"
  /** Whether rows that are now the same were not, counting NULL as a value. */
  | "wereDistinct"
  | "isDefault"
  /** Digits that became a number, and lost a leading zero or their last places. */
  | "mangled",
  number
>;

const RANDOM = /\brandom(blob)?\s*\(/i;
const CLOCK = /\bcurrent_(time|date)|'now'|\bunixepoch\s*\(/i;

const FEW_DISTINCT = 20;
const SAMPLE_ROWS = 2000;

const isMany = (count: number, values: number): boolean => count >= 100 || (count >= 2 && count * 10 >= values);

const isMostlyChanged = ({ replaced, cleared, values }: Effect): boolean => (replaced + cleared) * 2 > values;

/** The columns that were dropped with values in them, or in which a value was changed. */
export function changedColumns(versions: Versions, pairing: Pairing): ColumnChange[] {
  const { old, now, link, changed } = pairing;
  const isGone = (column: Column): boolean =>
    !column.generated && !findColumn(now, column.name) && !link?.renamed.some((part) => part.old === column);
  const dropped = old.columns.filter(isGone);
  const counts = aggregate(versions.db, `${old.ref} AS b NOT INDEXED`, dropped, (column) => ({
    values: `count(${cellOf("b", column)})`,
  }));
  const effects = link ? pairedEffects(versions.db, pairing, link) : totalEffects(versions, pairing);
  const lossOf = (column: Column, [kind, count, what]: Judgement): Loss => {
    return { kind, table: old.name, column: column.name, count, message: `column ${old.name}.${column.name} ${what}` };
  };
  return [
    ...dropped.flatMap((column, index) => {
      const values = counts[index]?.values ?? 0;
      const loss = lossOf(column, ["column_dropped", values, `is dropped, with its ${plural(values, "value")}`]);
      return values > 0 ? [{ column, loss, isRewritten: true }] : [];
    }),
    ...changed.flatMap((pair, index) => {
      const effect = effects[index] as Effect;
      if (effect.replaced > 0 && wasStamped(versions.db, pairing, pair)) return [];
      const isRewritten = isMostlyChanged(effect);
      const judgement =
        judgeEffect(pair, effect, old.sql !== now.sql) ??
        (link && isRewritten && effect.left >= FEW_DISTINCT
          ? judgeVariety(versions.db, joined(pairing, link), pair)
          : undefined);
      if (!judgement && (!link || effect.replaced + effect.cleared === 0)) return [];
      return [{ column: pair.old, loss: judgement && lossOf(pair.old, judgement), isRewritten }];
    }),
  ];
}

/** Whether each value that changed is now the present time, as a trigger writes it. That is what the column is for. */
function wasStamped(db: Connection, pairing: Pairing, { old, now }: Kept): boolean {
  const triggers = readObjects(db, "main").filter(({ type }) => type === "trigger");
  const [was, is] = [cellOf("b", old), cellOf("a", now)];
  const ranges = recentStamps(triggers, pairing.now.name, now.name);
  if (ranges.length === 0) return false;
  // A rebuild that leaves the column to its default gives the same times, with no trigger at work.
  const hasOtherChange = pairing.written.length > 1 || pairing.now.columns.length > pairing.old.columns.length;
  const wasUpdatedInPlace = pairing.old.rootPage === pairing.now.rootPage && hasOtherChange;
  if (CLOCK.test(now.defaultSql ?? "") && !wasUpdatedInPlace) return false;
  const isRecent = anyOf(ranges.map(([from, to]) => `${is} BETWEEN (${from}) AND (${to})`));
  const changed = pairing.link
    ? `${joinedSuspects(pairing, pairing.link)} WHERE NOT ${alike(was, is)} AND`
    : `${pairing.now.ref} AS a NOT INDEXED WHERE`;
  return !exists(db, `SELECT 1 FROM ${changed} (${isRecent}) IS NOT 1`);
}

type Judgement = [kind: Loss["kind"], count: number, what: string];

function judgeEffect(pair: Kept, effect: Effect, isAltered: boolean): Judgement | undefined {
  const { values, left, cleared, replaced, mangled } = effect;
  const all = plural(values, "value");
  if (left === 0 && cleared > 0) return ["column_emptied", values, `is emptied, with its ${all}`];
  if (replaced > 0 && isAltered && holdsOnlyDefault(pair, effect)) {
    return ["column_emptied", values, `is emptied, with its ${all}: every row gets the default`];
  }
  if (replaced > 0 && effect.isUniform && effect.wereDistinct) {
    return ["column_collapsed", values, `gets the same value in every row, in place of its ${all}`];
  }
  if (isMany(cleared, values))
    return ["values_cleared", cleared, `has ${plural(cleared, "value")} set to NULL, of ${all}`];
  if (effect.replacedByOne && isMany(replaced, values)) {
    return [
      "values_overwritten",
      replaced,
      `has ${plural(replaced, "value")} overwritten with the same one, of ${all}`,
    ];
  }
  if (mangled === 0) return undefined;
  return [
    "values_overwritten",
    mangled,
    `loses leading zeros or digits of ${plural(mangled, "value")} to its new type`,
  ];
}

/** Whether most distinct values have merged, as when texts are cut short. A sample spares most columns the full count. */
function judgeVariety(db: Connection, rows: string, { old, now }: Kept): Judgement | undefined {
  const countDistinct = (limit: number): Record<"was" | "is", number> => {
    const cells = `SELECT ${cellOf("b", old)} AS old, ${cellOf("a", now)} AS new FROM ${rows} LIMIT ${limit}`;
    const terms = { was: "count(DISTINCT old COLLATE BINARY)", is: "count(DISTINCT new COLLATE BINARY)" };
    return aggregate(db, `(${cells})`, [terms], (own) => own)[0] ?? { was: 0, is: 0 };
  };
  const haveMerged = ({ was, is }: Record<"was" | "is", number>): boolean => was >= FEW_DISTINCT && is * 2 < was;
  const all = haveMerged(countDistinct(SAMPLE_ROWS)) ? countDistinct(-1) : undefined;
  if (!all || !haveMerged(all)) return undefined;
  return [
    "values_overwritten",
    all.was - all.is,
    `goes from ${grouped(all.was)} distinct values to ${grouped(all.is)}`,
  ];
}

/** As when a rebuild leaves the column out of its INSERT. */
function holdsOnlyDefault({ old, now }: Kept, { values, replaced, isUniform, isDefault }: Effect): boolean {
  const sql = now.defaultSql ?? "";
  const isVolatile = RANDOM.test(sql) || (CLOCK.test(sql) && isUniform === 1);
  return isVolatile ? replaced === values && old.affinity === now.affinity : isUniform === 1 && isDefault === 1;
}

/** SQL for whether `value` is the same in all rows that meet `condition`. NULLs don't count. */
function uniform(value: string, condition = "1"): string {
  const [least, most] = ["min", "max"].map((end) => `${end}(${value} COLLATE BINARY) FILTER (WHERE ${condition})`);
  return `(${least} IS ${most})`;
}

function hasDefault(column: Column): string {
  const constant = constantDefault(column);
  return constant === undefined ? "0" : `(${countWhere(alike(cellOf("a", column), constant))} > 0)`;
}

function pairedEffects(db: Connection, pairing: Pairing, link: Link): Effect[] {
  const { changed, suspects } = pairing;
  const effects = new Map(changed.map((pair) => [pair, measuredEffect(db, pairing, link, pair)]));
  const measure = (rows: string, columns: Kept[]): void => {
    for (const [at, effect] of effectsIn(db, rows, columns).entries()) effects.set(columns[at] as Kept, effect);
  };
  const unknown = changed.filter((pair) => !effects.get(pair));
  measure(joinedSuspects(pairing, link), unknown);
  // Unchanged rows only add values and variety, which make a loss less likely. So a column that is varied and has lost
  // nothing among the suspects has lost nothing at all, and the other rows are not read for it.
  const isUnsettled = (pair: Kept): boolean => {
    const effect = effects.get(pair) as Effect;
    return effect.isUniform === 1 || isMostlyChanged(effect) || judgeEffect(pair, effect, true) !== undefined;
  };
  if (suspects) measure(joined(pairing, link), unknown.filter(isUnsettled));
  return [...effects.values()] as Effect[];
}

/** If values were only replaced, and not all by the same one, the diff's count is enough to judge the column. */
function measuredEffect(db: Connection, pairing: Pairing, link: Link, pair: Kept): Effect | undefined {
  const replaced = pairing.measured?.columns.get(pair.now.name);
  if (!pairing.measured || typeof replaced !== "number") return undefined;
  // This overcounts if some rows were NULL, which is harmless as long as most values were replaced even so.
  const values = pairing.measured.paired;
  const isSettled = pair.old.notNull || (replaced * 2 > values && replaced >= FEW_DISTINCT);
  if (!isSettled || !hasTwoNewValues(db, joinedSuspects(pairing, link), pair)) return undefined;
  const none = { cleared: 0, mangled: 0, replacedByOne: 0, isUniform: 0, wereDistinct: 0, isDefault: 0 };
  return { ...none, values, left: values, replaced };
}

/** Reads only as far as the second one, so it also serves where a few edits are scattered over a large table. */
function hasTwoNewValues(db: Connection, rows: string, pair: Kept): boolean {
  const value = cellOf("a", pair.now);
  const newValues = `SELECT +${value} FROM ${rows} WHERE ${wasReplaced(pair)}`;
  return exists(db, `${newValues} AND +${value} IS NOT (${newValues} LIMIT 1) COLLATE BINARY`);
}

/** Two different new values in the first rows rule out a single one, which is the costly thing to test for. */
function isVaried(db: Connection, rows: string, pair: Kept): boolean {
  const cells = `${cellOf("a", pair.now)} AS value, ${wasReplaced(pair)} AS is_replaced`;
  const firstRows = `SELECT ${cells} FROM ${rows} LIMIT ${SAMPLE_ROWS}`;
  return selectNumber(db, `SELECT NOT ${uniform("value", "is_replaced")} FROM (${firstRows})`) === 1;
}

function wasReplaced({ old, now }: Kept): string {
  const [was, is] = [cellOf("b", old), cellOf("a", now)];
  return `${was} IS NOT NULL AND ${is} IS NOT NULL AND NOT ${alike(was, is)}`;
}

function effectsIn(db: Connection, rows: string, columns: Kept[]): Effect[] {
  return aggregate(db, rows, columns, ({ old, now }) => {
    const [was, is] = [cellOf("b", old), cellOf("a", now)];
    const isLeft = `${was} IS NOT NULL AND ${is} IS NOT NULL`;
    const isReplaced = wasReplaced({ old, now });
    const hadMore = `${was} GLOB '[0+][0-9]*' OR (length(${was}) > 15 AND ${was} NOT GLOB '*[^0-9]*')`;
    const isMangled = `${isReplaced} AND typeof(${is}) != 'text' AND CAST(${was} AS REAL) = CAST(${is} AS REAL) COLLATE BINARY AND (${hadMore})`;
    const mergesWithNull = `${uniform(is)} AND count(${is}) > ${countWhere(isLeft)}`;
    const counts = {
      values: `count(${was})`,
      left: countWhere(isLeft),
      cleared: countWhere(`${is} IS NULL AND +${was} != '' COLLATE BINARY`),
      replaced: countWhere(isReplaced),
      mangled: old.affinity === now.affinity ? "0" : countWhere(isMangled),
    };
    if (isVaried(db, rows, { old, now }))
      return { ...counts, replacedByOne: "0", isUniform: "0", wereDistinct: "0", isDefault: "0" };
    return {
      ...counts,
      replacedByOne: `${uniform(is, isReplaced)} AND NOT ${uniform(was, isReplaced)}`,
      isUniform: uniform(is, isLeft),
      wereDistinct: `NOT ${uniform(was, isLeft)} OR (${mergesWithNull})`,
      isDefault: hasDefault(now),
    };
  });
}

/** For rows that can't be paired: the least that must have happened to give the new totals. */
function totalEffects({ db, countRows }: Versions, { old, now, changed }: Pairing): Effect[] {
  const earlier = aggregate(db, `${old.ref} AS b NOT INDEXED`, changed, (pair) => ({
    values: `count(${cellOf("b", pair.old)})`,
    filled: countWhere(`+${cellOf("b", pair.old)} != '' COLLATE BINARY`),
    isUniform: uniform(cellOf("b", pair.old)),
  }));
  const later = aggregate(db, `${now.ref} AS a NOT INDEXED`, changed, (pair) => ({
    left: `count(${cellOf("a", pair.now)})`,
    isUniform: uniform(cellOf("a", pair.now)),
    isDefault: hasDefault(pair.now),
  }));
  const deleted = Math.max(0, countRows(old) - countRows(now));
  return changed.map((pair, index) => {
    const { values = 0, filled = 0, isUniform: wasUniform = 0 } = earlier[index] ?? {};
    const { left = 0, isUniform = 0, isDefault = 0 } = later[index] ?? {};
    const only = `(SELECT max(${cellOf("a", pair.now)} COLLATE BINARY) FROM ${now.ref} AS a NOT INDEXED)`;
    const hadIt = `SELECT count(*) FROM ${old.ref} AS b NOT INDEXED WHERE ${alike(cellOf("b", pair.old), only)}`;
    const replaced = isUniform && left > 0 ? Math.max(0, Math.min(left, values) - selectNumber(db, hadIt)) : 0;
    const cleared = Math.max(0, filled - left - deleted);
    const wereDistinct = Number(left > 1 && (!wasUniform || left > values));
    return { values, left, cleared, replaced, replacedByOne: 0, isUniform, wereDistinct, isDefault, mangled: 0 };
  });
}
