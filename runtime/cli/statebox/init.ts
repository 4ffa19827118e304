import { realpathSync } from "node:fs";
import { dirname, relative } from "node:path";
import { TasukuError } from "../../protocol/errors.ts";
import type { UrlFormat } from "../../protocol/request.ts";
import { shellQuote } from "../../protocol/wording.ts";
import type { AdapterName } from "../../statebox/adapters/adapters.ts";
import type { Prompts } from "../../statebox/config/answers.ts";
import { initOperation } from "../../statebox/operations/init.ts";
import { refusal } from "../../statebox/project.ts";
import { colors, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags, hasTerminal, note } from "./context.ts";
import { nextSteps } from "./format.ts";

interface InitFlags extends Flags {
  nonInteractive?: boolean;
  adapter?: AdapterName;
  dbPath?: string;
  dbEnv?: string;
  urlFormat?: UrlFormat;
  here?: boolean;
  force?: boolean;
}

export default async function init(flags: InitFlags): Promise<void> {
  const { adapter, dbPath, dbEnv, urlFormat, here, force } = flags;
  const { configured_db_path, db_exists, migrations_dir, ...result } = await initOperation.run(
    { adapter, db_path: dbPath, db_env: dbEnv, url_format: urlFormat, here, force },
    { ...contextFor(flags), openPrompts: () => openPrompts(flags) },
  );
  answer(flags, result, () => {
    const { dim, yellow } = colors(process.stdout);
    const row = (label: string, key: string, value: string): string[] => {
      const reason = result.guesses.find((guess) => guess.key === key)?.reason;
      return [dim(label), visible(value) + (reason ? yellow(` (a guess: ${visible(reason)})`) : "")];
    };
    const absence = db_exists ? "" : " (not there yet: sandboxes start empty)";
    const rows = [
      row("adapter", "adapter", result.adapter),
      row("database", "database.path", configured_db_path + absence),
      row("variable", "database.sandbox_path_env", result.sandbox_path_env.join(", ") || "none"),
      ...Object.entries(result.databases).map(([name, path]) => row(`database ${name}`, `databases.${name}`, path)),
      row("migrations", "migrations.dir", migrations_dir),
    ];
    const verb = result.created ? "Wrote" : "Kept";
    return `${verb} ${visible(result.config_path)}\n${renderTable(rows, { indent: "  " })}`;
  });
  if (flags.json) return;
  const folder = relative(realpathSync("."), dirname(result.config_path));
  const isBelow = folder !== "" && !folder.startsWith("..");
  const enter: [string, string][] = isBelow ? [["Go to the project", `cd ${visible(shellQuote(folder))}`]] : [];
  const steps = nextSteps(
    [
      ...enter,
      ["Prove the set-up", "statebox doctor"],
      ["Run an agent", "statebox agent run -- COMMAND"],
      ["Or work by hand", "statebox create --name NAME"],
    ],
    colors(process.stderr),
  );
  note(`\n${steps}`);
}

async function openPrompts({ nonInteractive, json, dbPath }: InitFlags): Promise<Prompts | undefined> {
  if (nonInteractive || json) return undefined;
  if (!hasTerminal()) {
    if (dbPath !== undefined) return undefined;
    const hint = "Pass --non-interactive.";
    throw new TasukuError("no_terminal", "init asks questions, and there is no terminal.", { hint, kind: "usage" });
  }
  const { select, text } = await import("@clack/prompts");
  const output = process.stderr;
  const answered = (value: string | symbol): string => {
    if (typeof value === "symbol") throw refusal("declined", "Stopped, with nothing written.");
    return value;
  };
  return {
    text: async (message, initialValue, validate) => answered(await text({ message, initialValue, validate, output })),
    async select(message, choices, initialValue) {
      const options = choices.map((value) => ({ value, label: value }));
      return answered(await select<string>({ message, options, initialValue, output })) as typeof initialValue;
    },
  };
}
