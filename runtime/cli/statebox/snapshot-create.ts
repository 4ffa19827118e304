import { snapshotCreateOperation } from "../../statebox/operations/snapshot-create.ts";
import { formatBytes } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function createSnapshot(flags: Flags & { name?: string }): Promise<void> {
  const snapshot = await snapshotCreateOperation.run({ name: flags.name }, contextFor(flags));
  const { name, digest, bytes } = snapshot;
  const label = [name, digest.slice(0, 12)].filter(Boolean).join(", ");
  answer(flags, snapshot, () => `Stored snapshot ${label} (${formatBytes(bytes)})`);
}
