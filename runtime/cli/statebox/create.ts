import { shellQuote } from "../../protocol/wording.ts";
import { createOperation } from "../../statebox/operations/create.ts";
import type { InputOf } from "../../statebox/operations/operation.ts";
import { colors, visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { nextSteps } from "./format.ts";

type CreationInput = InputOf<typeof createOperation.input>;
export type CreateFlags = Flags & CreationInput;

export function creationInput({ name, from, snapshot }: CreateFlags): CreationInput {
  return { name, from, snapshot };
}

export default async function create(flags: CreateFlags): Promise<void> {
  const view = await createOperation.run(creationInput(flags), contextFor(flags));
  answer(flags, view, () => {
    const paint = colors(process.stdout);
    const { id, base_branch, base_commit, project_path, env } = view;
    const steps = nextSteps(
      [
        ["Enter it", `cd ${visible(shellQuote(project_path))} && eval "$(statebox env ${id})"`],
        ["Run in it", `statebox exec ${id} -- COMMAND`],
        ["Review it", `statebox diff ${id}`],
      ],
      paint,
    );
    const base = `${visible(base_branch ?? "commit")} ${paint.dim(base_commit.slice(0, 8))}`;
    return `Created sandbox ${paint.bold(id)} from ${base}, with port ${env.PORT}\n${steps}`;
  });
}
