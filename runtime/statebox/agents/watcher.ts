// How the caller of a turn follows it while it runs.
import { join } from "node:path";
import type { AgentEvent } from "../../protocol/events.ts";
import type { StreamName } from "../../protocol/run.ts";
import type { Checkpoint } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { nextTurnNumber } from "./turns.ts";

/** Secrets are masked in all that it gets. */
export interface Watcher extends Disposable {
  agent(event: AgentEvent): void;
  output(stream: StreamName, bytes: Uint8Array): void;
  checkpoint(checkpoint: Pick<Checkpoint, "number" | "changes">): void;
}

/** Among the artifacts, so that `show` lists it and a discard keeps it. */
export function logPath(project: Project, sandbox: Sandbox): string {
  const turn = nextTurnNumber(project, sandbox);
  return join(sandboxPaths(project, sandbox).artifacts, `turn-${turn}.log`);
}
