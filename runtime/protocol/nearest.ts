// Suggests the known word that a mistyped one was meant to be.
import { closest, distance } from "fastest-levenshtein";

/** The cost of comparing spellings grows with their length, and no known word is longer than this. */
const MAX_LENGTH = 64;

const plain = (text: string): string => text.toLowerCase().replace(/[-_\s]/g, "");

/** The known word that `word` is a typo or the start of, if there is one. */
export function intendedWord(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0 || word.length > MAX_LENGTH) return undefined;
  const spellings = known.map(plain);
  const best = closest(plain(word), spellings);
  const alike = distance(plain(word), best) <= 2 || (word.length >= 4 && best.startsWith(plain(word)));
  return alike ? known[spellings.indexOf(best)] : undefined;
}

/** For a message that always suggests something: a word that contains this one, or else the closest in spelling. */
export function nearest(word: string, known: readonly string[]): string {
  const typed = word.slice(0, MAX_LENGTH).toLowerCase();
  const containing = known.find((name) => typed.length > 2 && name.includes(typed));
  return containing ?? intendedWord(word, known) ?? closest(typed, known);
}
