/** A value on one line. JSON's strings are TOML's too, except that TOML has no lone surrogate and no raw DEL. */
export function inlineToml(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.toWellFormed()).replaceAll("\x7f", "\\u007f");
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(",")}]`;
  if (typeof value !== "object" || value === null) return String(value);
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${entries.map(([name, item]) => `${inlineToml(name)}=${inlineToml(item)}`).join(",")}}`;
}
