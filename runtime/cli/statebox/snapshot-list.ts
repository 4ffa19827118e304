import { ago } from "../../protocol/wording.ts";
import { MAIN } from "../../statebox/databases.ts";
import { snapshotListOperation } from "../../statebox/operations/snapshot-list.ts";
import { colors, formatBytes } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function listSnapshots(flags: Flags): Promise<void> {
  const snapshots = await snapshotListOperation.run({}, contextFor(flags));
  answer(flags, snapshots, () => {
    if (snapshots.length === 0) return "No snapshots. Take one: statebox snapshot create --name NAME";
    const hasSeveral = snapshots.some(({ databases }) => Object.keys(databases).length > 0);
    const rows = snapshots.map(({ name, digest, databases, bytes, created_at, used_by }) => [
      name ?? "-",
      digest.slice(0, 12),
      formatBytes(bytes),
      ago(created_at),
      ...(hasSeveral ? [[MAIN, ...Object.keys(databases)].join(", ")] : []),
      used_by.join(", "),
    ]);
    const header = ["NAME", "DIGEST", "SIZE", "TAKEN", ...(hasSeveral ? ["DATABASES"] : []), "USED BY"];
    return renderTable([header, ...rows], {
      header: colors(process.stdout).bold,
      align: ["left", "left", "right"],
    });
  });
}
