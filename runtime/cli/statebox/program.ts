// The tree of commands, in the order of the help. Each group's flags are in declarations/.

import { type Argument, Command } from "commander";
import { VERSION } from "../../protocol/version.ts";
import { declareCleanup } from "./declarations/cleanup.ts";
import { commandAdder, examples, JSON_FLAG } from "./declarations/declare.ts";
import { declareIntegration } from "./declarations/integrate.ts";
import { declarePromote } from "./declarations/promote.ts";
import { declareReview } from "./declarations/review.ts";
import { declareSetup } from "./declarations/setup.ts";
import { declareSnapshots } from "./declarations/snapshots.ts";
import { declareTimeline } from "./declarations/timeline.ts";
import { declareShortForms, declareWork } from "./declarations/work.ts";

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
    .configureHelp({
      subcommandTerm: (command) => [command.name(), ...command.registeredArguments.map(argumentTerm)].join(" "),
    })
    .addHelpText(
      "after",
      examples(["init", "agent run -- claude", "sandbox create --name foo", "diff foo", "promote foo"]),
    )
    .addHelpText(
      "after",
      "\nExit status: 0 done, 1 failed, 2 bad usage or configuration, 3 refused with nothing changed.",
    );

  const add = commandAdder(setStatus);

  program.commandsGroup("Set up:");
  declareSetup({ program, add });
  declareIntegration({ program, add });

  program.commandsGroup("Work in sandboxes:");
  const sandbox = program
    .command("sandbox")
    .description("Create, run, finalize, diff, promote, discard, list and show sandboxes");
  const tree = { program, sandbox, add };
  declareWork(tree);

  program.commandsGroup("Go back in time:");
  declareTimeline(tree);

  program.commandsGroup("Review and land:");
  declareReview(tree);
  declarePromote(tree);

  program.commandsGroup("Keep and clean up:");
  declareSnapshots(tree);
  declareCleanup(tree);

  declareShortForms(tree);
  return program.helpCommand(false);
}

function argumentTerm(argument: Argument): string {
  const name = argument.name() + (argument.variadic ? "..." : "");
  return argument.required ? `<${name}>` : `[${name}]`;
}
