import { TasukuError } from "../../../../runtime/protocol/errors.ts";
import type { Run } from "../../../../runtime/protocol/run.ts";

/** How the first release's warning starts. Its list of names follows, and then a full stop. */
const FIRST_RELEASE_PREFIX = "Withheld, because they hold a secret: ";

/** The refusal for an artifact that was withheld because it contains a secret, if `name` is one. */
export function withheldError({ withheld_artifacts, warnings }: Run, name: string): TasukuError | undefined {
  const warning = warnings.find(({ code }) => code === "secret_in_artifacts")?.message;
  const isWithheld = withheld_artifacts?.includes(name) ?? isInFirstReleaseWarning(warning, name);
  if (!isWithheld) return undefined;
  return new TasukuError("artifact_withheld", warning ?? "The artifact contained a secret, and was not kept.");
}

/**
 * The first release had no `withheld_artifacts`. A run from it has only the warning: one that this
 * Worker stored before an upgrade, or one whose container still runs the old image.
 */
function isInFirstReleaseWarning(warning: string | undefined, name: string): boolean {
  if (!warning?.startsWith(FIRST_RELEASE_PREFIX)) return false;
  const names = warning.slice(FIRST_RELEASE_PREFIX.length, -1);
  return `, ${names}, `.includes(`, ${name}, `);
}
