import { type CommandTree, YES } from "./declare.ts";

export function declareSnapshots({ program, add }: CommandTree): void {
  const snapshot = program
    .command("snapshot")
    .description("Create, list, restore and delete snapshots of the real database");
  const SNAPSHOT = ["<snapshot>", "a snapshot's name, or the start of its digest"] as const;
  add(snapshot, "create", "Store the real database as it is now", () => import("../snapshot-create.ts"), [
    "snapshot create --name seeded",
  ]).option("--name <name>", "keeps it from being pruned");
  add(snapshot, "list", "List snapshots and baselines", () => import("../snapshot-list.ts"), ["snapshot list"]);
  add(
    snapshot,
    "restore",
    "Put a snapshot back, after taking one of the present database",
    () => import("../snapshot-restore.ts"),
    ["snapshot restore seeded"],
  )
    .argument(...SNAPSHOT)
    .option(...YES)
    .option("--real", "needed inside a sandbox: it is the real database that is replaced");
  add(
    snapshot,
    "delete",
    "Take a snapshot's name away, so that prune may drop it",
    () => import("../snapshot-delete.ts"),
    ["snapshot delete seeded"],
  ).argument(...SNAPSHOT);
}
