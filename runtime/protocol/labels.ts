// Labels: text pairs that a client puts on a run, to find it again with `GET /v1/runs`.

import { Type } from "@sinclair/typebox";
import { pointer } from "./pointer.ts";
import type { Report } from "./validate.ts";

const NAME = "[A-Za-z0-9][A-Za-z0-9._/-]{0,62}";
const NAME_RULE = "up to 63 letters, digits and the characters . _ / -, starting with a letter or digit";
export const MAX_LABELS = 32;

const Value = Type.String({
  pattern: "^[^\\u0000-\\u001f\\u007f-\\u009f]*$",
  maxLength: 256,
  expected: "text without control characters",
});

export const Labels = Type.Record(Type.String({ pattern: `^${NAME}$` }), Value, {
  additionalProperties: false,
  maxProperties: MAX_LABELS,
  keys: NAME_RULE,
  description: "Text pairs to find the run by",
});
export type Labels = typeof Labels.static;

/** A name can't hold "=", so the first one ends it. */
export const LabelFilter = Type.String({ pattern: `^${NAME}=`, expected: `NAME=VALUE, with a name of ${NAME_RULE}` });

export function labelPairs(labels: Labels = {}): string[] {
  return Object.entries(labels).map(([name, value]) => `${name}=${value}`);
}

/** Labels are stored and listed as they are, since a masked one could not be found again. */
export function checkLabels(labels: Labels, secrets: (string | undefined)[], report: Report): void {
  const holdsSecret = (text: string): boolean =>
    secrets.some((secret) => secret?.trim() && text.includes(secret.trim()));
  for (const [name, value] of Object.entries(labels)) {
    const path = pointer("labels", name);
    if (holdsSecret(name)) report("/labels", "must not have one of the run's secrets in a name");
    else if (holdsSecret(value)) report(path, "must not hold one of the run's secrets, as labels are stored");
    else report(path, !value.isWellFormed() && "must not hold half of a surrogate pair");
  }
}
