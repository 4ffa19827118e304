import { statSync } from "node:fs";
import { join } from "node:path";
import { bytesOnDisk } from "../../files/folders.ts";
import { CONFIG_FILE } from "../../statebox/config/config.ts";
import { STATES } from "../../statebox/ledger/records.ts";
import { baselineStore } from "../../statebox/project.ts";
import { listSandboxes, sandboxPaths } from "../../statebox/sandboxes/sandboxes.ts";
import { findProblems } from "../../statebox/sandboxes/status.ts";
import { colors, formatBytes, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, type Flags, loadProject } from "./context.ts";
import { paintState } from "./format.ts";

const MAX_IDS = 8;

export default async function status(flags: Flags): Promise<void> {
  const project = await loadProject(flags);
  const { config, home, database } = project;
  const all = listSandboxes(project);
  const sandboxes = Object.fromEntries(
    STATES.map((name) => [name, all.filter(({ state }) => state === name).map(({ id }) => id)]),
  );
  const snapshots = project.ledger.snapshots.all();
  const baselines = {
    count: new Set(snapshots.map(({ sha256 }) => sha256)).size,
    names: snapshots.flatMap(({ name }) => name ?? []),
  };
  const parts = {
    worktrees: await bytesOnDisk(...all.map((sandbox) => sandboxPaths(project, sandbox).worktree)),
    databases: await bytesOnDisk(join(home, "sandboxes"), join(home, "promotes")),
    baselines: await bytesOnDisk(baselineStore(project)),
    artifacts: await bytesOnDisk(join(home, "runs")),
  };
  const total = Object.values(parts).reduce((sum, bytes) => sum + bytes);
  const problems = await findProblems(project);
  const bytes = statSync(database, { throwIfNoEntry: false })?.size ?? null;
  const configuration = {
    path: join(project.root, CONFIG_FILE),
    adapter: config.adapter,
    db_path: database,
    db_bytes: bytes,
    sandbox_path_env: config.database.variables,
    url_format: config.database.format,
    migrations_dir: config.migrations.dir,
  };

  answer(flags, { config: configuration, baselines, sandboxes, disk_bytes: { ...parts, total }, problems }, () => {
    const paint = colors(process.stdout);
    const some = (names: string[]): string =>
      `${names.length > MAX_IDS ? "…, " : ""}${names.slice(-MAX_IDS).join(", ")}`;
    const states = STATES.flatMap((state) => {
      const ids = sandboxes[state] ?? [];
      return ids.length > 0 ? [`${ids.length} ${paintState(state, paint)}: ${some(ids)}`] : [];
    });
    const sizes = Object.entries(parts).map(([name, size]) => `${name} ${formatBytes(size)}`);
    const sections: Record<string, string[]> = {
      Project: [visible(configuration.path)],
      Database: [
        `${visible(config.database.path)} (${bytes === null ? "not there yet" : formatBytes(bytes)}), in ${config.database.variables.join(", ")}`,
      ],
      Migrations: [visible(`${config.adapter}, in ${config.migrations.dir}`)],
      Baselines: [`${baselines.count}${baselines.names.length > 0 ? `; named: ${some(baselines.names)}` : ""}`],
      Sandboxes: states.length > 0 ? states : ["none"],
      Disk: [`${formatBytes(total)} ${paint.dim(`(${sizes.join(", ")})`)}`],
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
