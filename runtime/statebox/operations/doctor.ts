import { Type } from "@sinclair/typebox";
import { Nullable, Strict } from "../../protocol/schema.ts";
import { realDatabases } from "../databases.ts";
import { diagnose } from "../doctor/doctor.ts";
import type { Finding } from "../doctor/finding.ts";
import { defineOperation } from "./operation.ts";

const Findings = Type.Array(Type.Object({ code: Type.String(), message: Type.String(), fix: Type.String() }));

export const doctorOperation = defineOperation({
  input: Strict({}),
  output: Type.Object({
    ok: Type.Boolean({ description: "Whether there are no problems" }),
    command: Nullable(Type.String({ description: "The migration command; null where statebox runs SQL files itself" })),
    databases: Type.Array(
      Type.Object({
        name: Type.String(),
        path: Type.String(),
        reached: Nullable(Type.Boolean({ description: "Whether the command opened its fork; null if none was run" })),
      }),
    ),
    problems: Findings,
    warnings: Findings,
  }),
  // It runs the project's own commands, which may do anything.
  readOnly: false,
  async run(project) {
    const { command, reached, findings } = await diagnose(project);
    const withSeverity = (wanted: Finding["severity"]): typeof Findings.static =>
      findings.flatMap(({ severity, ...finding }) => (severity === wanted ? finding : []));
    const problems = withSeverity("problem");
    const databases = realDatabases(project).map(({ name, path }) => ({
      name,
      path,
      reached: reached?.includes(name) ?? null,
    }));
    return { ok: problems.length === 0, command, databases, problems, warnings: withSeverity("warning") };
  },
});
