import { lock } from "../../statebox/project.ts";
import { restoreRealDatabase } from "../../statebox/promote/undo/restore.ts";
import { existingSnapshotPath, findSnapshot, snapshotView } from "../../statebox/sandboxes/snapshots.ts";
import { answer, type Flags, loadProject } from "./context.ts";

export default async function restoreSnapshot(typed: string, flags: Flags): Promise<void> {
  const project = await loadProject(flags);
  using _ = await lock(project, "promote");
  const snapshot = findSnapshot(project, typed);
  const label = `snapshot ${snapshot.name ?? snapshot.sha256.slice(0, 12)}`;
  const source = existingSnapshotPath(project, snapshot.sha256, label);
  await project.reporter.confirm(`Replace all in ${project.config.database.path} with ${label}?`);
  const rescue = await restoreRealDatabase(project, source, { rescueName: "before-restore" });
  const result = { restored: snapshotView(project, snapshot), previous: snapshotView(project, rescue) };
  answer(flags, result, () => `Restored ${label}. To go back: statebox snapshot restore ${rescue.name}`);
}
