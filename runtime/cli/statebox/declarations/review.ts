import { InvalidArgumentError, Option } from "commander";
import { MAX_SAMPLES } from "../../../protocol/request.ts";
import { STATES } from "../../../statebox/ledger/records.ts";
import { repeatable } from "../../repeatable.ts";
import { type CommandTree, OPTIONAL_ID, YES } from "./declare.ts";

const NOT_WITH_ROWS = ["stat", "samples", "html", "open"];

function portNumber(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError("Give a whole number up to 65535.");
}

function sampleCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_SAMPLES) return Number(text);
  throw new InvalidArgumentError(`Give a whole number up to ${MAX_SAMPLES}.`);
}

export function declareReview({ program, sandbox, add }: CommandTree): void {
  for (const parent of [program, sandbox]) {
    add(parent, "list", "List sandboxes", () => import("../list.ts"), ["list", "list --state active --json"])
      .addOption(new Option("--state <state>", "only those in this state").choices(STATES))
      .option("--no-changes", "leave out the change counts and checks, and so read no worktree or database");
    add(parent, "show", "Show a sandbox, with its artifacts", () => import("../show.ts"), ["show foo"]).argument(
      "[id]",
      OPTIONAL_ID,
    );
    add(parent, "diff", "Show what a sandbox changed in files, schema and rows", () => import("../diff.ts"), [
      "diff foo",
      "diff foo --stat",
      "diff foo --from 2 --to 3",
      "diff fix-2 --against fix-1",
      "diff foo --rows users --jsonl",
      "diff foo --html review.html --open",
    ])
      .argument("[id]", OPTIONAL_ID)
      .option("--from <point>", "compare from this checkpoint; with only --to, from the start")
      .option("--to <point>", "compare up to this checkpoint; with only --from, up to now")
      .option("--against <id>", "compare with this sandbox, or ID:POINT, in place of the base")
      .option("--stat", "only names and counts")
      .addOption(
        new Option("--patch", "print only the files' patch, with nothing cut").conflicts([
          ...NOT_WITH_ROWS,
          "rows",
          "json",
        ]),
      )
      .option("--samples <n>", "changed rows to show for each table; diff.samples if not given", sampleCount)
      .addOption(new Option("--rows <table>", "print every changed row of this table").conflicts(NOT_WITH_ROWS))
      .option("--db <name>", "with --rows: the table's database; the main one if not given")
      .addOption(
        new Option("--kind <kind>", "with --rows: only this kind of change").choices(["insert", "update", "delete"]),
      )
      .option("--key <key>", "with --rows: only this primary key; * stands for any text")
      .addOption(new Option("--jsonl", "with --rows: print one JSON value for each row").conflicts("json"))
      .option("--html [file]", "write the diff as one web page, and print its path")
      .option("--open", "write that page, and open it in the browser");
  }
  add(program, "check", "Run the project's checks on a copy of a sandbox", () => import("../check.ts"), [
    "check foo",
    "check foo --only test",
    "check foo --last",
  ])
    .argument("[id]", OPTIONAL_ID)
    .option("--only <name>", "only this check; repeatable", repeatable)
    .option("--last", "run nothing, and show the last results")
    .option(...YES);
  add(program, "compare", "Set sandboxes side by side, with what promote would say", () => import("../compare.ts"), [
    "compare foo bar",
    "compare fix --no-checks",
  ])
    .argument("<id...>", "sandboxes; X stands for the attempts X-1, X-2 and so on")
    .option("--no-checks", "run no check, and show the last results")
    .option("--no-rehearse", "run nothing at all: neither checks nor a dry run of promote")
    .option(...YES);
  add(program, "ui", "Show the project's sandboxes in the browser, until Ctrl-C", () => import("../ui.ts"), [
    "ui",
    "ui --port 7070 --no-open",
  ])
    .option("--port <n>", "listen on this port of 127.0.0.1; a free one if not given", portNumber)
    .option("--no-open", "only print the address");
}
