// Validates a value against a TypeBox schema, and reports each bad field by its JSON pointer.
import type { Static, TSchema } from "@sinclair/typebox";
import { Errors, type ValueError, ValueErrorType } from "@sinclair/typebox/errors";
import type { Code } from "./codes/catalog.ts";
import { type FieldError, TasukuError } from "./errors.ts";

const MAX_REPORTED_ERRORS = 20;
/**
 * A path contains names that the sender chose. It is shortened, because a client limits the size of
 * an error reply.
 */
const MAX_PATH_CHARACTERS = 300;

/** Names each field of `value` that does not fit. Never quotes a value, which may be a secret. */
export function fieldErrors(schema: TSchema, value: unknown): FieldError[] {
  const byPath = new Map<string, string>();
  for (const error of Errors(schema, value)) {
    if (!byPath.has(error.path)) byPath.set(error.path, describe(error));
    if (byPath.size === MAX_REPORTED_ERRORS) break;
  }
  return [...byPath].map(([path, message]) => ({ path, message }));
}

function describe({ type, schema, message }: ValueError): string {
  if (type === ValueErrorType.ObjectRequiredProperty) return "is required";
  if (type === ValueErrorType.ObjectAdditionalProperties) {
    return schema.keys ? `must be ${schema.keys}` : "is not a known field";
  }
  if (schema.expected && type !== ValueErrorType.StringMaxLength) return `must be ${schema.expected}`;
  const choices: unknown[] | undefined = schema.anyOf?.map((choice: TSchema) => choice.const);
  if (choices?.every((choice) => choice !== undefined)) return `must be one of: ${choices.join(", ")}`;
  return message.charAt(0).toLowerCase() + message.slice(1);
}

export function invalid(what: string, found: FieldError[], code: Code = "invalid_request"): TasukuError {
  const clip = (path: string): string =>
    path.length > MAX_PATH_CHARACTERS ? `${path.slice(0, MAX_PATH_CHARACTERS).toWellFormed()}…` : path;
  const errors = found.map((error) => ({ ...error, path: clip(error.path) }));
  const list = errors.map(({ path, message }) => `${path || "/"}: ${message}`).join("; ");
  return new TasukuError(code, `${what} is not valid. ${list}.`, { errors, kind: "usage" });
}

/** Returns `value` unchanged if it fits the schema: nothing is stripped, coerced or defaulted. */
export function decode<T extends TSchema>(schema: T, value: unknown, what: string, code?: Code): Static<T> {
  const errors = fieldErrors(schema, value);
  if (errors.length > 0) throw invalid(what, errors, code);
  return value as Static<T>;
}

/** Takes the result of one rule: what is wrong at a JSON pointer, if anything is. */
export type Report = (path: string, problem: string | false | undefined) => void;
