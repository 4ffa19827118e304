import type { Static, TSchema } from "@sinclair/typebox";
import type { Code } from "./codes/catalog.js";
import { type FieldError, TasukuError } from "./errors.js";
/** Names each field of `value` that does not fit. Never quotes a value, which may be a secret. */
export declare function fieldErrors(schema: TSchema, value: unknown): FieldError[];
export declare function invalid(what: string, found: FieldError[], code?: Code): TasukuError;
/** Returns `value` unchanged if it fits the schema: nothing is stripped, coerced or defaulted. */
export declare function decode<T extends TSchema>(schema: T, value: unknown, what: string, code?: Code): Static<T>;
/** Takes the result of one rule: what is wrong at a JSON pointer, if anything is. */
export type Report = (path: string, problem: string | false | undefined) => void;
