import { dirname } from "node:path";
import { discardOperation } from "../../statebox/operations/discard.ts";
import { visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function discard(id: string, flags: Flags & { purge?: boolean; force?: boolean }): Promise<void> {
  const view = await discardOperation.run({ id, purge: flags.purge, force: flags.force }, contextFor(flags));
  answer(flags, view, () => {
    const [artifact] = Object.values(view.artifacts);
    const kept = artifact ? `Its work is saved in ${visible(dirname(artifact))}` : "Nothing of it is kept.";
    return `Discarded ${view.id}. ${kept}`;
  });
}
