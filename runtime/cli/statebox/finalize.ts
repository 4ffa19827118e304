import { isEmpty } from "../../changes/report/text.ts";
import { type Finalized, finalize as finalizeSandbox } from "../../statebox/sandboxes/finalize.ts";
import { findSandbox, viewOf } from "../../statebox/sandboxes/sandboxes.ts";
import { type Colors, colors } from "../terminal/style.ts";
import { answer, type Flags, loadProject } from "./context.ts";
import { countChanges, nextSteps, paintState } from "./format.ts";

export default async function finalize(id: string | undefined, flags: Flags): Promise<void> {
  const project = await loadProject(flags);
  const finalized = await finalizeSandbox(project, findSandbox(project, id).id);
  answer(flags, viewOf(project, finalized.sandbox), () => describeFinalized(finalized, colors(process.stdout)));
}

export function describeFinalized({ sandbox: { id, state, exit_code }, changes }: Finalized, paint: Colors): string {
  const review: [string, string] = ["Review it", `statebox diff ${id}`];
  const land: [string, string] = ["Land it", `statebox promote ${id}`];
  const drop: [string, string] = [state === "promoted" ? "Clean up" : "Drop it", `statebox discard ${id}`];
  const steps = nextSteps(
    isEmpty(changes) ? [drop] : state === "promoted" ? [review, drop] : [review, land, drop],
    paint,
  );
  const status = exit_code ? ` with status ${exit_code}` : "";
  return `Sandbox ${paint.bold(id)} ${paintState(state, paint)}${status}: ${countChanges(changes)}\n${steps}`;
}
