import { Type } from "@sinclair/typebox";
import { probeLock } from "../../files/lock.ts";
import { Summary } from "../../protocol/diff.ts";
import { Nullable, OneOf, Strict } from "../../protocol/schema.ts";
import { CheckResult } from "../checks/result.ts";
import { type Sandbox, STATES } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { listSandboxes, sandboxPaths } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { Flag, SandboxView } from "./schemas.ts";
import { viewOf } from "./views.ts";

const Progress = Type.Object({
  summary: Nullable(Summary),
  checks: Type.Array(CheckResult, { description: "The stored results; no check is run" }),
});

export const listOperation = defineOperation({
  input: Strict({
    state: Type.Optional(OneOf(...STATES)),
    changes: Flag("Also give each one's change counts (null if they can't be had) and stored check results"),
  }),
  output: Type.Array(Type.Object({ ...SandboxView.properties, ...Type.Partial(Progress).properties })),
  readOnly: true,
  async run(project, { state, changes }) {
    const sandboxes = listSandboxes(project).filter((sandbox) => state === undefined || sandbox.state === state);
    // Probing a running sandbox takes a short wait, so all are probed at once.
    const views = sandboxes.map(async (sandbox) => {
      const running = await probeLock(sandboxPaths(project, sandbox).runningMark);
      return viewOf(project, sandbox, running);
    });
    const [all, progress] = await Promise.all([Promise.all(views), changes ? progressOf(project, sandboxes) : []]);
    return all.map((view, index) => ({ ...view, ...progress[index] }));
  },
});

async function progressOf(project: Project, sandboxes: Sandbox[]): Promise<(typeof Progress.static)[]> {
  // Loaded here, since tab completion lists sandboxes too and needs none of it.
  const { countChanges } = await import("../compare/counts.ts");
  const { storedResults } = await import("../checks/store.ts");
  const counted = await countChanges(project, sandboxes);
  return Promise.all(
    sandboxes.map(async (sandbox) => {
      const { summary = null, tree } = counted.get(sandbox.id) ?? {};
      return { summary, checks: await storedResults(project, sandbox, tree) };
    }),
  );
}
