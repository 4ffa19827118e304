import { Command, Option } from "commander";
import { PERMISSIONS } from "../../../statebox/agents/options.ts";
import { addRequestFlags } from "../../remote/request-flags.ts";
import { repeatable } from "../../repeatable.ts";
import { type CommandTree, ID, NOT_RAN, OPTIONAL_ID, RAN } from "./declare.ts";

const REMOTE_EXAMPLE = 'run --on daytona --secret ANTHROPIC_API_KEY --agent claude --prompt "Add a due date"';

const AGENT_EXAMPLES = [
  'run --local --attempts 3 --name due --agent claude --prompt "Add a due date"',
  'run --continue due-2 --prompt "Now sort by it"',
];

/** The flags of `run` that `exec` has too. */
const EXEC_FLAGS = ["--env", "--secret", "--secret-host", "--egress", "--allow"];

const SETUP_YES = ["-y, --yes", "run the setup on a confined command's work without asking"] as const;

const withCreateFlags = (command: Command): Command =>
  command
    .option("--name <name>", "the sandbox's id; made up if not given")
    .option("--from <ref>", "the branch, commit or ID:POINT to start from; HEAD if not given")
    .option("--snapshot <snapshot>", "the snapshot to fork; the database as it is now if not given");

const withConfineFlags = (command: Command): Command =>
  command
    .option("--confine", "on Linux, keep the command from everything but its sandbox")
    .option("--no-confine", "run it as you, whatever statebox.yml or an earlier command asked for")
    .option("--allow-read <path>", "a path that a confined command may read; repeatable", repeatable)
    .option("--allow-write <path>", "a path that it may change; repeatable", repeatable)
    .option("--allow-private <range>", "private addresses that its allowed hosts may have; repeatable", repeatable);

export function declareWork({ program, sandbox, add }: CommandTree): void {
  const agent = program.command("agent").description("Run a coding agent in a new sandbox");
  for (const parent of [program, sandbox]) {
    withCreateFlags(
      add(parent, "create", "Make a worktree and a fork of the database", () => import("../create.ts"), [
        "create --name foo",
        "create --from main --snapshot seeded",
      ]),
    ).option(...SETUP_YES);
  }
  for (const parent of [program, sandbox, agent]) {
    const shown = ["run -- claude", "run --name tidy -- npm run db:tidy", ...AGENT_EXAMPLES, REMOTE_EXAMPLE];
    const summary = "Create a sandbox, run a command in it, here or on another machine, and finalize it";
    const run = add(
      parent,
      "run",
      summary,
      () => import("../run.ts"),
      shown.map((line) => (parent === program ? line : `${parent.name()} ${line}`)),
    );
    withConfineFlags(withCreateFlags(run))
      .argument("[command...]", "the program and its arguments, after --")
      .passThroughOptions()
      .addOption(
        new Option("--continue <id>", "give this sandbox another turn, and resume its agent's conversation").conflicts([
          "name",
          "from",
          "snapshot",
          "attempts",
        ]),
      )
      .option("--attempts <count>", "run it in the sandboxes NAME-1, NAME-2… at once, and compare them")
      .option("-y, --yes", "run the setup, migrations and checks of remote or confined work here without asking")
      .addOption(
        new Option("--local", "run the agent on this machine, as you").conflicts(["on", "url", "kind", "remote"]),
      )
      .addOption(
        new Option("--permissions <mode>", "what a local agent may do unasked; standard if not given").choices(
          PERMISSIONS,
        ),
      )
      .optionsGroup("Agents and other machines (without --local or --confine, any of these makes the run remote):")
      .option("--on <profile>", "a sandbox profile from your providers.yml")
      .addOption(new Option("--url <url>", "a server, whose token is TASUKU_RUNTIME_TOKEN").conflicts(["on", "kind"]))
      .option("--kind <kind>", "the profile that statebox.yml names for this kind of run")
      .option("--remote", "the default profile");
    addRequestFlags(run);
  }
  for (const parent of [program, sandbox]) {
    add(
      parent,
      "finalize",
      "Commit loose work, write the artifacts, and mark the sandbox completed",
      () => import("../finalize.ts"),
      ["finalize foo"],
    ).argument("[id]", OPTIONAL_ID);
  }
  const exec = add(program, "exec", "Run a command in a sandbox", () => import("../exec.ts"), [
    "exec foo -- npm test",
    'exec foo -- "$SHELL"',
    "exec foo --confine --allow registry.example.com -- npm install",
  ])
    .argument("<id>", ID)
    .argument("<command...>", "the program and its arguments, after --");
  const shared = addRequestFlags(new Command()).options.filter(({ long = "" }) => EXEC_FLAGS.includes(long));
  withConfineFlags(exec);
  for (const option of shared) exec.addOption(option);
  add(program, "env", "Print a sandbox's variables, for eval", () => import("../env.ts"), ["env foo"]).argument(
    "[id]",
    OPTIONAL_ID,
  );
  add(program, "sql", "Query a sandbox's database", () => import("../sql.ts"), [
    'sql foo "SELECT * FROM users LIMIT 5"',
    "sql foo --write < seed.sql",
  ])
    .argument("[id]", `${OPTIONAL_ID}; ID:POINT for a checkpoint`)
    .argument("[sql]", "one or more statements; read from stdin if not given")
    .option("--db <name>", "which database; the main one if not given")
    .option("--write", "let the SQL change it");
  add(program, "migrate", "Run a sandbox's pending migrations on its database", () => import("../migrate.ts"), [
    "migrate foo",
    "migrate foo --ran migrations/002_seed.sql",
  ])
    .argument("[id]", OPTIONAL_ID)
    .option(...RAN)
    .option(...NOT_RAN);
  add(program, "sync", "Merge the base branch into a sandbox, to settle a conflict there", () => import("../sync.ts"), [
    "sync foo",
    "sync foo --refork",
  ])
    .argument("[id]", OPTIONAL_ID)
    .option("--refork", "also fork the real database anew, and run the sandbox's migrations on it");
}
