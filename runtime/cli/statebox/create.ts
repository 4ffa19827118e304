import { type CreateOptions, createSandbox } from "../../statebox/sandboxes/create.ts";
import { viewOf } from "../../statebox/sandboxes/sandboxes.ts";
import { colors, visible } from "../terminal/style.ts";
import { answer, type Flags, loadProject } from "./context.ts";
import { nextSteps, shellQuote } from "./format.ts";

export type CreateFlags = Flags & Pick<CreateOptions, "name" | "from" | "snapshot">;

export default async function create(flags: CreateFlags): Promise<void> {
  const project = await loadProject(flags);
  const { name, from, snapshot } = flags;
  const view = viewOf(project, await createSandbox(project, { name, from, snapshot }));
  answer(flags, view, () => {
    const paint = colors(process.stdout);
    const { id, base_branch, base_commit, project_path } = view;
    const steps = nextSteps(
      [
        ["Enter it", `cd ${visible(shellQuote(project_path))} && eval "$(statebox env ${id})"`],
        ["Run in it", `statebox exec ${id} -- COMMAND`],
        ["Review it", `statebox diff ${id}`],
      ],
      paint,
    );
    return `Created sandbox ${paint.bold(id)} from ${visible(base_branch ?? "commit")} ${paint.dim(base_commit.slice(0, 8))}\n${steps}`;
  });
}
