// Reads the secrets that a profile refers to, and fills them into a header template.
import { TasukuError } from "../protocol/errors.ts";

export type SecretScope = "organization" | "repository";

/** A table such as `process.env` or a Worker's `env`, or a look-up in a secret store. */
export type SecretSource =
  Readonly<Record<string, unknown>> | ((name: string) => string | undefined | Promise<string | undefined>);

export type Secrets = { [Scope in SecretScope]?: SecretSource | undefined };

/**
 * Returns a secret's value. Throws an error with the secret's name if it is missing or can't go in
 * a header.
 */
export type ReadSecret = (name: string) => Promise<string>;

const REFERENCE = /\$\{secrets\.([A-Za-z_][A-Za-z0-9_]*)\}/g;
const INVALID_IN_HEADER = /[^ -~]/;

/**
 * Reads from one scope only, with no fallback. A repository's profile can name any host, so it must
 * not be able to read the organization's secrets.
 */
export function secretReader(secrets: Secrets, scope: SecretScope): ReadSecret {
  const source = secrets[scope] ?? {};
  return async (name) => {
    const value = typeof source === "function" ? await source(name) : source[name];
    if (typeof value !== "string" || value === "") {
      const where = Object.keys(secrets).length > 1 || scope === "repository" ? ` at ${scope} scope` : "";
      const hint = "Set it, or choose another profile.";
      throw new TasukuError("secret_missing", `The secret ${name} is not set${where}.`, { hint, kind: "usage" });
    }
    if (INVALID_IN_HEADER.test(value)) {
      const message = `The secret ${name} holds a line break or another character that a header can't carry.`;
      throw new TasukuError("secret_invalid", message, { hint: "Set it again without that.", kind: "usage" });
    }
    return value;
  };
}

export function templateProblem(template: string): string | undefined {
  if (template.trim() === "") return "must not be empty";
  if (INVALID_IN_HEADER.test(template)) return "must be one line of printable ASCII";
  const malformed = /\$\{|\{\s*secrets\.|\$secrets\./i.test(template.replace(REFERENCE, "-"));
  return malformed ? `must refer to a secret as \${secrets.NAME}` : undefined;
}

/** Fills in each `${secrets.NAME}`. References inside a value are not expanded. */
export async function renderHeader(template: string, read: ReadSecret): Promise<string> {
  const problem = templateProblem(template);
  if (problem) throw new TasukuError("invalid_template", `The header template ${problem}.`, { kind: "usage" });
  const values = new Map<string, string>();
  for (const [, name = ""] of template.matchAll(REFERENCE)) values.set(name, await read(name));
  return template.replace(REFERENCE, (_, name: string) => values.get(name) ?? "");
}
