// The first page of `statebox --help`: the commands by task, with one line for each.
// A command's longer description is in its declaration, and heads its own help.
import type { Argument, Command } from "commander";

const GROUPS: Record<string, Record<string, string>> = {
  "Start here:": {
    init: "Set up statebox for this project",
    agent: "Run an agent, or any command, in a new sandbox",
    diff: "Show what a sandbox changed in files, schema and rows",
    promote: "Merge its code, and migrate the real database",
    discard: "Remove a sandbox, saving its work first",
  },
  "Work in a sandbox:": {
    create: "Make a worktree and a fork of the database",
    exec: "Run a command in a sandbox",
    env: "Print its variables, for eval",
    sql: "Query its database",
    migrate: "Run its pending migrations",
    sync: "Merge the base branch into it",
    finalize: "Commit its loose work, and write its artifacts",
  },
  "Review and compare:": {
    list: "List sandboxes",
    show: "Show one, with its agent's answer and its artifacts",
    check: "Run the project's checks on a copy of it",
    compare: "Set sandboxes side by side",
    ui: "Show it all in the browser",
  },
  "Go back:": {
    log: "List a sandbox's checkpoints",
    rewind: "Take its files and data back to one",
    checkpoint: "Record its files and data now",
    export: "Write its database, as it is or was, to a file",
    undo: "Take a promote back",
    snapshot: "Store and restore copies of the real database",
  },
  "Connect Claude Code or Codex:": {
    integrate: "Set up its hooks and MCP server for this project",
    mcp: "Serve statebox's tools to an agent, over stdio",
    hook: "Answer one of those hooks",
  },
  "Look after the project:": {
    status: "Show settings, disk use and anything broken",
    doctor: "Prove the set-up on a throwaway copy",
    warm: "Prepare spare worktrees, for faster creates",
    prune: "Discard old sandboxes, and free disk space",
    reset: "Wipe all sandboxes; never the real database",
  },
  "More:": {
    run: "Short form of agent run",
    sandbox: "Long forms, such as sandbox create and sandbox run",
    completion: "Print the completion script for a shell",
  },
};

/** Call it last, since a command that is declared later would inherit this layout for its own help. */
export function arrangeOverview(program: Command): void {
  const arranged = Object.entries(GROUPS).flatMap(([heading, summaries]) =>
    Object.entries(summaries).flatMap(([name, summary]) =>
      program.commands
        .filter((command) => command.name() === name)
        .map((command) => command.helpGroup(heading).summary(summary)),
    ),
  );
  program.configureHelp({
    // A command that GROUPS lacks still shows, at the end.
    visibleCommands: () => [...new Set([...arranged, ...program.commands])],
    groupItems: (_declared, visible, groupOf) => Map.groupBy(visible, groupOf),
    subcommandTerm: commandTerm,
  });
}

/** A command with only one below it is listed as it is typed: `agent run [command...]`. */
export function commandTerm(command: Command): string {
  const rest =
    command.commands.length === 1 ? command.commands.map(commandTerm) : command.registeredArguments.map(argumentTerm);
  return [command.name(), ...rest].join(" ");
}

function argumentTerm(argument: Argument): string {
  const name = argument.name() + (argument.variadic ? "..." : "");
  return argument.required ? `<${name}>` : `[${name}]`;
}
