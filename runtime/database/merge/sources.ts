import type { Connection } from "../connection.ts";
import { closeRaw, openRaw } from "../descriptors.ts";
import { openPages, type PageFile } from "../pages/file.ts";
import { narrowByPages } from "../pages/scope.ts";
import { wholeTable } from "../rows/pair.ts";
import type { Sources } from "./plan.ts";
import type { Sides } from "./sides.ts";

/** Returns a finder of the rows that theirs may have changed. Pages keep the time under the write lock short. */
export function sourceFinder(
  db: Connection,
  paths: Record<"base" | "theirs", string>,
  cleanup: DisposableStack,
): (sides: Sides) => Sources {
  const pagesOf = (schema: "base" | "theirs"): PageFile | undefined => {
    const descriptor = cleanup.adopt(openRaw(paths[schema]), closeRaw);
    return openPages({ db, raw: { path: paths[schema], descriptor } }, schema);
  };
  const narrow = narrowByPages(db, pagesOf("base"), pagesOf("theirs"), () => [undefined, undefined]);
  return ({ base, theirs }) => {
    // A stand-in for a table that the base lacks has no pages.
    const suits = !theirs.virtual && !base.ref.startsWith("temp.");
    const scope = suits ? narrow?.(base, theirs) : undefined;
    return typeof scope === "object" ? scope : { a: wholeTable(theirs, "a"), b: wholeTable(base, "b") };
  };
}
