import { Option } from "commander";
import { repeatable } from "../../repeatable.ts";
import { type CommandTree, ID, NOT_RAN, RAN, YES } from "./declare.ts";

function nameList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((name) => name.trim())];
}

export function declarePromote({ program, sandbox, add }: CommandTree): void {
  for (const parent of [program, sandbox]) {
    add(
      parent,
      "promote",
      "Rehearse a sandbox's migrations, then merge it and migrate the real database",
      () => import("../promote.ts"),
      ["promote foo --dry-run", "promote foo --yes", "promote foo --data --tables plans,prices"],
    )
      .argument("<id>", ID)
      .option(...YES)
      .addOption(new Option("--dry-run", "stop after the rehearsal, with its report").conflicts("rehearse"))
      .option("--no-rehearse", "skip the rehearsal and its checks")
      .option("--no-checks", "skip the commands under checks in statebox.yml")
      .option("--allow-drift", "go on if the migrations and the sandbox's schema disagree")
      .option("--allow-data-loss", "go on if the migrations lose rows or a populated column")
      .option("--accept-loss <name>", "go on despite this one loss, TABLE or TABLE.COLUMN; repeatable", repeatable)
      .option("--data", "also merge the rows that were changed in the sandbox")
      .addOption(
        new Option(
          "--on-conflict <side>",
          "with --data: the real database (ours) or the sandbox (theirs) wins",
        ).choices(["ours", "theirs"]),
      )
      .option("--tables <names>", "with --data: only these tables, separated by commas; repeatable", nameList)
      .option(...RAN)
      .option(...NOT_RAN);
  }
  add(program, "undo", "Revert a promote: its merge, and the database from its snapshot", () => import("../undo.ts"), [
    "undo foo",
  ])
    .argument("<id>", ID)
    .option(...YES)
    .option("--allow-data-loss", "go on if rows have changed since the promote");
}
