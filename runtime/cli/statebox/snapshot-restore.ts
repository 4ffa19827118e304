import { snapshotRestoreOperation } from "../../statebox/operations/snapshot-restore.ts";
import { snapshotLabel } from "../../statebox/sandboxes/snapshots.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function restoreSnapshot(typed: string, flags: Flags): Promise<void> {
  const result = await snapshotRestoreOperation.run({ snapshot: typed }, contextFor(flags));
  const goBack = `statebox snapshot restore ${result.previous.name}`;
  answer(flags, result, () => `Restored ${snapshotLabel(result.restored)}. To go back: ${goBack}`);
}
