// A local turn without the terminal. Its output is masked, and goes to a watcher.
import { MODEL_APIS } from "../../protocol/agents.ts";
import type { StreamName } from "../../protocol/run.ts";
import { createMasker, secretSpellings } from "../../secrets/mask.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { runHeadless } from "./headless.ts";
import type { LocalWork } from "./local-work.ts";
import { runAgent } from "./run-agent.ts";
import type { TurnEnding } from "./turns.ts";
import type { Watcher } from "./watcher.ts";

export async function runUnattended(
  project: Project,
  sandbox: Sandbox,
  work: LocalWork,
  watcher: Watcher | undefined,
): Promise<TurnEnding> {
  const { command = [], agent, permissions = "standard", secrets = {}, timeout_seconds: timeoutSeconds } = work;
  const env = { ...work.env, ...secrets };
  const keyNames = Object.values(MODEL_APIS).flatMap((api) => api.keyNames);
  const keys = keyNames.flatMap((name) => env[name] ?? process.env[name] ?? []);
  const spellings = secretSpellings([...Object.values(secrets), ...keys]);
  const maskers = { stdout: createMasker(spellings), stderr: createMasker(spellings) };
  const onOutput = (stream: StreamName, chunk: Uint8Array): void =>
    watcher?.output(stream, maskers[stream].push(chunk));
  try {
    // Of a secret, a confined agent's plan needs only the name. The proxy gives it a placeholder.
    const names = Object.fromEntries(Object.keys(secrets).map((name) => [name, "withheld"]));
    const launch = { env: project.access ? { ...env, ...names } : env, timeoutSeconds, onOutput };
    if (agent) return await runAgent(project, sandbox, agent, { ...launch, permissions, spellings, watcher });
    return await runHeadless(project, sandbox, { ...launch, argv: command });
  } finally {
    for (const stream of ["stdout", "stderr"] as const) watcher?.output(stream, maskers[stream].flush());
  }
}
