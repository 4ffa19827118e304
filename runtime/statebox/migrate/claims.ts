// --ran FILE and --not-ran FILE: what the user says where the record and the evidence can't.
import { TasukuError } from "../../protocol/errors.ts";
import type { MigrationFile } from "./files.ts";

export interface Claims {
  ran?: string[] | undefined;
  notRan?: string[] | undefined;
}

const flagFor = (ran: boolean): string => (ran ? "--ran" : "--not-ran");

/** Whether each file that a flag names has run. */
export function resolveClaims({ ran = [], notRan = [] }: Claims, files: MigrationFile[]): Map<MigrationFile, boolean> {
  const claims = new Map(ran.map((typed) => [findFile(typed, true, files), true]));
  for (const typed of notRan) {
    const file = findFile(typed, false, files);
    if (claims.get(file)) {
      throw new TasukuError("migration_claim_invalid", `${file.path} is given to both --ran and --not-ran.`, {
        kind: "usage",
      });
    }
    claims.set(file, false);
  }
  return claims;
}

/** By its path from the top of the repository, a longer path that ends with that, or a unique end of it. */
function findFile(typed: string, ran: boolean, files: MigrationFile[]): MigrationFile {
  const name = typed.replace(/^(\.\.?\/)+/, "").normalize();
  const exact = files.filter(({ path }) => path.normalize() === name);
  const partial = files.filter(({ path }) => path.normalize().endsWith(`/${name}`) || name.endsWith(`/${path}`));
  const [only, second] = exact.length > 0 ? exact : partial;
  if (only && !second) return only;
  const problem = only ? "fits several migrations" : "is not one of the sandbox's new migrations";
  const listed = (only ? partial : files).map(({ path }) => `\n  ${path}`).join("");
  throw new TasukuError("migration_claim_invalid", `${flagFor(ran)} ${typed}: that ${problem}.`, {
    hint: listed ? `Name one of:${listed}` : "The sandbox has none. Leave the flag out.",
    kind: "usage",
  });
}
