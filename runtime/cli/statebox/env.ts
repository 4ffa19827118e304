import { findSandbox, refuseDiscarded } from "../../sandbox/local/sandboxes.ts";
import { answer, type Flags, loadProject } from "./context.ts";
import { shellQuote } from "./format.ts";

export default async function env(id: string | undefined, flags: Flags): Promise<void> {
  const sandbox = findSandbox(await loadProject(flags), id);
  refuseDiscarded(sandbox);
  const lines = Object.entries(sandbox.env).map(([name, value]) => `export ${shellQuote(name)}=${shellQuote(value)}`);
  answer(flags, sandbox.env, () => lines.join("\n"));
}
