// Small TypeBox helpers and schemas that the other schemas are built from.
import { type ObjectOptions, type TObject, type TProperties, type TSchema, Type } from "@sinclair/typebox";
import type { Code } from "./codes/catalog.ts";

/** An object that refuses fields it does not know. */
export function Strict<T extends TProperties>(properties: T, options: ObjectOptions = {}): TObject<T> {
  return Type.Object(properties, { ...options, additionalProperties: false });
}

export function OneOf<const T extends string[]>(...values: T) {
  return Type.Union(values.map((value) => Type.Literal<T[number]>(value)));
}

export function Nullable<T extends TSchema>(schema: T) {
  return Type.Union([schema, Type.Null()]);
}

export const Count = Type.Integer({ minimum: 0 });

/** `expected` is our own keyword. It completes "must be ..." in a validation error. */
export const Sha256 = Type.String({ pattern: "^[0-9a-f]{64}$", expected: "a SHA-256 digest in lower-case hex" });

export const VariableName = Type.String({
  pattern: "^[A-Za-z_][A-Za-z0-9_]*$",
  maxLength: 256,
  expected: "a variable name",
});

export const RunId = Type.String({
  pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$",
  expected: "up to 64 letters, digits, dashes and underscores, starting with a letter or digit",
});

/** Any string on the wire, since a newer server may send new codes. Only our own source is held to the catalog. */
export const CodeField = Type.Unsafe<Code>(Type.String());

export const Warning = Type.Object({ code: CodeField, message: Type.String() });
export type Warning = typeof Warning.static;

export const Text = Type.String({ pattern: "^[^\\u0000]*$", expected: "text without a NUL character" });
export const Argv = Type.Array(Text, { minItems: 1, maxItems: 4096 });
export const Path = Type.String({ minLength: 1, maxLength: 1024 });
