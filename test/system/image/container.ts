// What the *.check.ts files share. run.ts builds the image, and starts them with its description.
import { createClient } from "../../../runtime/protocol/client.ts";
import { eventually } from "../../support/scratch.ts";
import { COMPOSE_FILE, readService, runOptions } from "./compose.ts";
import { findEngine } from "./engine.ts";

/** `{engineName, profile, tag, withClaudeCode, standIns}` */
export const image = JSON.parse(process.env.TASUKU_TEST_IMAGE);
export const engine = await findEngine(image.engineName);

const started = new Set();
process.on("exit", () => {
  for (const id of started) Bun.spawnSync([...engine.argv, "kill", id]);
  for (const id of started) Bun.spawnSync([...engine.argv, "rm", "--force", id]);
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** Any container of the image. Use it with `await using`. */
export async function startContainer(options, env = {}, command = []) {
  const id = await engine.call(["run", "--detach", ...engine.limits, ...options, image.tag, ...command], { env });
  started.add(id);
  const remove = async () => {
    await engine.attempt("kill", id);
    await engine.call(["rm", "--force", id]);
    started.delete(id);
  };
  return {
    id,
    remove,
    state: async () => (await engine.inspect("container", id)).State,
    exec: (script) => engine.call(["exec", id, "sh", "-c", script]),
    logs: () => engine.attempt("logs", id).then(({ stdout, stderr }) => stdout + stderr),
    [Symbol.asyncDispose]: remove,
  };
}

/** Waits for the server in a container, and gives the ways to use it. */
export async function connect(container, token) {
  const url = `http://${(await engine.call(["port", container.id, "8787/tcp"])).split("\n")[0]}`;
  const client = createClient({ url, token });
  const health = await eventually(async () => {
    const answer = await client.health({ signal: AbortSignal.timeout(5000) }).catch(() => undefined);
    if (!answer && !(await container.state()).Running) throw new Error(`It ended: ${await container.logs()}`);
    return answer;
  }, "the server in the container");
  const start = (script, more = {}) =>
    client.createRun(typeof script === "string" ? { command: ["sh", "-ec", script], ...more } : script);
  return {
    ...container,
    url,
    client,
    health,
    start,
    run: async (script, more) => client.waitForRun((await start(script, more)).id),
    /** Resolves once the run has printed something. */
    printed: (run) => eventually(async () => (await client.getRun(run.id)).stdout.tail),
    /** A counter of the container's pids cgroup, in either version. */
    pids: async (name) =>
      Number(/\d+/.exec(await container.exec(`cd /sys/fs/cgroup; cat pids.${name} || cat pids/pids.${name}`))),
  };
}

/** The compose file's service. `shell` is what Compose would find in its environment; `change` stands for an override. */
export async function startService({ shell = {}, change = (service) => service } = {}) {
  const token = `test-token-${crypto.randomUUID()}`;
  const env = { TASUKU_RUNTIME_TOKEN: token, TASUKU_RUNTIME_PROFILE: image.profile, ...shell };
  const service = change(readService(COMPOSE_FILE, env));
  const startedAt = performance.now();
  const server = await connect(await startContainer(runOptions(service, engine.isPodman), service.environment), token);
  return { ...server, token, service, secondsToHealthy: (performance.now() - startedAt) / 1000 };
}

/** In a form that shows the cause when it is compared with `succeeded`. */
export function outcome({ state, error, stderr, warnings }) {
  return { state, error, warnings, stderr: state === "completed" ? "" : stderr.tail };
}
export const succeeded = { state: "completed", error: null, warnings: [], stderr: "" };
