import { syncOperation } from "../../statebox/operations/sync.ts";
import { visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function sync(typed: string | undefined, flags: Flags & { refork?: boolean }): Promise<void> {
  const sandbox = await syncOperation.run({ id: typed, refork: flags.refork }, contextFor(flags));
  answer(flags, sandbox, () => {
    const { id, moved, migrations, reforked } = sandbox;
    const base = `${visible(sandbox.base_branch ?? "its base")} (${sandbox.base_commit.slice(0, 8)})`;
    const merged = moved ? `Merged ${base} into ${id}.` : `${id} is up to date with ${base}.`;
    const list = (heading: string, paths: string[]): string[] =>
      paths.length > 0 ? [heading, ...paths.map((path) => `  ${visible(path)}`)] : [];
    if (!reforked) {
      const arrived = `These migrations came with it. To run them on the sandbox's database: statebox migrate ${id}`;
      return [merged, ...list(arrived, migrations)].join("\n");
    }
    return [
      merged,
      `Its data is now a fork of the real data. To take all this back: statebox rewind ${id} ${reforked.saved.number}`,
      ...list("These migrations ran on it:", reforked.applied),
    ].join("\n");
  });
}
