import { syncOperation } from "../../statebox/operations/sync.ts";
import { visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function sync(typed: string | undefined, flags: Flags): Promise<void> {
  const sandbox = await syncOperation.run({ id: typed }, contextFor(flags));
  answer(flags, sandbox, () => {
    const { moved, migrations } = sandbox;
    const base = `${visible(sandbox.base_branch ?? "its base")} (${sandbox.base_commit.slice(0, 8)})`;
    if (!moved) return `${sandbox.id} is up to date with ${base}.`;
    const arrived =
      migrations.length > 0
        ? [`These migrations came with it. To run them on the sandbox's database: statebox migrate ${sandbox.id}`]
        : [];
    return [`Merged ${base} into ${sandbox.id}.`, ...arrived, ...migrations.map((path) => `  ${visible(path)}`)].join(
      "\n",
    );
  });
}
