import { join } from "node:path";
import { createClient } from "../../runtime/protocol/client.ts";
import { readTokenFile } from "../../runtime/server/tokens.ts";
import { cleanEnv, git, tasukuRuntime } from "./programs.ts";
import { scratch } from "./scratch.ts";

const running = new Set();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/**
 * A real server process on a free loopback port. `settings` are named without their prefix. Isolation is off unless
 * they, or TASUKU_TEST_ISOLATION, say otherwise. `prefix` is a command to start it through, such as setpriv.
 * Use it with `await using`, or call `stop()`.
 */
export async function startServer(
  settings = {},
  { env = {}, prefix = [], program = tasukuRuntime, cwd = undefined } = {},
) {
  const all = {
    TOKEN: settings.TOKEN_FILE ? "" : `test-token-${crypto.randomUUID()}`,
    PORT: 0,
    ISOLATION: process.env.TASUKU_TEST_ISOLATION ?? "off",
    DRAIN_SECONDS: 0,
    ...settings,
    WORKSPACE: settings.WORKSPACE ?? scratch("ws"),
  };
  const variables = Object.fromEntries(
    Object.entries(all).map(([name, value]) => [`TASUKU_RUNTIME_${name}`, String(value)]),
  );
  const child = Bun.spawn([...prefix, program, "serve"], {
    cwd,
    env: cleanEnv({ ...variables, ...env }),
    stdio: ["ignore", "pipe", "pipe"],
  });
  running.add(child);
  child.exited.then(() => running.delete(child));

  let log = "";
  const listening = Promise.withResolvers();
  const collect = async (stream) => {
    for await (const text of stream.pipeThrough(new TextDecoderStream())) {
      log += text;
      const line = /^\{.*"address".*\}$/m.exec(log.slice(0, 20_000));
      if (line) listening.resolve(JSON.parse(line[0]));
    }
  };
  Promise.all([collect(child.stdout), collect(child.stderr)]).then(() =>
    listening.reject(new Error(`The server ended: ${log}`)),
  );
  const { address: url, pid } = await listening.promise;

  const token = settings.TOKEN_FILE ? readTokenFile(settings.TOKEN_FILE)[0] : all.TOKEN;
  const client = createClient({ url, token });
  const call = (path, init = {}) =>
    fetch(url + path, { ...init, headers: { authorization: `Bearer ${token}`, ...init.headers } });
  const stop = (signal = "SIGTERM") => {
    if (running.has(child)) process.kill(pid, signal);
    return child.exited;
  };
  const upload = async (path) => {
    const sha256 = Bun.SHA256.hash(await Bun.file(path).bytes(), "hex");
    await client.putBlob(sha256, Bun.file(path));
    return sha256;
  };
  return {
    url,
    token,
    pid,
    client,
    workspace: all.WORKSPACE,
    exited: child.exited,
    /** All that it has printed so far. */
    log: () => log,
    /** `fetch` with the token. */
    call,
    post: (path, body) =>
      call(path, { method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json" } }),
    /** Runs a request, or a shell script, to its end. */
    run: async (request, more = {}) => client.waitForRun((await client.createRun(toRequest(request, more))).id),
    start: (request, more = {}) => client.createRun(toRequest(request, more)),
    artifact: async (run, name) => Buffer.from(await (await client.artifact(run.id, name)).arrayBuffer()),
    output: async (run, stream = "stdout") => Buffer.from(await (await client.output(run.id, stream)).arrayBuffer()),
    /** Uploads a file, and returns its digest. */
    upload,
    /** Uploads a whole repository, and returns the request's `repository`. */
    async bundle(repository) {
      const path = join(scratch("bundle"), "all.bundle");
      git(repository, "bundle", "create", "--quiet", path, "--all");
      return { bundle: await upload(path) };
    },
    stop,
    [Symbol.asyncDispose]: () => stop(),
  };
}

function toRequest(request, more) {
  return { ...(typeof request === "string" ? { command: ["sh", "-c", request] } : request), ...more };
}
