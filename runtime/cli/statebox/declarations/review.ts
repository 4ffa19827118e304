import { InvalidArgumentError, Option } from "commander";
import { MAX_SAMPLES } from "../../../protocol/request.ts";
import { STATES } from "../../../statebox/ledger/records.ts";
import { type CommandTree, OPTIONAL_ID } from "./declare.ts";

const NOT_WITH_ROWS = ["stat", "samples", "html", "open"];

function sampleCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_SAMPLES) return Number(text);
  throw new InvalidArgumentError(`Give a whole number up to ${MAX_SAMPLES}.`);
}

export function declareReview({ program, sandbox, add }: CommandTree): void {
  for (const parent of [program, sandbox]) {
    add(parent, "list", "List sandboxes", () => import("../list.ts"), ["list", "list --state active --json"]).addOption(
      new Option("--state <state>", "only those in this state").choices(STATES),
    );
    add(parent, "show", "Show a sandbox, with its artifacts", () => import("../show.ts"), ["show foo"]).argument(
      "[id]",
      OPTIONAL_ID,
    );
    add(parent, "diff", "Show what a sandbox changed in files, schema and rows", () => import("../diff.ts"), [
      "diff foo",
      "diff foo --stat",
      "diff foo --from 2 --to 3",
      "diff foo --rows users --jsonl",
      "diff foo --html review.html --open",
    ])
      .argument("[id]", OPTIONAL_ID)
      .option("--from <point>", "compare from this checkpoint; with only --to, from the start")
      .option("--to <point>", "compare up to this checkpoint; with only --from, up to now")
      .option("--stat", "only names and counts")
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
}
