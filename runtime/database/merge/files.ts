// Attaches the files of a merge to a connection, and narrows a comparison of theirs with the base by their pages.
import type { Connection } from "../connection.ts";
import { closeRaw, openRaw } from "../descriptors.ts";
import { attachImmutable } from "../open.ts";
import { openPages, type PageFile } from "../pages/file.ts";
import { narrowByPages } from "../pages/scope.ts";
import { type Sources, wholeTables } from "./changes.ts";
import { type Catalog, readCatalog, type SchemaName, type Sides } from "./sides.ts";

const CACHE_KIB = 8192;

export type Files = Partial<Record<SchemaName, string | undefined>>;

export function attachFiles(db: Connection, files: Files): Catalog {
  const schemas = (Object.keys(files) as SchemaName[]).filter((schema) => files[schema] !== undefined);
  for (const schema of schemas) attachImmutable(db, files[schema] ?? "", schema);
  for (const schema of ["main", "temp", ...schemas]) db.run(`PRAGMA ${schema}.cache_size = -${CACHE_KIB}`);
  return readCatalog(db, ["main", ...schemas]);
}

/** Returns a finder of the rows that theirs may have changed. */
export function sourceFinder(
  db: Connection,
  paths: Record<"base" | "theirs", string>,
  cleanup: DisposableStack,
): (sides: Sides) => Sources {
  const pagesOf = (schema: "base" | "theirs"): PageFile | undefined => {
    const descriptor = cleanup.adopt(openRaw(paths[schema]), closeRaw);
    return openPages({ db, raw: { path: paths[schema], descriptor } }, schema);
  };
  let narrow: ReturnType<typeof narrowByPages>;
  return (sides) => {
    const { base, theirs } = sides;
    narrow ??= narrowByPages(db, pagesOf("base"), pagesOf("theirs"), () => [undefined, undefined]);
    // A stand-in for a table that the base lacks has no pages.
    const suits = !theirs.virtual && !base.ref.startsWith("temp.");
    const scope = suits ? narrow?.(base, theirs) : undefined;
    return typeof scope === "object" ? scope : wholeTables(sides);
  };
}
