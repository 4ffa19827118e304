/** How much of what a migration does can be seen in a fork. A value that was edited by hand counts as neither. */
export interface Tally {
  /** Changes that the fork has. */
  made: number;
  /** Changes that the fork lacks: it still holds what was there before. */
  missing: number;
  /** Changes that may have been made, such as a short random value that a person could have typed too. */
  maybeMade: number;
  /** Changes that may be missing, such as a seeded row whose id now belongs to an unrelated row. */
  maybeMissing: number;
}

export function sumTallies(parts: Partial<Tally>[]): Tally {
  const sum = (name: keyof Tally): number => parts.reduce((total, part) => total + (part[name] ?? 0), 0);
  return {
    made: sum("made"),
    missing: sum("missing"),
    maybeMade: sum("maybeMade"),
    maybeMissing: sum("maybeMissing"),
  };
}

/** `no_effect`: the migration changes nothing in the baseline, so there is nothing to look for. */
export type Verdict = "ran" | "not_ran" | "partial" | "no_effect";

/** The evidence must be whole: something speaks for the verdict, and nothing against it. */
export function verdictOf({ made, missing, maybeMade, maybeMissing }: Tally): Exclude<Verdict, "no_effect"> {
  if (made > 0 && missing + maybeMissing === 0) return "ran";
  if (missing > 0 && made + maybeMade === 0) return "not_ran";
  return "partial";
}
