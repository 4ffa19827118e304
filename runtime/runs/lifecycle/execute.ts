// The active part of a run: prepares its sandbox, starts its proxy and launcher, and runs the setup
// steps and then the command. finish-run.ts takes over from there.

import { join } from "node:path";
import { isBeyondLink } from "../../git/run-checkout.ts";
import { freePort } from "../../process/free-port.ts";
import type { Exit, Launcher, Step } from "../../process/launcher/types.ts";
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { Phase } from "../../protocol/phases.ts";
import { DEFAULT_SAMPLES, type RunRequest } from "../../protocol/request.ts";
import type { StreamName, Timings } from "../../protocol/run.ts";
import { markKey, markSecrets } from "../../secrets/marks.ts";
import { maskText, secretSpellings } from "../../secrets/mask.ts";
import { redactEnvironment, redactUrls } from "../../secrets/redact.ts";
import { runCachedSetup } from "../cache/cached-setup.ts";
import type { Engine } from "../engine.ts";
import { appendEvent } from "../events/event-log.ts";
import type { OutputSink } from "../events/output.ts";
import { borrowedObjects } from "../storage/mirrors.ts";
import { disposableFolders, toolFolders } from "../storage/paths.ts";
import { type RunEntry, type RunPlan, saveRecord } from "../storage/run-record.ts";
import { linkShortTmp, unlinkShortTmp } from "../storage/short-tmp.ts";
import type { AgentStep } from "./agent-step.ts";
import type { CheckSite } from "./checks.ts";
import { forkPath, plannedDatabases } from "./databases.ts";
import { runEnvironment, sandboxVariables } from "./environment.ts";
import { inlineWarnings, openNetwork } from "./network.ts";
import { prepareSandbox } from "./prepare.ts";

export interface Execution {
  engine: Engine;
  entry: RunEntry;
  request: RunRequest;
  secrets: readonly Buffer[];
  output: Record<StreamName, OutputSink>;
  signal: AbortSignal;
  /** Takes what the checks still need after the command: the port and the proxy. */
  resources: AsyncDisposableStack;
  /** Called once the command has exited, with any status. */
  onCommandExit(site: CheckSite): void;
}

export async function timed<T>(timings: Timings, phase: keyof Timings, work: () => Promise<T>): Promise<T> {
  const start = performance.now();
  try {
    return await work();
  } finally {
    timings[phase] = (timings[phase] ?? 0) + Math.round(performance.now() - start);
  }
}

/**
 * Resolves once the command and all its descendants have exited. Throws if preparation, a setup
 * step or the agent fails.
 */
export async function execute(execution: Execution): Promise<void> {
  const { engine, entry, request, secrets, signal, output, resources } = execution;
  const { run, paths } = entry;
  const sandbox = await timed(run.timings_ms, "prepare", () => prepareSandbox(engine, entry, request, signal));
  const cwd = workingDirectory(paths.worktree, request.working_directory);

  const port = resources.adopt(freePort(engine.ports), (taken) => void engine.ports.delete(taken));
  engine.ports.add(port);
  const network = resources.use(await openNetwork(execution, port));
  run.warnings.push(...network.warnings, ...inlineWarnings(request));
  const tmp = resources.adopt(linkShortTmp(paths, engine.settings.writePaths), () => unlinkShortTmp(paths));
  const forks = new Map([...plannedDatabases(sandbox)].map(([name, each]) => [name, forkPath(paths, name, each)]));
  const commonEnv = runEnvironment(engine, entry, request, { port, tmp, forks });
  const envOf = (phase: Phase): Record<string, string> => {
    const given = network.variables(phase, commonEnv);
    return { ...given.env, ...given.secrets, ...sandboxVariables(run.id, request, forks) };
  };
  const commandEnv = envOf("command");
  const agent = await openAgent(execution, commandEnv);
  const argv = agent?.argv ?? request.command ?? [];

  const confinement = {
    ...network.confinement,
    read: [
      ...borrowedObjects(engine.workspace, sandbox),
      ...engine.readPaths,
      ...(engine.caBundle ? [engine.caBundle] : []),
      ...(network.confinement?.read ?? []),
    ],
    write: [
      paths.worktree,
      ...(forks.size > 0 ? [paths.database] : []),
      ...disposableFolders(paths, engine.settings),
      ...engine.settings.writePaths,
    ],
    startsHelper: request.agent?.name === "acp",
  };
  const acquireLauncher = (): Promise<Launcher> => engine.launchers.acquire(confinement);
  await using cleanup = new AsyncDisposableStack();
  if (agent) cleanup.defer(agent.close);
  const launcher = cleanup.adopt(await acquireLauncher(), (acquired) => acquired.close());
  signal.throwIfAborted();
  entry.plan = { ...sandbox, ...storedPlan(execution, argv, commandEnv) };
  run.state = "running";
  saveRecord(entry);
  appendEvent(entry.events, { type: "state", state: "running" });

  const step = {
    cwd,
    signal,
    onOutput: (stream: StreamName, chunk: Uint8Array) => output[stream].write(chunk),
  };
  network.enter("setup");
  // A secret's placeholder is valid in this run only, so it must stay out of the cache too.
  const uncacheable = [...secrets, ...secretSpellings(network.placeholders)];
  await timed(run.timings_ms, "setup", () =>
    runSetup({ ...execution, secrets: uncacheable }, launcher, { ...step, env: envOf("setup") }),
  );
  signal.throwIfAborted();
  network.enter("command");
  const onOutput: Step["onOutput"] = (stream, chunk) => {
    if (agent && stream === "stdout") agent.push(chunk);
    else step.onOutput(stream, chunk);
    if (stream === "stderr") agent?.pushStderr(chunk);
  };
  const command = {
    ...step,
    onOutput,
    argv,
    signal: agent ? AbortSignal.any([signal, agent.signal]) : signal,
    env: { ...commandEnv, ...agent?.env },
    stdin: agent?.stdin ?? request.stdin,
  };
  recordExit(entry, await timed(run.timings_ms, "command", () => launcher.run(command)));
  network.enter("checks");
  if (!signal.aborted) execution.onCommandExit({ cwd, env: envOf("checks"), signal, secrets, acquireLauncher });
  const agentFailure = await agent?.finish();
  if (agentFailure) throw agentFailure;
}

function workingDirectory(worktree: string, path: string | undefined): string {
  if (path === undefined) return worktree;
  if (!isBeyondLink(worktree, `${path}/`)) return join(worktree, path);
  throw new TasukuError(
    "folder_not_found",
    `The repository has no folder "${path}" at this commit; a link is not followed.`,
  );
}

async function runSetup(execution: Execution, launcher: Launcher, step: Omit<Step, "argv">): Promise<void> {
  const { entry, request, signal } = execution;
  const { setup = [], cache } = request;
  const runStep = async (index: number): Promise<void> => {
    const argv = setup[index] ?? [];
    const stepName = `Setup step ${index + 1} (${argv[0]})`;
    signal.throwIfAborted();
    const exit = await launcher.run({ ...step, argv }).catch((thrown: unknown) => {
      const { code, message } = toTasukuError(thrown);
      throw new TasukuError(code, `${stepName}: ${message}`);
    });
    // A step that is stopped may still exit with 0, and its half-done work must not be cached.
    if (exit.code === 0) return signal.throwIfAborted();
    recordExit(entry, exit);
    const outcome = exit.signal ? `was ended by ${exit.signal}` : `exited with ${exit.code}`;
    throw new TasukuError("setup_failed", `${stepName} ${outcome}.`);
  };
  if (cache) await runCachedSetup(execution, cache, runStep);
  else for (const index of setup.keys()) await runStep(index);
}

function recordExit({ run }: RunEntry, { code, signal }: Exit): void {
  run.exit_code = code;
  run.signal = signal;
}

async function openAgent(
  { engine, entry, request, secrets, output }: Execution,
  env: Record<string, string>,
): Promise<AgentStep | undefined> {
  if (!request.agent) return undefined;
  const { prepareAgent } = await import("./agent-step.ts");
  // Not the CODEX_HOME in the request's `env`: the server writes here, so the client must not
  // choose the path.
  const codexHome = toolFolders(entry.paths, engine.settings).codex;
  const session = request.from?.session && engine.blobs.path(request.from.session);
  return prepareAgent(entry, request.agent, { env, codexHome, secrets, session, stdout: output.stdout });
}

/**
 * The part of the run's plan that comes from the request, with secrets masked because it is stored.
 */
function storedPlan(
  { engine, entry, request, secrets }: Execution,
  argv: string[],
  env: Record<string, string>,
): Omit<RunPlan, "mirror" | "database" | "databases"> {
  const mask = (text: string): string => maskText(text, secrets);
  const redacted = Object.entries(redactEnvironment(env, Object.keys(request.secrets ?? {})));
  return {
    samples: request.samples ?? DEFAULT_SAMPLES,
    outputs: (request.outputs ?? []).map(mask),
    command: argv.map(mask).map(redactUrls),
    env: Object.fromEntries(redacted.map(([name, value]) => [name, mask(value)])),
    secret_marks: secrets.length > 0 ? markSecrets(secrets, markKey(engine.settings.tokens[0], entry.run.id)) : null,
  };
}
