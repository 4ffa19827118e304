// Helpers for reporting the bad fields of a profile, with a suggestion for a misspelt name.
import type { TObject } from "@sinclair/typebox";
import { closest, distance } from "fastest-levenshtein";
import type { FieldError } from "../protocol/errors.ts";
import { pointer } from "../protocol/pointer.ts";
import { fieldErrors } from "../protocol/validate.ts";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function below(prefix: string, errors: FieldError[]): FieldError[] {
  return errors.map(({ path, message }) => ({ path: prefix + path, message }));
}

/** The known word that `word` is most likely a typo of. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0 || word.length > 64) return undefined;
  const plain = (text: string): string => text.toLowerCase().replace(/[-_\s]/g, "");
  const spellings = known.map(plain);
  const best = closest(plain(word), spellings);
  const alike = distance(plain(word), best) <= 2 || (word.length >= 4 && best.startsWith(plain(word)));
  return alike ? known[spellings.indexOf(best)] : undefined;
}

/**
 * The schema's errors. The error for an unknown field suggests the known field that it resembles.
 */
export function objectErrors(schema: TObject, value: unknown): FieldError[] {
  if (!isRecord(value)) return [{ path: "", message: "must be a mapping of fields" }];
  const known = Object.keys(schema.properties);
  const unknown = new Set(
    Object.keys(value)
      .filter((key) => !known.includes(key))
      .map((key) => pointer(key)),
  );
  return fieldErrors(schema, value).map(({ path, message }) => {
    const meant = unknown.has(path) && nearest(path.slice(1), known);
    return { path, message: meant ? `${message} (did you mean ${meant}?)` : message };
  });
}
