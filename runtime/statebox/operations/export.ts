import { statSync } from "node:fs";
import { resolve } from "node:path";
import { Type } from "@sinclair/typebox";
import { Count, Strict } from "../../protocol/schema.ts";
import { whilePaused } from "../confine/pause.ts";
import { findFork } from "../sandboxes/forks.ts";
import { exportAt } from "../timeline/export.ts";
import { findSandboxAt, pointName } from "../timeline/points.ts";
import { defineOperation } from "./operation.ts";

export const exportOperation = defineOperation({
  input: Strict({
    id: Type.String({ description: "A sandbox's id, or ID:POINT" }),
    file: Type.String({ minLength: 1, description: "The file to make" }),
    db: Type.Optional(Type.String({ description: "The name of a database; the main one if not given" })),
  }),
  output: Type.Object({
    sandbox: Type.String(),
    point: Type.String(),
    database: Type.String(),
    path: Type.String(),
    bytes: Count,
  }),
  readOnly: false,
  async run(project, { id, file, db }) {
    const { sandbox, point } = await findSandboxAt(project, id);
    const database = findFork(project, sandbox, db);
    const path = resolve(project.cwd, file);
    await whilePaused(project, [sandbox], () => exportAt(project, { sandbox, point, database }, path));
    return { sandbox: sandbox.id, point: pointName(point), database: database.name, path, bytes: statSync(path).size };
  },
});
