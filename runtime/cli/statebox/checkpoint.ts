import { checkpointOperation } from "../../statebox/operations/checkpoint.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { checkpointLabel, countChanges } from "./format.ts";

interface CheckpointFlags extends Flags {
  name?: string;
  message?: string;
}

export default async function checkpoint(id: string | undefined, flags: CheckpointFlags): Promise<void> {
  const input = { id, name: flags.name, message: flags.message };
  const { checkpoint: view, added } = await checkpointOperation.run(input, contextFor(flags));
  answer(flags, view, () => {
    if (!added) return `Nothing has changed in ${view.sandbox} since ${checkpointLabel(view)}.`;
    // The counts themselves name a whole database that was not compared.
    const partly = view.warnings && !view.summary.not_compared?.length ? " in what could be compared" : "";
    return `Recorded ${checkpointLabel(view)} of ${view.sandbox}: ${countChanges(view.summary)}${partly}.`;
  });
}
