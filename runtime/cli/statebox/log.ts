import { qualified } from "../../protocol/databases.ts";
import { ago, grouped, plural } from "../../protocol/wording.ts";
import { logOperation } from "../../statebox/operations/log.ts";
import { type Colors, colors, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags } from "./context.ts";

type Step = (typeof logOperation.output.static)["steps"][number];

interface LogFlags extends Flags {
  table?: string;
  file?: string;
}

/** Of files, and of tables, for each step. */
const MAX_NAMED = 3;

export default async function log(typed: string | undefined, flags: LogFlags): Promise<void> {
  const { table, file } = flags;
  const { id, steps } = await logOperation.run({ id: typed, table, file }, contextFor(flags));
  const checkpoints = steps.map(({ checkpoint }) => checkpoint);
  answer(flags, checkpoints, () => {
    const wanted = [table && `the table ${table}`, file].filter(Boolean).join(" and ");
    if (steps.length === 0 && wanted) return `No checkpoint of ${id} changed ${visible(wanted)}.`;
    if (steps.length === 0) return `${id} has no checkpoint yet. Make one: statebox checkpoint ${id}`;
    const paint = colors(process.stdout);
    const rows = steps.flatMap((step) => {
      const { number, created_at, message } = step.checkpoint;
      const [first = "", ...rest] = [
        ...(message ? [paint.bold(visible(message))] : []),
        ...describeChanges(step, paint),
      ];
      const head = [String(number), step.names.join(", "), ago(created_at), first];
      return [head, ...rest.map((line) => ["", "", "", line])];
    });
    return renderTable([["POINT", "NAME", "MADE", "STEP"], ...rows], { header: paint.bold });
  });
}

function describeChanges({ checkpoint, files, tables, incomplete }: Step, paint: Colors): string[] {
  if (checkpoint.number === 0) return ["the start"];
  const more = (all: unknown[]): string =>
    all.length > MAX_NAMED ? ` and ${grouped(all.length - MAX_NAMED)} more` : "";
  const lost = ({ deleted, lost_values = 0 }: Step["tables"][number]): number => deleted + lost_values;
  // Tables that lost data come first, so that they are never the ones left out.
  const byLoss = tables.toSorted((one, other) => lost(other) - lost(one));
  const lines = [
    ...(files.length > 0 ? [files.slice(0, MAX_NAMED).map(visible).join(", ") + more(files)] : []),
    ...byLoss.slice(0, MAX_NAMED).map((table) => describeTable(table, paint)),
    ...(tables.length > MAX_NAMED ? [`${more(tables).trimStart()} of its tables`] : []),
    ...(incomplete ? [paint.yellow("the data was not fully compared")] : []),
  ];
  const { changed } = checkpoint.summary.schema;
  if (changed > 0 && tables.every(({ schema }) => schema === null)) lines.push(plural(changed, "schema change"));
  return lines.length > 0 ? lines : [paint.dim("no changed file or row")];
}

function describeTable(
  { database, name, schema, inserted, updated, deleted, old_name, lost_values }: Step["tables"][number],
  paint: Colors,
): string {
  const label = qualified(database, name);
  const facts = [
    old_name === undefined ? schema : `renamed from ${visible(old_name)}`,
    lost_values && paint.red(`${plural(lost_values, "value")} lost`),
    inserted > 0 && `${grouped(inserted)} inserted`,
    updated > 0 && `${grouped(updated)} updated`,
    deleted > 0 && paint.red(`${grouped(deleted)} deleted`),
  ];
  return `${visible(label)}: ${facts.filter(Boolean).join(", ")}`;
}
