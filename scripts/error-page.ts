// The text of docs/errors.md, made from the catalog in runtime/protocol/codes/.
import type { Area } from "../runtime/protocol/codes/area.ts";
import { AREAS } from "../runtime/protocol/codes/catalog.ts";
import { HTTP_STATUS } from "../runtime/protocol/errors.ts";

const INTRODUCTION = `<!-- Generated from runtime/protocol/codes/ by \`npm run build:errors\`. -->

# Errors and warnings

Look up a code here to find its cause and what to do. With \`--json\`, a command that fails prints its code:

\`\`\`json
{ "error": { "code": "sandbox_not_found", "message": "There is no sandbox fix-login.", "hint": "statebox list shows them." } }
\`\`\`

The same codes appear in warnings, in the problems of \`statebox status\`, in a run's \`error\`, in the server's error
replies and in \`TasukuError.code\`. A number beside a code is the HTTP status that a route answers it with.

Codes are stable, and messages may change. A newer version may add codes, so a program should accept any string.
`;

function section({ title, codes }: Area): string {
  const statuses: Record<string, number> = HTTP_STATUS;
  const rows = Object.entries(codes).map(([code, { cause, remedy }]) => {
    const status = statuses[code] ? ` (${statuses[code]})` : "";
    const cells = [`\`${code}\`${status}`, cause, remedy];
    return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |\n`;
  });
  return `## ${title}\n\n| Code | Cause | What to do |\n|---|---|---|\n${rows.join("")}`;
}

export function errorPage(): string {
  return [INTRODUCTION, ...AREAS.map(section)].join("\n");
}
