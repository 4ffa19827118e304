import type { Summary } from "../../protocol/diff.ts";
import { finalizeOperation } from "../../statebox/operations/finalize.ts";
import type { SandboxView } from "../../statebox/operations/schemas.ts";
import { type Colors, colors } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { countChanges, nextSteps, paintState } from "./format.ts";

export default async function finalize(id: string | undefined, flags: Flags): Promise<void> {
  const { summary, ...view } = await finalizeOperation.run({ id }, contextFor(flags));
  answer(flags, view, () => describeFinalized(view, summary, colors(process.stdout)));
}

export function describeFinalized({ id, state, exit_code }: SandboxView, summary: Summary, paint: Colors): string {
  const review: [string, string] = ["Review it", `statebox diff ${id}`];
  const land: [string, string] = ["Land it", `statebox promote ${id}`];
  const drop: [string, string] = [state === "promoted" ? "Clean up" : "Drop it", `statebox discard ${id}`];
  const isEmpty = summary.files.changed + summary.schema.changed + summary.rows.tables === 0 && !summary.not_compared;
  const forChanges = state === "promoted" ? [review, drop] : [review, land, drop];
  const steps = nextSteps(isEmpty ? [drop] : forChanges, paint);
  const status = exit_code ? ` with status ${exit_code}` : "";
  return `Sandbox ${paint.bold(id)} ${paintState(state, paint)}${status}: ${countChanges(summary)}\n${steps}`;
}
