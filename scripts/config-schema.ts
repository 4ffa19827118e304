// The JSON Schema of statebox.yml for editors, made from the TypeBox schema that statebox checks with.
import { ConfigFile } from "../runtime/statebox/config/schema.ts";

interface JsonSchema {
  type?: string | string[];
  anyOf?: { const: string }[];
  items?: JsonSchema;
  required?: string[];
  properties?: Record<string, JsonSchema>;
  patternProperties?: Record<string, JsonSchema>;
  [keyword: string]: unknown;
}

/** Adds what statebox accepts besides the strict form: null for a default, and one value for a list. */
function forEditors(schema: JsonSchema, isOptional: boolean): JsonSchema {
  const { expected: _wording, anyOf, type, items, properties, patternProperties, ...rest } = schema;
  if (anyOf) return { ...rest, enum: [...anyOf.map((choice) => choice.const), ...(isOptional ? [null] : [])] };
  const eachKey = (keys: Record<string, JsonSchema>): Record<string, JsonSchema> =>
    Object.fromEntries(
      Object.entries(keys).map(([key, inner]) => [key, forEditors(inner, !schema.required?.includes(key))]),
    );
  const types = [type ?? [], items?.type ?? [], isOptional ? "null" : []].flat();
  return {
    ...rest,
    type: types.length === 1 ? (type as string) : types,
    ...(items && { pattern: items.pattern, items: forEditors(items, false) }),
    ...(properties && { properties: eachKey(properties) }),
    ...(patternProperties && { patternProperties: eachKey(patternProperties) }),
  };
}

export function configSchemaText(): string {
  const strict: JsonSchema = JSON.parse(JSON.stringify(ConfigFile));
  const schema = { $schema: "http://json-schema.org/draft-07/schema#", ...forEditors(strict, false) };
  return `${JSON.stringify(schema, null, 2)}\n`;
}
