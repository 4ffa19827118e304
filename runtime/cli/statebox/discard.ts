import { type DiscardOptions, discard as discardSandbox } from "../../statebox/sandboxes/discard.ts";
import { findSandbox, sandboxPaths, viewOf } from "../../statebox/sandboxes/sandboxes.ts";
import { visible } from "../terminal/style.ts";
import { answer, type Flags, loadProject } from "./context.ts";

export default async function discard(typed: string, flags: Flags & DiscardOptions): Promise<void> {
  const project = await loadProject(flags);
  const { id } = findSandbox(project, typed, project.ledger.sandboxes.all());
  const sandbox = await discardSandbox(project, id, flags);
  const view = viewOf(project, sandbox);
  const saved = `Its work is saved in ${visible(sandboxPaths(project, sandbox).artifacts)}`;
  answer(
    flags,
    view,
    () => `Discarded ${id}. ${Object.keys(view.artifacts).length > 0 ? saved : "Nothing of it is kept."}`,
  );
}
