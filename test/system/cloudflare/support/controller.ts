import { expect } from "bun:test";
import { join } from "node:path";
import { createClient } from "../../../../runtime/protocol/client.ts";
import { scratch } from "../../../support/scratch.ts";
import { serve, startPlatform } from "./platform.ts";
import { dryRun, nodeCommand, offlineEnv, workerFolder } from "./wrangler.ts";

export const CONTROLLER_TOKEN = "invented-controller-token-0123456789";

export const sh = (script) => ({ command: ["sh", "-c", script] });

let bundling;

/**
 * The Worker in workerd, with real Durable Objects and miniflare's R2. `internet.answer` gets every request that the
 * Worker sends out, and `internet.requests` lists them. For an upgrade, `earlier` is another version's bundle, and
 * `state` and `platform` are what that version left.
 */
export async function startController(
  vars = {},
  { earlier = undefined, state = scratch("state"), platform = startPlatform() } = {},
) {
  if (!earlier) bundling ??= dryRun({ main: join(import.meta.dir, "worker.js"), containers: [] });
  const bundle = earlier ?? (await bundling);
  if (bundle.code !== 0) throw new Error(`wrangler could not bundle the Worker: ${bundle.stderr}`);

  const internet = { requests: [], answer: (_request) => new Response("reached\n") };
  const outside = serve((request) => {
    const url = request.url.replace(/^http/, request.headers.get("x-scheme"));
    internet.requests.push({ method: request.method, url, headers: Object.fromEntries(request.headers) });
    return internet.answer(request);
  });
  const settings = {
    ...{ workerFolder, bundle: bundle.folder, config: bundle.config, state },
    vars: { TASUKU_CONTROLLER_TOKEN: CONTROLLER_TOKEN, ...vars },
    platform: platform.address,
    internet: `127.0.0.1:${outside.port}`,
  };
  const argv = nodeCommand(join(import.meta.dir, "workerd.mjs"), JSON.stringify(settings));
  const child = Bun.spawn(argv, { cwd: state, env: offlineEnv(), stdio: ["pipe", "pipe", "pipe"] });
  let log = "";
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      const write = (chunk) => {
        log += Buffer.from(chunk);
        const address = /^http:\/\/127\.0\.0\.1:\d+$/m.exec(log);
        if (address) resolve(address[0]);
      };
      stream.pipeTo(new WritableStream({ write }));
    }
    child.exited.then(() => reject(new Error(`workerd did not start: ${log}`)));
  });
  platform.workerUrl = url;

  const client = createClient({ url, token: CONTROLLER_TOKEN, retry: { attempts: 1 } });
  const call = (path, { json = undefined, headers = {}, ...init } = {}) =>
    fetch(url + path, {
      ...(json === undefined ? {} : { method: "POST", body: JSON.stringify(json) }),
      headers: { authorization: `Bearer ${CONTROLLER_TOKEN}`, ...headers },
      ...init,
    });
  const stopWorker = async () => {
    await child.stdin.end();
    await child.exited;
    await outside.stop(true);
  };
  return {
    ...{ url, client, call, platform, internet, state, stopWorker },
    log: () => log,
    run: async (request) => client.waitForRun((await client.createRun(request)).id),
    storedKeys: async () => (await call("/__test/store")).json(),
    restartObject: ({ id, options }) => call(`/__test/restart?class=${options.className}&id=${id}`),
    async expectIdle() {
      expect([platform.living().length, (await client.health()).runs.active]).toEqual([0, 0]);
    },
    async stop() {
      await stopWorker();
      await platform.stop();
    },
  };
}
