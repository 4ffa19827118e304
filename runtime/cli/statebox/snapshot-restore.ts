import { snapshotRestoreOperation } from "../../statebox/operations/snapshot-restore.ts";
import { visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function restoreSnapshot(snapshot: string, flags: Flags & { real?: boolean }): Promise<void> {
  const result = await snapshotRestoreOperation.run({ snapshot, real: flags.real }, contextFor(flags));
  answer(flags, result, () => {
    const { restored, previous, db_path, databases } = result;
    const paths = [db_path, ...Object.values(databases).map((other) => other.db_path)].join(", ");
    const goBack = `statebox snapshot restore ${previous.name}${flags.real ? " --real" : ""}`;
    return `Restored snapshot ${restored.name ?? restored.digest.slice(0, 12)} to ${visible(paths)}. To go back: ${goBack}`;
  });
}
