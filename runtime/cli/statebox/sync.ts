import { findSandbox, viewOf } from "../../statebox/sandboxes/sandboxes.ts";
import { sync as syncSandbox } from "../../statebox/sandboxes/sync.ts";
import { visible } from "../terminal/style.ts";
import { answer, type Flags, loadProject } from "./context.ts";

export default async function sync(typed: string | undefined, flags: Flags): Promise<void> {
  const project = await loadProject(flags);
  const { sandbox, moved, migrations } = await syncSandbox(project, findSandbox(project, typed).id);
  answer(flags, { ...viewOf(project, sandbox), moved, migrations }, () => {
    const base = `${visible(sandbox.base_branch ?? "its base")} (${sandbox.base_commit.slice(0, 8)})`;
    if (!moved) return `${sandbox.id} is up to date with ${base}.`;
    const arrived =
      migrations.length > 0 ? ["These migrations came with it, and have not been run on the sandbox's database:"] : [];
    return [`Merged ${base} into ${sandbox.id}.`, ...arrived, ...migrations.map((path) => `  ${visible(path)}`)].join(
      "\n",
    );
  });
}
