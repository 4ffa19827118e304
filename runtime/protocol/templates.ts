// The templates of `variables`, in statebox.yml and in a run request.

export const PLACEHOLDERS = ["PORT", "SANDBOX_ID", "DB_PATH"] as const;
export type TemplateValues = Record<(typeof PLACEHOLDERS)[number], string>;

const PLACEHOLDER = /\$\{([^}]*)\}/g;

export function placeholdersIn(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].map(([, name = ""]) => name);
}

export function templateProblem(template: string): string | undefined {
  const known: readonly string[] = PLACEHOLDERS;
  if (placeholdersIn(template).every((name) => known.includes(name))) return undefined;
  return `may hold only these placeholders: ${known.map((name) => `\${${name}}`).join(", ")}`;
}

/** A value is inserted as it is, and is not searched for placeholders in turn. */
export function fillTemplates(templates: Record<string, string>, values: TemplateValues): Record<string, string> {
  const fill = (template: string): string =>
    template.replace(PLACEHOLDER, (_, name: keyof TemplateValues) => values[name]);
  return Object.fromEntries(Object.entries(templates).map(([name, template]) => [name, fill(template)]));
}
