import { listSandboxes } from "../../statebox/sandboxes/sandboxes.ts";
import { snapshotView } from "../../statebox/sandboxes/snapshots.ts";
import { colors, formatBytes } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, type Flags, loadProject } from "./context.ts";
import { ago } from "./format.ts";

export default async function listSnapshots(flags: Flags): Promise<void> {
  const project = await loadProject(flags);
  const sandboxes = listSandboxes(project).filter(({ state }) => state !== "discarded");
  const snapshots = project.ledger.snapshots.all().map((snapshot) => ({
    ...snapshotView(project, snapshot),
    used_by: sandboxes.filter(({ baseline_sha256 }) => baseline_sha256 === snapshot.sha256).map(({ id }) => id),
  }));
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
