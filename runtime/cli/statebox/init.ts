import { TasukuError } from "../../protocol/errors.ts";
import type { UrlFormat } from "../../protocol/request.ts";
import type { AdapterName } from "../../statebox/adapters/adapters.ts";
import { initOperation, type Prompts } from "../../statebox/operations/init.ts";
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
    const { dim } = colors(process.stdout);
    const rows = [
      ["adapter", result.adapter],
      ["database", configured_db_path + (db_exists ? "" : " (not there yet: sandboxes start empty)")],
      ["variable", result.sandbox_path_env.join(", ")],
      ["migrations", migrations_dir],
    ].map(([name = "", value = ""]) => [dim(name), visible(value)]);
    const verb = result.created ? "Wrote" : "Kept";
    return `${verb} ${visible(result.config_path)}\n${renderTable(rows, { indent: "  " })}`;
  });
  if (flags.json) return;
  const steps = nextSteps(
    [
      ["Run an agent", "statebox agent run -- COMMAND"],
      ["Or work by hand", "statebox sandbox create --name NAME"],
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
