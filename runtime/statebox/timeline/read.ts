// Gives a past database as an ordinary file, for a query, an export or a diff. It takes no lock.
import { join } from "node:path";
import { databaseLabel } from "../databases.ts";
import type { Checkpoint, SavedDatabase } from "../ledger/checkpoints.ts";
import { type Project, refusal } from "../project.ts";
import type { SandboxDatabase } from "../sandboxes/forks.ts";
import { writeSaved } from "./fork-files.ts";
import { pointLabel, savedDatabase } from "./points.ts";
import { makeScratch, openImageStore } from "./storage.ts";

export interface PastDatabase extends Disposable {
  /** A verified copy, which is removed on disposal. */
  path: string;
  problem: SavedDatabase["problem"];
}

export async function openPastDatabase(
  project: Project,
  point: Checkpoint,
  database: SandboxDatabase,
): Promise<PastDatabase> {
  const saved = savedDatabase(point, database);
  if (!saved.image) {
    const message = `The ${databaseLabel(database.name)} was missing at ${pointLabel(point)}.`;
    throw refusal("database_missing", message, `Choose another point: statebox log ${point.sandbox_id}`);
  }
  using resources = new DisposableStack();
  const path = join(resources.use(await makeScratch(project)).path, `checkpoint-${point.number}`);
  using store = openImageStore(project);
  writeSaved(store, saved, path);
  const held = resources.move();
  return { path, problem: saved.problem, [Symbol.dispose]: () => held.dispose() };
}
