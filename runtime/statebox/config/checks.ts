// The problems under `checks` that a schema can't see. It reads the document as it was typed, since a
// name without a command would otherwise be dropped, and promote would go on without that check.
import type { FieldError } from "../../protocol/errors.ts";
import { pointer } from "../../protocol/pointer.ts";

/** It names the files that keep the check's result and output. */
const NAME = /^\p{L}[\p{L}\p{M}\p{N}_:. -]{0,49}$/u;

export function findCheckProblems(document: unknown): FieldError[] {
  const entries = Object.entries((document as { checks?: object | null }).checks ?? {});
  const problemOf = (name: string, command: unknown): string | undefined => {
    if (!NAME.test(name))
      return "the name must start with a letter, and hold up to 50 letters, digits, spaces and _:.-";
    const [first] = entries.find(([other]) => other.toLowerCase() === name.toLowerCase()) ?? [];
    if (first !== name) return `the name differs from ${first} only in case`;
    return command === null ? "needs a command" : undefined;
  };
  return entries.flatMap(([name, command]) => {
    const message = problemOf(name, command);
    return message ? { path: pointer("checks", name), message } : [];
  });
}
