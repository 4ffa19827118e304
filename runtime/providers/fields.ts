// Helpers for reporting the bad fields of a profile, with a suggestion for a misspelt name.
import type { TObject } from "@sinclair/typebox";
import type { FieldError } from "../protocol/errors.ts";
import { intendedWord } from "../protocol/nearest.ts";
import { pointer } from "../protocol/pointer.ts";
import { fieldErrors } from "../protocol/validate.ts";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function below(prefix: string, errors: FieldError[]): FieldError[] {
  return errors.map(({ path, message }) => ({ path: prefix + path, message }));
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
    const meant = unknown.has(path) && intendedWord(path.slice(1), known);
    return { path, message: meant ? `${message} (did you mean ${meant}?)` : message };
  });
}
