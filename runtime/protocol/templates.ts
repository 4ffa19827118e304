// The templates of `variables` in statebox.yml and in a run request, such as http://localhost:${PORT}.

const PLACEHOLDERS = ["PORT", "SANDBOX_ID", "DB_PATH"] as const;
export type Placeholder = (typeof PLACEHOLDERS)[number];

const PLACEHOLDER = /\$\{([^}]*)\}/g;

export function placeholdersIn(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].map(([, name = ""]) => name);
}

export function fillTemplate(template: string, values: Record<Placeholder, string>): string {
  return template.replace(PLACEHOLDER, (_, name: Placeholder) => values[name]);
}

/** The message does not quote the template, which may hold a secret. */
export function templateProblem(template: string): string | undefined {
  const known = PLACEHOLDERS.map((name) => `\${${name}}`);
  const rest = known.reduce((text, placeholder) => text.replaceAll(placeholder, " "), template);
  if (rest.includes("${")) return `has an unknown placeholder; use ${known.join(", ")}`;
  const bare = PLACEHOLDERS.find((name) => new RegExp(`\\$${name}\\b`).test(rest));
  if (bare) return `has $${bare} without braces; write \${${bare}}`;
  return /[\0\r\n]/.test(template) ? "must be one line of text" : undefined;
}
