import { Command, CommanderError, Option } from "commander";
import { URL_FORMATS } from "../../changes/database-location.ts";
import { VERSION } from "../../protocol/version.ts";
import { addRequestFlags } from "../remote/request-flags.ts";
import { repeatable } from "../repeatable.ts";
import type { RunFlags } from "./run-flags.ts";

const URL_HELP = "the server (default: TASUKU_RUNTIME_URL, or loopback at TASUKU_RUNTIME_PORT or 8787)";

const RUN_EXAMPLES = `
The token comes from TASUKU_RUNTIME_TOKEN or TASUKU_RUNTIME_TOKEN_FILE.
Exits as the command did; 124 after a timeout, 125 if the run failed otherwise, 130 if it was cancelled,
and 1 if the command succeeded but a check did not.

Examples:
  tasuku-runtime run --repo . --db dev.db --out result -- npm test
  tasuku-runtime run --repo https://example.com/app.git --ref main --setup "npm ci" \\
    --allow registry.example.com --secret ANTHROPIC_API_KEY --agent claude --prompt "Add an index"`;

/** Returns the exit status. A command's code is imported only when it is called, which keeps start-up fast. */
export async function main(args: string[]): Promise<number> {
  let status = 0;
  const program = new Command("tasuku-runtime")
    .description("Runs commands and coding agents on a branch of both a git repository and a SQLite database.")
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError("Add --help to see what it takes.")
    // Ignore a closed pipe, as after `| head`.
    .configureOutput({ writeOut: (text) => void process.stdout.on("error", () => undefined).write(text) })
    .exitOverride();

  program
    .command("serve")
    .description("serve the protocol over plain HTTP, as the TASUKU_RUNTIME_* variables say")
    .addHelpText("after", "\nExample:\n  TASUKU_RUNTIME_TOKEN=$(openssl rand -hex 32) tasuku-runtime serve")
    .action(async () => (await import("./serve.ts")).serve());

  program
    .command("healthz")
    .description("print a server's health; exits 0 when it is healthy")
    .option("--url <url>", URL_HELP)
    .action(async ({ url }: { url?: string }) => {
      status = await (await import("./healthz.ts")).healthz(url);
    });

  const run = program
    .command("run")
    .description("upload a repository and a database, run a command on them, and save what changed")
    .usage("[options] -- <command...>")
    .argument("[command...]", "the program and its arguments; no shell")
    .passThroughOptions()
    .option("--url <url>", URL_HELP)
    .option("--repo <path-or-url>", "a local repository, sent as a bundle, or an http(s) URL for the server to fetch")
    .option("--ref <ref>", "a branch, tag, commit or full ref (default: HEAD)")
    .option("--extra-ref <ref>", "another ref, to appear as origin/*; repeatable", repeatable)
    .option("--working-directory <path>", "the folder of the repository to start in (default: its top)")
    .option("--repo-token-env <name>", "the variable that holds the token for fetching a URL")
    .addOption(new Option("--db <file>", "a local SQLite database, sent as a snapshot").conflicts("dbPath"))
    .option("--db-path <path>", "a SQLite database inside the repository")
    .option(
      "--db-env <name>",
      "the variable that tells the app where its database is (default: DATABASE_URL); repeatable",
      repeatable,
    )
    .addOption(new Option("--db-format <format>", "how that variable spells it").choices(URL_FORMATS))
    .option("--db-file <path>", "the name of --db's fork in the run's folder for databases (default: sandbox.db)")
    .option(
      "--extra-db <name=file>",
      "another local database, with any of ,env=NAME ,format=FORMAT ,file=PATH after it; repeatable",
      repeatable,
    )
    .option(
      "--variable <name=template>",
      "a variable with placeholders that the server fills in; repeatable",
      repeatable,
    )
    .option("--from-run <id>", "start from the files, commits and databases of a finished run of this server")
    .addOption(
      new Option("--from <folder>", "the same from a run's saved artifacts, with its --repo and --db").conflicts(
        "fromRun",
      ),
    )
    .option("--id <id>", "the run's id; the same id and request give the same run")
    .option("--stdin <file>", "the command's input; - for this command's own")
    .option("--max-output-bytes <bytes>", "how much of each stream to keep (default: 16 MiB)")
    .option("--samples <count>", "sample rows for each changed table (default: 5)")
    .option("--output <glob>", "worktree files to keep as artifacts; repeatable", repeatable);
  addRequestFlags(run)
    .option("--out <dir>", "where to save the artifacts (default: a folder for the run in your state folder)")
    .option("--json", "print the finished run on stdout; the command's output then goes to stderr")
    .addHelpText("after", RUN_EXAMPLES)
    .action(async (command: string[], flags: RunFlags) => {
      status = await (await import("./run.ts")).run(command, flags);
    });

  program
    .command("check-provider")
    .description("validate a sandbox profile in JSON, JSONC or YAML; exits 2 naming each bad field")
    .argument("<file>")
    .action(async (file: string) => {
      status = await (await import("./check-provider.ts")).checkProvider(file);
    });

  try {
    await program.parseAsync(args, { from: "user" });
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    return (await import("../terminal/errors.ts")).reportError(error);
  }
}
