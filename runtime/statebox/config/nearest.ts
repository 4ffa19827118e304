import { closest } from "fastest-levenshtein";

/** The known word that was most likely meant: one that contains `word`, or else the closest in spelling. */
export function nearest(word: string, known: string[]): string {
  const typed = word.slice(0, 64).toLowerCase();
  return known.find((name) => typed.length > 2 && name.includes(typed)) ?? closest(typed, known);
}
