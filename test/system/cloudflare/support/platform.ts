// The far side of the container binding's stand-in. A container is a real tasuku-runtime, started as the Worker asks.
// Its git and curl are led to the Worker's outbound handler through a proxy, where Cloudflare intercepts packets.
import { chmodSync, copyFileSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { startMachine } from "../../../providers/support/machine.ts";
import { projectRoot, scratch, writeFiles } from "../../../support/scratch.ts";
import { forward, makeAuthority, startTlsFront } from "../../../support/tls.ts";

const CLOUDFLARE_CA = "/etc/cloudflare/certs/cloudflare-containers-ca.crt";

/** What follows the image's own entrypoint, whose init is not on this machine. */
function commandOf(entrypoint) {
  const own = JSON.parse(/^ENTRYPOINT (.*)$/m.exec(readFileSync(join(projectRoot, "Dockerfile"), "utf8"))[1]);
  if (!Bun.deepEquals(entrypoint.slice(0, own.length), own)) throw new Error("The image's entrypoint was dropped");
  return entrypoint.slice(own.length);
}

export function serve(fetch) {
  const error = () => new Response(null, { status: 599 });
  return Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, maxRequestBodySize: 2 ** 31, fetch, error });
}

async function interceptOutbound(container, authority, { workerUrl, programs }) {
  const toHandler = async (request) => {
    const address = `${workerUrl}/__test/outbound?class=${container.options.className}&id=${container.id}`;
    const inner = new Request(address, request);
    const response = await forward(inner, workerUrl, { headers: { "x-test-url": request.url } });
    container.received.push(JSON.stringify([...response.headers]), await response.clone().text());
    return response;
  };
  const plain = serve(toHandler);
  const secure = startTlsFront(toHandler, { hosts: ["*.example.test"], authority });
  const tunnel = createServer((socket) => {
    socket.on("error", () => {});
    socket.once("data", (head) => {
      if (!/^CONNECT \S+:443 /.test(head.toString())) return socket.destroy();
      const inner = connect(secure.port, "127.0.0.1").on("error", () => socket.destroy());
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket.pipe(inner).pipe(socket);
    });
  });
  await new Promise((resolve) => tunnel.listen(0, "127.0.0.1", resolve));
  const proxies = `http_proxy=http://127.0.0.1:${plain.port} https_proxy=http://127.0.0.1:${tunnel.address().port}`;
  const tools = scratch("tools");
  for (const [name, path] of Object.entries(programs).filter(([, found]) => found)) {
    writeFiles(tools, { [name]: `#!/bin/sh\nno_proxy= ${proxies} exec '${path}' "$@"\n` });
    chmodSync(join(tools, name), 0o755);
  }
  return { tools, stop: () => Promise.all([plain.stop(true), secure.stop(), tunnel.close()]) };
}

export function startPlatform() {
  const authority = makeAuthority();
  const platform = {
    workerUrl: "",
    /** The programs whose requests go to the outbound handler, with their paths. */
    programs: { git: Bun.which("git"), curl: Bun.which("curl") },
    /** One entry for each start. `received` is all that the Worker ever sent into the container. */
    containers: [],
    /** How many starts are still to fail for lack of capacity. */
    failingStarts: 0,
    /** `(request, next) => response`: stands for a run that has taken over its container's server. */
    tamper: undefined,
    living: () => platform.containers.filter(({ machine }) => machine && !machine.child.killed),
    async stop() {
      await Promise.all(platform.containers.map(destroy));
      await server.stop(true);
    },
  };

  async function start(id, options) {
    const container = { id, options, received: [JSON.stringify(options)], timeoutsSet: 0 };
    platform.containers.push(container);
    if (platform.failingStarts > 0) return void platform.failingStarts--;
    container.network = await interceptOutbound(container, authority, platform);
    // The authority's file appears only once the container runs.
    const caFile = join(scratch("certs"), "ca.crt");
    const env = Object.entries(options.env).map(([name, value]) => [name, value === CLOUDFLARE_CA ? caFile : value]);
    container.machine = startMachine(commandOf(options.entrypoint), Object.fromEntries(env), container.network.tools);
    await Bun.sleep(20);
    copyFileSync(authority.caFile, caFile);
  }

  async function destroy({ machine, network }) {
    await machine?.destroy();
    await network?.stop();
  }

  const server = serve(async (request) => {
    const [, id, action, ...rest] = new URL(request.url).pathname.split("/");
    const container = platform.containers.findLast((known) => known.id === id);
    if (action === "8787") {
      const path = `/${rest.join("/")}`;
      container.received.push(JSON.stringify([...request.headers]), await request.clone().text());
      const next = () => forward(request, container.machine.url, { path });
      return platform.tamper ? platform.tamper(request, next) : next();
    }
    if (action === "start") await start(id, await request.json());
    else if (action === "destroy") await destroy(container);
    else if (action === "inactivity") container.timeoutsSet++;
    else if (action === "monitor") {
      const status = await container.machine?.child.exited;
      return new Response(container.machine ? `It exited with ${status}.` : "No container instance is available.");
    } else throw new Error("No such port");
    return new Response(null, { status: 204 });
  });
  return Object.assign(platform, { address: `127.0.0.1:${server.port}` });
}
