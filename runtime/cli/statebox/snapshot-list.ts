import { snapshotListOperation } from "../../statebox/operations/snapshot-list.ts";
import { colors, formatBytes } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { ago } from "./format.ts";

export default async function listSnapshots(flags: Flags): Promise<void> {
  const snapshots = await snapshotListOperation.run({}, contextFor(flags));
  answer(flags, snapshots, () => {
    if (snapshots.length === 0) return "No snapshots. Take one: statebox snapshot create --name NAME";
    const rows = snapshots.map(({ name, sha256, bytes, created_at, used_by }) => [
      name ?? "-",
      sha256.slice(0, 12),
      formatBytes(bytes),
      ago(created_at),
      used_by.join(", "),
    ]);
    return renderTable([["NAME", "DIGEST", "SIZE", "TAKEN", "USED BY"], ...rows], {
      header: colors(process.stdout).bold,
      align: ["left", "left", "right"],
    });
  });
}
