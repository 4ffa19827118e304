import { Option } from "commander";
import { type CommandTree, ID, OPTIONAL_ID } from "./declare.ts";

export function declareTimeline({ program, add }: CommandTree): void {
  add(
    program,
    "checkpoint",
    "Record a sandbox's files and databases as they are now",
    () => import("../checkpoint.ts"),
    ["checkpoint foo", 'checkpoint foo --name seeded -m "Load the test users"'],
  )
    .argument("[id]", OPTIONAL_ID)
    .option("--name <name>", "a name to use in place of its number")
    .option("-m, --message <text>", "what this step did");
  add(program, "log", "List a sandbox's checkpoints, with what each changed", () => import("../log.ts"), [
    "log foo",
    "log foo --table users",
  ])
    .argument("[id]", OPTIONAL_ID)
    .option("--table <table>", "only those that changed this table")
    .option("--file <path>", "only those that changed this file or folder");
  add(program, "rewind", "Checkpoint a sandbox, then take its files and data back", () => import("../rewind.ts"), [
    "rewind foo 3",
    "rewind foo seeded --only data",
  ])
    .argument("<id>", ID)
    .argument("<point>", "a checkpoint's number or name, or 0 for the start")
    .addOption(new Option("--only <part>", "leave the other part as it is").choices(["files", "data"]));
  add(program, "export", "Write a sandbox's database, as it is or was, to a new file", () => import("../export.ts"), [
    "export foo now.db",
    "export foo:3 before.db",
  ])
    .argument("<id>", `${ID}; ID:POINT for a checkpoint`)
    .argument("<file>", "the file to make")
    .option("--db <name>", "which database; the main one if not given");
}
