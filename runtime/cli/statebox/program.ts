// Every command's name, flags and help. A command's own file is loaded only when it is called.
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { VERSION } from "../../protocol/version.ts";
import { ADAPTER_NAMES } from "../../statebox/adapters/adapters.ts";
import { MAX_SAMPLES, URL_FORMATS } from "../../statebox/config/config.ts";
import { STATES } from "../../statebox/ledger/records.ts";
import { addRequestFlags } from "../remote/request-flags.ts";

/** A command gets its arguments, then its flags. It returns its exit status if that is not 0. */
type Load = () => Promise<{ default: (...args: never[]) => Promise<unknown> }>;

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

function duration(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text === "0" ? "0s" : text) ?? [];
  if (amount === undefined) throw new InvalidArgumentError("Give a number and a unit (s, m, h, d or w), such as 7d.");
  return Number(amount) * (UNIT_MS[unit] ?? 0);
}

function sampleCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_SAMPLES) return Number(text);
  throw new InvalidArgumentError(`Give a whole number up to ${MAX_SAMPLES}.`);
}

function nameList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((name) => name.trim())];
}

const ID = "a sandbox's id, or a unique start of it";
const OPTIONAL_ID = `${ID}; inside a sandbox, that one`;
const YES = ["-y, --yes", "do not ask; needed without a terminal"] as const;
const REMOTE_EXAMPLE = 'run --on daytona --secret ANTHROPIC_API_KEY --agent claude --prompt "Add a due date"';
const examples = (lines: string[]): string => `\nExamples:\n${lines.map((line) => `  statebox ${line}`).join("\n")}`;

export function buildProgram(setStatus: (status: number) => void): Command {
  const program = new Command("statebox")
    .description(
      "Sandboxes for coding agents that branch both code and data: a git worktree and a fork of the SQLite database.",
    )
    .version(VERSION)
    .option("--json", "print one JSON value on stdout, and nothing else")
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

  const add = (parent: Command, name: string, summary: string, load: Load, shown: string[]): Command =>
    parent
      .command(name)
      .description(summary)
      .option("--json", "print one JSON value on stdout, and nothing else")
      .addHelpText("after", examples(shown))
      .action(async function (this: Command) {
        const status = await (await load()).default(...([...this.processedArgs, this.optsWithGlobals()] as never[]));
        if (typeof status === "number") setStatus(status);
      });
  const withCreateFlags = (command: Command): Command =>
    command
      .option("--name <name>", "the sandbox's id; made up if not given")
      .option("--from <ref>", "the branch or commit to start from; HEAD if not given")
      .option("--snapshot <snapshot>", "the snapshot to fork; the database as it is now if not given");

  program.commandsGroup("Set up:");
  add(program, "init", "Write statebox.yml, the .gitignore lines and .statebox/", () => import("./init.ts"), [
    "init",
    "init --non-interactive --adapter raw-sqlite --db-path ./dev.db",
  ])
    .option("--non-interactive", "ask nothing: use the flags, and what is detected")
    .addOption(new Option("--adapter <adapter>", "what applies migrations").choices(ADAPTER_NAMES))
    .option("--db-path <path>", "the SQLite file; it need not exist yet")
    .option("--db-env <name>", "the variable in which the app finds its database")
    .addOption(new Option("--url-format <format>", "how that variable spells it").choices(URL_FORMATS))
    .option("--here", "make this folder a project of its own, though one above it has a statebox.yml")
    .option("--force", "replace an existing statebox.yml");
  add(
    program,
    "status",
    "Show configuration, baselines, sandboxes, disk use, and anything broken",
    () => import("./status.ts"),
    ["status"],
  );
  add(program, "completion", "Print the completion script for a shell", () => import("./completion.ts"), [
    "completion bash >> ~/.bashrc",
    "completion zsh >> ~/.zshrc",
    "completion fish > ~/.config/fish/completions/statebox.fish",
  ]).addArgument(new Argument("<shell>", "your shell").choices(["bash", "zsh", "fish"]));

  program.commandsGroup("Work in sandboxes:");
  const sandbox = program
    .command("sandbox")
    .description("Create, run, finalize, diff, promote, discard, list and show sandboxes");
  const agent = program.command("agent").description("Run a coding agent in a new sandbox");
  withCreateFlags(
    add(sandbox, "create", "Make a worktree and a fork of the database", () => import("./create.ts"), [
      "sandbox create --name foo",
      "sandbox create --from main --snapshot seeded",
    ]),
  );
  for (const parent of [sandbox, agent]) {
    const shown = ["run -- claude", "run --name tidy -- npm run db:tidy", REMOTE_EXAMPLE];
    const summary = "Create a sandbox, run a command in it, here or on another machine, and finalize it";
    const run = add(
      parent,
      "run",
      summary,
      () => import("./run.ts"),
      shown.map((line) => `${parent.name()} ${line}`),
    );
    withCreateFlags(run)
      .argument("[command...]", "the program and its arguments, after --")
      .passThroughOptions()
      .optionsGroup("On another machine (any of these makes the run remote):")
      .option("--on <profile>", "a sandbox profile from your providers.yml")
      .addOption(new Option("--url <url>", "a server, whose token is TASUKU_RUNTIME_TOKEN").conflicts(["on", "kind"]))
      .option("--kind <kind>", "the profile that statebox.yml names for this kind of run")
      .option("--remote", "the default profile");
    addRequestFlags(run);
  }
  add(
    sandbox,
    "finalize",
    "Commit loose work, write the artifacts, and mark the sandbox completed",
    () => import("./finalize.ts"),
    ["sandbox finalize foo"],
  ).argument("[id]", OPTIONAL_ID);
  add(program, "exec", "Run a command in a sandbox", () => import("./exec.ts"), [
    "exec foo -- npm test",
    'exec foo -- "$SHELL"',
  ])
    .argument("<id>", ID)
    .argument("<command...>", "the program and its arguments, after --");
  add(program, "env", "Print a sandbox's variables, for eval", () => import("./env.ts"), ["env foo"]).argument(
    "[id]",
    OPTIONAL_ID,
  );
  add(program, "sync", "Merge the base branch into a sandbox, to settle a conflict there", () => import("./sync.ts"), [
    "sync foo",
  ]).argument("[id]", OPTIONAL_ID);

  program.commandsGroup("Review and land:");
  for (const parent of [program, sandbox]) {
    add(parent, "list", "List sandboxes", () => import("./list.ts"), ["list", "list --state active --json"]).addOption(
      new Option("--state <state>", "only those in this state").choices(STATES),
    );
    add(parent, "show", "Show a sandbox, with its artifacts", () => import("./show.ts"), ["show foo"]).argument(
      "[id]",
      OPTIONAL_ID,
    );
    add(parent, "diff", "Show what a sandbox changed in files, schema and rows", () => import("./diff.ts"), [
      "diff foo",
      "diff foo --stat",
      "diff foo --html review.html --open",
    ])
      .argument("[id]", OPTIONAL_ID)
      .option("--stat", "only names and counts")
      .option("--samples <n>", "changed rows to show for each table; diff.samples if not given", sampleCount)
      .option("--html [file]", "write the diff as one web page, and print its path")
      .option("--open", "write that page, and open it in the browser");
    add(
      parent,
      "promote",
      "Rehearse a sandbox's migrations, then merge it and migrate the real database",
      () => import("./promote.ts"),
      ["promote foo --dry-run", "promote foo --yes", "promote foo --data --tables plans,prices"],
    )
      .argument("<id>", ID)
      .option(...YES)
      .addOption(new Option("--dry-run", "stop after the rehearsal, with its report").conflicts("rehearse"))
      .option("--no-rehearse", "skip the rehearsal and its checks")
      .option("--allow-drift", "go on if the migrations and the sandbox's schema disagree")
      .option("--allow-data-loss", "go on if the migrations lose rows or a populated column")
      .option("--data", "also merge the rows that were changed in the sandbox")
      .addOption(
        new Option(
          "--on-conflict <side>",
          "with --data: the real database (ours) or the sandbox (theirs) wins",
        ).choices(["ours", "theirs"]),
      )
      .option("--tables <names>", "with --data: only these tables, separated by commas; repeatable", nameList);
  }
  add(program, "undo", "Revert a promote: its merge, and the database from its snapshot", () => import("./undo.ts"), [
    "undo foo",
  ])
    .argument("<id>", ID)
    .option(...YES)
    .option("--allow-data-loss", "go on if rows have changed since the promote");

  program.commandsGroup("Keep and clean up:");
  const snapshot = program
    .command("snapshot")
    .description("Create, list, restore and delete snapshots of the real database");
  const SNAPSHOT = ["<snapshot>", "a snapshot's name, or the start of its digest"] as const;
  add(snapshot, "create", "Store the real database as it is now", () => import("./snapshot-create.ts"), [
    "snapshot create --name seeded",
  ]).option("--name <name>", "keeps it from being pruned");
  add(snapshot, "list", "List snapshots and baselines", () => import("./snapshot-list.ts"), ["snapshot list"]);
  add(
    snapshot,
    "restore",
    "Put a snapshot back, after taking one of the present database",
    () => import("./snapshot-restore.ts"),
    ["snapshot restore seeded"],
  )
    .argument(...SNAPSHOT)
    .option(...YES);
  add(
    snapshot,
    "delete",
    "Take a snapshot's name away, so that prune may drop it",
    () => import("./snapshot-delete.ts"),
    ["snapshot delete seeded"],
  ).argument(...SNAPSHOT);
  for (const parent of [program, sandbox]) {
    add(
      parent,
      "discard",
      "Remove a sandbox's worktree, branch and database, saving its work first",
      () => import("./discard.ts"),
      ["discard foo", "discard foo --purge"],
    )
      .argument("<id>", ID)
      .option("--purge", "save nothing, and remove its artifacts too")
      .option("--force", "even while a command runs in it");
  }
  add(
    program,
    "prune",
    "Discard old sandboxes, and drop unnamed baselines that nothing uses",
    () => import("./prune.ts"),
    ["prune --older-than 7d --dry-run"],
  )
    .addOption(
      new Option("--older-than <age>", "a number and a unit: s, m, h, d or w")
        .argParser(duration)
        .default(duration("7d"), "7d"),
    )
    .option("--dry-run", "only say what would go")
    .option("--force", "also active sandboxes that have changes");
  add(program, "reset", "Wipe all sandboxes; never the real database", () => import("./reset.ts"), [
    "reset",
    "reset --all --yes",
  ])
    .option("--all", "baselines and snapshots too")
    .option("--force", "even while a command runs in one")
    .option(...YES);

  withCreateFlags(
    add(program, "create", "The same as sandbox create", () => import("./create.ts"), ["create --name foo"]).helpGroup(
      "Work in sandboxes:",
    ),
  );
  add(program, "finalize", "The same as sandbox finalize", () => import("./finalize.ts"), ["finalize foo"])
    .helpGroup("Work in sandboxes:")
    .argument("[id]", OPTIONAL_ID);
  return program.helpCommand(false);
}

function argumentTerm(argument: Argument): string {
  const name = argument.name() + (argument.variadic ? "..." : "");
  return argument.required ? `<${name}>` : `[${name}]`;
}
