// What ties restored tables to tables that kept their later rows: foreign keys, and full-text indexes.
import type { Connection } from "../connection.ts";
import { isUnsupported } from "../errors.ts";
import { pragmaRows, readObjects, type SchemaObject } from "../schema.ts";
import { fold, literal, quote, selectNumber, tokenize, unquote } from "../sql.ts";

/**
 * The `kept` tables that have a foreign key to or from a `restored` one which is now broken. A reference that was
 * broken in one of the attached `earlier` states too does not count. Names are folded.
 */
export function findBrokenTies(
  db: Connection,
  earlier: string[],
  restored: ReadonlySet<string>,
  kept: ReadonlySet<string>,
): string[] {
  const broken = new Set<string>();
  for (const { name } of readObjects(db).filter(({ type, virtual }) => type === "table" && !virtual)) {
    const child = fold(name);
    const keys = pragmaRows<{ table: string }>(db, "main", "foreign_key_list", name);
    for (const parent of new Set(keys.map(({ table }) => fold(table)))) {
      const keptEnd = [child, parent].find((table) => kept.has(table));
      const isTie = keptEnd !== undefined && (restored.has(child) || restored.has(parent));
      if (isTie && isNewlyBroken(db, earlier, child, parent)) broken.add(keptEnd);
    }
  }
  return [...broken];
}

function isNewlyBroken(db: Connection, earlier: string[], child: string, parent: string): boolean {
  const orphans = (schema: string): string =>
    // A table without a rowid gives NULL for each orphan, so those are numbered.
    `SELECT coalesce(rowid, -row_number() OVER ()) FROM pragma_foreign_key_check(${literal(child)}, ${literal(schema)})
     WHERE parent = ${literal(parent)} COLLATE NOCASE`;
  const hadChild = earlier.filter((schema) => readObjects(db, schema).some(({ name }) => fold(name) === child));
  try {
    return selectNumber(db, `SELECT EXISTS (${["main", ...hadChild].map(orphans).join(" EXCEPT ")})`) > 0;
  } catch (error) {
    // The key names columns that the restored parent does not have.
    if (isUnsupported(error)) return true;
    throw error;
  }
}

/**
 * An external-content full-text table indexes the rows of a table or view. If those have changed since and either
 * side was restored, the index is built anew. Returns the folded names of all such tables.
 */
export function rebuildMirrors(
  db: Connection,
  restored: ReadonlySet<string>,
  changed: ReadonlySet<string>,
): Set<string> {
  const objects = readObjects(db);
  const mirrors = objects.filter(({ virtual }) => virtual?.content);
  for (const { name, virtual } of mirrors) {
    const unit = namesBehind(virtual?.content ?? "", objects).add(fold(name));
    if (unit.isDisjointFrom(restored) || unit.isDisjointFrom(changed)) continue;
    db.run(`INSERT INTO main.${quote(name)} (${quote(name)}) VALUES ('rebuild')`);
  }
  return new Set(mirrors.map(({ name }) => fold(name)));
}

/** The folded name of a table or view and, for a view, every word of its SQL: its tables are among those. */
function namesBehind(name: string, objects: SchemaObject[]): Set<string> {
  const names = new Set([fold(name)]);
  // The loop also visits what it adds.
  for (const next of names) {
    const view = objects.find((object) => object.type === "view" && fold(object.name) === next);
    for (const token of tokenize(view?.sql ?? "")) names.add(fold(unquote(token)));
  }
  return names;
}
