// Checks a hand-written document against a TypeBox schema. TypeBox finds the problems. What is here
// accepts the spellings that people use in YAML, and words each problem for the person who typed it.
// TypeBox's own `Convert` is not used: it would also take `true` for a path, and 2.5 for 2.
import type { TSchema } from "@sinclair/typebox";
import { Errors, type ValueError, ValueErrorType } from "@sinclair/typebox/errors";
import type { FieldError } from "../../protocol/errors.ts";
import { nearest } from "../../protocol/nearest.ts";

type Mapping = Record<string, unknown>;
const isMapping = (value: unknown): value is Mapping => typeof value === "object" && !!value && !Array.isArray(value);

/** The schema of a key's value, in a section with fixed keys or with names of the user's choice. */
function schemaOfKey({ properties = {}, patternProperties = {} }: TSchema, key: string): TSchema | undefined {
  return Object.hasOwn(properties, key) ? properties[key] : Object.values<TSchema>(patternProperties)[0];
}

/** Drops nulls, takes one value for a list of one and "5" for 5, and ignores the case of a choice. */
export function normalize(schema: TSchema, value: unknown): unknown {
  if (schema.type === "array") return [value].flat().filter((item) => item !== null);
  if (typeof value === "string" && schema.type === "integer") return /^\d+$/.test(value) ? Number(value) : value;
  if (typeof value === "string" && schema.anyOf) return value.trim().toLowerCase();
  if (schema.type !== "object" || !isMapping(value)) return value;
  // A missing section counts as empty, so that the error names the key that it needs.
  const sections = (schema.required ?? []).filter((key: string) => schema.properties[key].type === "object");
  const entries = Object.entries(value).flatMap(([key, inner]) => {
    const known = schemaOfKey(schema, key);
    if (!known) return [[key, inner]];
    if (inner !== null && inner !== undefined) return [[key, normalize(known, inner)]];
    // A name of the user's choice has no default to fall back on, so its missing keys are reported.
    return !schema.properties && known.type === "object" ? [[key, {}]] : [];
  });
  return Object.fromEntries([...sections.map((key: string) => [key, {}]), ...entries]);
}

/** One problem for each key. No message quotes a value, which may be a secret. */
export function findProblems(schema: TSchema, value: unknown): FieldError[] {
  const firsts = [...Map.groupBy(Errors(schema, value), ({ path }) => path).values()].flatMap(([first]) => first ?? []);
  // A key often seems missing only because it is misspelt or wrongly indented, which is reported.
  const causes = firsts.filter(({ type }) => type !== ValueErrorType.ObjectRequiredProperty);
  return (causes.length > 0 ? causes : firsts).map((error) => ({
    path: pathAsTyped(value, error.path),
    message: describe(schema, error),
  }));
}

/** The only item of a list may have been typed as a plain value, so it goes by the list's key. */
function pathAsTyped(document: unknown, path: string): string {
  const parentKeys = path.split("/").slice(1, -1);
  const parent = parentKeys.reduce((value, key) => (value as Mapping | undefined)?.[key], document);
  return Array.isArray(parent) && parent.length === 1 ? path.replace(/\/0$/, "") : path;
}

function describe(root: TSchema, { type, schema, path, value, message }: ValueError): string {
  switch (type) {
    case ValueErrorType.ObjectRequiredProperty:
      return "is required";
    case ValueErrorType.ObjectAdditionalProperties:
      return `unknown key; ${adviceOnKey(root, schema, path.slice(path.lastIndexOf("/") + 1))}`;
    case ValueErrorType.Object:
      return "must hold keys and values";
    case ValueErrorType.String:
      return "must be text; put it in quotes";
  }
  if (type === ValueErrorType.StringPattern && !String(value).trim()) return "must not be empty";
  if (typeof value === "string" && value.includes("\0")) return "must not hold a NUL character";
  return schema.expected ? `must be ${schema.expected}` : message.toLowerCase();
}

function adviceOnKey(root: TSchema, section: TSchema, key: string): string {
  const elsewhere = keyPaths(root).find((keys) => keys.at(-1) === key);
  if (elsewhere) return `check the indentation: it belongs at ${elsewhere.join(".")}`;
  return `did you mean ${nearest(key, Object.keys(section.properties ?? {}))}?`;
}

function keyPaths({ properties = {} }: TSchema): string[][] {
  return Object.entries<TSchema>(properties).flatMap(([key, inner]) => [
    [key],
    ...keyPaths(inner).map((keys) => [key, ...keys]),
  ]);
}
