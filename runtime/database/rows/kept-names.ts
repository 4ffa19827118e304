import type { Table } from "../schema.ts";

/**
 * Whether a table is still where it was and has at most gained columns. It then has had no part in
 * a rename, and listing its rows need not wait for the whole diff that would find one.
 */
export function keptItsNames(old: Table | undefined, now: Table | undefined): boolean {
  if (!old || !now || old.rootPage !== now.rootPage) return false;
  return old.columns.every(({ name }, at) => name === now.columns[at]?.name);
}
