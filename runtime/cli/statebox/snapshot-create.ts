import { snapshotView, takeSnapshot } from "../../statebox/sandboxes/snapshots.ts";
import { formatBytes } from "../terminal/style.ts";
import { answer, type Flags, loadProject } from "./context.ts";

export default async function createSnapshot(flags: Flags & { name?: string }): Promise<void> {
  const project = await loadProject(flags);
  const snapshot = await takeSnapshot(project, flags.name ?? null);
  const { name, sha256, bytes } = snapshot;
  answer(
    flags,
    snapshotView(project, snapshot),
    () => `Stored snapshot ${name ? `${name}, ` : ""}${sha256.slice(0, 12)} (${formatBytes(bytes)})`,
  );
}
