import { snapshotRestoreOperation } from "../../statebox/operations/snapshot-restore.ts";
import { snapshotLabel } from "../../statebox/sandboxes/snapshots.ts";
import { visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function restoreSnapshot(snapshot: string, flags: Flags & { real?: boolean }): Promise<void> {
  const result = await snapshotRestoreOperation.run({ snapshot, real: flags.real }, contextFor(flags));
  answer(flags, result, () => {
    const { restored, previous, db_path } = result;
    const goBack = `statebox snapshot restore ${previous.name}${flags.real ? " --real" : ""}`;
    return `Restored ${snapshotLabel(restored)} to ${visible(db_path)}. To go back: ${goBack}`;
  });
}
