import { migrateOperation } from "../../statebox/operations/migrate.ts";
import { plural, visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

interface MigrateFlags extends Flags {
  ran?: string[];
  notRan?: string[];
}

export default async function migrate(typed: string | undefined, flags: MigrateFlags): Promise<void> {
  const input = { id: typed, ran: flags.ran, not_ran: flags.notRan };
  const result = await migrateOperation.run(input, contextFor(flags));
  answer(flags, result, () => {
    const { id, applied, recognised, migration_command } = result;
    const list = (heading: string, paths: string[]): string[] =>
      paths.length > 0 ? [heading, ...paths.map((path) => `  ${visible(path)}`)] : [];
    const byHand = list("Recorded as run already:", recognised);
    const ran =
      migration_command === null
        ? list(`Ran ${plural(applied.length, "migration")} on the database of ${id}:`, applied)
        : [`Ran ${visible(migration_command)} on the database of ${id}.`];
    return [...byHand, ...(ran.length > 0 ? ran : [`The database of ${id} is up to date.`])].join("\n");
  });
}
