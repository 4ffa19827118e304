// The real Worker, with `ctx.container` replaced by a stand-in, and routes below /__test for the test's own use.
import * as real from "../../../../deploy/cloudflare/src/index.ts";
import { decodeProfile, withSandbox } from "../../../../runtime/providers/index.ts";

export const { Outbound, Registry } = real;

/** A container outlives a restart of its object. */
const running = new Set();

function standInContainer(id, className, platform) {
  const call = (path, body) =>
    platform.fetch(`http://platform/${id}/${path}`, { method: "POST", body: JSON.stringify(body ?? {}) });
  let started;
  const container = {
    intercepts: {},
    get running() {
      return running.has(id);
    },
    start(options) {
      if (running.has(id)) throw new Error("start() can't be called on a container that is already running.");
      running.add(id);
      started = call("start", { ...options, className, intercepts: Object.keys(container.intercepts) });
    },
    async monitor() {
      await started;
      const reason = await (await call("monitor")).text();
      running.delete(id);
      container.intercepts = {};
      throw new Error(reason);
    },
    async destroy() {
      await started;
      await call("destroy");
      running.delete(id);
    },
    async setInactivityTimeout(milliseconds) {
      if (milliseconds > 6 * 3600_000) throw new Error("The timeout is at most 6 hours.");
      await started;
      await call("inactivity");
    },
    async interceptAllOutboundHttp(binding) {
      container.intercepts["http:*"] = binding;
    },
    async interceptOutboundHttps(glob, binding) {
      container.intercepts[`https:${glob}`] = binding;
    },
    getTcpPort: (port) => ({
      async fetch(url, init) {
        const { pathname, search } = new URL(url);
        const response = await platform.fetch(`http://platform/${id}/${port}${pathname}${search}`, init);
        if (response.status === 599) throw new Error("The container is not listening on that port.");
        return response;
      },
    }),
  };
  return container;
}

const withStandIn = (Run, className) =>
  class extends Run {
    constructor(ctx, env) {
      Object.defineProperty(ctx, "container", { value: standInContainer(ctx.id.toString(), className, env.PLATFORM) });
      super(ctx, env);
    }

    async fetch(request) {
      if (new URL(request.url).pathname === "/__test/restart") this.ctx.abort("Restarted by the test");
      const url = request.headers.get("x-test-url");
      if (!url) return super.fetch(request);
      const outbound = new Request(url, request);
      outbound.headers.delete("x-test-url");
      return this.ctx.container.intercepts[`${new URL(url).protocol}*`].fetch(outbound);
    }
  };

export class StandardRun extends withStandIn(real.StandardRun, "StandardRun") {}
export class BasicRun extends withStandIn(real.BasicRun, "BasicRun") {}

export default {
  async fetch(request, env) {
    const { pathname, searchParams } = new URL(request.url);
    if (!pathname.startsWith("/__test/")) return real.default.fetch(request, env);
    if (pathname === "/__test/store") return Response.json((await env.STORE.list()).objects.map(({ key }) => key));
    if (pathname === "/__test/library") return Response.json(await useLibrary(await request.json()));
    const objects = searchParams.get("class") === "BasicRun" ? env.BASIC_RUNS : env.STANDARD_RUNS;
    return objects.get(objects.idFromString(searchParams.get("id"))).fetch(request);
  },
};

/** `tasuku-runtime/providers` as another Worker would use it. */
function useLibrary({ profile, secrets, request }) {
  return withSandbox(decodeProfile(profile), { run: request, secrets }, async ({ client }) =>
    client.waitForRun((await client.createRun(request)).id),
  );
}
