// The tree of commands. Their flags are in declarations/, and their order in the help is in overview.ts.

import { Command } from "commander";
import { VERSION } from "../../protocol/version.ts";
import { declareCleanup } from "./declarations/cleanup.ts";
import { commandAdder, examples, JSON_FLAG } from "./declarations/declare.ts";
import { declareIntegration } from "./declarations/integrate.ts";
import { declarePromote } from "./declarations/promote.ts";
import { declareReview } from "./declarations/review.ts";
import { declareSetup } from "./declarations/setup.ts";
import { declareSnapshots } from "./declarations/snapshots.ts";
import { declareTimeline } from "./declarations/timeline.ts";
import { declareWork } from "./declarations/work.ts";
import { arrangeOverview, commandTerm } from "./overview.ts";

export function buildProgram(setStatus: (status: number) => void): Command {
  const program = new Command("statebox")
    .description(
      "Sandboxes for coding agents that branch both code and data: a git worktree and a fork of the SQLite database.",
    )
    .version(VERSION)
    .option(...JSON_FLAG)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError("(add --help for usage)")
    .configureHelp({ subcommandTerm: commandTerm })
    .addHelpText(
      "after",
      examples(["init", "agent run --name foo -- claude", "diff foo", "promote foo", "discard foo"]),
    )
    .addHelpText(
      "after",
      "\nEach command has its own --help.\nExit status: 0 done, 1 failed, 2 bad usage or configuration, 3 refused with nothing changed.",
    );

  const add = commandAdder(setStatus);
  declareSetup({ program, add });
  declareIntegration({ program, add });
  const sandbox = program
    .command("sandbox")
    .description("Create, run, finalize, diff, promote, discard, list and show sandboxes");
  const tree = { program, sandbox, add };
  declareWork(tree);
  declareTimeline(tree);
  declareReview(tree);
  declarePromote(tree);
  declareSnapshots(tree);
  declareCleanup(tree);
  arrangeOverview(program);
  return program.helpCommand(false);
}
