import { dirname, relative } from "node:path";
import { STATES } from "../../statebox/ledger/records.ts";
import { statusOperation } from "../../statebox/operations/status.ts";
import { colors, formatBytes, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { paintState } from "./format.ts";

const MAX_IDS = 8;
const WORTH_COMPACTING_BYTES = 100_000_000;

export default async function status(flags: Flags): Promise<void> {
  const { configured_db_path, ...result } = await statusOperation.run({}, contextFor(flags));
  answer(flags, result, () => {
    const { config, baselines, sandboxes, problems } = result;
    const { total, ...parts } = result.disk_bytes;
    const others = Object.entries(config.databases).map(
      ([name, database]) => `${name}: ${databaseLine(relative(dirname(config.path), database.db_path), database)}`,
    );
    const paint = colors(process.stdout);
    const some = (names: string[]): string =>
      `${names.length > MAX_IDS ? "…, " : ""}${names.slice(-MAX_IDS).join(", ")}`;
    const states = STATES.flatMap((state) => {
      const ids = sandboxes[state] ?? [];
      return ids.length > 0 ? [`${ids.length} ${paintState(state, paint)}: ${some(ids)}`] : [];
    });
    const sizes = Object.entries(parts).map(([name, size]) => `${name} ${formatBytes(size)}`);
    const saving = result.compactable_bytes;
    const advice =
      saving >= WORTH_COMPACTING_BYTES ? [`statebox prune --compact would free up to ${formatBytes(saving)}`] : [];
    const sections: Record<string, string[]> = {
      Project: [visible(config.path)],
      Database: [databaseLine(configured_db_path, config), ...others],
      Variables: config.variables.length > 0 ? [config.variables.join(", ")] : [],
      Migrations: [visible(`${config.adapter}, in ${config.migrations_dir}`)],
      Baselines: [`${baselines.count}${baselines.names.length > 0 ? `; named: ${some(baselines.names)}` : ""}`],
      Sandboxes: states.length > 0 ? states : ["none"],
      Disk: [`${formatBytes(total)} ${paint.dim(`(${sizes.join(", ")})`)}`, ...advice],
      Problems:
        problems.length > 0
          ? problems.flatMap(({ message, fix }) => [
              paint.yellow(visible(message)),
              `  ${paint.cyan("fix:")} ${visible(fix)}`,
            ])
          : [paint.green("none")],
    };
    return renderTable(
      Object.entries(sections).flatMap(([title, lines]) =>
        lines.map((line, at) => [at === 0 ? paint.bold(title) : "", line]),
      ),
    );
  });
}

function databaseLine(path: string, database: { db_bytes: number | null; sandbox_path_env: string[] }): string {
  const size = database.db_bytes === null ? "not there yet" : formatBytes(database.db_bytes);
  return `${visible(path)} (${size}), in ${database.sandbox_path_env.join(", ") || "no variable"}`;
}
