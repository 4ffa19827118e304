import { toTasukuError } from "../../protocol/errors.ts";
import { colors, visible, visibleLines } from "./style.ts";

const EXIT_STATUS = { failed: 1, usage: 2, refused: 3 } as const;

/** Tells the user what went wrong and what to do next. Returns the exit status. */
export function reportError(error: unknown, { json = false }: { json?: boolean | undefined } = {}): number {
  const { code, message, hint, kind, errors } = toTasukuError(error);
  const { bold, cyan, red } = colors(process.stderr);
  const label = kind === "refused" ? "refused:" : "error:";
  const lines = [`${bold(red(label))} ${visibleLines(message)}`];
  for (const field of errors ?? []) {
    const named = message.includes(field.path) && message.includes(field.message);
    if (!named) lines.push(`  ${bold(visible(field.path))} ${visible(field.message)}`);
  }
  if (hint) lines.push(`${cyan("hint:")} ${visibleLines(hint)}`);
  process.stderr.write(`${lines.join("\n")}\n`);
  if (json) process.stdout.write(`${JSON.stringify({ error: { code, message, hint: hint ?? null, errors } })}\n`);
  return EXIT_STATUS[kind];
}
