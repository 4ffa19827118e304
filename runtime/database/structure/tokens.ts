// Taking the tokens of a CREATE statement apart, and writing them in one spelling.
import { fold, unquote } from "../sql.ts";

export const word = (token: string): string => (token.startsWith("'") ? token : fold(unquote(token)));

/** Without comments, quoting, letter case, or parentheses around the whole. */
export function canonical(tokens: string[]): string {
  let inner = tokens.map(word);
  while (inner[0] === "(" && closerOf(inner, 0) === inner.length - 1) inner = inner.slice(1, -1);
  return inner.join(" ").replaceAll("! =", "< >").replaceAll("= =", "=");
}

function closerOf(tokens: string[], opener: number): number {
  let depth = 0;
  for (let at = opener; at < tokens.length; at++) {
    if (tokens[at] === "(") depth++;
    else if (tokens[at] === ")" && --depth === 0) return at;
  }
  return tokens.length;
}

/** The comma-separated parts between the first parenthesis and its closer, and what follows that. */
export function splitList(tokens: string[]): { parts: string[][]; rest: string[] } {
  const start = tokens.indexOf("(");
  const end = closerOf(tokens, start);
  const parts: string[][] = [[]];
  for (let at = start + 1; at < end; at++) {
    const last = tokens[at] === "(" ? closerOf(tokens, at) : at;
    if (tokens[at] === ",") parts.push([]);
    else parts.at(-1)?.push(...tokens.slice(at, last + 1));
    at = last;
  }
  return { parts, rest: tokens.slice(end + 1) };
}

/** The parenthesis after each bare `keyword`. */
export function clausesOf(tokens: string[], keyword: string): string[][] {
  return tokens.flatMap((token, at) =>
    fold(token) === keyword && tokens[at + 1] === "(" ? [tokens.slice(at + 1, closerOf(tokens, at + 1) + 1)] : [],
  );
}

/** The tokens in lower case, with those between parentheses blanked, so that each keeps its place. */
export function outerWords(tokens: string[]): string[] {
  let depth = 0;
  return tokens.map((token) => {
    if (token === "(") depth++;
    const outer = depth === 0 ? fold(token) : "";
    if (token === ")") depth--;
    return outer;
  });
}

/** Drizzle writes "users"."age" where people write age. */
export const unqualified = (tokens: string[], table: string): string[] =>
  tokens.filter((token, at) => token !== "." && !(tokens[at + 1] === "." && word(token) === fold(table)));
