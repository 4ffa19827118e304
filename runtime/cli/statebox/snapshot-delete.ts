import { snapshotDeleteOperation } from "../../statebox/operations/snapshot-delete.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function deleteSnapshot(typed: string, flags: Flags): Promise<void> {
  const snapshot = await snapshotDeleteOperation.run({ snapshot: typed }, contextFor(flags));
  const { name } = snapshot;
  answer(
    flags,
    snapshot,
    () =>
      `${snapshot.sha256.slice(0, 12)} is no longer kept${name ? ` as ${name}` : ""}. statebox prune drops it once nothing uses it.`,
  );
}
