import { statSync } from "node:fs";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { bytesOnDisk } from "../../files/folders.ts";
import { UrlFormat } from "../../protocol/request.ts";
import { Count, Nullable, Strict } from "../../protocol/schema.ts";
import { CONFIG_FILE } from "../config/config.ts";
import { type ConfiguredDatabase, MAIN, realDatabase, realDatabases } from "../databases.ts";
import { STATES } from "../ledger/records.ts";
import { baselineStore } from "../project.ts";
import { findMovable, totalBytes } from "../sandboxes/compact.ts";
import { listSandboxes, sandboxPaths } from "../sandboxes/lookup.ts";
import { findProblems } from "../sandboxes/status.ts";
import { checkpointStore } from "../timeline/storage.ts";
import { sparesFolder } from "../worktree/spares/spares.ts";
import { trashFolder } from "../worktree/trash.ts";
import { defineOperation } from "./operation.ts";
import { Names } from "./schemas.ts";

const DatabaseStatus = Type.Object({
  db_path: Type.String(),
  db_bytes: Nullable(Count),
  sandbox_path_env: Names,
  url_format: UrlFormat,
});

function databaseStatus({ path, variables, format }: ConfiguredDatabase): typeof DatabaseStatus.static {
  const db_bytes = statSync(path, { throwIfNoEntry: false })?.size ?? null;
  return { db_path: path, db_bytes, sandbox_path_env: variables, url_format: format };
}

export const statusOperation = defineOperation({
  input: Strict({}),
  output: Type.Object({
    config: Type.Object({
      path: Type.String(),
      adapter: Type.String(),
      ...DatabaseStatus.properties,
      databases: Type.Record(Type.String(), DatabaseStatus, { description: "The databases besides the main one" }),
      variables: Type.Array(Type.String(), { description: "The names under `variables`" }),
      migrations_dir: Type.String(),
    }),
    baselines: Type.Object({ count: Count, names: Names }),
    sandboxes: Type.Record(Type.String(), Names, { description: "The ids in each state" }),
    disk_bytes: Type.Object({
      worktrees: Count,
      databases: Count,
      baselines: Count,
      checkpoints: Count,
      artifacts: Count,
      total: Count,
    }),
    compactable_bytes: Type.Integer({ minimum: 0, description: "The most that `prune --compact` would free" }),
    problems: Type.Array(
      Type.Object({ code: Type.String(), id: Nullable(Type.String()), message: Type.String(), fix: Type.String() }),
    ),
    configured_db_path: Type.String({ description: "As statebox.yml spells it" }),
  }),
  readOnly: true,
  async run(project) {
    const { config, home } = project;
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
      worktrees: await bytesOnDisk(
        ...all.map((sandbox) => sandboxPaths(project, sandbox).worktree),
        sparesFolder(project),
        trashFolder(project),
      ),
      databases: await bytesOnDisk(join(home, "sandboxes"), join(home, "promotes")),
      baselines: await bytesOnDisk(baselineStore(project)),
      checkpoints: await bytesOnDisk(checkpointStore(project)),
      artifacts: await bytesOnDisk(join(home, "runs")),
    };
    const total = Object.values(parts).reduce((sum, bytes) => sum + bytes);
    const problems = await findProblems(project);
    const others = realDatabases(project).slice(1);
    const configuration = {
      path: join(project.root, CONFIG_FILE),
      adapter: config.adapter,
      ...databaseStatus(realDatabase(project, MAIN)),
      databases: Object.fromEntries(others.map((database) => [database.name, databaseStatus(database)])),
      variables: Object.keys(config.variables),
      migrations_dir: config.migrations.dir,
    };

    return {
      config: configuration,
      baselines,
      sandboxes,
      disk_bytes: { ...parts, total },
      compactable_bytes: totalBytes(findMovable(project)),
      problems,
      configured_db_path: config.database.path,
    };
  },
});
