import { closest } from "fastest-levenshtein";

/** The known word that `word` most likely is a slip for. A word that is part of a known one means that one. */
export function nearest(word: string, known: string[]): string {
  const typed = word.slice(0, 64).toLowerCase();
  return known.find((name) => typed.length > 2 && name.includes(typed)) ?? closest(typed, known);
}
