import { snapshotDeleteOperation } from "../../statebox/operations/snapshot-delete.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function deleteSnapshot(typed: string, flags: Flags): Promise<void> {
  const snapshot = await snapshotDeleteOperation.run({ snapshot: typed }, contextFor(flags));
  const digest = snapshot.digest.slice(0, 12);
  const asName = snapshot.name ? ` as ${snapshot.name}` : "";
  answer(flags, snapshot, () => `${digest} is no longer kept${asName}. statebox prune drops it once nothing uses it.`);
}
